"""Checks dates, weekdays and times."""

import re
from collections.abc import Iterator
from datetime import timedelta

from harness.messages import deferred, joined, msg
from harness.scoring.grounding import units
from harness.scoring.grounding.anchoring import weekday_of
from harness.scoring.grounding.checks.durations import known_days
from harness.scoring.grounding.checks.placement import best_source, misplacement
from harness.scoring.grounding.claims import (
    Absent,
    Checked,
    Claim,
    Contradicted,
    Converted,
    Copied,
    Derived,
    Misplaced,
    Support,
    Unknown,
    unless,
)
from harness.scoring.grounding.evidence.facts import Fact
from harness.scoring.grounding.evidence.store import Evidence, inside
from harness.scoring.grounding.lexicon import cue, entries
from harness.scoring.grounding.reading.clauses import Clause
from harness.scoring.grounding.reading.mentions import Mention
from harness.scoring.grounding.review import Review
from harness.scoring.grounding.subjects import Subject
from harness.text import lazy

_RELATIVE_DAY, _ZONE, _EVERY_DAY = cue("relative_day"), cue("zone"), cue("every_day")
_NEGATION, _NOT_EVERY_DAY = cue("negation"), cue("not_every_day")
_SIDE_BY_SIDE = lazy.pattern(r"[ ,，(]{0,3}(?:the )?")
_DAY_GROUPS = entries("day_groups")
_RECENT = 12


def check_dates(review: Review) -> Iterator[Checked]:
    for clause, mention in review.mentions("date", "weekday", "time"):
        check = {"date": _date, "weekday": _weekday, "time": _time}[mention.kind]
        if support := check(review, clause, mention):
            yield Claim("time" if mention.kind == "time" else "date", mention.start, mention.end, clause), support


def _same_date(claimed: tuple[int | None, ...], seen: tuple[int | None, ...]) -> bool:
    year, month, day = claimed
    return month == seen[1] and day in (None, seen[2]) and (year is None or seen[0] in (None, year))


def _says_date(mention: Mention, fact: Fact) -> bool:
    year, month, day = mention.value
    return _same_date(mention.value, fact.value) or (mention.spelled and _same_date((year, day, month), fact.value))


def _date(review: Review, clause: Clause, mention: Mention) -> Support | None:
    evidence = review.evidence
    _, month, day = mention.value
    dates = evidence.of_kind["date"]
    if found := [fact for fact in dates if _says_date(mention, fact)]:
        lone = sum(other.kind == "date" for other in clause.sentence.mentions()) == 1
        misplaced = lone and _of_another_row(review.subject(clause).without_days(), dates, found)
        return misplaced or Copied(best_source(review, clause, found[::-1]))
    if _follows_from_dates(mention.value, review, clause) or evidence.holds(review.quote(mention.start, mention.end)):
        return None
    if day and re.search(
        rf"(?<![\d.-])(?:0?{month}[-/]0?{day}|0?{day}[/.]0?{month}|\d{{4}}{month:02}{day:02})(?!\d)", evidence.text
    ):
        return None
    near = min(dates, key=lambda f: abs((f.value[1] - month) * 31 + (f.value[2] or 0) - (day or 0)), default=None)
    relative = any(_RELATIVE_DAY.search(text) for _, text in evidence.said)
    if relative and not dates and not evidence.today:
        return Unknown(Absent("place"), msg("it may be counted from today, which the agent was not told"))
    if (
        relative
        and evidence.results("date")
        and not evidence.today
        and not review.subject(clause).anchors
        and len(dates) > 3
    ):
        return Unknown(Absent("place", near), msg("it may be counted from today, which the agent was not told"))
    return Absent("place" if day and (dates or not review.outcomes or len(evidence.facts) < 200) else "elsewhere", near)


