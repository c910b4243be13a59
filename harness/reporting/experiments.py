"""Several variants at once: the table of prompts by models, and success against cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.comparing.comparison import Comparison
from harness.comparing.figures import Figures, SideRate
from harness.messages import joined, msg
from harness.reporting.display import money, number, percent
from harness.results.figures import total
from harness.results.records import VariantRecord


@dataclass
class Contender:
    """`spent` is per case: in dollars, or in tokens if some price is unknown."""

    name: str
    prompt: str
    model: str
    success: SideRate
    spent: float | None
    spent_text: str = ""
    unbeaten: bool = False


def against_one(comparisons: Sequence[Comparison]) -> bool:
    return len(comparisons) > 1 and all(comparison.a is comparisons[0].a for comparison in comparisons)


def contenders(comparisons: Sequence[Comparison]) -> list[Contender]:
    first = max(comparisons, key=lambda comparison: len(comparison.compared))
    sides: list[tuple[str, VariantRecord, SideRate, Figures]] = [
        (first.a_name, first.a_variant, first.scores["pass_rate"]["a"], first.figures[0]),
        *((c.b_name, c.b_variant, c.scores["pass_rate"]["b"], c.figures[1]) for c in comparisons),
    ]
    priced = all(figures["cost_mean_usd"] is not None for _, _, rate, figures in sides if rate["cases"])
    found = []
    for name, variant, rate, figures in sides:
        model = str((variant.get("settings") or {}).get("model") or "")
        tokens = total([figures["input_tokens_mean"], figures["output_tokens_mean"]])
        spent, text = (
            (figures["cost_mean_usd"], money(figures["cost_mean_usd"]))
            if priced
            else (tokens, number(tokens, msg(" tok")))
        )
        found.append(Contender(name, name.removesuffix(f"+{model}"), model, rate, spent, text))
    known = [
        (one, (one.success["rate"], -one.spent))
        for one in found
        if one.spent is not None and one.success["rate"] is not None
    ]
    for one, merit in known:
        one.unbeaten = not any(other != merit and other[0] >= merit[0] and other[1] >= merit[1] for _, other in known)
    return found


def grid_rows(found: Sequence[Contender]) -> list[list[str]]:
    """Empty unless some prompt was run with several models."""
    prompts, models = (
        list(dict.fromkeys(names)) for names in zip(*((one.prompt, one.model) for one in found), strict=True)
    )
    cells = {
        (one.prompt, one.model): joined(" · ", ["★ " * one.unbeaten + percent(one.success["rate"]), one.spent_text])
        for one in found
        if one.success["cases"]
    }
    rows = [[prompt, *(cells.get((prompt, model), "–") for model in models)] for prompt in prompts]
    return [[msg("Pass rate · cost a case"), *models], *rows] if len(prompts) < len(found) and len(models) > 1 else []
