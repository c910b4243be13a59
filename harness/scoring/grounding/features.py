"""What a thing is said to have or lack, against the result's yes-or-no fields and its prices."""

import re
from collections import defaultdict

from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Fact, key_words
from harness.scoring.grounding.verdicts import Review
from harness.text import lazy

_LACKS_WORDS = r"\b(?:lacks?|lacking|without|(?:does not|doesn't) (?:have|support|include|offer|feature))\b"
_LACKS = lazy.pattern(_LACKS_WORDS)
_LACKS_NEXT = lazy.pattern(rf"(?:{_LACKS_WORDS}|\bn?or)(?: an?)?\Z")
_FEATURE = lazy.pattern(r"\b[A-Z][A-Za-z]{2,}\b(?! \d)")
_FREE = lazy.pattern(r"\b(?:is|are) free\b(?! (?:of|from|for|with|on))|(?<=[是票])免费|免费(?=开放|参观)")
_DENIED_AFTER = lazy.pattern(
    r"\W{0,6}(?:\w+ ){0,3}?(?:(?:is|are|was|were)(?: not|n't| absent| un\w+)"
    r"|cannot|can't|not?\b|none|false|unavailable|[否无不没])"
)
_TRUTHS = dict.fromkeys(("yes", "true", "是", "有", "支持"), True) | dict.fromkeys(
    ("no", "false", "否", "无", "不支持"), False
)
_FILLER_WORDS = ("is", "has", "can", "included", "allowed", "supported", "available")
_ENVELOPE_WORDS = ("ok", "success", "error", "found", "value")


def check_features(review: Review) -> None:
    flags: dict[str, list[tuple[Fact, bool]]] = defaultdict(list)
    for fact in review.evidence.facts["flag"]:
        flags[fact.column.key].append((fact, fact.value))
    for fact in review.evidence.facts["text"]:
        if len(fact.value) <= 6 and (truth := _TRUTHS.get(fact.value.strip().lower())) is not None:
            flags[fact.column.key].append((fact, truth))
    may_deny = any(word in review.text for word in ("lack", "without", "not ", "n't "))
    for clause in review.clauses:
        for key, facts in flags.items():
            _check_flag(review, clause, key, facts)
        if may_deny and _LACKS.search(clause.sentence.low, 0, clause.end - clause.sentence.start):
            _check_denial(review, clause)
        if clause.anchors and ("free" in clause.low or "免费" in clause.low):
            _check_free(review, clause)


def _check_flag(review: Review, clause: Clause, key: str, facts: list[tuple[Fact, bool]]) -> None:
    """A yes-or-no field whose own name stands in the clause."""
    words = [word for word in key_words(key) if word not in _FILLER_WORDS]
    if not words or words[0] not in clause.low or words[0] in _ENVELOPE_WORDS or len("".join(words)) < 2:
        return
    found = re.search(r"(?<![a-z])" + r"[ -]?".join(map(re.escape, words)) + r"s?(?![a-z])", clause.low)
    relevant = [(fact, truth) for fact, truth in facts if fact.within(clause.scope)]
    if not found or not relevant or clause.supposes():
        return
    span = (clause.start + found.start(), clause.start + found.end())
    affirmed = not (clause.negated(span[0]) or _DENIED_AFTER.match(clause.low, found.end()))
    if review.has_judged(*span) or (affirmed and not clause.asserts()):
        return
    if agreeing := [fact for fact, truth in relevant if truth == affirmed]:
        review.support(*span, agreeing[:1])
    else:
        why = f"is {'affirmed' if affirmed else 'denied'}, but {relevant[0][0].where()}"
        # Late in a dialogue, the word is as often about a rule or a wish as about the record.
        review.object(*span, "contradiction", why, relevant[0][0], sure=len(review.evidence.user_events) <= 2)


def _check_denial(review: Review, clause: Clause) -> None:
    """A feature that is said to be lacking, though the result lists it."""
    for name in _FEATURE.finditer(review.text, clause.start, clause.end):
        lead = clause.before(name.start()).strip()
        if not clause.negated(name.start()) or not (lead in ("", "and", "or") or _LACKS_NEXT.search(lead)):
            continue
        holders = [
            fact
            for fact in review.evidence.facts["text"]
            if name[0] == fact.column.key or (fact.value.startswith(name[0]) and fact.column.key != "name")
        ]
        absent = any(re.match(r"(?i)no\b|none|false|n/a|un", fact.value) for fact in holders)
        if holders and not absent and not review.has_judged(*name.span()):
            review.object(*name.span(), "contradiction", f"is denied, but {holders[0].where()}", holders[0])


def _check_free(review: Review, clause: Clause) -> None:
    found = _FREE.search(clause.low)
    if found and not clause.supposes() and not clause.negated(clause.start + found.start()):
        prices = [f for f in review.evidence.from_tools("number") if f.dimension == "money" and f.within(clause.scope)]
        if prices and all(fact.value > 0 for fact in prices):
            span = (clause.start + found.start(), clause.start + found.end())
            review.object(*span, "contradiction", f"contradicts the result: {prices[0].where()}", prices[0])
