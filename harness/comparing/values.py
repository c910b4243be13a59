"""Graded scores on two sides: their means, and whether one fell by more than chance explains."""

import math
from collections.abc import Sequence
from itertools import groupby
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple, TypedDict

from harness.comparing.figures import Interval
from harness.comparing.pairing import Pair
from harness.results.figures import grade, mean
from harness.results.outcomes import ALLOWANCE
from harness.results.records import VariantRecord
from harness.results.result import Result

_EXACT_UP_TO = 100
LEAST_TO_SLUMP = 3
# Student's t at 97.5%, for the degrees of freedom at which the series below is poor.
_FEW = (12.706, 4.303, 3.182, 2.776)


class Mean(TypedDict):
    mean: float | None
    interval: Interval | None
    cases: int


class ValueChange(TypedDict):
    """`worse` are the cases that moved the wrong way by more than the tolerance, the furthest first."""

    a: Mean
    b: Mean
    difference: float | None
    interval: Interval | None
    p_fall: float | None
    lower_is_better: bool
    worse: list[str]


class Scale(NamedTuple):
    lower_is_better: bool
    tolerance: float

    @classmethod
    def of(cls, name: str, *variants: VariantRecord) -> "Scale":
        """The first side says which way is better, and the smaller tolerance applies."""
        given = [scorers[name] for variant in variants if name in (scorers := variant.get("scorers") or {})]
        limited = next((one for one in given if "min" in one or "max" in one), {})
        return cls("max" in limited, min((one.get("tolerance", 0) for one in given), default=0))


def value_of(trials: list[Result], name: str) -> float | None:
    return mean([result.values.get(name) for result in trials])


def mean_of(values: Sequence[float | None]) -> Mean:
    """With Student's 95% interval."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return {"mean": mean(known), "interval": None, "cases": len(known)}
    middle, margin = fmean(known), _student(len(known) - 1) * stdev(known) / math.sqrt(len(known))
    return {"mean": middle, "interval": (middle - margin, middle + margin), "cases": len(known)}


def _student(freedom: int) -> float:
    if freedom <= len(_FEW):
        return _FEW[freedom - 1]
    z = NormalDist().inv_cdf(0.975)
    terms = ((z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384)
    return z + math.fsum(term / freedom**power for power, term in enumerate(terms, 1))


def value_change(pairs: Sequence[Pair], name: str, scale: Scale) -> ValueChange:
    """Over the cases that have the value on both sides. If none has, each side shows its own."""
    sides = {pair.case: (value_of(pair.a, name), value_of(pair.b, name)) for pair in pairs}
    paired = {case: (a, b) for case, (a, b) in sides.items() if a is not None and b is not None}
    falls = {
        case: round((b - a if scale.lower_is_better else a - b) - scale.tolerance, 9) for case, (a, b) in paired.items()
    }
    shown, difference = (paired or sides).values(), mean_of([b - a for a, b in paired.values()])
    return {
        "a": mean_of([a for a, _ in shown]),
        "b": mean_of([b for _, b in shown]),
        "difference": difference["mean"],
        "interval": difference["interval"],
        "p_fall": chance_of_steady_fall(list(falls.values())) if falls else None,
        "lower_is_better": scale.lower_is_better,
        "worse": sorted((case for case, fall in falls.items() if fall > 0), key=lambda case: -falls[case]),
    }


def has_slumped(change: ValueChange) -> bool:
    """A large fall that its interval bears out. Ranks alone cannot show one in fewer than seven cases."""
    low, high = change["interval"] or (0, 0)
    is_large = abs(change["difference"] or 0) > ALLOWANCE * abs(change["a"]["mean"] or 0)
    return is_large and len(change["worse"]) >= LEAST_TO_SLUMP and (low > 0 if change["lower_is_better"] else high < 0)


def collapses(pairs: Sequence[Pair], name: str, scale: Scale) -> dict[str, str]:
    """The cases in which it has halved, or doubled where lower is better, each with its two figures."""
    found = {}
    for pair in pairs:
        was, now = value_of(pair.a, name), value_of(pair.b, name)
        if was is not None and now is not None:
            low, high = (was, now) if scale.lower_is_better else (now, was)
            if high - low > max(abs(low), scale.tolerance):
                found[pair.case] = f"{pair.case} ({grade(was)} → {grade(now)})"
    return found


def chance_of_steady_fall(falls: Sequence[float]) -> float:
    """Wilcoxon's one-sided signed-rank test. It is exact, ties and all, for up to 100 cases that moved."""
    ranks: list[int] = []  # Doubled, so that a shared rank is a whole number.
    observed = 0
    for _, group in groupby(sorted(filter(None, falls), key=abs), key=abs):
        tied = list(group)
        rank = 2 * len(ranks) + len(tied) + 1
        ranks += [rank] * len(tied)
        observed += rank * sum(fall > 0 for fall in tied)
    if len(ranks) > _EXACT_UP_TO:
        return NormalDist(sum(ranks) / 2, math.hypot(*ranks) / 2).cdf(sum(ranks) - observed + min(ranks) / 2)
    ways = [1]
    for rank in ranks:
        ways = [without + within for without, within in zip(ways + [0] * rank, [0] * rank + ways, strict=True)]
    return sum(ways[observed:]) / sum(ways)
