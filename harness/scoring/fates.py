"""What became of each tool call. Every check of calls reads it from here."""

from dataclasses import replace
from typing import Literal, NamedTuple

from harness.project.expectations import ExpectedCall
from harness.project.tools import is_among
from harness.scoring.failures import is_error
from harness.scoring.grounding.effects import has_effect
from harness.scoring.unseen import is_from_outside
from harness.scoring.verdict import Subject
from harness.text import jsontext
from harness.trace import ToolCall, ToolResult

Fate = Literal["ran", "unseen", "cached", "stopped", "waiting", "blocked"]
"""One that is `unseen` has no result, and may have run. The agent's own code answered one that is `cached` or
`stopped`, and holds one that is `waiting`. A guard of the built-in loop stopped one that is `blocked`."""


class Attempt(NamedTuple):
    """`call` has the arguments that the tool really got, and `written` those of the model."""

    call: ToolCall
    written: ToolCall
    result: ToolResult | None
    fate: Fate

    @property
    def may_have_run(self) -> bool:
        return self.fate in ("ran", "unseen")

    @property
    def ended(self) -> int:
        """Its last event. A call may wait for approval, and be declined or run in a later turn."""
        return (self.result or self.call).id


def attempts_in(subject: Subject) -> list[Attempt]:
    """A look-up may come from a cache, unless a side effect has run since the tool answered it."""
    attempts, fresh = list[Attempt](), set[str]()
    for written, result in subject.trace.calls():
        call = _as_received(written, result)
        fate: Fate = "ran"
        if result is None:
            fate = _without_a_result(call, subject)
        elif result.fault == "blocked":
            fate = "blocked"
        elif result.was_stopped:
            fate = "stopped" if result.mocked or is_error(result) or _key(call) not in fresh else "cached"
        elif if_it_acts(call, subject):
            fresh.clear()
        else:
            fresh.add(_key(call))
        attempts.append(Attempt(call, written, result, fate))
    return attempts


def shown(call: ToolCall | ExpectedCall) -> str:
    return f"{call.tool}({jsontext.brief(call.args, 160) if call.args else ''})"


def if_it_acts(call: ToolCall, subject: Subject) -> str | None:
    """To accept one deed is not to accept another by the same tool."""
    return shown(call) if call.tool in subject.standard.side_effects or has_effect(call.tool, subject.tools) else None


def _without_a_result(call: ToolCall, subject: Subject) -> Fate:
    """Only of a swapped tool that acts do we know that it is still waiting."""
    trace, tool = subject.trace, subject.tools.get(call.tool)
    if call.hosted or any(event.parent == call.id for event in trace.events):
        return "ran"
    out_of_sight = not subject.dialogue or is_from_outside(trace) or trace.stop != "answered"
    is_real = is_among(call.tool, subject.standard.safe_tools) or (tool and tool.is_a_handoff)
    return "unseen" if out_of_sight or is_real or not if_it_acts(call, subject) else "waiting"


def _key(call: ToolCall) -> str:
    return call.tool + "".join(jsontext.dumps(call.args, sort=True).decode().casefold().split())


def _as_received(call: ToolCall, result: ToolResult | None) -> ToolCall:
    """An argument that was only retyped or left empty stays as it was written."""
    if result is None or result.args is None:
        return call
    got = result.args
    is_wrapped = list(got.values()) == [call.args] and got.keys().isdisjoint(call.args)
    if is_wrapped and result.fault != "invalid_arguments":
        return call
    same = {name: value for name, value in call.args.items() if value is None or str(got.get(name)) == str(value)}
    return replace(
        call, args=got | {name: value for name, value in same.items() if value is not None or name not in got}
    )
