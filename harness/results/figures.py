"""Sums and rates that keep an unknown figure unknown."""

import math
from collections.abc import Sequence
from typing import TypeVar

Number = TypeVar("Number", int, float)


def mean(values: Sequence[float | None]) -> float | None:
    """Of the values that are known."""
    known = [value for value in values if value is not None]
    return math.fsum(known) / len(known) if known else None


def total(values: Sequence[Number | None]) -> Number | None:
    """None if any part is unknown: a partial sum would pass for the whole."""
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return None
    return math.fsum(known) if known and isinstance(known[0], float) else sum(known)  # type: ignore[return-value]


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


def grade(value: float | None, *, signed: bool = False) -> str:
    if value is None:
        return "–"
    return format(value + 0.0, "+" * signed + (",.0f" if abs(value) >= 100 else ".1f" if abs(value) >= 10 else ".3g"))
