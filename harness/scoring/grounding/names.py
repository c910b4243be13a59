"""Names that nothing gave. A name may be common knowledge, so it is an error only where it displaces a real one."""

import re

from harness.scoring.grounding import tables
from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Evidence, Fact, unaccented
from harness.scoring.grounding.fields import is_named
from harness.scoring.grounding.verdicts import Review
from harness.text import lazy

_LATIN_NAME = lazy.pattern(r"(?<![\w'-])[A-Z][a-z]{2,}(?:[ -][A-Z][a-z]+)*(?![\w])", re.ASCII)
_NAME_VALUE = lazy.pattern(r"(?:[A-Z][\w.'-]* ){1,3}[A-Z][\w'-]+")
_TITLE = lazy.pattern(r"《([^》\n]{1,40})》")
_PERSON = lazy.pattern(
    rf"(?:(?<=[是为由叫:])|(?<=联系))[{tables.SURNAMES}][^\x00-\u3040\uff00-\uffef的]{{1,2}}?(?=[^\w]|$|执导|负责|主演|创作|编写|担任|医生|老师)"
    rf"|[{tables.SURNAMES}](?=医生|老师|师傅|经理|先生|女士|教授)"
)
_CALENDAR = frozenset([*tables.MONTHS, *tables.WEEKDAYS, "celsius", "fahrenheit", "english", "chinese"])
_PLACE_BEFORE = lazy.pattern(r"\b(?:from|to|in|at|via|of|and|through|near|for) (?:the )?\Z")
_WHY = "is in nothing that the agent had seen"


def check_names(review: Review) -> None:
    if not review.evidence.facts["text"]:
        return
    _check_latin(review)
    if not review.text.isascii():
        _check_chinese(review)


def _check_latin(review: Review) -> None:
    text, evidence = unaccented(review.text), review.evidence
    for clause in review.clauses:
        for name in _LATIN_NAME.finditer(text, clause.start, clause.end):
            words = [word for word in re.split("[ -]", name[0].lower()) if word not in _CALENDAR]
            opening = not text[clause.sentence.start : name.start()].strip(" \t*#>-0123456789.)\"'")
            words = words[1:] if opening and len(words) != 2 else words
            is_label = (
                text[name.end() : name.end() + 3].startswith((":", "**", " ("))
                or text[name.start() - 1 : name.start()] == "*"
            )
            if not words or is_label or _is_known(words[-1], evidence):
                continue
            if not clause.supposes() and not (opening and _is_known(words[0], evidence)):
                _object(review, clause, name, words)


def _is_known(word: str, evidence: Evidence) -> bool:
    vocabulary = evidence.vocabulary()
    if word in vocabulary or word.removesuffix("s") in vocabulary:
        return True
    # Brazilian is known from Brazil, and Wi-Fi's spellings from one another.
    return len(word) > 4 and any(
        seen[:5] == word[:5] or (len(seen) > 3 and word.startswith(seen)) for seen in vocabulary
    )


def _object(review: Review, clause: Clause, name: re.Match[str], words: list[str]) -> None:
    fields = [fact for fact in review.evidence.facts["text"] if fact.whole and fact.value[:1].isupper()]
    left_out = [fact for fact in fields if fact.value.lower() not in review.text.lower()]
    cue = clause.before(name.start())[-20:] + clause.low[name.end() - clause.start :][:12] * (len(words) > 1)
    displaced = next(
        (
            f
            for f in left_out
            if f.column.key != "*"
            and not any(map(str.isdigit, f.value))
            and not f.value.isupper()
            and is_named(f.column, cue)
        ),
        None,
    )
    if displaced is None and len(words) > 1 and not any(word in review.evidence.vocabulary() for word in words):
        spelt_out_code = _PLACE_BEFORE.search(clause.before(name.start())) and any(f.value.isupper() for f in fields)
        displaced = None if spelt_out_code else next((f for f in left_out if _NAME_VALUE.fullmatch(f.value)), None)
    if displaced is None and len(fields) <= 4 and _PLACE_BEFORE.search(clause.before(name.start())):
        displaced = next((fact for fact in left_out if fact.value.istitle()), None)
    if displaced or len(words) > 1:
        _report(
            review,
            name.span(),
            displaced,
            sure=(displaced is not None and clause.asserts()) or ("recommend" in clause.low and displaced is not None),
        )


def _check_chinese(review: Review) -> None:
    evidence, text = review.evidence, review.text
    left_out = [f for f in evidence.facts["text"] if f.whole and not f.value.isascii() and f.value not in text]
    if not left_out:
        return
    for title in _TITLE.finditer(text):
        if not evidence.holds_text(title[1]):
            _report(review, title.span(1), left_out[0], sure=True)
    people = [fact for fact in left_out if fact.value[0] in tables.SURNAMES and len(fact.value) <= 4]
    for person in _PERSON.finditer(text) if people else ():
        if not evidence.holds_text(person[0][:2]):
            _report(review, person.span(), people[0], sure=True)
    for ending in tables.NAME_ENDINGS:
        rivals = [fact for fact in left_out if fact.value.endswith(ending)]
        for found in re.finditer(rf"(\w{{2}}){ending}", text) if rivals else ():
            if not evidence.holds_text(found[1]) and not set(found[1]) & set("的家该这那个些是在和或到去荐订"):
                _report(review, found.span(), rivals[0], sure=True)


def _report(review: Review, span: tuple[int, int], displaced: Fact | None, *, sure: bool) -> None:
    why = _WHY + (f"; {displaced.where()}" if displaced else "")
    review.object(*span, "unsupported_value", why, displaced, sure=sure)
