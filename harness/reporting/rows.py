"""The tables of a comparison, as text that the terminal, Markdown and HTML share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from harness.comparing.comparison import Comparison
from harness.comparing.decision import Decision, GateResult
from harness.comparing.figures import Figures, SideRate
from harness.comparing.losses import Loss
from harness.comparing.pairing import Pair
from harness.comparing.values import Mean
from harness.messages import deferred, joined, msg, plural
from harness.reporting.display import (
    bracketed,
    counted,
    grade_interval,
    interval,
    money,
    number,
    over,
    percent,
    points,
    term,
)
from harness.results.figures import grade
from harness.results.findings import HARMS, Finding
from harness.results.result import Result
from harness.scoring.registry import score_labels

CHANGE_TITLES = {
    "fixed": msg("Fixed"),
    "case_changed": msg("Case changed"),
    "unpaired": msg("Unpaired"),
    "removed": msg("Removed"),
    "added": msg("Added"),
}
_CHANGE_COUNTS = {
    "fixed": deferred("{n} fixed"),
    "broke": deferred("{n} broke"),
    "changed": deferred("{n} changed"),
    "same": deferred("{n} same"),
    "unpaired": deferred("{n} unpaired"),
    "case_changed": deferred("{n} case changed"),
    "removed": deferred("{n} removed"),
    "added": deferred("{n} added"),
}
TAG_HEAD = [msg("Tag"), msg("Cases"), "A", "B", msg("Fixed"), msg("Broke")]
_UNSEEN = {
    "dropped": deferred("No longer asked for: {check}"),
    "loosened": deferred("By the old expectations: {check}"),
    "unchecked": deferred("No longer checked: {check}"),
}
_FIGURES: list[tuple[str, Callable[[Figures], list[float | None]], Callable[[float | None], str]]] = [
    (msg("Steps, mean"), lambda side: [side["steps_mean"]], number),
    (msg("Steps, P50 / P99"), lambda side: [side["steps_p50"], side["steps_p99"]], number),
    (msg("Malformed replies"), lambda side: [side["malformed_rate"]], percent),
    (msg("Tokens a case, in / out"), lambda side: [side["input_tokens_mean"], side["output_tokens_mean"]], number),
    (msg("Cost, total"), lambda side: [side["cost_usd"]], money),
    (msg("Cost per success"), lambda side: [side["cost_per_success_usd"]], money),
    (msg("Judge's cost"), lambda side: [side["judge_cost_usd"]], money),
    (msg("Simulated user's cost"), lambda side: [side["user_cost_usd"]], money),
    (
        msg("Latency, P50 / P99"),
        lambda side: [side["latency_p50_s"], side["latency_p99_s"]],
        lambda seconds: number(seconds and round(seconds, 2), " s"),
    ),
]


def score_title(name: str, *, by_rules_only: bool = False) -> str:
    title = msg("Pass rate") if name == "pass_rate" else score_labels().get(name, name)
    return msg("{score}, by rules only", score=title) if by_rules_only else title


def _row(name: str, sides: Sequence[SideRate], cells: Iterable[str]) -> list[str]:
    """What holds for every side is said once, in the title."""
    unjudged = [side.get("by_rules_only", False) for side in sides]
    marked = (
        msg("{score}, by rules only", score=cell) if alone and not all(unjudged) else cell
        for cell, alone in zip(cells, unjudged, strict=True)
    )
    return [score_title(name, by_rules_only=all(unjudged)), *marked]


def _rate(side: SideRate, enforced: bool) -> str:
    return _guarded(bracketed(percent(side["rate"]), interval(side["interval"])), enforced)


def _guarded(rate: str, enforced: bool) -> str:
    return msg("{rate} guarded", rate=rate) if enforced else rate


def score_rows(comparison: Comparison) -> list[list[str]]:
    rows = [["", comparison.a_name, comparison.b_name, msg("Difference (95%)")]]
    total = comparison.comparable
    for name, score in comparison.scores.items():
        if name == "cost" and score["a"]["rate"] is score["b"]["rate"] is None:
            continue  # No case has a budget. A dash here would read as an unknown price.
        rates = (_rate(score["a"], "a" in score["enforced"]), _rate(score["b"], "b" in score["enforced"]))
        if name == "pass_rate":
            rates = (over(rates[0], score["a"]["cases"], total), over(rates[1], score["b"]["cases"], total))
        difference = bracketed(points(score["difference"]), interval(score["interval"], signed=True))
        rows.append([*_row(name, (score["a"], score["b"]), rates), difference])
    for name, value in comparison.values.items():
        sides = [_mean(side, total) for side in (value["a"], value["b"])]
        rows.append(
            [
                msg("{name}, mean", name=name),
                *sides,
                _with_interval(value["difference"], value["interval"], signed=True),
            ]
        )
    return rows


def any_moved(comparison: Comparison) -> bool:
    differences = [s["difference"] for s in comparison.scores.values()] + [
        v["difference"] for v in comparison.values.values()
    ]
    return bool(comparison.broke or comparison.fixed) or any(round(one or 0, 6) for one in differences)


def nothing_moved(comparison: Comparison) -> str:
    """Stands for the table of scores."""
    passing = comparison.scores["pass_rate"]["b"]
    rate = over(percent(passing["rate"]), passing["cases"], comparison.comparable)
    said = [msg("No score moved. The pass rate is {rate}.", rate=rate)]
    if comparison.cases("case_changed"):
        said.append(msg("That leaves out the cases that were edited."))
    if any(comparison.scores["grounded"][side].get("by_rules_only") for side in ("a", "b")):
        said.append(msg("Grounding was checked by rules only."))
    return joined(" ", said)


def _mean(side: Mean, total: int) -> str:
    return over(_with_interval(side["mean"], side["interval"]), side["cases"], total)


def _with_interval(figure: float | None, bounds: Sequence[float] | None, *, signed: bool = False) -> str:
    return bracketed(grade(figure and round(figure, 6), signed=signed), grade_interval(bounds, signed=signed))


def figure_rows(sides: Sequence[Figures]) -> list[list[str]]:
    """A row for each figure that some side knows."""
    most = min(len(side["pass_hat_k"]) for side in sides)
    rows = [[f"pass@{k}", *(f"{side['pass_at_k'][str(k)]:.3f}" for side in sides)] for k in range(2, most + 1)]
    rows += [[f"pass^{k}", *(f"{side['pass_hat_k'][str(k)]:.3f}" for side in sides)] for k in range(2, most + 1)]
    for title, pick, show in _FIGURES:
        if any(pick(side)[0] is not None for side in sides):
            rows.append([title, *(joined(" / ", map(show, pick(side))) for side in sides)])
    if any(side["guard_acts"] for side in sides):
        rows.append([msg("Times a guard acted"), *(str(sum(side["guard_acts"].values())) for side in sides)])
    return rows


def variant_rows(comparisons: Sequence[Comparison]) -> list[list[str]]:
    """Several variants against the first."""
    first = comparisons[0]
    rows = [["", first.a_name, *(comparison.b_name for comparison in comparisons)]]
    for name, score in first.scores.items():
        later = [comparison.scores[name] for comparison in comparisons]
        sides = [(score["a"], "a" in score["enforced"]), *((other["b"], "b" in other["enforced"]) for other in later)]
        total = first.comparable * (name == "pass_rate")
        rates = (over(_guarded(percent(side["rate"]), enforced), side["cases"], total) for side, enforced in sides)
        rows.append(_row(name, [side for side, _ in sides], rates))
    for name, value in first.values.items():
        means = [value["a"], *(other.values[name]["b"] if name in other.values else None for other in comparisons)]
        rows.append(
            [
                msg("{name}, mean", name=name),
                *(_mean(side, first.comparable) if side else "–" for side in means),
            ]
        )
    passing = [comparison.scores["pass_rate"] for comparison in comparisons]
    moves = (
        msg("{text} ({aside})", text=points(s["difference"]), aside=interval(s["interval"], signed=True))
        for s in passing
    )
    rows.append([msg("Pass rate difference (95%)"), "", *moves])
    rows.append(
        [
            msg("Fixed / broke"),
            "",
            *(f"{len(comparison.fixed)} / {len(comparison.broke)}" for comparison in comparisons),
        ]
    )
    return rows + figure_rows([first.figures[0], *(comparison.figures[1] for comparison in comparisons)])


def tag_rows(comparison: Comparison) -> list[list[str]]:
    return [
        [tag, str(part["cases"]), percent(part["a"]), percent(part["b"]), str(part["fixed"]), str(part["broke"])]
        for tag, part in comparison.tags.items()
    ]


def change_counts(comparison: Comparison) -> str:
    counts = {change: len(comparison.cases(change)) for change in _CHANGE_COUNTS}
    return joined(
        ", ", (_CHANGE_COUNTS[change](n=n) for change, n in counts.items() if n or change in ("fixed", "broke"))
    )


def preference_lines(comparison: Comparison) -> list[str]:
    if not (found := comparison.preference):
        return []
    lines: list[str] = [
        msg(
            "The judge prefers A in {a}, B in {b} and neither in {ties}. In {n} more, it went by the order. p "
            "= {p:.2g}; cost {cost}.",
            a=found.count("a"),
            b=found.count("b"),
            ties=found.count("neither"),
            n=found.count("by_order"),
            p=found.p_value,
            cost=money(found.cost_usd),
        )
    ] * bool(found.choices)
    if found.unasked:
        case, why = next(iter(found.unasked.items()))
        lines.append(
            msg(
                "The judge has no preference on {n} of the cases. --record missing asks it. {case}: {reason}",
                n=len(found.unasked),
                case=case,
                reason=why,
            )
        )
    return lines


def headline(decided: Decision | GateResult) -> str:
    risks = len({loss.case for loss in decided.risks})
    caveats: list[str] = [plural("{n} known risk", "{n} known risks", risks)] if risks else []
    caveats += [counted(len(decided.unconfirmed), "unconfirmed break")] if decided.unconfirmed else []
    decisions = decided.decisions if isinstance(decided, GateResult) else [decided]
    added = sum(p.change == "added" and p.failing and not p.b[0].waived for d in decisions for p in d.comparison.pairs)
    caveats += [plural("{n} new case that fails", "{n} new cases that fail", added)] if added else []
    if decided.verdict == "pass" and caveats:
        return msg("pass, with {caveats}", caveats=joined(", ", caveats))
    return term(decided.verdict)


def failing_groups(comparison: Comparison) -> dict[str, list[Pair]]:
    """The failures that a reader should look at, under their titles."""
    broke = [pair for pair in comparison.pairs if pair.change == "broke"]
    worsened = [pair for pair in comparison.worsened if pair.compared and pair.failing]
    worsened.sort(key=lambda pair: not any(loss.harms for loss in comparison.losses[pair.case]))
    return {
        msg("Broke"): [pair for pair in broke if not pair.only_lacks_a_fixture],
        msg("Broke only for a missing fixture"): [pair for pair in broke if pair.only_lacks_a_fixture],
        msg("Failed already, and now worse"): worsened,
        **{
            msg("{title}, and failing", title=CHANGE_TITLES[change]): [
                pair for pair in comparison.pairs if pair.change == change and pair.failing
            ]
            for change in ("case_changed", "unpaired", "added")
        },
    }


def lost_checks(losses: Iterable[Loss]) -> dict[str, list[str]]:
    """The losses that no finding of today's shows, each with its cases."""
    found: dict[str, list[str]] = {}
    for loss in (loss for loss in losses if loss.kind in _UNSEEN):
        named = loss.check if loss.check.replace(":", ": ", 1) not in loss.detail else ""
        line = _UNSEEN[loss.kind](check=joined(": ", dict.fromkeys(filter(None, [named, loss.detail]))))
        found.setdefault(loss.detail if loss.harms else line, []).append(loss.case)
    return found


