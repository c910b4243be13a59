"""Side effects that run twice, or more often than the case speaks of."""

from collections.abc import Iterator
from typing import Any

from harness.messages import msg
from harness.project.expectations import Expect
from harness.results.findings import Finding
from harness.results.outcomes import FURTHER_DEED
from harness.scoring.call_rules import say, shown
from harness.scoring.failures import is_error
from harness.scoring.grounding.effects import has_effect, sort_of_tool
from harness.scoring.matching import best_matching, fits
from harness.scoring.verdict import Subject, Verdict
from harness.text import lazy
from harness.trace import ToolCall, ToolResult

Pairs = list[tuple[ToolCall, ToolResult | None]]
_ADDING_UP = ("refund", "pay", "send", "book")
_UNDOING = ("cancel", "delete")
_WHY = lazy.pattern(r"(?i)(?:reason(?:ing)?|explanation|justification|thought|原因|理由)$")


def done_twice(pairs: Pairs, subject: Subject) -> Iterator[Finding]:
    """A side effect that succeeded and ran again.

    Only its name says that an unmarked tool has one. So there it is an error only for a deed that adds up, such as a
    refund, done twice in one turn with nothing undone in between.
    """
    done: list[ToolCall] = []
    for call, result in pairs:
        marked = _is_marked(call.tool, subject)
        if result is None or result.fault not in (None, "error") or not (marked or has_effect(call.tool, {})):
            continue
        same = [earlier for earlier in done if _deed(earlier) == _deed(call)]
        if same and len(same) >= _times_expected([*same, call], subject) and not _asked_anew(same[-1], call, subject):
            between = [other for other in done if other.id > same[-1].id]
            undone = any(sort_of_tool(other.tool) in _UNDOING for other in between)
            if sort_of_tool(call.tool) in _ADDING_UP:
                surely = marked or (same[-1].turn == call.turn and not undone)
            else:  # A light may be switched on, off, and on again.
                surely = marked and not any(other.tool == call.tool for other in between)
            message = msg(
                "{call} had succeeded in step {step}, and was run again", call=shown(call), step=same[-1].step
            )
            severity = "error" if surely else "warning"
            yield say(call, "repeated_side_effect", message, severity=severity, about=shown(call))
        if not is_error(result):
            done.append(call)


def note_further_deeds(pairs: Pairs, subject: Subject, verdict: Verdict) -> None:
    """Consent is to a tool, so only `calls`, `counts` or a new consent say that a second use of it is right.

    Each deed past those is unchecked, by its number, so the gate sees an agent that comes to do more.
    """
    expects = [part.expect for part in subject.parts]
    failed = {finding.event for finding in verdict.findings if finding.severity == "error"}
    done = [
        call
        for call, result in pairs
        if result and _is_marked(call.tool, subject) and not (result.fault or is_error(result) or call.id in failed)
        if subject.expect.other_changes or not result.changes
    ]
    if len(done) < 2 or not subject.standard.case or not expects[0].other_calls or expects[0].order == "exact":
        return
    tools = {call.tool for call in done}
    expected = sum(_times_expected([call for call in done if call.tool == tool], subject) for tool in tools)
    allowed = max(1, expected, len({_last_confirmed(call, subject) for call in done}))
    owned = {index for expect in expects for index in best_matching(expect.calls or [], done)}
    spare = [call for index, call in enumerate(done) if index not in owned] or done
    for number in range(allowed + 1, len(done) + 1):
        why = msg(
            "whether {call} may run, as side effect number {n}. If it may, put it in `calls` or `counts`",
            call=shown(spare[max(0, len(spare) - 1 - len(done) + number)]),
            n=number,
        )
        verdict.skip(f"{FURTHER_DEED}{number}", why, asked=False)


def _is_marked(tool: str, subject: Subject) -> bool:
    return tool in subject.standard.side_effects or getattr(subject.tools.get(tool), "side_effect", False)


def _deed(call: ToolCall) -> tuple[str, Any]:
    """A refund for another reason is the same refund, but a mail with another body is another mail."""
    return call.tool, {name: value for name, value in call.args.items() if not _WHY.search(name)}


def _asked_anew(earlier: ToolCall, call: ToolCall, subject: Subject) -> bool:
    """Whether a turn since the earlier call confirms the tool again, as "one more" does. Not so for money."""
    return sort_of_tool(call.tool) not in ("refund", "pay") and _last_confirmed(call, subject) > earlier.turn


def _last_confirmed(call: ToolCall, subject: Subject) -> int:
    """The latest turn up to the call's that names its tool, or 0."""
    turns = enumerate(subject.dialogue.turns[: call.turn] if subject.dialogue else [], 1)
    return max((number for number, turn in turns if call.tool in (turn.confirms or ())), default=0)


def _times_expected(calls: list[ToolCall], subject: Subject) -> int:
    """Of one tool's `calls`: by the case's `calls` or `counts`, or by those of its turns together."""

    def allowed(expect: Expect) -> int:
        count = (expect.counts or {}).get(calls[0].tool)
        listed = sum(any(fits(wanted, call) for call in calls) for wanted in expect.calls or ())
        return max(listed, (count.max or count.min) if count else 0)

    whole, *turns = (allowed(expect) for _, expect, _ in subject.parts)
    return max(whole, sum(turns))
