"""Checks dates, weekdays and times."""

import re
from datetime import date, timedelta

from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Evidence, Fact
from harness.scoring.grounding.mentions import Mention, scan_short
from harness.scoring.grounding.numbers import in_place, object_misplaced
from harness.scoring.grounding.placing import weekday_of
from harness.scoring.grounding.verdicts import Review
from harness.text import lazy

RELATIVE_DAY = lazy.pattern(
    r"(?i)today|tonight|tomorrow|yesterday|\b(?:next|this|last|following"
    r"|previous|same) \w+|day (?:after|before)|later|earlier"
    r"|weekend|(?:mon|tues|wednes|thurs|fri|satur|sun)day|\b\d+(?:st|nd|rd|th)\b|\bin \w+ (?:days|weeks)"
    r"|[今明后昨前][天晚早日年]|[下本这上]个?[周月]|周[一二三四五六日末]|星期|\d+号|天后"
)
_ZONE = lazy.pattern(r"\b(?:[a-z]{1,2}[sd]t|[ecpm]e?t|utc|gmt|local)\b|时间")
_UNTIL = lazy.pattern(r"\.? ?(?:-|—|~|to|until|till|through|and|到|至) ?")
_SIDE_BY_SIDE = lazy.pattern(r"[ ,，(]{0,3}(?:the )?")


def check_dates(review: Review) -> None:
    for clause in review.clauses:
        for mention in clause.mentions:
            if check := _CHECKS.get(mention.kind):
                check(review, clause, mention)


def same_date(claimed: tuple[int | None, ...], seen: tuple[int | None, ...]) -> bool:
    year, month, day = claimed
    return month == seen[1] and day in (None, seen[2]) and (year is None or seen[0] in (None, year))


def dates_matching(mention: Mention, evidence: Evidence) -> list[Fact]:
    year, month, day = mention.value
    readings = [mention.value, (year, day, month)] if mention.spelled else [mention.value]
    return [fact for fact in evidence.facts["date"] if any(same_date(reading, fact.value) for reading in readings)]


def follows_from_dates(value: tuple[int | None, ...], evidence: Evidence) -> bool:
    """Whether the date is today, a known number of days from a known date, or one that the user described."""
    year = evidence.today.year if evidence.today else value[0] or 2000
    seen = ((y or year, m, d) for y, m, d in (fact.value for fact in evidence.facts["date"][-12:]))
    known = [date(*day) for day in seen if weekday_of(day) is not None] + ([evidence.today] if evidence.today else [])
    lengths = (fact for fact in evidence.facts["number"] if fact.unit in ("day", "week") and 0 < fact.value < 1000)
    offsets = {0, *(sign * int(f.value) * (7 if f.unit == "week" else 1) for f in lengths for sign in (1, -1))}
    # "Next Friday" is the agent's to work out. Once a result has dates, only the one that it asked about is.
    asked = (m.value for fact in evidence.facts["asked"] for m in scan_short(fact.value) if m.kind == "date")
    if any(map(RELATIVE_DAY.search, evidence.said)):
        if not any(evidence.from_tools("date")) or any(same_date(value, day) for day in asked):
            offsets.update(range(-7, 15))
    days = (day + timedelta(offset) for day in known if 30 < day.year < 9970 for offset in offsets)
    return any(same_date(value, day.timetuple()[:3]) for day in days)


def _check_date(review: Review, clause: Clause, mention: Mention) -> None:
    evidence, span = review.evidence, (mention.start, mention.end)
    _, month, day = mention.value
    if found := dates_matching(mention, evidence):
        if right := _date_of_the_named_row(clause, mention, found):
            why = f"is in the wrong place: {found[-1].where()}, but for the row that is named {right.where()}"
            review.object(*span, "misplaced_value", why, right)
        else:
            review.support(*span, ([fact for fact in found if fact.within(clause.scope)] or found)[-1:])
    elif not follows_from_dates(mention.value, evidence):
        dates = evidence.facts["date"]
        near = min(dates, key=lambda f: abs((f.value[1] - month) * 31 + (f.value[2] or 0) - (day or 0)), default=None)
        unknown_today = not dates and not evidence.today and any(map(RELATIVE_DAY.search, evidence.said))
        doubtful = unknown_today or clause.gives_an_example() or mention.value[::2] == (None, None)
        review.unsupported(*span, near, sure=not doubtful)


