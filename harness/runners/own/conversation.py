"""The line protocol with an agent's process: a turn in, an answer out."""

import contextlib
import os
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from harness.errors import HarnessError
from harness.files.writing import safe_name
from harness.messages import from_data, joined, msg
from harness.project.tools import Tool
from harness.project.turns import Turn
from harness.replay.exchange import IncompleteError
from harness.runners.own.endpoint import TrialEndpoint
from harness.runners.own.processes import Process
from harness.runners.prompts import fill
from harness.runners.trial import Trial
from harness.runners.worker.job import READY, SETTLED
from harness.text import jsontext
from harness.trace import Trace
from harness.users.registry import user_of

EXIT_GRACE_S = 5.0
_MAX_LINE = 16 * 2**20


class Signal(NamedTuple):
    """A line that the process printed, its exit, or an error. With none of these, the endpoint has ended the trial."""

    line: str | None = None
    exit_code: int | None = None
    error: Exception | None = None


def lines_of(trial: Trial, trace: Trace, tools: list[Tool], now: str) -> Iterator[tuple[Turn, dict[str, object], bool]]:
    """Each of the user's turns as the trace grows, with what the agent is told, and whether it is surely the last."""
    variant, case, user = trial.variant, trial.case, user_of(trial.case)
    constant = {
        "id": f"{safe_name(case.id)}-{trial.number}",
        "prompt": fill(variant.prompt, tools, case.written.input[0].say, now),
        "tools": [tool.definition() for tool in tools],
        "model": variant.settings.model.name,
        "params": variant.settings.params | (case.written.params or {}),
    }
    opening = {key: value for key, value in (("state", case.state), ("history", case.history)) if value}
    while turn := user.next_turn(trace):
        said = {"input": turn.say, **({"images": turn.images} if turn.images else {})}
        yield turn, {**opening, **constant, **said}, user.finished
        opening = {}


class Conversation:
    """With one process, for one trial or several. Its output, its exit and a trial's end arrive on one queue.

    `libraries` are the big ones that a worker has imported.
    """

    def __init__(self, process: Process) -> None:
        self.process = process
        self.libraries: list[str] = []
        self._signals: queue.SimpleQueue[Signal] = queue.SimpleQueue()
        self._exit_code: int | None = None
        self._settled = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._waiter = threading.Thread(target=self._wait, daemon=True)
        self._reader.start()
        self._waiter.start()

    def wake(self) -> None:
        self._signals.put(Signal())

    def _read(self) -> None:
        with contextlib.suppress(OSError, ValueError), self.process.stdout:
            while line := self.process.stdout.readline(_MAX_LINE):
                self._heard(line.decode("utf-8", "replace"))

    def _heard(self, line: str) -> None:
        if line.startswith(SETTLED):
            self._endpoint.work_left = jsontext.loads(line.removeprefix(SETTLED))
            self._settled.set()
        else:
            self._signals.put(Signal(line))

    def _wait(self) -> None:
        code = self.process.wait()
        self.process.kill()  # Its children may hold the pipe open.
        self._reader.join(EXIT_GRACE_S)
        self._signals.put(Signal(exit_code=code))

    def _send(self, turn: Mapping[str, object], *, last: bool) -> None:
        line = jsontext.dumps(turn) + b"\n" if turn else b""
        # On a thread, since a program that never reads would block the write.
        threading.Thread(target=self._write, args=(line, last), daemon=True).start()

    def _write(self, line: bytes, last: bool) -> None:
        with contextlib.suppress(OSError, ValueError):
            self.process.stdin.write(line)
            self.process.stdin.flush()
            if last:
                self.process.stdin.close()

    def hold(
        self, trial: Trial, endpoint: TrialEndpoint, now: str, opening: Mapping[str, object], *, stay: bool
    ) -> None:
        """`opening` goes with the first turn. With `stay`, the process is left running for another trial."""
        self._endpoint, closed = endpoint, False
        self._limit = self._time_left = trial.variant.config.timeout_s
        lines = lines_of(trial, endpoint.tracer.trace, endpoint.tools.offered, now)
        for number, (turn, line, is_last) in enumerate(lines, 1):
            endpoint.user(turn)
            self._send({**(opening if number == 1 else {}), **line}, last=(closed := is_last and not stay))
            if (answer := self._answer(number)) is None:
                return
            endpoint.answer(answer)
        if not stay:
            self._finish(closed)
        # A program that tells nothing of its work may have some for as long as it runs.
        if not (self._settled.is_set() or endpoint.over) and self._exit_code is None:
            settings = trial.variant.settings
            command = settings.command or (settings.http and settings.http.start) or ()
            endpoint.work_left = [os.path.basename(program) for program in command[:1]]

    def _finish(self, closed: bool) -> None:
        if not closed:
            self._send({}, last=True)
        self._time_left = min(self._time_left, EXIT_GRACE_S)
        while self._exit_code is None and not self._endpoint.over and self._next():
            pass

    def is_ready_again(self) -> bool:
        """Ends the trial of a worker that stays, and says whether it can take another."""
        self._write(b"{}\n", last=False)
        self._time_left = EXIT_GRACE_S + self._limit  # It may first import what the trial did.
        while self._exit_code is None and (signal := self._next()):
            if signal.line and signal.line.strip() == READY:
                return True
        return False

    def _answer(self, turn: int) -> str | None:
        printed: list[str] = []
        while not self._endpoint.over:
            if self._exit_code is not None:
                if text := "".join(printed).strip():
                    return text
                raise IncompleteError(msg("the agent exited without answering turn {n}", n=turn))
            signal = self._next()
            if signal is None:
                raise IncompleteError(self._timed_out())
            if signal.error:
                raise signal.error
            if signal.line is not None:
                value = jsontext.as_value(signal.line)
                if isinstance(value, dict) and "bad_entry" in value:
                    raise HarnessError(from_data(value["bad_entry"]))
                if isinstance(value, dict) and "answer" in value:
                    if "state" in value:
                        self._endpoint.report_state(value["state"])
                    self.libraries = value.get("harness_libraries") or []
                    return "" if value["answer"] is None else jsontext.as_text(value["answer"])
                printed.append(signal.line)
        return None

    def _timed_out(self) -> str:
        said = msg("the agent timed out: it did not answer within {seconds:g} s (timeout_s)", seconds=self._limit)
        hint = msg("If it waits for a deadline, have it read time.monotonic(), or performance.now() in Node.")
        return joined("\n", [said, hint])

    def _next(self) -> Signal | None:
        """The next signal, or None when the agent's own time is up. Waiting for a provider is not its time."""
        while self._time_left > 0:
            started = time.monotonic()
            try:
                signal = self._signals.get(timeout=min(0.1, self._time_left))
            except queue.Empty:
                signal = None
            self._time_left -= 0 if self._endpoint.pacing.in_flight else time.monotonic() - started
            if signal and signal.exit_code is not None:
                self._exit_code = signal.exit_code
                if signal.exit_code and not self._endpoint.over:
                    raise IncompleteError(msg("the agent exited with code {n}", n=signal.exit_code))
            if signal:
                return signal
        return None

    def close(self) -> None:
        if self._exit_code is None:
            self.process.kill()
        self._waiter.join()
        for stream in (self.process.stdin, self.process.stderr):
            with contextlib.suppress(OSError):
                stream.close()