def _of_another_row(subject: Subject, dates: list[Fact], found: list[Fact]) -> Misplaced | None:
    """The named thing has a date in the very field that holds this one for its neighbour."""
    anchors = [next(subject.excluding(fact), None) if fact.origin == "result" else None for fact in found[:50]]
    fact, anchor = found[0], anchors[0]
    if not (anchor and all(anchors) and anchor in subject.own and fact.whole and fact.row and fact.row.parent):
        return None
    right = next(
        (other for other in anchor.among(dates) if other.column is fact.column and other.event == fact.event), None
    )
    if not right:
        return None
    why = deferred(
        '"{quote}" is in the wrong place: {fact}, but for the row that is named {fact2}',
        fact=fact.where(),
        fact2=right.where(),
    )
    return Misplaced(why, right)


def _follows_from_dates(value: tuple[int | None, ...], review: Review, clause: Clause) -> bool:
    """Whether the date is today, a known length of time from a known date, or one that was described in words."""
    evidence = review.evidence
    year = evidence.today.year if evidence.today else value[0] or 2000
    known = [day for day, _ in known_days(evidence, year)]
    stated = [m for _, m in review.mentions("number") if m.unit in ("day", "week")]
    lengths = {round(units.convert(m.value, m.unit, "day")) for m in stated if m.unit and 0 < m.value < 400} | {
        round(units.convert(fact.value, fact.unit, "day"))
        for fact in evidence.of_kind["number"][-2000:]
        if fact.unit in ("day", "week", "month", "year") and 0 < fact.value < 400
    }
    offsets = {
        0,
        *(sign * (days + slack) for days in sorted(lengths)[: 2 * _RECENT] for sign in (1, -1) for slack in (0, -1, 1)),
    }
    if _RELATIVE_DAY.search(clause.sentence.low) or "+1" in evidence.text:
        offsets |= {-1, 1, 2}
    if any(_RELATIVE_DAY.search(text) for _, text in evidence.said) and not evidence.results("date"):
        offsets.update(range(-7, 15))
    days = (day + timedelta(offset) for day in known if 500 < day.year < 9500 for offset in offsets)
    return any(_same_date(value, day.timetuple()[:3]) for day in days)


def _weekday(review: Review, clause: Clause, mention: Mention) -> Support | None:
    evidence = review.evidence
    if beside := _date_beside(review, clause, mention):
        years = [beside.value[0], *(fact.value[0] for fact in evidence.of_kind["date"] if _says_date(beside, fact))]
        year = next(filter(None, years), evidence.today and evidence.today.year)
        if weekday_of((year, *beside.value[1:])) in (None, mention.value):
            return None
        return Contradicted(
            deferred('"{quote}" is not the weekday of {date}', date=review.quote(beside.start, beside.end))
        )
    weekdays = evidence.of_kind["weekday"]
    found = [fact for fact in weekdays if fact.value == mention.value]
    found = found or [fact for fact in evidence.of_kind["date"] if weekday_of(fact.value) == mention.value]
    if found:
        return Copied(found[:1])
    today = evidence.today and evidence.today.weekday() == mention.value
    if today or _NEGATION.search(clause.low) or _NOT_EVERY_DAY.search(clause.sentence.low):
        return None
    # "Monday to Friday" in a text speaks of the other days too. A field with a day in it does not.
    listed = [fact for fact in evidence.results("weekday") if fact.whole]
    if not listed and len(weekdays) == 1 and review.retells and weekdays[0].text not in review.text:
        listed = evidence.results("weekday")
    return Absent("place" if listed else "elsewhere", listed[0] if listed else None)


def _date_beside(review: Review, clause: Clause, weekday: Mention) -> Mention | None:
    for other in clause.sentence.mentions():
        gap = (min(other.end, weekday.end), max(other.start, weekday.start))
        if other.kind == "date" and other.value[2] and _SIDE_BY_SIDE.fullmatch(review.text, *gap):
            return other
    return None


def _says_time(mention: Mention, fact: Fact) -> bool:
    # A field's "10:30" is on the 24-hour clock. In prose it may be either half of the day.
    readings = fact.value[:1] if fact.origin == "result" and fact.whole and ":" in fact.text else fact.value
    return any(minutes in readings for minutes in mention.value)


