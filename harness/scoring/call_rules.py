"""A case's rules on calls that need no expected call: `forbid`, `before` and `counts`."""

from harness.messages import joined, msg
from harness.project.mocks import ANY_TOOL
from harness.project.validation import plain
from harness.results.findings import CallKind, Finding, finding_at
from harness.scoring.fates import Attempt, if_it_acts, shown
from harness.scoring.verdict import CheckError, Part, Subject, Verdict
from harness.stored_english import recognised
from harness.text.jsontext import inline
from harness.trace import Event, ToolCall

_MISSPELT_FROM = 0.85


def say(event: Event | None, kind: CallKind, message: str, **more: object) -> Finding:
    return finding_at(event, "tool_calls", kind, message, **more)


def check_rules(part: Part, calls: list[ToolCall], attempts: list[Attempt], subject: Subject, verdict: Verdict) -> None:
    """`calls` are those that were made in this part, and `attempts` those of the whole trace.

    An upper limit is on what ran, and when.
    """
    trace, expect, prefix = part
    within = {event.id for event in trace.events}
    ran = [one for one in attempts if one.may_have_run and one.ended in within]

    def can_fail(name: str, tool: str) -> bool:
        if near := _meant_by(tool, subject):
            why = msg('the agent has no tool "{tool}". Did you mean "{near}"?', tool=tool, near=near)
            # The verdict hangs on the answer, unless the case knows the two apart.
            if any(c.tool == near for c in calls) and not any(near in p.expect.tools_named() for p in subject.parts):
                raise CheckError(msg('{why} It was called. If "{tool}" is right, give it a mock.', why=why, tool=tool))
            verdict.skip(name, why)
        return not near

    for tool in (forbidden := dict.fromkeys(expect.forbid or ())):
        if can_fail(name := f"{prefix}forbid:{tool}", tool):
            made = (one for one in ran if tool == (one.call.tool if one.call.tool in forbidden else ANY_TOOL))
            verdict.count(name, (_forbidden(one, subject) for one in made))
    history = subject.standard.written.get("history") or ()
    in_history = [(call.get("function") or call).get("name") for m in history for call in m.get("tool_calls") or ()]
    for first, then in expect.before or ():
        if can_fail(name := f"{prefix}before:{first},{then}", then):
            later = next((one for one in ran if one.call.tool == then), None)
            firsts = [one for one in attempts if one.call.tool == first and one.fate != "blocked"]
            kept = not later or first in in_history or any(_is_before(one, later) for one in firsts)
            message = msg("expected {first} before {then}, but {then} came first", first=first, then=then)
            verdict.check(name, [say(later.call, "wrong_order", message)] if later and not kept else ())
    for tool, count in (expect.counts or {}).items():
        if count.min or can_fail(f"{prefix}count:{tool}", tool):
            own, findings = [call for call in calls if call.tool == tool], []
            own = max([one.call for one in ran if one.call.tool == tool], own[: count.min], key=len)
            limit = count.min if count.max is None or len(own) < count.min else count.max
            if len(own) < count.min or (count.max is not None and len(own) > count.max):
                wanted = count.min if count.min == count.max else inline(plain(count))
                message = msg("expected {wanted} calls of {tool}, got {n}", wanted=wanted, tool=tool, n=len(own))
                findings.append(say(next(reversed(own or trace.events), None), "wrong_count", message, tool=tool))
            verdict.check(f"{prefix}count:{tool}", findings, len(own), limit)


def _is_before(one: Attempt, later: Attempt) -> bool:
    """A model's call of the same step is not, since its result cannot have been used. One that code made may be."""
    if one.call.raw is None:
        return one.call.id < later.call.id or one.ended < later.ended
    return one.call.id < later.call.id and bool(one.call.step < later.call.step or one.call.hosted)


def require_known_to_run(attempt: Attempt) -> None:
    """A tool that asks for approval itself might have gone no further, and its mock cannot show that."""
    if (result := attempt.result) and result.may_pause:
        raise CheckError(joined(": ", [shown(attempt.call), recognised(result.caveat or "")]))


def _forbidden(attempt: Attempt, subject: Subject) -> Finding:
    require_known_to_run(attempt)
    message = msg("called {call}, which this case forbids", call=shown(attempt.call))
    return say(attempt.call, "forbidden_tool", message, about=if_it_acts(attempt.call, subject))


def _meant_by(tool: str, subject: Subject) -> str | None:
    """The tool that this name seems to misspell. A rule on a tool that does not exist would always hold."""
    case = subject.standard.case
    mocked = (*case.written.mocks, *case.shared.rules) if case else ()
    if tool == ANY_TOOL or tool in subject.tools:
        return None
    known = {*subject.tools, *(call.tool for call in subject.trace.of(ToolCall))}
    spelt = {name.lower().replace("_", ""): name for name in sorted({*known, *mocked})}
    if tool in known or tool in mocked:
        return None
    from difflib import get_close_matches

    near = get_close_matches(tool.lower().replace("_", ""), spelt, 1, _MISSPELT_FROM)
    return spelt[near[0]] if near else None
