"""Which cases block a merge, and the step of each that went wrong."""

from dataclasses import replace

from harness.comparing.decision import Decision
from harness.comparing.pairing import Pair, errors_in
from harness.comparing.reasons import Reason
from harness.results.findings import HARMS, beyond
from harness.results.result import Result
from harness.text import jsontext
from harness.trace import Message, ToolCall, ToolResult
from harness.triage.root_cause import RootCause, root_cause

_OF_NEW_FINDINGS = ("worsened", "beyond_waiver")


def blocking_cases(decision: Decision | None) -> dict[str, Reason]:
    """Each with the gravest reason that names it, in the order of those reasons. A side effect goes first."""
    reasons = sorted(decision.reasons if decision else (), key=lambda reason: reason.kind != "side_effect")
    found: dict[str, Reason] = {}
    for reason in reasons:
        found |= {case: reason for case in reason.cases if case not in found}
    return found


def culprit(pair: Pair, kind: str) -> tuple[Result, RootCause] | None:
    """The trial and the cause behind a reason of this kind. With no more to go by, it is the root cause."""
    errors = [*pair.new_errors, *errors_in(pair.b)]
    wanted = [f for f in errors if f.score == kind or (kind == "side_effect" and f.kind in HARMS)]
    wanted = wanted or pair.new_errors * (kind in _OF_NEW_FINDINGS or bool(errors_in(pair.a)))
    for result in pair.b:
        if wanted and wanted[0] in result.findings:
            return result, root_cause(replace(result, findings=wanted[:1]))
    bad = [r for r in pair.b if r.status == "failed"] or [r for r in pair.b if r.incomplete]
    if not bad or kind == "value":
        return None
    # What the old side did too, and passed, is not why this failed.
    harmless = [finding for result in pair.a if result.status == "passed" for finding in result.findings]
    warnings = beyond((finding for finding in bad[0].findings if finding.severity != "error"), harmless)
    return bad[0], root_cause(replace(bad[0], findings=[*bad[0].errors, *warnings]))


def what_it_did(result: Result, cause: RootCause) -> str | None:
    events = result.trace.events
    event = events[cause.event] if cause.event is not None and cause.event < len(events) else None
    event = events[event.call] if isinstance(event, ToolResult) else event
    if isinstance(event, ToolCall):
        got = next((r.args for r in result.trace.of(ToolResult) if r.call == event.id), None)
        return f"→ {event.tool}({jsontext.inline(got or event.args)})"
    return f"“{event.text}”" if isinstance(event, Message) else None
