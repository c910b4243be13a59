"""Lengths of time between the times and dates that the agent has seen."""

from collections.abc import Iterator
from datetime import date
from itertools import combinations

from harness.messages import msg
from harness.scoring.grounding import lexicon, units
from harness.scoring.grounding.anchoring import weekday_of
from harness.scoring.grounding.evidence.facts import Fact
from harness.scoring.grounding.evidence.store import Evidence
from harness.scoring.grounding.review import Operand

_DAY = 24 * 60
_RECENT = 20
_BIRTH_KEYS = frozenset(lexicon.listed("birth_keys"))


def has_a_birth(evidence: Evidence) -> bool:
    """Whether a bare number may be an age."""
    return any(not _BIRTH_KEYS.isdisjoint(lexicon.key_words(f.column.key)) for f in evidence.of_kind["date"][:_RECENT])


def known_days(evidence: Evidence, year: int) -> list[tuple[date, list[Fact]]]:
    """Today, and the first and the latest dates seen. `year` is for those that name none."""
    dates = evidence.of_kind["date"]
    values = {(f.value[0] or year, *f.value[1:]): [f] for f in [*dates[:2], *dates[-_RECENT:]]}
    days = [(date(*value), facts) for value, facts in values.items() if weekday_of(value) is not None]
    return [(evidence.today, []), *days] if evidence.today else days


def spans_of_time(unit: str, evidence: Evidence) -> Iterator[tuple[float, str, tuple[Operand, ...]]]:
    how = msg("the time between them")
    times = evidence.of_kind["time"][-200:] if unit in ("sec", "min", "h") else []
    for gap in (1, 2, 3):
        for one, other in zip(times, times[gap:], strict=False):
            for minutes in ((other.value[0] - one.value[0]) % _DAY, (one.value[0] - other.value[0]) % _DAY):
                yield units.convert(minutes, "min", unit), how, (Operand(0, None, [one, other]),)
    years = (fact.value[0] for fact in evidence.of_kind["date"] if fact.value[0])
    days = known_days(evidence, evidence.today.year if evidence.today else next(years, 2000))
    for (first, these), (second, those) in combinations(days, 2):
        gap = abs((second - first).days)
        for span in (gap, gap + 1) if unit == "day" else (gap,):
            length = units.convert(span, "day", unit)
            yield length // 1 if unit == "year" else length, how, (Operand(0, None, these + those),)
