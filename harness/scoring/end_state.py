"""Holds the state that a trial left to `expect.state` and `other_changes`."""

from collections.abc import Iterator

from harness.project.expectations import Expect
from harness.project.state import MISSING, State, changed, changes_between, covers, described, never_there, unmet
from harness.results.findings import Finding, finding_at
from harness.scoring.verdict import ScoringInput, Verdict
from harness.text.jsontext import brief
from harness.trace import Event, StateReport, ToolResult, Trace


def check_state(expect: Expect, part: Trace, subject: ScoringInput, verdict: Verdict) -> None:
    """`part` is the whole trace, or one turn of it. Then other changes are those of that turn."""
    if subject.state is None:
        verdict.unchecked.append("state: a log does not show it")
        return
    whole = subject.trace
    first = part.events[0].id if part.events else len(whole.events)
    before = changed(subject.state, Trace(whole.events[:first]).changes())
    after = changed(before, part.changes())
    verdict.checked = verdict.asked = True
    verdict.findings += _findings(expect, part, whole, before, after)
    verdict.unchecked += [
        f"state: {'.'.join(path)} is not there at the start or the end, so nothing in it is. Is it spelt right?"
        for path in never_there(expect.state or {}, [subject.state, before, after])
    ]


def _findings(expect: Expect, part: Trace, whole: Trace, before: State, after: State) -> Iterator[Finding]:
    last = part.events[-1].id + 1 if part.events else len(whole.events)
    for path, pattern, value in unmet(expect.state, after) if expect.state else ():
        name, got = ".".join(path), "nothing there" if value is MISSING else brief(value, 160)
        culprit = _last_to_change(Trace(whole.events[:last]), list(path))
        message = (
            f"expected {name} to end as {brief(pattern, 160)}, got {got}{'' if culprit else ', as no call changed it'}"
        )
        place = culprit or whole.answer() or (whole.events[-1] if whole.events else None)
        yield finding_at(place, "success", "wrong_state", message, about=name, tool=getattr(culprit, "tool", None))
    for change in changes_between(before, after) if not expect.other_changes else ():
        if not covers(expect.state or {}, change):
            message = f"expected nothing else to change, got {described(change)}"
            culprit = _last_to_change(part, change["path"])
            yield finding_at(culprit, "success", "other_change", message, about=".".join(change["path"]))


def _last_to_change(trace: Trace, path: list[str]) -> Event | None:
    for event in reversed(trace.events):
        changes = event.changes or () if isinstance(event, ToolResult | StateReport) else ()
        if any(all(a == b for a, b in zip(change["path"], path, strict=False)) for change in changes):
            return event
    return None
