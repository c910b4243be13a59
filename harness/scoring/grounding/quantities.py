"""When a number in an answer is the same quantity as a number in the evidence."""

import re
from dataclasses import dataclass

from harness.scoring.grounding import tables
from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Evidence, Fact
from harness.scoring.grounding.mentions import Mention
from harness.text import lazy

_HEDGE = lazy.pattern(
    r"(?:\b(?:about|around|approx\w*\.?|roughly|nearly|almost|close to|near|some|circa)|~|≈|约|大概|近|差不多)"
    r"(?:[合为是在有需要]{0,2}| ?[$€£¥]?-?[\d.,]+ ?\S{0,3} ?(?:to|and|-)) ?\Z"
)
_ABOVE = lazy.pattern(r"(?:\b(?:over|above|more than|exceed\w*|at least|upwards of)|超过|高于|至少|逾) ?\Z")
_BELOW = lazy.pattern(r"(?:\b(?:under|below|less than|fewer than|within)|不到|不足|低于|不超过) ?\Z")
_FALLS = lazy.pattern(r"down|drop|f[ae]ll|declin|decreas|los[st]|lower|less|deficit|owe|below|跌|降|减|亏|少|欠")
_SAME_MONEY = ({"¥", "cny"}, {"¥", "jpy"})
_ABOUT = 0.05


@dataclass(slots=True)
class Quantity:
    """A claimed number, with how far below and above it the true value may lie."""

    value: float
    unit: str | None
    below: float
    above: float
    hedged: bool
    averaged: bool = False

    @property
    def dimension(self) -> str | None:
        return tables.DIMENSIONS[self.unit] if self.unit else None

    def fits(self, value: float) -> bool:
        return self.value - self.below <= value <= self.value + self.above


def quantity_of(mention: Mention, clause: Clause) -> Quantity:
    before, after = clause.before(mention.start)[-28:], clause.low[mention.end - clause.start :]
    value, margin = mention.value, mention.step * 0.500001
    more = "多" in clause.low[mention.start - clause.start : mention.end - clause.start + 1] or after.startswith(
        ("+", "以上")
    )
    hedged = bool(_HEDGE.search(before)) or after.startswith(("左右", "上下", " or so"))
    if mention.step >= 1 and value:
        margin = max(margin, _rounding_shown_by_zeros(mention, hedged))
    if hedged:
        margin = max(margin, mention.step * 0.999, min(abs(value) * 0.01, mention.step * 5))
    loose = max(margin, abs(value) * 5 * _ABOUT, 1)
    if more or _ABOVE.search(before):
        return Quantity(value, mention.unit, margin, loose, True)
    if _BELOW.search(before) or after.startswith(("以内", "以下")):
        return Quantity(value, mention.unit, loose, margin, True)
    return Quantity(
        value,
        mention.unit,
        margin,
        margin,
        hedged,
        hedged or "averag" in clause.low or "mean" in clause.low or "均" in clause.low,
    )


def _rounding_shown_by_zeros(mention: Mention, hedged: bool) -> float:
    """About 2,500 may be 2,487. With no hedge, only three zeros or more read as rounding, and never in a price."""
    digits = f"{abs(mention.value) / mention.step:.0f}"
    zeros = len(digits) - len(digits.rstrip("0"))
    if not zeros or not (hedged or (zeros >= 3 and tables.DIMENSIONS.get(mention.unit or "") != "money")):
        return 0
    return float(min(mention.step * 10**zeros / 2, abs(mention.value) * (0.1 if hedged else 0.01)))


def convert(value: float, source: str, target: str) -> float:
    if tables.DIMENSIONS[source] != "temperature":
        return value * tables.UNIT_SIZES[source] / tables.UNIT_SIZES[target]
    if "°" in (source, target):
        return value
    celsius = (value - 32) / 1.8 if source == "°f" else value - 273.15 if source == "kelvin" else value
    return celsius * 1.8 + 32 if target == "°f" else celsius + 273.15 if target == "kelvin" else celsius


def comparable(claim: Quantity, fact: Fact) -> bool:
    """Whether the fact's number can be read as it stands, with the claim's unit."""
    if claim.unit is None:
        return True
    if fact.unit is None:
        return fact.dimension in (None, claim.dimension) or (claim.unit == "%" and fact.dimension == "money")
    if fact.dimension != claim.dimension:
        return {claim.unit, fact.unit} == {"lb", "gbp"} or {claim.unit, fact.unit} == {"m", "min"}
    return claim.unit == fact.unit or "°" in (claim.unit, fact.unit) or {claim.unit, fact.unit} in _SAME_MONEY


def equal_facts(claim: Quantity, clause: Clause, evidence: Evidence) -> list[Fact]:
    """The facts that the claim copies or rounds, the closest first."""
    found = evidence.numbers_between(claim.value - claim.below, claim.value + claim.above)
    if claim.value and (claim.dimension == "money" or _FALLS.search(clause.low)) and claim.dimension != "temperature":
        found = found + evidence.numbers_between(-claim.value - claim.above, -claim.value + claim.below)
    found = [fact for fact in found if comparable(claim, fact)]
    if len(found) > 1:
        found.sort(key=lambda fact: (abs(fact.value - claim.value), not fact.rows, -fact.event))
    return found


def converted_facts(claim: Quantity, evidence: Evidence) -> list[Fact]:
    """The facts that give the claim in another unit."""
    if claim.unit is None:
        return []
    low, high = claim.value - claim.below, claim.value + claim.above
    if claim.unit == "%":
        return [f for f in evidence.numbers_between(low / 100, high / 100) if not f.dimension and f.value % 1]
    if claim.dimension == "money":
        cents = evidence.numbers_between(low * 100, high * 100)
        return [fact for fact in cents if fact.unit == "cent" or re.search("cent|fen", fact.column.key)]
    found = []
    slack = abs(claim.value) * (0.025 if claim.dimension == "data" else 0.005)
    for unit in (u for u, dimension in tables.DIMENSIONS.items() if dimension == claim.dimension and u != claim.unit):
        guess = unit in tables.LIKELY_UNITS.get(claim.dimension or "", ())
        if claim.unit == "°":
            bounds = [convert(value, "°c" if unit != "°c" else "°f", unit) for value in (low, high)]
        else:
            bounds = [convert(low - slack, claim.unit, unit), convert(high + slack, claim.unit, unit)]
        for fact in evidence.numbers_between(*bounds):
            if fact.unit == unit or (guess and fact.unit is None and fact.dimension == claim.dimension):
                found.append(fact)
    return found
