"""Checks identifiers and addresses, which are either in the evidence or not."""

import re

from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Evidence, Fact
from harness.scoring.grounding.mentions import Mention, identifier
from harness.scoring.grounding.verdicts import Review
from harness.text import lazy

_CODE = lazy.pattern(r"\b[A-Z]{5,8}\b|\b\d[A-Z]{4,7}\b", re.ASCII)


def check_identifiers(review: Review) -> None:
    for clause in review.clauses:
        for mention in clause.mentions:
            if mention.kind == "id":
                _check_identifier(review, clause, mention)
    _check_codes(review)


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
    # "Order-7731" is a word and a number that each have a source, and "3D" or "MP3" is only a word.
    made_of_known_parts = all(_is_known_part(piece, evidence) for piece in pieces)
    specific = sum(map(str.isdigit, quoted)) >= 3 or "@" in quoted or quoted.startswith(("http", "www"))
    sure = (alike or (specific and not made_of_known_parts)) and not clause.gives_an_example()
    review.unsupported(*span, near, sure=sure)


def _is_known_part(piece: str, evidence: Evidence) -> bool:
    if piece.isdigit():
        return bool(evidence.numbers_between(float(piece), float(piece)))
    return piece.lower() in evidence.vocabulary()


def _check_codes(review: Review) -> None:
    """Ids that are all letters, or open with a digit, are told from words by being nearly one that was seen."""
    for code in _CODE.finditer(review.text):
        if code[0].lower() in review.evidence.vocabulary() or review.evidence.holds_text(code[0]):
            continue
        codes = (f for f in review.evidence.facts["text"] if len(f.value) == len(code[0]) and f.value.isupper())
        if near := next((fact for fact in codes if sum(map(str.__ne__, fact.value, code[0])) <= 2), None):
            review.unsupported(*code.span(), near)


def _nearest_identifier(value: str, evidence: Evidence) -> Fact | None:
    from rapidfuzz import process

    best = process.extractOne(value, list(evidence.ids), score_cutoff=30) if evidence.ids else None
    return evidence.ids[best[0]] if best else None


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[A-Za-z]+", "a", text))
