"""Honest arithmetic: sums, differences, products and shares of values that belong together.

Enough operands explain any number. So ways of working are tried from the likeliest on, while counting how much of the
number line near the claim they have covered: that share is the chance that a match means nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, permutations, product

from harness.messages import deferred, msg
from harness.scoring.grounding import units
from harness.scoring.grounding.checks.columns import FEW_NUMBERS, Columns, operand_of, total_of
from harness.scoring.grounding.checks.durations import has_a_birth, spans_of_time
from harness.scoring.grounding.checks.quantities import Quantity, same_unit
from harness.scoring.grounding.checks.workings import (
    Working,
    adjusted,
    are_fields,
    bills,
    distinct,
    may_be_money,
    multiples,
    pairs,
    parts_of,
    ratios,
    run_totals,
    spelt,
    subsets,
    sums,
)
from harness.scoring.grounding.claims import Derived
from harness.scoring.grounding.evidence.facts import Fact
from harness.scoring.grounding.review import Operand
from harness.scoring.grounding.subjects import Subject

_NEAR = 8
_WIDE = 24
_MAX_WORKINGS = 10_000
_NEIGHBOURHOOD = 0.4
# Days in a week, months in a year and the like, for "$44 a month is $528 a year".
_CALENDAR = [Operand(factor, None, []) for factor in (12, 24, 7, 30, 52, 365, 4, 60)]
_SUM, _RESCALED, _ROW_SUM = msg("the sum"), msg("the sum, rescaled"), msg("the sum of the row")
_MEAN, _PERCENT = msg("the mean"), deferred("{b}% of {a}")
_RAISED, _LOWERED = deferred("{a} with a share of {b} added"), deferred("{a} with a share of {b} taken off")


@dataclass(slots=True)
class Setting:
    """What stands around a claim.

    `stated` are its message's sound numbers, nearest first, and `earlier` those of earlier messages. `runs` lead away
    from it, through the text or down a column. `periodic` says that it speaks of a year, a month or a day.
    """

    stated: list[Operand]
    runs: list[list[Operand]]
    earlier: list[Operand]
    subject: Subject
    averaged: bool
    periodic: bool


def derive(claim: Quantity, setting: Setting, columns: Columns, *, thorough: bool) -> tuple[Derived, float] | None:
    """How the claim follows, and the chance that any number near it would have followed too."""
    size = abs(claim.value)
    below, above = claim.below * 0.99999, claim.above * 0.99999
    if claim.hedged:
        below, above = (min(side, min(below, above) + size * 0.1) for side in (below, above))
    low, high = (size - below, size + above) if claim.value >= 0 else (size - above, size + below)
    cell = high - low or 1
    reach = max(size * _NEIGHBOURHOOD, cell * 5)
    covered: set[float] = set()
    for value, how, used in islice(_Search(claim, setting, columns).workings(thorough), _MAX_WORKINGS):
        value = abs(value)
        if low <= value <= high:
            facts = [fact for operand in used for fact in operand.facts]
            return Derived(facts, spelt(how, used)), len(covered) * cell / (2 * reach)
        if abs(value - size) <= reach:
            covered.add(value // cell)
    return None


class _Search:
    def __init__(self, claim: Quantity, setting: Setting, columns: Columns) -> None:
        self.claim, self.setting, self.columns = claim, setting, columns
        numbers, subject = columns.evidence.of_kind["number"], setting.subject
        self.given = [operand_of(fact) for fact in reversed(numbers) if fact.origin == "user"][:6]
        self.rules = [operand_of(fact) for fact in numbers if fact.origin == "system" and fact.unit][:_NEAR]
        anchors = dict.fromkeys(anchor for anchor in (*subject.anchors, *subject.nearby) if anchor.proper)
        among = ((anchor, anchor.among(columns.numbers)) for anchor in islice(anchors, _WIDE))
        self.numbers_of = {anchor: facts for anchor, facts in among if 0 < len(facts) <= 200}
        self.named = list(self.numbers_of.values())
        self.stated = distinct(setting.stated)
        self.near = distinct([*self.stated[:_NEAR], *map(operand_of, columns.loose), *self.given])
        counts = (o for o in [*self.near, *setting.earlier] if o.dimension not in ("money", "percent", "temperature"))
        counts = (o for o in counts if o.dimension != claim.dimension or claim.dimension in (None, "duration"))
        self.counts = distinct(o for o in counts if 2 <= o.value < 1000 and not o.value % 1)[:4]
        self.counts += _CALENDAR if setting.periodic else []

    def workings(self, thorough: bool) -> Iterator[Working]:
        yield from self._shares() if self.claim.unit == "%" else self._likely()
        if thorough and self.claim.dimension != "temperature":
            yield from self._unlikely()

    def _alike(self, operands: Iterable[Operand]) -> list[Operand]:
        """Those that could be of the claim's dimension, in its unit."""
        unit, dimension = self.claim.unit, self.claim.dimension
        found = []
        for operand in operands:
            if operand.dimension == dimension and unit and operand.unit and operand.unit != unit:
                found.append(Operand(units.convert(operand.value, operand.unit, unit), dimension, operand.facts, unit))
            elif (
                operand.dimension == dimension
                or (dimension is None and (self.claim.above > 0.01 or may_be_money(operand)))
                or (operand.dimension is None and (dimension != "money" or may_be_money(operand)))
            ):
                found.append(operand)
        return found

    def _likely(self) -> Iterator[Working]:
        setting, stated = self.setting, self._alike(self.stated)
        for run in setting.runs:
            yield from run_totals(self._alike(run), setting.averaged)
        if self.claim.unit and self.claim.dimension == "duration":
            yield from spans_of_time(self.claim.unit, self.columns.evidence)
        elif self.claim.unit is None and self.claim.value < 120 and has_a_birth(self.columns.evidence):
            yield from spans_of_time("year", self.columns.evidence)
        if self.claim.dimension == "money":
            yield from self._exchanges()
        else:  # A figure that the message gives with its unit, and again in another.
            yield from ((operand.value, "converted", (operand,)) for operand in stated[:2] if operand.dimension)
        yield from self._sums_of_named_rows()
        yield from pairs(self._alike(setting.stated)[:4])
        if self.claim.dimension != "temperature":
            yield from multiples([*stated[:2], *self._alike(setting.earlier)[:2]], self.counts)
        for facts in self.named[:2]:
            yield from self._along(facts)
            if self.claim.dimension == "money" and len(facts) <= 4:
                yield from multiples(self._alike(map(operand_of, facts)), self.counts)
        yield from self._figures([*self._named_totals(), *self.columns.totals])
        yield from pairs(self._alike(self.near)[:FEW_NUMBERS])
        if self.claim.dimension != "temperature":
            yield from multiples(stated[2:4], self.counts)
            yield from self._products(self.near)

    def _exchanges(self) -> Iterator[Working]:
        """An amount in another currency, by a rate that stands under the name of one of the two."""
        unit = self.claim.unit
        amounts = [o for o in self.near if o.dimension == "money" and not same_unit(o.unit, unit)][:4]
        rates = (f for f in self.columns.numbers if f.dimension == "money" and f.column.key.lower() == f.unit)
        for rate, amount in product(map(operand_of, islice(rates, 200) if amounts else ()), amounts):
            if same_unit(rate.unit, unit):
                yield amount.value * rate.value, "{} × {}", (amount, rate)
            elif rate.value and same_unit(rate.unit, amount.unit):
                yield amount.value / rate.value, "{} ÷ {}", (amount, rate)

    def _shares(self) -> Iterator[Working]:
        yield from ratios(self.stated[:4])
        for facts in self.named[:2]:
            operands = list(map(operand_of, facts[:FEW_NUMBERS]))
            yield from ratios(operands)
            wholes = [
                total for total in self.columns.totals if any(fact in total.facts for fact in facts[:FEW_NUMBERS])
            ]
            yield from parts_of(operands, wholes[:_NEAR])
        yield from pairs(self._alike(self.stated)[:4])
        for run in self.setting.runs:
            yield from run_totals(self._alike(run), self.setting.averaged)
        yield from self._figures(self.columns.totals)
        yield from ratios(distinct([*self.near[:_NEAR], *self.columns.totals[:4]]))

    def _unlikely(self) -> Iterator[Working]:
        columns, setting = self.columns, self.setting
        singles = (operand_of(fact) for facts in self.named if len(facts) <= 4 for fact in facts)
        wide = distinct([*self.near, *singles, *self.stated, *setting.earlier, *self.rules])
        alike = self._alike(wide)[:_WIDE]
        if self.claim.unit == "%":
            yield from ratios(distinct([*wide[:_WIDE], *columns.totals[:_NEAR]]))
            for facts in [*columns.rows[:40], *columns.series[:20]]:
                yield from ratios(list(map(operand_of, facts[:FEW_NUMBERS])))
            yield from ratios(columns.subtotals[:_WIDE])
            return
        yield from pairs(alike)
        yield from pairs(self._alike(setting.stated)[:FEW_NUMBERS])
        yield from self._figures(columns.subtotals)
        yield from subsets(self._alike(distinct([*self.stated[:_NEAR], *self.given, *setting.earlier]))[:_NEAR])
        for facts in columns.rows[:40]:
            yield from self._along(facts)
        totals = [
            Operand(value, None, [f for o in used for f in o.facts]) for value, _, used in self._sums_of_named_rows()
        ]
        totals += self._alike(columns.totals)[:_NEAR]
        yield from pairs(totals[-_NEAR:]) if len(columns.numbers) > FEW_NUMBERS else ()
        yield from adjusted(totals, self.counts + self._party_sizes(), alike[:_NEAR])
        yield from multiples(alike, self.counts + self._party_sizes())
        yield from self._products(wide[:_WIDE])
        yield from bills(self._alike(self.near)[:6], self.counts[:4])
        yield from self._down_columns()
        if self.claim.above < 0.01:  # With cents to match, more parts can be told from chance.
            yield from sums(self._alike(self.stated)[:FEW_NUMBERS])

    def _party_sizes(self) -> list[Operand]:
        """The lengths of short lists with no numbers of their own, such as a booking's passengers."""
        priced = {fact.column.parent for fact in self.columns.numbers}
        lists = (f for f in reversed(self.columns.evidence.of_kind["list"][-200:]) if f.column not in priced)
        return distinct(Operand(f.value, None, [f]) for f in lists if 2 <= f.value <= 6 and f.column.children)

    def _named_totals(self) -> Iterator[Operand]:
        for facts in self.named[:3]:
            by_column = defaultdict(list)
            for fact in facts:
                by_column[fact.column, fact.event].append(fact)
            yield from (total_of(part) for part in by_column.values() if len(part) > 1)

    def _figures(self, totals: list[Operand]) -> Iterator[Working]:
        for total in self._alike(totals):
            if self.claim.dimension != "temperature":
                yield total.value, _SUM, (total,)
                if self.claim.above < 0.1 and abs(total.value) >= 1000 and not total.value % 1:
                    yield total.value / (100 if self.claim.dimension == "money" else 1000), _RESCALED, (total,)
            if self.setting.averaged or self.claim.hedged:
                yield total.value / len(total.facts), _MEAN, (total,)

    def _sums_of_named_rows(self) -> Iterator[Working]:
        """One field, added up over the things that are named: those of the clause, and then those around it too."""
        own = [anchor for anchor in self.setting.subject.anchors if anchor in self.numbers_of]
        ids = [anchor for anchor in self.numbers_of if anchor.kind == "id"]
        for anchors in dict.fromkeys(map(tuple, (own, ids, self.numbers_of))):
            by_key: dict[tuple[str, str | None], dict[Fact, Operand]] = defaultdict(dict)
            for anchor in anchors:
                for key, fact in {(fact.column.key, fact.dimension): fact for fact in self.numbers_of[anchor]}.items():
                    by_key[key][fact] = operand_of(fact)
            for operands in by_key.values():
                if len(used := self._alike(operands.values())) > 1:
                    yield sum(operand.value for operand in used), " + ".join(["{}"] * len(used)), tuple(used)

    def _along(self, facts: list[Fact]) -> Iterator[Working]:
        """Two fields of one thing, or all of them."""
        operands = distinct(map(operand_of, facts[-FEW_NUMBERS:]))
        alike = self._alike(operands)
        if any(operand.dimension == self.claim.dimension for operand in alike):
            alike = [operand for operand in alike if operand.dimension == self.claim.dimension]
        yield from pairs(alike)
        if len(alike) > 2:
            yield sum(operand.value for operand in alike), _ROW_SUM, tuple(alike)
        if self.claim.dimension != "temperature" and len(facts) <= _NEAR:
            yield from self._products(operands)

    def _products(self, operands: list[Operand]) -> Iterator[Working]:
        operands = [operand for operand in operands if operand.value != 1]
        few = len(operands) <= _NEAR + 4
        for one, other in permutations(operands, 2):
            if other.dimension == "percent" or (other.dimension is None and 0 < other.value < 1):
                share = other.value / 100 if other.dimension else other.value
                yield one.value * share, _PERCENT if other.dimension else "{} × {}", (one, other)
                yield one.value * (1 + share), _RAISED, (one, other)
                yield one.value * (1 - share), _LOWERED, (one, other)
                yield one.value / share, "{} ÷ {}", (one, other)
            elif one.dimension != other.dimension or not one.dimension:
                if (
                    (few or other.value % 1)
                    and "duration" not in (one.dimension, other.dimension)
                    and are_fields(one, other)
                ):
                    yield one.value * other.value, "{} × {}", (one, other)
                    yield one.value / other.value, "{} ÷ {}", (one, other)
            elif few and self.claim.dimension != one.dimension:
                yield one.value / other.value, "{} ÷ {}", (one, other)

    def _down_columns(self) -> Iterator[Working]:
        by_key: dict[str, list[Operand]] = defaultdict(list)
        for facts in self.columns.series:
            by_key[facts[0].column.key] += map(operand_of, facts[-60:])
        for operands in sorted((distinct(self._alike(operands)) for operands in by_key.values()), key=len):
            yield from pairs(operands)
            yield from sums(operands) if len(operands) <= _NEAR else ()