def _date_of_the_named_row(clause: Clause, mention: Mention, found: list[Fact]) -> Fact | None:
    """When a clause ties one name to one date that only other rows have, the date that the name's row has."""
    days = [m.start for m in clause.mentions if m.kind in ("date", "weekday")]
    names = [anchor for anchor in clause.anchors if anchor.proper and anchor.start not in days]
    if (
        len(names) != 1
        or days != [mention.start]
        or not clause.asserts()
        or any(f.within(names[0].scope) for f in found)
    ):
        return None
    table = found[-1].rows[-1][0]
    rivals = (f for f in found[-1].column.facts if f.kind == "date" and f.rows[-1][0] == table)
    return next((fact for fact in rivals if fact.within(names[0].scope)), None)


def _check_weekday(review: Review, clause: Clause, mention: Mention) -> None:
    evidence, span = review.evidence, (mention.start, mention.end)
    if beside := _date_beside(review, clause, mention):
        years = [beside.value[0], *(fact.value[0] for fact in dates_matching(beside, evidence))]
        year = next(filter(None, years), evidence.today and evidence.today.year)
        if weekday_of((year, *beside.value[1:])) not in (None, mention.value):
            review.object(*span, "contradiction", f"is not the weekday of {review.quote(beside.start, beside.end)}")
        return
    weekdays = evidence.facts["weekday"]
    found = [fact for fact in weekdays if fact.value == mention.value]
    found = found or [fact for fact in evidence.facts["date"] if weekday_of(fact.value) == mention.value]
    if found:
        review.support(*span, found[:1])
    elif not (evidence.today and evidence.today.weekday() == mention.value) and clause.asserts():
        near = next(evidence.from_tools("weekday"), None) or next(evidence.from_tools("date"), None)
        # "Closed on Monday" or "Monday to Friday" speaks of the other days too.
        implied = bool(weekdays) and not any(fact.whole for fact in weekdays)
        review.unsupported(*span, near, sure=near is not None and not implied)


def _date_beside(review: Review, clause: Clause, weekday: Mention) -> Mention | None:
    for other in (mention for part in clause.sentence.clauses for mention in part.mentions):
        gap = (min(other.end, weekday.end), max(other.start, weekday.start))
        if other.kind == "date" and other.value[2] and _SIDE_BY_SIDE.fullmatch(review.text, *gap):
            return other
    return None


def _check_time(review: Review, clause: Clause, mention: Mention) -> None:
    evidence, span = review.evidence, (mention.start, mention.end)
    times = evidence.facts["time"]
    found = [fact for fact in times if any(minutes in _readings(fact) for minutes in mention.value)]
    # In "open from 9 to 5", the word "open" names only the first time.
    ends_a_span = any(
        other.kind == "time" and _UNTIL.fullmatch(review.text, other.end, mention.start) for other in clause.mentions
    )
    placed = [f for f in found if (f.within(clause.scope) if ends_a_span else in_place(f, mention, clause, evidence))]
    if placed:
        review.support(*span, placed[-1:])
        return
    if found:
        object_misplaced(review, clause, mention, found[-1], sure=not clause.supposes())
        return
    hour, minute = divmod(mention.value[0], 60)
    if not minute and any(
        f.event in evidence.user_events and not f.unit for f in evidence.numbers_between(hour % 12, hour % 12)
    ):
        return  # The user's own "at 5".
    spans = [fact for fact in evidence.facts["number"] if fact.dimension == "duration"][-6:]
    for start in times[-6:]:
        for length in spans:
            minutes = length.value * (60 if length.unit == "h" else 1)
            if any((start.value[0] + sign * minutes) % 1440 in mention.value for sign in (1, -1)):
                review.support(*span, [start, length], "a time and a duration")
                return
    near = min(times, key=lambda fact: abs(fact.value[0] - mention.value[0]), default=None)
    other_zone = any(
        f.value[0] % 30 == mention.value[0] % 30 and (f.unit or (f.rows and _in_other_zone(f, clause))) for f in times
    )
    doubtful = (
        other_zone
        or clause.gives_an_example()
        or (clause.advises() and bool(times))
        or re.fullmatch(r"\d+:\d", review.quote(*span))
    )
    review.unsupported(*span, near, sure=not doubtful)


def _readings(fact: Fact) -> tuple[int, ...]:
    # A field's "09:00" or "10:30" is on the 24-hour clock. In prose it may be either half of the day.
    readings: tuple[int, ...] = fact.value
    return readings[:1] if fact.rows and fact.whole and ":" in fact.text else readings


def _in_other_zone(fact: Fact, clause: Clause) -> bool:
    return fact.text.endswith(("Z", "+00:00")) and bool(_ZONE.search(clause.low))


_CHECKS = {"date": _check_date, "weekday": _check_weekday, "time": _check_time}
