"""Honest arithmetic: counts, sums, differences, products and percentages of values that belong together.

Only two kinds of operand are tried: values that the conversation has already brought up, and the values of one
column or one small record. Anything wider would let a big result explain every number.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import combinations, permutations

from harness.scoring.grounding.evidence import Evidence, Fact, Rows, Scope
from harness.scoring.grounding.placing import weekday_of
from harness.scoring.grounding.quantities import Quantity, convert

SMALL_RESULT = 12
MAX_OPERANDS = 14
MAX_FACTOR = 9


@dataclass(slots=True)
class Term:
    value: float
    dimension: str | None
    facts: list[Fact]
    how: str = ""


def term_of(fact: Fact) -> Term:
    return Term(fact.value, fact.dimension, [fact])


def derive(claim: Quantity, stated: list[Term], earlier: list[Term], evidence: Evidence, scope: Scope) -> Term | None:
    """`stated` is what this message has got right, nearest first; `earlier` is what came up before, latest first."""
    if claim.hedged and claim.below != claim.above:
        margin = min(max(claim.below, claim.above), abs(claim.value) * 0.03 + min(claim.below, claim.above))
        claim = replace(claim, below=min(claim.below, margin), above=min(claim.above, margin))
    elif not claim.hedged:  # Halves round up, and two and a half hours are not "3 hours" at all.
        claim = replace(
            claim, below=claim.below * (0.999 if claim.dimension == "duration" else 1), above=claim.above * 0.999
        )
    for term in _candidates(claim, stated, earlier, evidence, scope):
        if claim.fits(term.value) or (claim.dimension == "money" and claim.fits(-term.value)):
            return term
    return None


def total_of_rows(claim: Quantity, evidence: Evidence, scope: Scope) -> Term | None:
    """The one sum that needs no announcing: the price of several parts, of exactly the rows that are named."""
    sums = (term for term in _aggregates(claim, evidence, scope) if all(fact.within(scope) for fact in term.facts))
    return next((term for term in sums if claim.fits(term.value)), None) if scope else None


def _candidates(
    claim: Quantity, stated: list[Term], earlier: list[Term], evidence: Evidence, scope: Scope
) -> Iterator[Term]:
    numbers = [fact for fact in evidence.from_tools("number") if fact.dimension != "label"]
    latest = [fact for fact in numbers[-SMALL_RESULT * 4 :] if fact.event == numbers[-1].event]
    small = numbers if len(numbers) <= SMALL_RESULT else latest if len(latest) <= SMALL_RESULT else []
    given = [term_of(fact) for fact in evidence.facts["number"] if fact.event in evidence.user_events]
    pool = _distinct([*stated, *map(term_of, small), *given[-4:], *earlier])
    alike = [term for term in pool if _alike(claim, term)]
    if not small and any(term.dimension == "money" for term in alike):
        alike = [term for term in alike if term.dimension == "money"]
    alike = alike[:MAX_OPERANDS]
    # A multiplier is a quantity that was asked for, or the size of a party, not any small number in a table.
    counts = [*reversed(given), *(t for t in pool if not t.facts or len(t.facts[0].column.facts) <= 1)]
    factors = list(
        dict.fromkeys(
            t.value for t in counts if t.dimension in (None, "duration") and 2 <= t.value < 100 and not t.value % 1
        )
    )
    factors = sorted({*factors[:3], *(len(f.value) for f in evidence.lists if 2 <= len(f.value) <= 6 and _is_party(f))})
    totals = [term for term in _aggregates(claim, evidence, scope) if _alike(claim, term)]
    yield from totals
    if claim.unit is None:
        yield from _counts(evidence)
    if claim.dimension == "duration":
        yield from _durations(claim, evidence)
    if claim.averaged:
        for size in range(2, min(len(alike), MAX_FACTOR) + 1):
            yield _made(sum(term.value for term in alike[:size]) / size, "the mean", *alike[:size])
    for one, other in combinations(alike, 2):
        yield _made(one.value + other.value, "{} + {}", one, other)
        yield _made(abs(one.value - other.value), "the difference of {} and {}", one, other)
    if claim.dimension != "temperature":
        yield from _products(claim, alike, pool[:MAX_OPERANDS], factors)
    if claim.dimension in ("money", None) and (claim.unit or claim.value > 20):
        sums = [term for term in totals if term.how == "the sum"][-6:]
        yield from _bills(alike, sums, factors, mixed=len(numbers) <= SMALL_RESULT)


def _alike(claim: Quantity, term: Term) -> bool:
    if claim.dimension == "money" and term.dimension is None:
        return term.value > MAX_FACTOR or term.value % 1 != 0
    return term.dimension in (claim.dimension, None) or claim.dimension is None


def _apart(one: Term, other: Term) -> bool:
    """Whether they lie in different rows of one list, as a pen's price and a pad's quantity do."""
    rows = [term.facts[0].rows for term in (one, other) if term.facts]
    return (
        len(rows) == 2
        and len(rows[0]) > 1
        and len(rows[1]) > 1
        and rows[0][-1][0] == rows[1][-1][0]
        and rows[0] != rows[1]
    )


def _is_party(fact: Fact) -> bool:
    """A list of people or things with no figures of their own, which a price may be multiplied by."""
    first = fact.value[0]
    return isinstance(first, dict) and all(isinstance(value, str) for value in first.values())


def _distinct(terms: list[Term]) -> list[Term]:
    seen: dict[float, Term] = {}
    for term in terms:
        if term.value:
            seen.setdefault(term.value, term)
    return list(seen.values())


def _made(value: float, how: str, *terms: Term) -> Term:
    return Term(
        value, None, [fact for term in terms for fact in term.facts], how.format(*(f"{t.value:g}" for t in terms))
    )


def _products(claim: Quantity, alike: list[Term], pool: list[Term], factors: list[float]) -> Iterator[Term]:
    for term in alike:
        for factor in factors:
            yield _made(term.value * factor, f"{{}} × {factor:g}", term)
            yield _made(term.value / factor, f"{{}} ÷ {factor:g}", term)
    for one, other in permutations(pool, 2):
        if claim.unit == "%":
            if one.dimension == other.dimension:
                yield _made(one.value / other.value * 100, "{} as a share of {}", one, other)
                yield _made(abs(one.value / other.value - 1) * 100, "the change from {1} to {0}", one, other)
        elif other.dimension == "percent" or (other.dimension is None and 0 < other.value < 1):
            share = other.value / 100 if other.dimension else other.value
            for sign, word in ((0, "of"), (1, "added to"), (-1, "off")):
                yield _made(one.value * (1 + sign * share if sign else share), f"{{1}}% {word} {{0}}", one, other)
            yield _made(one.value / other.value, "{} ÷ {}", one, other)
        elif not _apart(one, other) and (len(pool) <= 6 or (other.dimension is None and other.value % 1)):
            yield _made(one.value * other.value, "{} × {}", one, other)
            yield _made(one.value / other.value, "{} ÷ {}", one, other)
    if claim.unit == "%":
        yield from (_made(abs(1 - term.value) * 100, "1 - {}", term) for term in pool if 0 < term.value < 1)


def _bills(alike: list[Term], sums: list[Term], factors: list[float], *, mixed: bool) -> Iterator[Term]:
    """Totals of several prices, and the balance between two of them, for one buyer or several."""
    near = alike[:7]
    for size in range(3, len(near) + 1):
        for terms in combinations(near, size) if size <= 4 else [tuple(near[:size])]:
            yield _made(sum(term.value for term in terms), " + ".join(["{}"] * size), *terms)
    pairs = [_made(a.value + b.value, "{} + {}", a, b) for a, b in combinations(alike[:5], 2)]
    for total in sums:
        for other in [*alike[:6], *pairs[:3]]:
            for factor in (1, *factors):
                yield _made(abs(total.value - other.value) * factor, f"({{}} - {{}}) × {factor:g}", total, other)
            yield _made(total.value + other.value, "{} + {}", total, other)
    for factor in factors:
        yield from (_made(term.value * factor, f"({term.how}) × {factor:g}", term) for term in [*sums, *pairs])
        for one, other in permutations(alike[:4], 2):
            yield _made((one.value - other.value) * factor, f"({{}} - {{}}) × {factor:g}", one, other)
            if mixed:
                for second in (1, *factors):
                    yield _made(
                        one.value * factor + other.value * second, f"{{}} × {factor:g} + {{}} × {second:g}", one, other
                    )


def _aggregates(claim: Quantity, evidence: Evidence, scope: Scope) -> Iterator[Term]:
    """The sum and the mean of a column: in each list, over all of them, and in the rows that are talked about."""
    by_row: dict[Rows, list[Fact]] = defaultdict(list)
    for column in evidence.columns:
        facts = [fact for fact in column.facts if fact.kind == "number" and fact.dimension != "label"]
        if len(facts) < 2:
            continue
        groups: dict[object, list[Fact]] = defaultdict(list, {"all": facts})
        for fact in facts:
            groups[fact.rows[-1][0]].append(fact)
            by_row[fact.rows].append(fact)
            if scope and fact.within(scope):
                groups["scope"].append(fact)
        for group in groups.values():
            if len(group) > 1:
                total, dimension = sum(fact.value for fact in group), group[0].dimension
                if dimension != "temperature":
                    yield Term(total, dimension, group, "the sum")
                if claim.averaged:
                    yield Term(total / len(group), dimension, group, "the mean")
    lines: dict[tuple[int, str, str], Term] = {}
    for rows, facts in by_row.items():
        for price, count in permutations(facts if len(facts) <= 4 else (), 2):
            if price.dimension == "money" and count.dimension is None and type(count.value) is int:
                line = lines.setdefault(
                    (rows[-1][0], price.column.key, count.column.key), Term(0, "money", [], "the sum")
                )
                line.value += price.value * count.value
                line.facts += [price, count]
                if len(by_row) <= SMALL_RESULT:
                    yield _made(price.value * count.value, "{} × {}", term_of(price), term_of(count))
    yield from lines.values()


def _counts(evidence: Evidence) -> Iterator[Term]:
    for fact in evidence.lists:
        yield Term(len(fact.value), None, [fact], "the number of items")
    for column in evidence.columns:
        words = [fact for fact in column.facts if fact.kind in ("text", "flag")]
        for value, count in Counter(fact.value for fact in words).items():
            if count > 1:
                yield Term(
                    count, None, [f for f in words if f.value == value][:6], f"the rows where {column.key} is {value}"
                )


def _durations(claim: Quantity, evidence: Evidence) -> Iterator[Term]:
    assert claim.unit
    times = evidence.facts["time"][-200:]
    for index, one in enumerate(times):
        for other in times[index + 1 : index + 4]:
            for minutes in ((other.value[0] - one.value[0]) % 1440, (one.value[0] - other.value[0]) % 1440):
                yield Term(convert(minutes, "min", claim.unit), None, [one, other], "the time between them")
    year = evidence.today.year if evidence.today else 2000
    dated = [((f.value[0] or year, *f.value[1:]), [f]) for f in evidence.facts["date"][-SMALL_RESULT:]]
    days = [(date(*value), facts) for value, facts in dated if weekday_of(value) is not None]
    for (first, these), (second, those) in combinations(
        [*days, *([(evidence.today, [])] if evidence.today else [])], 2
    ):
        gap = abs((second - first).days)
        for span in (gap, gap + 1) if claim.unit == "day" else (gap,):
            length = convert(span, "day", claim.unit)
            yield Term(length // 1 if claim.unit == "year" else length, None, these + those, "the time between them")
