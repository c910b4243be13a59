"""A scored run: one result for each trial of each case."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.results.findings import SCORES, Claim, Finding
from harness.trace import Trace

if TYPE_CHECKING:
    import pandas

STATUSES = ("passed", "failed", "unchecked", "stale", "error")
LOGS = "log"
"""The agent's name in results that were made from logs."""


@dataclass
class Result:
    """`status` is passed, failed, unchecked, stale or error; the last three carry a `reason`.

    `stimulus` and `expectations` are hashes of the case, and `digest` one of all that made the trace.
    `enforced` lists scores that a guard had a hand in. `waived` is why a failure is expected.
    """

    agent: str
    variant: str
    case: str
    trial: int = 0
    status: str = "error"
    reason: str | None = None
    answer: str | None = None
    unchecked: list[str] = field(default_factory=list)
    scores: dict[str, bool | None] = field(default_factory=lambda: dict.fromkeys(SCORES))
    metrics: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    critical: bool = False
    stimulus: str | None = None
    expectations: str | None = None
    digest: str | None = None
    enforced: list[str] = field(default_factory=list)
    waived: str | None = None
    stress: dict[str, Any] | None = None
    metadata: Any = None
    claims: list[Claim] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)

    @property
    def label(self) -> str:
        return self.variant if self.agent == LOGS else f"{self.agent}@{self.variant}"

    @property
    def scored(self) -> bool:
        return self.status in ("passed", "failed")

    @property
    def incomplete(self) -> bool:
        return self.status in ("stale", "error")

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]


@dataclass
class Run:
    """`variants` holds each variant's prompt, tools and settings by label; `cases` each agent's cases by id."""

    results: list[Result] = field(default_factory=list)
    variants: dict[str, dict[str, Any]] = field(default_factory=dict)
    cases: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    shard: dict[str, Any] | None = None

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*self.variants, *(result.label for result in self.results)]))

    def only(self, label: str) -> "Run":
        variants = {label: self.variants[label]} if label in self.variants else {}
        return Run([result for result in self.results if result.label == label], variants, self.cases, self.notes)

    def by_case(self) -> dict[tuple[str, str], list[Result]]:
        """Each case's trials, by (label, case id)."""
        grouped: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in self.results:
            grouped[result.label, result.case].append(result)
        return dict(grouped)

    @property
    def summary(self) -> dict[str, Any]:
        results, cases = self.results, self.by_case()
        ran = [result for result in results if not result.incomplete]
        verdicts = [[result.status == "passed" for result in trials if result.scored] for trials in cases.values()]
        statuses = [result.status for result in results]
        names = dict.fromkeys([*SCORES, *(name for result in results for name in result.scores)])
        summary = {
            "cases": len(cases),
            "trials": len(results),
            **{status: statuses.count(status) for status in STATUSES},
            "pass_rate": mean([verdict for case in verdicts for verdict in case]),
            "pass_hat_k": pass_hat_k(verdicts),
            "pass_at_k": pass_at_k(verdicts),
            "scores": {name: mean([result.scores.get(name) for result in ran]) for name in names},
        }
        for name in ("steps", "tool_calls", "input_tokens", "output_tokens", "cost_usd"):
            summary[name] = total([result.metrics.get(name) for result in ran]) if ran or name in names else None
        if judged := [result.metrics["judge_cost_usd"] for result in ran if "judge_cost_usd" in result.metrics]:
            summary["judge_cost_usd"] = total(judged)
        return summary

    @property
    def exit_code(self) -> int:
        if self.shard and not self.results:
            return 0
        if any(result.incomplete for result in self.results) or not any(result.scored for result in self.results):
            return 3
        return int(any(result.status == "failed" and not result.waived for result in self.results))

    def save(self, path: Path | str) -> None:
        from harness.results.runfile import save_run

        save_run(self, path)

    def to_dataframe(self) -> "pandas.DataFrame":
        """One row per result, with a column for each score and metric."""
        import pandas

        rows = [
            {
                **{key: getattr(result, key) for key in ("agent", "variant", "case", "trial", "status")},
                **{f"score_{name}": verdict for name, verdict in result.scores.items()},
                **result.metrics,
                "tags": " ".join(result.tags),
                "answer": result.answer,
                "findings": "; ".join(finding.message for finding in result.errors),
                "reason": result.reason,
            }
            for result in self.results
        ]
        return pandas.DataFrame(rows).convert_dtypes()


def mean(values: list[Any]) -> float | None:
    """Of the values that are known."""
    known = [value for value in values if value is not None]
    return math.fsum(known) / len(known) if known else None


def total(values: list[Any]) -> Any:
    """None if any part is unknown: a partial sum would pass for the whole."""
    if None in values:
        return None
    return math.fsum(values) if values and type(values[0]) is float else sum(values)


def pass_hat_k(cases: list[list[bool]]) -> dict[str, float]:
    """For each k, the chance that all of k trials of a case pass."""
    return _all_of_k([(sum(case), len(case)) for case in cases if case])


def pass_at_k(cases: list[list[bool]]) -> dict[str, float]:
    """For each k, the chance that at least one of k trials of a case passes."""
    failing = _all_of_k([(len(case) - sum(case), len(case)) for case in cases if case])
    return {k: 1 - chance for k, chance in failing.items()}


def _all_of_k(counts: list[tuple[int, int]]) -> dict[str, float]:
    most = min((trials for _, trials in counts), default=0)
    return {
        str(k): math.fsum(math.comb(hits, k) / math.comb(trials, k) for hits, trials in counts) / len(counts)
        for k in range(1, most + 1)
    }