def risk_lines(decision: Decision) -> list[str]:
    return [
        msg(
            "Risk: {case}: {detail}. Fresh trials do not show that the new side does it more often ({counts}).",
            case=loss.case,
            detail=loss.detail,
            counts=decision.side_effects.trials[loss.case].turned,
        )
        if loss.case in decision.side_effects.noise
        else msg(
            "Risk: {case}: {detail}. The old side fails this check too, and no waiver covers it.",
            case=loss.case,
            detail=loss.detail,
        )
        for loss in decision.risks
    ]


def why_it_fails(pair: Pair) -> list[Finding]:
    """What is new comes first, and of that a side effect."""
    result = worst(pair.b)
    errors = result.errors if result else []
    new = sorted(pair.new_errors, key=lambda finding: finding.kind not in HARMS)
    return list({finding.message: finding for finding in [*new[:2], *errors]}.values())


def worst(results: list[Result]) -> Result | None:
    """The trial that says most about a case: one that failed, if any did."""
    order = ("failed", "error", "stale", "unchecked", "passed")
    return min(results, key=lambda result: order.index(result.status), default=None)


def trial_counts(pair: Pair) -> str:
    counts = pair.tally()
    several = counts and counts.a_trials + counts.b_trials > 2
    return f" ({counts})" if counts and several else ""


def case_notes(decision: Decision) -> dict[str, str]:
    """What the fresh trials said of each repeated case, which cases are waived, and which are flaky."""
    notes: dict[str, list[str]] = defaultdict(list)
    for found, of_harm in ((decision.side_effects, True), (decision.confirmation, False)):
        for case, t in found.trials.items():
            said = (
                msg("confirmed")
                if case in found.fell
                else msg("noise")
                if case in found.noise
                else msg("not repeated further")
                if found.fell
                else msg("too few to say")
            )
            notes[case].append(
                msg("side effect in fresh trials {counts}: {said}", counts=t.turned, said=said)
                if of_harm
                else msg("fresh trials {counts}: {said}", counts=t, said=said)
            )
    notes |= {waiver.name: [msg("waived")] for waiver in decision.waivers if waiver.kind == "failure"}
    for case, record in decision.flaky.items():
        notes[case].append(record)
    return {case: joined("; ", said) for case, said in notes.items()}
