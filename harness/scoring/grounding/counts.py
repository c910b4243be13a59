"""Counts of rows of a kind."""

import re
from collections import Counter

from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Fact, key_words, stem
from harness.scoring.grounding.extents import PARTIAL
from harness.scoring.grounding.mentions import Mention
from harness.scoring.grounding.verdicts import Review
from harness.text import lazy

_NOUNS = lazy.pattern(r"[ -]((?:[a-z]+ ){0,2}[a-z]+)")


def check_counts(review: Review, clause: Clause) -> set[int]:
    """Checks "four red items" against the rows that are red items. Returns where the settled mentions start."""
    settled = set()
    for mention in clause.mentions:
        if mention.kind != "number" or mention.unit or mention.ordinal or mention.value < 2 or mention.value % 1:
            continue
        nouns = _NOUNS.match(clause.low, mention.end - clause.start)
        rows = _rows_called(nouns[1].split(), review) if nouns else []
        if (
            not rows
            and clause.anchors
            and mention.spelled
            and (not nouns or nouns[1].split()[0] in ("by", "for", "from", "to"))
        ):
            rows = _rows_called_before(clause, mention, review)
        if not rows or clause.supposes():
            continue
        counts = _possible_counts(rows, clause, review)
        if mention.value in counts:
            review.support(mention.start, mention.end, rows, "counted")
        elif any(
            stem(rows[0].text) in f.column.words for f in review.evidence.numbers_between(mention.value, mention.value)
        ):
            continue
        else:
            told = sum(fact.within(clause.scope) for fact in rows)
            sure = mention.value > (told or len(rows)) or not PARTIAL.search(clause.low)
            why = f'counts rows where {rows[0].column.key} is "{rows[0].text}", and there are {told or len(rows)}'
            review.object(mention.start, mention.end, "misplaced_value", why, rows[0], sure=sure)
        settled.add(mention.start)
    return settled


def _rows_called_before(clause: Clause, mention: Mention, review: Review) -> list[Fact]:
    """In "ten refunds, four of them by Ana", the noun stands earlier in the sentence."""
    words = re.findall(r"[a-z]+", clause.sentence.low[: mention.start - clause.sentence.start])
    plurals = (index for index in reversed(range(len(words))) if words[index].endswith("s") and len(words[index]) > 3)
    phrases = (words[max(0, index - 1) : index + 1] for index in plurals)
    return next(filter(None, (_rows_called(p, review) or _rows_called(p[-1:], review) for p in phrases)), [])


def _rows_called(nouns: list[str], review: Review) -> list[Fact]:
    plural = next((i for i, noun in enumerate(nouns) if noun.endswith("s") and len(noun) > 3), None)
    if plural is None or not {"of", "more", "other", "additional", "the", "in", "for", "and"}.isdisjoint(
        nouns[:plural]
    ):
        return []
    phrase = [noun.removesuffix("s") for noun in nouns[: plural + 1]]
    best: list[Fact] = []
    best_fit = 0
    for column in review.evidence.columns:
        texts = [fact for fact in column.facts if fact.kind == "text" and len(fact.rows) > 1]
        fits = {value: _fit(value, phrase) for value in {fact.value for fact in texts}}
        if len(fits) * 3 > len(texts) * 2:
            continue  # Its values are names, not kinds of row.
        fit = max(fits.values(), default=0)
        rows = [fact for fact in texts if fits[fact.value] == fit]
        if fit and (fit, len(rows)) > (best_fit, len(best)):
            best, best_fit = rows, fit
    return best


def _fit(value: str, phrase: list[str]) -> int:
    """How many of the phrase's last words a field's value has, if it is about the phrase's noun at all."""
    words = key_words(value)
    if (
        not words
        or len(words) > 3
        or not (stem(words[-1]) == stem(phrase[-1]) or (len(words[-1]) > 4 and phrase[-1].startswith(words[-1])))
    ):
        return 0
    return 1 + sum(word in words for word in phrase[:-1])


def _possible_counts(rows: list[Fact], clause: Clause, review: Review) -> set[int]:
    """All of them, those talked about, and, when no row is named, any group that shares one more value."""
    inside = sum(fact.within(clause.scope) for fact in rows)
    if 0 < inside < len(rows) and not re.search(r"\btotal|\bboth|\beach", clause.low):
        return {inside}
    counts = {len(rows), inside}
    members = {fact.rows for fact in rows}
    for column in review.evidence.columns:
        groups = Counter(fact.value for fact in column.facts if fact.kind == "text" and fact.rows in members)
        counts.update(groups.values() if len(groups) <= 3 else ())
    return counts
