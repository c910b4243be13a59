"""Whether the agent's own code took each call to its tool, and each result back to its call."""

import re
from collections.abc import Iterator
from itertools import pairwise, product

from harness.messages import msg
from harness.results.findings import Finding, finding_at
from harness.results.outcomes import REACHED
from harness.scoring.fates import Attempt, shown
from harness.scoring.matching import best_matching
from harness.scoring.verdict import Part, Subject, Verdict
from harness.text import jsontext
from harness.trace import ModelCall, ToolCall, ToolResult


def note_unreached_tools(attempts: list[Attempt], subject: Subject, verdict: Verdict) -> None:
    """Code may refuse a call by design or by a bug, and only the other side of a comparison tells which.

    A later call that gets through makes up for it, unless the case asks for both.
    """
    stopped = [one for one in attempts if one.fate == "stopped" or _lacks_its_result(one, subject)]
    missed = {one.call.id for one in stopped}
    for tool, (call, _, result, _) in {one.call.tool: one for one in stopped}.items():
        own = [one.call for one in attempts if one.call.tool == tool]
        if own[-1].id in missed or any(_needs(part, own, missed) for part in subject.parts):
            why = msg("{tool}: no result of it was seen, so whether it ran is not known", tool=tool)
            if result:
                why = msg(
                    "{call} did not reach its tool. The agent's own code answered {text}",
                    call=shown(call),
                    text=jsontext.brief(result.value, 160),
                )
            verdict.skip(REACHED + tool, why, asked=False)
    for tool in _named_in_an_unread_form([one.call for one in attempts], subject):
        why = msg(
            "a reply names {tool} in a form that cannot be read as a call, so whether it ran is not known", tool=tool
        )
        verdict.skip(REACHED + tool, why, asked=False)


def _named_in_an_unread_form(calls: list[ToolCall], subject: Subject) -> list[str]:
    """Tools that must not run freely, in replies that the agent went on from, where no reply was read as a call."""
    guarded = {*subject.standard.side_effects, *(tool for part in subject.parts for tool in part.expect.forbid or ())}
    if not guarded or any(call.raw is not None for call in calls):
        return []
    steps = pairwise(subject.trace.of(ModelCall))
    named = {word for step, then in steps if step.turn == then.turn for word in re.findall(r"(?a)[\w-]+", step.text)}
    return sorted((guarded & named) - {call.tool for call in calls})


def _lacks_its_result(attempt: Attempt, subject: Subject) -> bool:
    """Only where the case speaks of the tool. Some calls need none, such as one that carries the answer."""
    if attempt.fate not in ("unseen", "waiting") or subject.trace.stop != "answered":
        return False
    return any(attempt.call.tool in part.expect.tools_named() for part in subject.parts)


def is_cached(call: ToolCall, result: ToolResult, earlier: ToolCall, given: ToolResult) -> bool:
    """Rightly or not."""
    return call.tool == earlier.tool and (call.args == earlier.args or _shows(result, given))


def _needs(part: Part, calls: list[ToolCall], missed: set[int]) -> bool:
    """Whether it would get less of what it expects of one tool's calls, without those that were missed."""
    during = {call.id for call in part.trace.of(ToolCall)}
    made = [call for call in calls if call.id in during]
    ran, expected = [call for call in made if call.id not in missed], part.expect.calls or []
    count = (part.expect.counts or {}).get(calls[0].tool)
    too_few = count is not None and len(ran) < count.min <= len(made)
    return too_few or len(best_matching(expected, ran)) < len(best_matching(expected, made))


def crossed_results(attempts: list[Attempt]) -> Iterator[Finding]:
    """A call that was answered with what its mock gave to another call of that step."""
    steps: dict[int, list[tuple[ToolCall, ToolResult]]] = {}
    for call, _, result, _ in attempts:
        if result and result.mocked and call.call_id and result.args is None:
            steps.setdefault(call.step, []).append((call, result))
    for step in (step for step in steps.values() if len(step) > 1):
        altered = [(call, result) for call, result in step if not _shows(result, result)]
        for (call, result), (other, others) in product(altered, step):
            apart = call.call_id != other.call_id and (call.tool, call.args) != (other.tool, other.args)
            if apart and _shows(result, others) and (_shows(others, result) or _stands_for(others, result)):
                message = msg(
                    "the agent's code gave the model the result of {other} as that of {call}",
                    other=shown(other),
                    call=shown(call),
                )
                yield finding_at(call, "tool_calls", "check_failed", message)
                break


def _stands_for(other: ToolResult, own: ToolResult) -> bool:
    """Code may also cut a result down, or put an empty one in a failure's place, and so match another by chance."""
    is_a_part = all(isinstance(r.value, dict) for r in (other, own)) and other.value.items() <= own.value.items()
    return other.tool == own.tool and bool(other.value) and not (own.fault or is_a_part)


def _shows(seen: ToolResult, given: ToolResult) -> bool:
    return given.value in (seen.text, jsontext.as_value(seen.text))
