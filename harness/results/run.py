"""A scored run: one result for each trial of each case."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from harness.files.writing import write_atomic
from harness.messages import Msg, to_data
from harness.results.figures import mean, pass_at_k, pass_hat_k, total
from harness.results.findings import SCORES
from harness.results.packing import result_json
from harness.results.records import Settings, Shard, Summary, VariantRecord
from harness.results.result import Result
from harness.text import jsontext

if TYPE_CHECKING:
    import pandas

RUN_FORMAT = 2
_RESULTS_PER_WRITE = 250


@dataclass
class Run:
    """`variants` holds each variant's prompt, tools and settings by label; `cases` each agent's cases by id.

    `warnings` are the remarks that bear on whether the scores can be trusted, and `notes` the others.
    """

    results: list[Result] = field(default_factory=list)
    variants: dict[str, VariantRecord] = field(default_factory=dict)
    cases: dict[str, dict[str, Settings]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    shard: Shard | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*self.variants, *(result.label for result in self.results)]))

    def only(self, label: str) -> "Run":
        variants = {label: self.variants[label]} if label in self.variants else {}
        results = [result for result in self.results if result.label == label]
        return Run(results, variants, self.cases, self.notes, warnings=self.warnings)

    def by_case(self) -> dict[tuple[str, str], list[Result]]:
        """Each case's trials, by (label, case id)."""
        grouped: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in self.results:
            grouped[result.label, result.case].append(result)
        return dict(grouped)

    @property
    def summary(self) -> Summary:
        results, cases = self.results, self.by_case()
        ran = [result for result in results if not result.incomplete]
        verdicts = [[result.status == "passed" for result in trials if result.scored] for trials in cases.values()]
        statuses = [result.status for result in results]
        names = dict.fromkeys([*SCORES, *(name for result in results for name in result.scores)])
        spent = [result.metrics for result in ran]
        summary = Summary(
            cases=len(cases),
            trials=len(results),
            passed=statuses.count("passed"),
            failed=statuses.count("failed"),
            unchecked=statuses.count("unchecked"),
            stale=statuses.count("stale"),
            error=statuses.count("error"),
            pass_rate=mean([verdict for case in verdicts for verdict in case]),
            pass_hat_k=pass_hat_k(verdicts),
            pass_at_k=pass_at_k(verdicts),
            scores={name: mean([result.scores.get(name) for result in ran]) for name in names},
            steps=total([metrics.get("steps") for metrics in spent]),
            tool_calls=total([metrics.get("tool_calls") for metrics in spent]),
            input_tokens=total([metrics.get("input_tokens") for metrics in spent]) if ran else None,
            output_tokens=total([metrics.get("output_tokens") for metrics in spent]) if ran else None,
            cost_usd=total([metrics.get("cost_usd") for metrics in spent]) if ran else None,
        )
        if graded := dict.fromkeys(name for result in ran for name in result.values):
            summary["values"] = {name: mean([result.values.get(name) for result in ran]) for name in graded}
        if judged := [metrics["judge_cost_usd"] for metrics in spent if "judge_cost_usd" in metrics]:
            summary["judge_cost_usd"] = total(judged)
        if played := [metrics["user_cost_usd"] for metrics in spent if "user_cost_usd" in metrics]:
            summary["user_cost_usd"] = total(played)
        return summary

    @property
    def exit_code(self) -> int:
        if self.shard and not self.results:
            return 0
        if any(result.incomplete for result in self.results) or not any(result.scored for result in self.results):
            return 3
        return int(any(result.status == "failed" and not result.waived for result in self.results))

    def save(self, path: Path | str) -> None:
        write_atomic(path, self.json_pieces())

    def json_pieces(self) -> Iterator[bytes]:
        """The run file, a little at a time. It stands alone: it holds all that a report needs."""
        head = {"format": RUN_FORMAT, "summary": self.summary, "notes": self.notes, "warnings": self.warnings}
        about = {"shard": self.shard, "variants": self.variants, "cases": self.cases}
        yield jsontext.dumps(head | about)[:-1] + b',"results":[\n'
        for start in range(0, len(self.results), _RESULTS_PER_WRITE):
            batch = self.results[start : start + _RESULTS_PER_WRITE]
            yield (b",\n" if start else b"") + b",\n".join(map(result_json, batch))
        said = [*self.notes, *self.warnings, *(text for result in self.results for text in result.messages)]
        ids = {text: to_data(text) for text in said if isinstance(text, Msg)}
        yield b'\n],"messages":' + jsontext.dumps([{"text": text, **data} for text, data in ids.items()]) + b"}\n"

    def to_dataframe(self) -> "pandas.DataFrame":
        """One row per result, with a column for each score and metric."""
        import pandas

        rows = [
            {
                **{key: getattr(result, key) for key in ("agent", "variant", "case", "trial", "status")},
                **{f"score_{name}": verdict for name, verdict in result.scores.items()},
                **{f"value_{name}": value for name, value in result.values.items()},
                **result.metrics,
                "tags": " ".join(result.tags),
                "answer": result.answer,
                "findings": "; ".join(finding.message for finding in result.errors),
                "reason": result.reason,
            }
            for result in self.results
        ]
        return pandas.DataFrame(rows).convert_dtypes()
