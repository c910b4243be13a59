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
_AFTER_A_LABEL = lazy.pattern(r"[^\n:*.,]{0,24}\**:| \(|\*\*\s*(?:\n|$)")
_FEW_NAMES = 4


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
            if not words or _is_known(words[-1], evidence) or (opening and _is_known(words[0], evidence)):
                continue
            if not clause.supposes() and not _is_label(text, clause, name):
                displaced = _displaced(review, clause, name, words)
                if displaced or len(words) > 1:
                    stated = clause.asserts() or "recommend" in clause.low
                    review.unsupported(*name.span(), displaced, sure=displaced is not None and stated)


def _is_label(text: str, clause: Clause, name: re.Match[str]) -> bool:
    """A heading, a field's label, or a code spelt out as in "Newark (EWR)"."""
    return clause.sentence.low.lstrip().startswith("#") or _AFTER_A_LABEL.match(text, name.end()) is not None


def _is_known(word: str, evidence: Evidence) -> bool:
    vocabulary = evidence.vocabulary()
    if word in vocabulary or word.removesuffix("s") in vocabulary:
        return True
    # Brazilian is known from Brazil, and Wi-Fi's spellings from one another.
    return len(word) > 4 and any(
        seen[:5] == word[:5] or (len(seen) > 3 and word.startswith(seen)) for seen in vocabulary
    )


def _displaced(review: Review, clause: Clause, name: re.Match[str], words: list[str]) -> Fact | None:
    """A name in the results that the message leaves out, and whose place this one takes."""
    low = review.text.lower()
    fields = [fact for fact in review.evidence.facts["text"] if fact.whole and fact.value[:1].isupper()]
    left_out = [fact for fact in fields if fact.value.lower() not in low and not fact.value.isupper()]
    before = clause.before(name.start())
    cue = before[-20:] + clause.low[name.end() - clause.start :][:12] * (len(words) > 1)
    for fact in left_out:  # "Directed by X", against a field named director.
        if not any(map(str.isdigit, fact.value)) and is_named(fact.column, cue):
            return fact
    is_a_place = _PLACE_BEFORE.search(before) is not None
    if is_a_place and any(fact.value.isupper() for fact in fields):
        return None  # It may spell out a code.
    if is_a_place and len(fields) <= _FEW_NAMES:
        return next((fact for fact in left_out if fact.value.istitle()), None)
    wholly_new = len(words) > 1 and review.evidence.vocabulary().isdisjoint(words)
    return next((fact for fact in left_out if wholly_new and _NAME_VALUE.fullmatch(fact.value)), None)


def _check_chinese(review: Review) -> None:
    evidence, text = review.evidence, review.text
    left_out = [f for f in evidence.facts["text"] if f.whole and not f.value.isascii() and f.value not in text]
    if not left_out:
        return
    for title in _TITLE.finditer(text):
        if not evidence.holds_text(title[1]):
            review.unsupported(*title.span(1), left_out[0])
    people = [fact for fact in left_out if fact.value[0] in tables.SURNAMES and len(fact.value) <= 4]
    for person in _PERSON.finditer(text) if people else ():
        if not evidence.holds_text(person[0][:2]):
            review.unsupported(*person.span(), people[0])
    for ending in tables.NAME_ENDINGS:
        rivals = [fact for fact in left_out if fact.value.endswith(ending)]
        for found in re.finditer(rf"(\w{{2}}){ending}", text) if rivals else ():
            if not evidence.holds_text(found[1]) and not set(found[1]) & set("的家该这那个些是在和或到去荐订"):
                review.unsupported(*found.span(), rivals[0])
