"""Whether a value that is in the evidence is given to the right row and the right field."""

from collections.abc import Callable
from functools import lru_cache

from harness.messages import deferred
from harness.scoring.grounding import lexicon
from harness.scoring.grounding.claims import Misplaced
from harness.scoring.grounding.evidence.facts import Column, Fact, field_word
from harness.scoring.grounding.evidence.store import inside
from harness.scoring.grounding.reading.clauses import Clause
from harness.scoring.grounding.reading.mentions import Mention
from harness.scoring.grounding.review import Review
from harness.scoring.grounding.subjects import Anchor
from harness.text import lazy

Says = Callable[[Mention, Fact], bool]
"""Whether a mention states a fact's value."""

_WORD = lazy.pattern(r"[a-z]{3,}")
_CHINESE_FIELDS = {word: key for word, key in lexicon.meanings("fields").items() if not word.isascii()}
_LABEL_REACH = 14
_MAX_FACTS = 200
_MAX_FIELDS = 12


def misplacement(review: Review, clause: Clause, mention: Mention, facts: list[Fact], says: Says) -> Misplaced | None:
    """None if any of the facts that hold the value is where the clause puts it."""
    if len(facts) > _MAX_FACTS or any(fact.origin != "result" and fact.row is None for fact in facts):
        return None
    found = None
    for fact in facts:
        wrong = _in_another_row(review, clause, fact, says) or _in_another_field(review, clause, mention, fact, says)
        if not wrong and (len(facts) == 1 or review.subject(clause).allows(fact)):
            return None
        found = found or wrong
    return found


def best_source(review: Review, clause: Clause, facts: list[Fact]) -> list[Fact]:
    """The one that a reader would look at: of the rows that are talked about, and in the field that is named."""
    if len(facts) == 1:
        return facts
    subject = review.subject(clause)
    return [
        min(facts[:_MAX_FACTS], key=lambda f: (not (f.row and subject.covers(f)), not is_named(f.column, clause.low)))
    ]


def _in_another_row(review: Review, clause: Clause, fact: Fact, says: Says) -> Misplaced | None:
    if fact.origin != "result" or len(review.evidence.by_key[fact.column.key]) == 1:
        return None
    for anchor in review.subject(clause).excluding(fact):
        rivals = [
            other
            for other in anchor.among(review.evidence.by_key[fact.column.key])
            if other.kind == fact.kind and other.unit == fact.unit and (other.whole or other.unit)
            if other.column is fact.column or fact.in_a_list()
        ]
        if (
            rivals
            and all(rival.value != fact.value for rival in rivals)
            and not _gets_its_own(review, clause, anchor, rivals, says)
        ):
            name = review.quote(anchor.start, anchor.end)
            return Misplaced(
                deferred(
                    '"{quote}" is in the wrong place: {fact}, but for {name} {fact2}',
                    fact=fact.where(),
                    name=name,
                    fact2=rivals[-1].where(),
                ),
                rivals[-1],
            )
    return None


def _gets_its_own(review: Review, clause: Clause, anchor: Anchor, rivals: list[Fact], says: Says) -> bool:
    """Once the message has given a thing its own value, another value beside it is about something else."""
    for other, mention in review.mentions(rivals[0].kind):
        for rival in rivals[:_MAX_FACTS]:
            near = len({rival.value for rival in rivals}) == 1 or other.sentence.line is clause.sentence.line
            if near and says(mention, rival) and review.subject(other).allows(rival):
                return True
    return False


def _in_another_field(review: Review, clause: Clause, mention: Mention, fact: Fact, says: Says) -> Misplaced | None:
    record = fact.column.parent
    if not fact.whole or not fact.column.words or not record or not fact.row or is_named(fact.column, clause.low):
        return None
    if (
        fact.origin != "result"
        or len(record.children) > _MAX_FIELDS
        or (fact.kind == "number" and fact.value != mention.value)
    ):
        return None
    position = mention.start - clause.start
    if mention.kind == "time" and not clause.low.isascii():  # As in 18:05起飞, where the verb follows.
        position = mention.end - clause.start + 2
    words = words_in(clause.low, _wide_keys(record))
    said = {word for _, word in words}
    for end, word in reversed(words):
        if (
            position - _LABEL_REACH - (mention.end - mention.start) * (position > mention.start - clause.start)
            <= end
            <= position
        ):
            named = [
                column
                for column in record.children.values()
                if word in column.words and all(w in said for w in column.words)
            ]
            rivals = [f for column in named for f in inside(column.facts, fact.row) if f.kind == fact.kind]
            rivals = [rival for rival in rivals if rival.row is fact.row]
            between = (m for m in clause.mentions if end <= m.start - clause.start < mention.start - clause.start)
            if not rivals:
                continue
            if any(between) or any(
                says(other, rival) for other in clause.mentions for rival in rivals if other.kind == rival.kind
            ):
                return None
            if mention.unit and rivals[0].dimension not in (None, fact.dimension) and fact.dimension:
                return None
            return Misplaced(
                deferred(
                    '"{quote}" is in the wrong place: {fact}, but {fact2}', fact=fact.where(), fact2=rivals[0].where()
                ),
                rivals[0],
            )
    return None


def _wide_keys(record: Column) -> frozenset[str]:
    return frozenset(word for column in record.children.values() for word in column.words if not word.isascii())


@lru_cache(maxsize=1024)
def words_in(low: str, wide_keys: frozenset[str] = frozenset()) -> list[tuple[int, str]]:
    """Each word that could name a field, with where it ends."""
    found = [(word.end(), field_word(word[0])) for word in _WORD.finditer(low)]
    if not low.isascii():
        spellings = {key: key for key in wide_keys} | _CHINESE_FIELDS
        found += [(low.find(word) + len(word), key) for word, key in spellings.items() if word in low]
    return sorted(found)


def is_named(column: Column, low: str) -> bool:
    words = column.words
    return any(word in words for _, word in words_in(low)) or any(word > "z" and word in low for word in words)
