"""The ways in which operands are put together. Each yields every value that it can reach, and how."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, combinations, pairwise, permutations, product

from harness.messages import Deferred, Msg, deferred, msg
from harness.scoring.grounding.review import Operand

Working = tuple[float, str | Deferred, tuple[Operand, ...]]
"""A value, how it came about, and the operands. A formula has braces for them, and a message calls them `a` and `b`."""
_SUM_BESIDE, _MEAN_BESIDE = msg("the sum of the figures beside it"), msg("the mean of the figures beside it")
_DIFFERENCE, _REST = deferred("the difference of {a} and {b}"), deferred("what is left beside {a}")
_SHARE, _CHANGE = deferred("{a} as a share of {b}"), deferred("the change from {b} to {a}")


def spelt(how: str | Deferred, used: tuple[Operand, ...]) -> str:
    if isinstance(how, Msg):
        return how
    values = [f"{operand.value:.10g}" for operand in used]
    return how.format(*values) if isinstance(how, str) else how(**dict(zip("ab", values, strict=False)))


def may_be_money(operand: Operand) -> bool:
    """Beside prices, a small whole number is a count, and so is one that stands bare in prose."""
    in_prose = len(operand.facts) == 1 and not operand.facts[0].whole
    return bool(operand.value % 1) or (operand.value > 12 and not in_prose)


def distinct(operands: Iterable[Operand]) -> list[Operand]:
    seen: dict[float, Operand] = {}
    for operand in operands:
        if operand.value:
            seen.setdefault(abs(operand.value), operand)
    return list(seen.values())


def run_totals(run: list[Operand], averaged: bool) -> Iterator[Working]:
    """A total stands next to its parts."""
    run = [operand for operand in run if operand.dimension == run[0].dimension][:30]
    for count, total in enumerate(accumulate(operand.value for operand in run), 1):
        if count > 1:
            yield total, _SUM_BESIDE, tuple(run[:count])
            if averaged:
                yield total / count, _MEAN_BESIDE, tuple(run[:count])


def pairs(operands: list[Operand]) -> Iterator[Working]:
    for index, other in enumerate(operands):
        for one in operands[:index]:
            if _go_together(one, other):
                yield abs(one.value) - abs(other.value), _DIFFERENCE, (one, other)
                yield abs(one.value) + abs(other.value), "{} + {}", (one, other)


def are_fields(*operands: Operand) -> bool:
    """Whether none is a bare number inside a result's text, such as a house number."""
    facts = (operand.facts[0] for operand in operands if operand.facts and not operand.dimension)
    return all(fact.whole or fact.origin != "result" or len(fact.column.key) == 0 or not fact.path for fact in facts)


def _go_together(one: Operand, other: Operand) -> bool:
    if one.dimension and other.dimension:
        return one.dimension == other.dimension
    bare = other if one.dimension else one
    return "money" not in (one.dimension, other.dimension) or may_be_money(bare)


def sums(operands: list[Operand]) -> Iterator[tuple[float, str, tuple[Operand, ...]]]:
    for size in range(3, len(operands) + 1):
        for used in combinations(operands, size):
            yield sum(abs(operand.value) for operand in used), " + ".join(["{}"] * size), used


def subsets(operands: list[Operand]) -> Iterator[Working]:
    """Several parts added up, or taken from a whole."""
    for total, how, used in sums(operands):
        yield total, how, used
        for index, whole in enumerate(used if len(used) <= 4 else ()):
            yield 2 * abs(whole.value) - total, how.replace("+", "-"), (whole, *used[:index], *used[index + 1 :])
    for a, b, c, d in combinations(operands[:6], 4):
        for used in ((a, b, c, d), (a, c, b, d), (a, d, b, c)):
            yield used[0].value + used[1].value - used[2].value - used[3].value, "{} + {} - {} - {}", used


def multiples(operands: list[Operand], counts: list[Operand]) -> Iterator[Working]:
    for one, count in product((operand for operand in operands if operand.value != 1), counts):
        yield one.value * count.value, "{} × {}", (one, count)
        yield one.value / count.value, "{} ÷ {}", (one, count)


def adjusted(sums: list[Operand], counts: list[Operand], others: list[Operand]) -> Iterator[Working]:
    """A total for several people, with something paid already or added."""
    yield from multiples(sums, counts)
    for total, count, other in product(sums, [Operand(1, None, []), *counts], others):
        if other.facts and other.facts[0] in total.facts:
            continue
        yield total.value * count.value - other.value, "{} × {} - {}", (total, count, other)
        yield total.value * count.value + other.value, "{} × {} + {}", (total, count, other)


def bills(prices: list[Operand], counts: list[Operand]) -> Iterator[Working]:
    for (one, other), count in product(permutations(prices, 2), counts):
        yield (one.value - other.value) * count.value, "({} - {}) × {}", (one, other, count)
        yield (one.value + other.value) * count.value, "({} + {}) × {}", (one, other, count)
        yield one.value * count.value + other.value, "{} × {} + {}", (one, count, other)
        for second in counts:
            yield one.value * count.value + other.value * second.value, "{} × {} + {} × {}", (one, count, other, second)


def ratios(operands: list[Operand]) -> Iterator[Working]:
    operands = distinct(operands)
    for one in operands:
        if 0 < one.value < (100 if one.dimension == "percent" else 1):
            yield 100 - one.value * (1 if one.dimension else 100), _REST, (one,)
    for one, other in [*pairwise(operands), *combinations(operands, 2)]:
        if one.dimension == other.dimension or None in (one.dimension, other.dimension):
            for part, whole in ((one, other), (other, one)):
                yield part.value / whole.value * 100, _SHARE, (part, whole)
                yield (part.value / whole.value - 1) * 100, _CHANGE, (part, whole)


def parts_of(parts: list[Operand], wholes: list[Operand]) -> Iterator[Working]:
    for part, whole in product(parts, wholes):
        if whole.value and part.facts[0] in whole.facts:
            yield part.value / whole.value * 100, _SHARE, (part, whole)
