"""What blocks whatever the other side did: missing results, and the limits in `[gate]`."""

from collections.abc import Collection, Iterator

from harness.comparing.comparison import Comparison
from harness.comparing.pairing import Pair, verdicts
from harness.comparing.reasons import Reason
from harness.comparing.waiving import Account
from harness.messages import msg
from harness.project.config import GateSettings
from harness.results.figures import mean
from harness.results.result import MetricName, Result
from harness.shell import command

BUDGETS: tuple[MetricName, ...] = ("cost_usd", "steps", "latency_s")


def gaps(comparison: Comparison, account: Account, *, has_baseline: bool) -> Iterator[Reason]:
    a, b = comparison.a.results, comparison.b.results
    for results in (b, a) if account.both_are_todays else (b,):
        if missing := sorted((r for r in results if r.incomplete), key=lambda r: r.status == "stale"):
            cases, first = list(dict.fromkeys(result.case for result in missing)), missing[0]
            stale = any(result.status == "stale" for result in missing)
            message = msg(
                "{label} has no result for {n} of its cases. {case}: {why}",
                label=first.label,
                n=len(cases),
                case=first.case,
                why=first.reason,
            )
            yield Reason(
                "incomplete",
                "missing_results",
                message,
                cases,
                command("run", first.label, "--record", "missing") if stale else None,
                # Where both sides are today's, the old one's gaps are shown nowhere else.
                msg("{label} has no result for {n} of its cases", label=first.label, n=len(cases))
                if results is b
                else None,
            )
    if comparison.unsent:
        yield Reason("incomplete", "same_requests", comparison.unsent)
    apart = (
        b
        and not any(p.a and p.b for p in comparison.pairs)
        and (not a or any(r.case not in account.excused for r in a))
    )
    if b and not any(result.scored or result.incomplete for result in b):
        yield Reason("incomplete", "nothing_checked", msg("nothing that the cases ask for could be checked"))
    elif has_baseline and (apart or not comparison.pairs):
        message = msg("no case could be compared with the baseline: the two sides have none in common")
        gone = [pair for pair in comparison.pairs if not pair.b and pair.case not in account.excused]
        yield Reason("incomplete", "nothing_compared", message, settle=_accept(gone, "--removed") if b else None)


def _accept(pairs: list[Pair], *flags: str) -> str | None:
    first = pairs and (pairs[0].b or pairs[0].a)[0]
    if not (first and first.stimulus):
        return None
    return command("accept", *(pair.case for pair in pairs), *flags, "--agent", first.agent, "--reason", "…")


def mean_per_case(cases: list[list[Result]], metric: MetricName) -> float | None:
    """None if any figure is unknown."""
    values = [[result.metrics.get(metric) for result in trials if not result.incomplete] for trials in cases]
    return None if any(None in trials for trials in values) else mean([mean(trials) for trials in values])


def limits_missed(
    comparison: Comparison, account: Account, settings: GateSettings, cleared: Collection[str]
) -> Iterator[Reason]:
    """The cases that repeats have `cleared` as noise, in this change or an earlier one, count towards no floor."""
    unlucky = {*cleared, *(pair.case for pair in comparison.pairs if pair.usual and pair.usual.change == "same")}
    left_out = account.excused | {pair.case for pair in comparison.pairs if pair.failing and pair.case in unlucky}
    pairs = [pair for pair in comparison.pairs if pair.case not in left_out]
    floor = settings.min_pass_rate
    if floor and (rate := mean([mean(verdicts(pair.b)) for pair in pairs])) is not None and rate < floor - 1e-9:
        message = msg("the pass rate is {rate:.1%}, under the floor of {floor:.1%}", rate=rate, floor=floor)
        failing = [pair for pair in pairs if pair.failing]
        yield Reason("regressed", "floor", message, [pair.case for pair in failing], _accept(failing))
    for name in (name for name in BUDGETS if getattr(settings, name) and comparison.b.results):
        budget, now = getattr(settings, name), mean_per_case([pair.b for pair in comparison.pairs], name)
        if budget.max is not None and (missed := _missed(name, now, budget.max, msg("the budget"), comparison)):
            # An earlier change's waiver is spent once the base keeps to the limit.
            before = mean_per_case([pair.a for pair in comparison.pairs], name)
            if not account.allows("budget", name, now, is_a_change=before is not None and before <= budget.max):
                yield missed
        for both in comparison.measured if budget.max_increase is not None else ():
            before, paired = (mean_per_case(side, name) for side in ([p.a for p in both], [p.b for p in both]))
            noun = msg("the baseline plus {share:.0%}", share=budget.max_increase)
            limit = before and before * (1 + budget.max_increase)
            if both and (missed := _missed(name, paired, limit, noun, comparison)):
                figure = None if missed.verdict == "incomplete" else now or paired or 0
                if not account.allows("budget", name, figure, is_a_change=True):
                    yield missed if both is comparison.compared else missed.over_edited_cases()
                break


def _missed(
    name: MetricName, value: float | None, limit: float | None, noun: str, comparison: Comparison
) -> Reason | None:
    if value is None or limit is None:
        said = msg("the {name} budget cannot be checked: a figure is unknown", name=name)
        if name == "cost_usd" and not comparison.b_variant.get("price"):
            said = msg("{what}. Set [price] in agent.toml.", what=said)
        elif name == "cost_usd":
            said = msg("{what}. Some of the model's replies have no token counts.", what=said)
        lacking = [p.case for p in comparison.compared if mean_per_case([p.a, p.b], name) is None]
        return Reason("incomplete", "budget", said, lacking)
    if value <= limit * (1 + 1e-9):
        return None
    settle = command("accept", "--budget", name, "--agent", comparison.b.results[0].label, "--reason", "…")
    said = msg("{name} is {value:.4g} a case, over {what}: {limit:.4g}", name=name, value=value, what=noun, limit=limit)
    return Reason("regressed", "budget", said, settle=settle)
