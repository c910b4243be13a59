"""Pairs calls with their results, which are reported by whatever ran them or read from a later request."""

from harness.protocols import reading
from harness.providers.shapes import Said
from harness.text import jsontext
from harness.trace import Arguments, ModelCall, ToolCall, ToolResult, Trace
from harness.tracing import scratchpad
from harness.tracing.revisions import Revision
from harness.tracing.words import Span

NOT_SEEN = "(not seen)"


class Calls:
    """`waiting` are those whose result no model has been shown, and `results` what is known so far, by call."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.waiting: list[ToolCall] = []
        self.results: dict[int, ToolResult] = {}
        self._in_text: set[int] = set()
        self._replies: dict[int, list[str]] = {}
        self._renamed: dict[str, str] = {}

    def opened(self, calls: list[ToolCall], replies: list[str], *, in_text: bool) -> None:
        """`replies` are the ways in which the agent may quote the reply that made them."""
        self.waiting += calls
        self._in_text.update(call.id for call in calls if in_text)
        self._replies.update((call.id, replies) for call in calls)

    def running(self) -> list[ToolCall]:
        return [c for c in self.waiting if c.id not in self.results and c.turn == self._trace.events[-1].turn]

    def in_text(self, calls: list[ToolCall]) -> list[ToolCall]:
        return [call for call in calls if call.id in self._in_text]

    def end_turn(self) -> None:
        # A native call may be waiting for the user's approval, and run in the next turn.
        self.waiting = [call for call in self.waiting if call.id not in self._in_text]

    def take_ids(self, said: Said, waiting: list[ToolCall]) -> None:
        """Some frameworks give a call an id of their own when they send it back."""
        sent = {call.id for call in said.calls}
        latest = [call for call in _latest(waiting) if call.call_id not in sent]
        if [call.tool for call in latest] == [call.name for call in said.calls]:
            self._renamed.update((echo.id, call.call_id) for call, echo in zip(latest, said.calls, strict=True))

    def answered_by(self, said: Said, waiting: list[ToolCall]) -> ToolCall | None:
        """Ids repeat and may be empty, so the latest step's earliest open call with that id, or name, is meant."""
        for fits in (
            lambda call: said.call_id and call.call_id == said.call_id,
            lambda call: call.call_id == self._renamed.get(said.call_id),
            lambda call: said.name and call.tool == said.name,
            lambda call: not said.call_id or not call.call_id,
        ):
            if found := [call for call in waiting if fits(call)]:
                return _latest(found)[0]
        return None

    def observed(self, text: str, waiting: list[ToolCall]) -> list[int]:
        """A message that follows a reply in a text protocol is its result. Returns the events that it shows."""
        marked = reading.observations(text)
        if calls := _latest(self.in_text(waiting)):
            return [self.shown(call, result) for call, result in zip(calls, marked or [text], strict=False)]
        # The complaint about a malformed reply, sent as an observation, is not the user speaking.
        last = self._trace.events[-1] if self._trace.events else None
        return [last.id] if marked and isinstance(last, ModelCall) and last.malformed else []

    def written_into(self, prompt: Revision, waiting: list[ToolCall], *, guess: bool) -> tuple[list[int], list[Span]]:
        """The results that the agent wrote into a prompt, as events and as places. One that is reported stands."""
        calls, seen, spans = _latest(waiting), scratchpad.fresh_words(prompt), []
        unknown = [call for call in calls if call.id not in self.results]
        read = scratchpad.results_in(prompt, calls, self._replies[calls[0].id], guess=guess) if unknown else {}
        if unknown and not (read or guess):
            return [], []
        for call in calls:
            known = self.results.get(call.id)
            shown = scratchpad.known_result(prompt, seen, known.text) if known else read.get(call.id)
            spans += [shown.span] if shown else []
            self.shown(call, shown.text if shown else known.text if known else NOT_SEEN)
        return [self.results[call.id].id for call in calls], spans

    def shown(self, call: ToolCall, text: str, *, failed: bool = False) -> int:
        self.waiting = [other for other in self.waiting if other is not call]
        if call.id not in self.results:
            self.add(call, ToolResult(value=jsontext.as_value(text), fault="error" if failed else None))
        self.results[call.id].text = text
        return self.results[call.id].id

    def meant(self, tool: str, args: Arguments) -> ToolCall:
        """The model's call that a tool's run answers, if there is one. Otherwise the agent's code made it."""
        calls = [call for call in self.waiting if call.tool == tool and call.id not in self.results]
        calls.sort(key=lambda call: any(args.get(name) != value for name, value in call.args.items()))
        return calls[0] if calls else self._trace.add(ToolCall(tool=tool, args=args))

    def add(self, call: ToolCall, result: ToolResult) -> None:
        result.call, result.tool, result.agent, result.parent = call.id, call.tool, call.agent, call.parent
        self.results[call.id] = self._trace.add(result)


def _latest(calls: list[ToolCall]) -> list[ToolCall]:
    return [call for call in calls if call.step == calls[-1].step]
