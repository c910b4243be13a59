"""A field with a few values, such as a type or a priority, and a clause that gives a thing another row's."""

from collections.abc import Iterator

from harness.messages import deferred, msg
from harness.scoring.grounding.claims import Checked, Claim, Misplaced, unless
from harness.scoring.grounding.evidence.facts import Fact
from harness.scoring.grounding.lexicon import cue, key_words, stem
from harness.scoring.grounding.reading.clauses import Clause
from harness.scoring.grounding.review import Review

Kinds = dict[tuple[str, ...], list[Fact]]
"""A value as the stems of its words, and the fields that hold it."""

_NOT_NOW, _COMPARES = cue("not_now", r"{} (?:\w+ )?\Z"), cue("compares", "{}|->|→")
_MIN_ROWS = 4
_MAX_KINDS = 12


def _kinds_in(review: Review) -> Kinds:
    kinds: Kinds = {}
    for column in review.evidence.columns:
        if len(column.facts) < _MIN_ROWS or column.facts[0].kind == "number":
            continue
        texts = [fact for fact in column.facts if fact.kind == "text" and fact.row and fact.row.parent]
        values = {fact.value for fact in texts}
        if (
            len(texts) >= _MIN_ROWS
            and 1 < len(values) <= min(_MAX_KINDS, len(texts) * 2 / 3)
            and "name" not in column.key
        ):
            for fact in texts:
                if len(words := key_words(fact.value)) <= 3 and words and not any(map(str.isdigit, fact.value)):
                    kinds.setdefault(tuple(map(stem, words)), []).append(fact)
    return kinds


def check_categories(review: Review) -> Iterator[Checked]:
    kinds = _kinds_in(review) if review.evidence.has_rows else {}
    for clause in review.clauses if kinds else ():
        found = list(_kinds_named(review, clause, kinds)) if any(a.proper for a in review.subject(clause).own) else []
        if found and not _COMPARES.search(clause.sentence.low):
            yield from _misplaced(review, clause, found)


def _kinds_named(review: Review, clause: Clause, kinds: Kinds) -> Iterator[tuple[Claim, list[Fact]]]:
    """The longest value at each place: "red card" and not "card"."""
    words = clause.words
    stems = [stem(word) for _, _, word in words]
    reached = 0
    for index in range(len(words)):
        for length in (3, 2, 1) if index >= reached else ():
            if index + length <= len(words) and (facts := kinds.get(tuple(stems[index : index + length]))):
                reached = index + length
                claim = Claim("state", words[index][0], words[reached - 1][1], clause)
                if not clause.negated(claim.start) and review.quote(claim.start, claim.end).islower():
                    yield claim, facts
                break


def _misplaced(review: Review, clause: Clause, found: list[tuple[Claim, list[Fact]]]) -> Iterator[Checked]:
    claim, facts = found[0]
    column = facts[0].column
    anchors = [a for a in review.subject(clause).own if a.proper and not a.start <= claim.start < a.end]
    holders = [(anchor, own) for anchor in anchors if (own := anchor.among(column.facts))]
    # "A refund for Ana", or "Ana got a refund". Of several names before it, any may be meant.
    tied = [pair for pair in holders if pair[0].start > claim.end] or (holders if len(holders) == 1 else [])
    for anchor, own in tied:
        if not any(anchor.covers(fact.row) for _, others in found for fact in others):
            # Light against heavy rain, or one sort of a thing against another, is a matter of degree.
            shade = any(key_words(fact.text)[-1:] == key_words(facts[0].text)[-1:] for fact in own)
            doubt = msg("they may be near enough") if shade or anchor.kind == "day" else None
            doubt = msg("a later call may have changed it") if review.may_have_changed(own[-1]) else doubt
            if not _NOT_NOW.search(clause.before(claim.start)) or anchor.start > claim.end:
                why = deferred(
                    '"{quote}" is not what the rows for {name} say: {fact}',
                    name=review.quote(anchor.start, anchor.end),
                    fact=own[-1].where(),
                )
                yield claim, unless(doubt, Misplaced(why, own[-1]))
            return
