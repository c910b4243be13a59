"""Chooses what is evidence: all that the agent was shown, less what a model wrote."""

from dataclasses import replace
from typing import Any, NamedTuple

from harness.scoring.grounding.evidence.gathering import SHORT
from harness.trace import Event, Message, ModelCall, System, ToolCall, ToolResult, Trace, User
from harness.tracing.authored import Authored

_MAX_DEPTH = 60
_QUOTED_CHARS = 20
_QUOTABLE = 8
_GONE = object()


class Source(NamedTuple):
    call: ToolCall
    value: Any


class Sources:
    """Is told of each event in order. A value that a model only repeated is still evidence where it first stood."""

    def __init__(self, trace: Trace) -> None:
        self._events = trace.events
        self._written, self._unsaid, self._said = Authored(), Authored(), list[str]()
        self._calling = {call.step for call in trace.of(ToolCall) if call.raw is not None}
        self._answering = {message.step for message in trace.of(Message)}

    def note(self, event: Event) -> None:
        if type(event) is ModelCall:
            self._written.add(event.text, alone=event.step not in self._calling)
            if event.step not in self._calling and event.step not in self._answering:
                self._unsaid.add(event.text, alone=False)
        elif type(event) is ToolCall and event.raw is not None:
            self._written.add(event.args, alone=False)
            self._unsaid.add([v for v in event.args.values() if isinstance(v, str) and len(v) > SHORT], alone=False)
        elif type(event) is Message and len(event.text) > _QUOTED_CHARS:
            self._said.append(event.text)

    def text_of(self, event: System | User | ToolResult) -> str:
        """A user who takes up some of the agent's words makes them their own. A whole message is only quoted."""
        if type(event) is not User:
            return self._written.without(event.text)
        text = event.text
        for said in self._said[-_QUOTABLE:]:
            text = text.replace(said, "\n")
        return text

    def of_result(self, call: ToolCall, result: ToolResult, value: Any) -> Source | None:
        """None if a model wrote all of it. A mock's value is the case's own, whatever a model guessed."""
        if result.mocked or call.hosted:
            return Source(call, value)
        inside = self._written_inside(call, result)
        left = _without(_without(value, inside), self._unsaid)
        if left is _GONE:
            return None if inside else Source(call, {})
        # What a sub-agent is told is a model's words too.
        return Source(replace(call, args={}) if inside and left != value else call, left)

    def _written_inside(self, call: ToolCall, result: ToolResult) -> Authored:
        inside = Authored(surely=True)
        for event in self._events[call.id : result.id]:
            if type(event) is ModelCall and event.step not in self._answering:
                inside.add(event.text, alone=event.step not in self._calling)
        return inside


def _without(value: Any, authored: Authored, depth: int = 0) -> Any:
    if not authored:
        return value
    if isinstance(value, str):
        left = authored.without(value)
        return left if left or not value else _GONE
    if type(value) in (int, float):
        return _GONE if authored.spans(str(value)) else value
    if not (value and isinstance(value, dict | list)) or depth > _MAX_DEPTH:
        return value
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    kept = {key: left for key, item in pairs if (left := _without(item, authored, depth + 1)) is not _GONE}
    return (kept if isinstance(value, dict) else list(kept.values())) or _GONE
