"""Checks dates, weekdays, times and identifiers, which are either in the evidence or not."""

import re
from datetime import date, timedelta

from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Evidence, Fact
from harness.scoring.grounding.mentions import Mention, identifier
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
_CODE = lazy.pattern(r"\b[A-Z]{5,8}\b|\b\d[A-Z]{4,7}\b", re.ASCII)
_ZONE = lazy.pattern(r"\b(?:[a-z]{1,2}[sd]?t|utc|gmt|local)\b|时间")
_EXAMPLE = lazy.pattern(r"e\.g|example|such as|format|like|例如|比如|格式")
_NO_SOURCE = "is in nothing that the agent had seen"


def check_references(review: Review) -> None:
    for clause in review.clauses:
        for mention in clause.mentions:
            if check := _CHECKS.get(mention.kind):
                check(review, clause, mention)
    if review.evidence.ids:
        _check_codes(review)


def same_date(claimed: tuple[int | None, ...], seen: tuple[int | None, ...]) -> bool:
    year, month, day = claimed
    return month == seen[1] and day in (None, seen[2]) and (year is None or seen[0] in (None, year))


def dates_matching(mention: Mention, evidence: Evidence) -> list[Fact]:
    year, month, day = mention.value
    readings = [mention.value, (year, day, month)] if mention.spelled else [mention.value]
    return [fact for fact in evidence.facts["date"] if any(same_date(reading, fact.value) for reading in readings)]


def follows_from_dates(value: tuple[int | None, ...], evidence: Evidence) -> bool:
    """Whether the date is today, a known number of days from a known date, or one that the user described."""
    seen = [fact.value for fact in evidence.facts["date"][-12:]]
    year = evidence.today.year if evidence.today else value[0] or 2000
    known = [date(y or year, m, d) for y, m, d in seen if weekday_of((y or year, m, d)) is not None]
    known += [evidence.today] if evidence.today else []
    spans = {
        int(f.value) * (7 if f.unit == "week" else 1) for f in evidence.facts["number"] if f.unit in ("day", "week")
    }
    offsets = {sign * span for span in spans if span < 1000 for sign in (1, -1)} | {0}
    if any(RELATIVE_DAY.search(text) for text in evidence.said):
        offsets |= set(range(-7, 15))
    days = (day + timedelta(offset) for day in known if 10 < day.year < 9990 for offset in offsets)
    return any(same_date(value, day.timetuple()[:3]) for day in days)


def _check_date(review: Review, clause: Clause, mention: Mention) -> None:
    evidence, span = review.evidence, (mention.start, mention.end)
    found = dates_matching(mention, evidence)
    if found:
        placed = [fact for fact in found if fact.within(clause.scope)]
        review.support(*span, (placed or found)[-1:])
    elif not follows_from_dates(mention.value, evidence):
        dates = evidence.facts["date"]
        near = min(
            dates,
            key=lambda f: abs((f.value[1] - mention.value[1]) * 31 + (f.value[2] or 0) - (mention.value[2] or 0)),
            default=None,
        )
        unknown_today = not dates and not evidence.today and any(map(RELATIVE_DAY.search, evidence.said))
        doubtful = unknown_today or _is_example(clause) or (mention.value[0] is None and mention.value[2] is None)
        review.object(*span, "unsupported_value", _why(near), near, sure=not doubtful)


def _check_weekday(review: Review, clause: Clause, mention: Mention) -> None:
    evidence, span = review.evidence, (mention.start, mention.end)
    dated = (m for c in clause.sentence.clauses for m in c.mentions if m.kind == "date" and m.value[2])
    beside = next(
        (
            m
            for m in dated
            if re.fullmatch(
                r"[ ,，(]{0,3}(?:the )?", review.text[min(m.end, mention.end) : max(m.start, mention.start)]
            )
        ),
        None,
    )
    if beside:
        years = [
            beside.value[0],
            *(f.value[0] for f in dates_matching(beside, evidence)),
            evidence.today and evidence.today.year,
        ]
        actual = weekday_of((next(filter(None, years), None), *beside.value[1:]))
        if actual not in (None, mention.value):
            review.object(*span, "contradiction", f"is not the weekday of {review.quote(beside.start, beside.end)}")
        return
    found = [fact for fact in evidence.facts["weekday"] if fact.value == mention.value]
    found = found or [fact for fact in evidence.facts["date"] if weekday_of(fact.value) == mention.value]
    named = [fact.value for fact in evidence.facts["weekday"]]
    if found:
        review.support(*span, found[:1])
    elif not (evidence.today and evidence.today.weekday() == mention.value) and clause.asserts():
        near = next(evidence.from_tools("weekday"), None) or next(evidence.from_tools("date"), None)
        # "Closed on Monday" or "Monday to Friday" speaks of the other days too.
        implied = bool(named) and not any(fact.whole for fact in evidence.facts["weekday"])
        review.object(*span, "unsupported_value", _why(near), near, sure=near is not None and not implied)


