"""Hosts an agent's process: gives it an address at the recorder, and plays trials with it."""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack

from harness.messages import msg
from harness.project.variants import Variant
from harness.replay.exchange import Exchange, IncompleteError, Model
from harness.replay.player import CACHE_HINT, Player
from harness.replay.recorder import Recorder, Response
from harness.replay.side_calls import SideCalls
from harness.runners.own.conversation import Conversation
from harness.runners.own.endpoint import TrialEndpoint
from harness.runners.own.processes import Process
from harness.runners.own.real_tools import Swaps
from harness.runners.trial import Trial
from harness.text import secrets
from harness.trace import Trace


class Hosted:
    """`start` is given the address, and starts the process."""

    def __init__(
        self, recorder: Recorder, variant: Variant, start: Callable[[str], AbstractContextManager[Process]]
    ) -> None:
        self.variant, self.waits = variant, True
        self._start, self._swaps, self._cleanup = start, Swaps(), ExitStack()
        self._endpoint: TrialEndpoint | None = None
        self.conversation: Conversation | None = None
        self.address = self._cleanup.enter_context(recorder.serving(self))

    def handle(self, method: str, path: str, body: bytes, headers: Mapping[str, str]) -> Response:
        if self._endpoint is None:
            return Response.error(404, "no case is running at this address")
        return self._endpoint.handle(method, path, body, headers)

    def play(
        self, trial: Trial, model: Model, side_calls: SideCalls, now: str, opening: Mapping[str, object], *, stay: bool
    ) -> tuple[Trace, list[Exchange]]:
        self.waits = not isinstance(model, Player) or bool(trial.case.backdrop.world)
        endpoint = self._endpoint = TrialEndpoint(trial, model, side_calls, now, self._swaps, self._wake)
        if self.conversation is None:
            self.conversation = Conversation(self._cleanup.enter_context(self._start(self.address)))
            self._cleanup.callback(self.conversation.close)
        try:
            self.conversation.hold(trial, endpoint, now, opening, stay=stay)
        except IncompleteError as error:
            stderr = self.conversation.process.stderr_tail().replace(self.address, "<recorder>")
            # Many agents crash when the provider rejects what their model wrote. That is how the trial ended.
            if not (endpoint.exchanges and endpoint.exchanges[-1].reply.rejected):
                endpoint.end(IncompleteError(secrets.scrub_error(_explained(error, stderr))))
        finally:
            endpoint.end()
        trace = endpoint.finished_trace()
        if not endpoint.exchanges and not trial.case.expect.no_model_call:
            raise IncompleteError(
                msg(
                    "the agent made no model call through the recorder. Have its client read its address from the "
                    "environment, such as OPENAI_BASE_URL. {hint}",
                    hint=CACHE_HINT,
                )
            )
        endpoint.require_all_passed_on()
        return trace, endpoint.exchanges

    def _wake(self) -> None:
        if self.conversation:
            self.conversation.wake()

    def kill(self) -> None:
        if self.conversation:
            self.conversation.process.kill()

    def close(self) -> None:
        self._cleanup.close()


def _explained(error: IncompleteError, stderr: str) -> str:
    """The cause comes first, since most outputs show only the start of a reason, and a traceback has it at the end."""
    if "\n" not in stderr:
        return msg("{error}: {output}", error=error, output=stderr) if stderr else str(error)
    causes = re.findall(r"(?m)^[\w.]*(?:Error|Exception|Exit)\b.*", stderr)
    cause = causes[-1] if causes else stderr.splitlines()[-1].strip()
    return msg("{error}: {output}", error=error, output=f"{cause}\n{stderr}")
