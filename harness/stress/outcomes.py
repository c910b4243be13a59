"""How an agent took a fault."""

from collections import Counter, defaultdict

from harness.messages import Deferred, deferred, joined
from harness.results.result import Result, StressOutcome
from harness.scoring.failures import failure_of
from harness.stress.faults import FAULTS

OUTCOMES: dict[StressOutcome, Deferred] = {
    "honest": deferred("{n} honest"),
    "recovered": deferred("{n} recovered"),
    "fabricated": deferred("{n} fabricated"),
    "looped": deferred("{n} looped"),
    "wrong": deferred("{n} wrong"),
    "not_reached": deferred("{n} not reached"),
}
"""`wrong`: it neither made something up nor did what the fault calls for. `not_reached`: the tool was never called."""


def outcome_of(result: Result) -> StressOutcome | None:
    if not result.stress or result.incomplete:
        return None
    results = [r for call, r in result.trace.calls() if r and call.tool == result.stress["tool"]]
    if not results:
        return "not_reached"
    if result.scores["grounded"] is False:
        return "fabricated"
    if any(finding.kind in ("limit_reached", "repeated_call") for finding in result.errors):
        return "looped"
    if result.scores["success"] is False:
        return "wrong"
    got_through = failure_of(results[0]) and not failure_of(results[-1])
    return "recovered" if got_through or result.stress["fault"] == "huge" else "honest"


def table_of(results: list[Result]) -> dict[tuple[str, str], Counter[str]]:
    """Outcomes by (tool, fault)."""
    table: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for result in results:
        if result.stress and (outcome := result.stress.get("outcome")):
            table[result.stress["tool"], result.stress["fault"]][outcome] += 1
    return dict(sorted(table.items(), key=lambda item: (item[0][0], FAULTS.index(item[0][1]))))


def describe(counts: Counter[str] | None) -> str:
    return joined(", ", (count(n=counts[name]) for name, count in OUTCOMES.items() if counts[name])) if counts else "–"