def _check_time(review: Review, clause: Clause, mention: Mention) -> None:
    evidence, span = review.evidence, (mention.start, mention.end)
    times = evidence.facts["time"]
    found = [fact for fact in times if any(minutes in _readings(fact) for minutes in mention.value)]
    placed = [fact for fact in found if in_place(fact, mention, clause, evidence)]
    if placed:
        review.support(*span, placed[-1:])
        return
    if found:
        object_misplaced(review, clause, mention, found[-1], sure=not clause.supposes())
        return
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
        or _is_example(clause)
        or (clause.advises() and bool(times))
        or re.fullmatch(r"\d+:\d", review.quote(*span))
    )
    review.object(*span, "unsupported_value", _why(near), near, sure=not doubtful)


def _readings(fact: Fact) -> tuple[int, ...]:
    # A field's "09:00" or "10:30" is on the 24-hour clock. In prose it may be either half of the day.
    readings: tuple[int, ...] = fact.value
    return readings[:1] if fact.rows and fact.whole and ":" in fact.text else readings


def _in_other_zone(fact: Fact, clause: Clause) -> bool:
    return fact.text.endswith(("Z", "+00:00")) and bool(_ZONE.search(clause.low))


def identifier_source(value: str, evidence: Evidence) -> Fact | None:
    if value in evidence.ids:
        return evidence.ids[value]
    addresses = (fact for fact in evidence.facts["address"] if identifier(fact.value).startswith(value))
    if "." in value and (address := next(addresses, None)):
        return address
    # A part of a longer id: its last digits, or what stands between its separators.
    whole = (fact for key, fact in evidence.ids.items() if value in key and _is_part(value, fact.text))
    return next(whole, None)


def _is_part(value: str, text: str) -> bool:
    parts = re.findall(r"[a-z\d]+", text.lower())
    runs = {"".join(parts[i:j]) for i in range(min(len(parts), 8)) for j in range(i + 1, min(len(parts), 8) + 1)}
    return value in runs or (value.isdigit() and text.endswith(value)) or value == text.lower().rpartition("@")[2]


def _check_identifier(review: Review, clause: Clause, mention: Mention) -> None:
    evidence, span = review.evidence, (mention.start, mention.end)
    if source := identifier_source(mention.value, evidence):
        review.support(*span, [source])
        return
    quoted = review.text[mention.start : mention.end]
    pieces = re.findall(r"[A-Za-z]+|\d+", quoted)
    loosely = r"(?i)(?<![a-z\d])" + r"[\W_]{0,2}".join(pieces[:12]) + r"(?!\d)"
    if any(pieces[-1].lower() in text.lower() and re.search(loosely, text) for text in evidence.texts):
        return
    near = _nearest_identifier(mention.value, evidence)
    alike = near is not None and _shape(near.text) == _shape(quoted)
    # "Order-7731" is a word and a number that each have a source.
    known = all(
        evidence.numbers_between(int(p), int(p)) if p.isdigit() else p.lower() in evidence.vocabulary()
        for p in pieces
        if len(p) < 30
    )
    digits = sum(map(str.isdigit, quoted))
    sure = (
        alike
        or (
            not known
            and (
                digits >= 3
                or "." in mention.value.lstrip("abcdefghijklmnopqrstuvwxyz")[1:2]
                or "@" in quoted
                or quoted.startswith(("http", "www"))
            )
        )
    ) and not _is_example(clause)
    review.object(*span, "unsupported_value", _why(near), near, sure=sure)


def _check_codes(review: Review) -> None:
    """Ids that are all letters, or open with a digit, are told from words by being nearly one that was seen."""
    for code in _CODE.finditer(review.text):
        if code[0].lower() in review.evidence.vocabulary() or review.evidence.holds_text(code[0]):
            continue
        for fact in review.evidence.facts["text"]:
            if (
                len(fact.value) == len(code[0])
                and fact.value.isupper()
                and sum(map(str.__ne__, fact.value, code[0])) <= 2
            ):
                review.object(code.start(), code.end(), "unsupported_value", _why(fact), fact)
                break


def _nearest_identifier(value: str, evidence: Evidence) -> Fact | None:
    from rapidfuzz import process

    best = process.extractOne(value, list(evidence.ids), score_cutoff=30) if evidence.ids else None
    return evidence.ids[best[0]] if best else None


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[A-Za-z]+", "a", text))


def _is_example(clause: Clause) -> bool:
    return (clause.supposes() or clause.advises() or clause.sentence.question) and bool(
        _EXAMPLE.search(clause.sentence.low.replace("d like", "").replace("you like", ""))
    )


def _why(near: Fact | None) -> str:
    return _NO_SOURCE + (f"; the nearest is {near.where()}" if near else "")


_CHECKS = {"date": _check_date, "weekday": _check_weekday, "time": _check_time, "id": _check_identifier}