def _time(review: Review, clause: Clause, mention: Mention) -> Support | None:
    evidence = review.evidence
    times = evidence.of_kind["time"]
    zoned = _ZONE.search(clause.sentence.low) is not None
    if found := [fact for fact in times if _says_time(mention, fact)]:
        daily = _not_on_each_day(review, clause, mention, found)
        wrong = daily or misplacement(review, clause, mention, found, _says_time)
        if wrong:
            return unless(msg("it may be in another time zone") if zoned and not daily else None, wrong)
        return Copied(best_source(review, clause, found[::-1]))
    hour, minute = divmod(mention.value[0], 60)
    if not minute and any(f.origin == "user" and not f.unit for f in evidence.numbers_between(hour % 12, hour % 12)):
        return None  # The user's own "at 5".
    if evidence.holds(review.quote(mention.start, mention.end)):
        return None
    if later := _time_and_duration(review, mention, evidence):
        return later
    shifted = [fact for fact in times if (fact.value[0] - mention.value[0]) % 30 == 0]
    if epochs := [fact for fact in shifted if fact.unit]:
        return Converted(epochs[:1])
    near = min(times, key=lambda fact: abs(fact.value[0] - mention.value[0]), default=None)
    in_utc = any(fact.text.endswith(("Z", "+00:00")) for fact in times)
    shifted = [fact for fact in shifted if fact.origin != "system"]
    doubt = msg("it may be in another time zone") if (shifted and zoned) or (in_utc and (shifted or zoned)) else None
    reported = any(fact.origin == "result" and not fact.unit for fact in times) or not review.outcomes
    return unless(doubt, Absent("place" if reported else "elsewhere", near))


def _time_and_duration(review: Review, mention: Mention, evidence: Evidence) -> Derived | None:
    lengths = [(fact.value, fact.unit, [fact]) for fact in evidence.of_kind["number"] if fact.dimension == "duration"]
    lengths = lengths[-6:] + [(m.value, m.unit, []) for _, m in review.mentions("number") if m.unit in ("h", "min")][:6]
    for start in evidence.of_kind["time"][-_RECENT:]:
        for length, unit, facts in lengths:
            minutes = units.convert(length, unit or "min", "min")
            if any((start.value[0] + sign * minutes) % 1440 in mention.value for sign in (1, -1)):
                return Derived([start, *facts], msg("a time and a duration"))
    return None


def _not_on_each_day(review: Review, clause: Clause, mention: Mention, found: list[Fact]) -> Misplaced | None:
    """In a weekly timetable, a time that is given for several days holds on each of them."""
    evidence, row, low = review.evidence, found[0].row, clause.sentence.low
    if not row or not row.parent or len(row.table) > 7 or _NEGATION.search(low) or _NOT_EVERY_DAY.search(low):
        return None
    weekdays = {other: inside(evidence.results("weekday"), other) for other in row.table}
    days = {other: facts[0] for other, facts in weekdays.items() if len(facts) == 1}
    if len({day.value for day in days.values()}) < len(row.table) or inside(evidence.results("date"), row):
        return None
    named = [anchor for anchor in review.subject(clause).own if anchor.kind == "day"]
    grouped = {day for word, group in _DAY_GROUPS if word in clause.low for day in group}
    grouped = set(range(7)) if _EVERY_DAY.search(clause.low) and not (named or grouped) else grouped
    for other in row.table if sum(other.kind == "time" for other in clause.mentions) <= 2 else ():
        times = inside(evidence.of_kind["time"], other)
        meant = days[other].value in grouped or any(other in anchor.own for anchor in named)
        if meant and times and not any(_says_time(mention, time) for time in times):
            hours = joined(" to ", (time.text for time in times))
            return Misplaced(
                deferred('"{quote}" does not hold on {day}, which has {hours}', day=days[other].text, hours=hours),
                times[0],
            )
    return None
