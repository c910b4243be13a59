"""Cost: tokens, money and recorded latency, against the case's budgets."""

from typing import Any

from harness.results import rates
from harness.results.findings import finding_at
from harness.results.run import total
from harness.scoring.subject import Subject, Verdict
from harness.trace import ModelCall, Trace

_BUDGETS = {"max_tokens": "tokens", "max_cost_usd": "cost_usd", "max_latency_s": "latency_s"}


def score_cost(subject: Subject) -> Verdict:
    """A budget whose figure is unknown is listed as unchecked, never passed."""
    verdict = Verdict(metrics=_spent(subject.trace, subject))
    for trace, expect in subject.parts():
        for setting, name in _BUDGETS.items():
            if (limit := getattr(expect, setting)) is None:
                continue
            spent = verdict.metrics if trace is subject.trace else _spent(trace, subject)
            used = total([spent["input_tokens"], spent["output_tokens"]]) if name == "tokens" else spent[name]
            if used is None:
                verdict.unchecked.append(f"{setting}: the figure is unknown{'; set [price]' * (name == 'cost_usd')}")
                continue
            verdict.checked = verdict.asked = True
            if used > limit * (1 + 1e-9):
                last = next(reversed(trace.of(ModelCall)), None)
                message = f"expected {name} of at most {limit:g}, got {used:g}"
                verdict.findings.append(finding_at(last, "cost", "over_budget", message))
    return verdict


def _spent(trace: Trace, subject: Subject) -> dict[str, Any]:
    steps = trace.of(ModelCall)
    spent = {
        name: total([getattr(step, name) for step in steps]) for name in ("input_tokens", "output_tokens", "latency_s")
    }
    for name in ("cached_tokens", "reasoning_tokens"):
        known = [count for step in steps if (count := getattr(step, name)) is not None]
        spent[name] = sum(known) if known else None
    for step in steps:
        step.cost_usd = None if step.input_tokens is None else rates.cost(subject.rate(step), step)
    spent["cost_usd"] = total([step.cost_usd for step in steps])
    return spent
