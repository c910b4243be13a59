"""Ranges, maxima and minima, against the rows that they sum up."""

from dataclasses import replace
from itertools import pairwise, product

from harness.messages import deferred, msg
from harness.scoring.grounding.anchoring import is_year
from harness.scoring.grounding.checks.placement import is_named
from harness.scoring.grounding.checks.quantities import Quantity
from harness.scoring.grounding.claims import Misplaced, Support, unless
from harness.scoring.grounding.evidence.facts import Column, Fact
from harness.scoring.grounding.lexicon import cue, stem
from harness.scoring.grounding.reading.clauses import Clause
from harness.scoring.grounding.reading.mentions import Mention
from harness.scoring.grounding.review import Review
from harness.scoring.grounding.subjects import Subject
from harness.text import lazy

_LEADS_TO = r"{}(?::? (?:[a-z][a-z\d'-]* ){0,5}~?|[^\x00-\x7f](?:[a-z]+\d+|[^\x00-\x7f]){0,10})\Z"
_MOST, _LEAST = cue("most", _LEADS_TO), cue("least", _LEADS_TO)
_SUPERLATIVE, _RANGE, _PART = cue("superlative"), cue("ranges"), cue("part_of_rows")
_LINK = lazy.pattern(r"[^\d]{0,30}?(?:\bto\b|\band\b|-|~|到|至)[^\d]{0,30}")
_MIN_ROWS = 3
# How far inside the true extreme a stated one may lie, as a share of the spread.
_SLACK = 0.1


def check_extreme(
    review: Review, clause: Clause, mention: Mention, claim: Quantity, facts: list[Fact]
) -> Support | None:
    """Objects if the mention is given as an end of its rows' range, and is not."""
    if mention.ordinal or not any(fact.whole and len(fact.column.facts) >= _MIN_ROWS for fact in facts):
        return None
    lead = _lead_in(clause, mention)
    side = _side(review.text, clause, mention, lead)
    if not side or any(
        not fact.whole or fact.origin != "result" or is_year(fact) for fact in facts if fact.value == mention.value
    ):
        return None
    events = list(dict.fromkeys(fact.event for fact in facts if fact.origin == "result"))[:8]
    scopes, beyond = _scopes(review.subject(clause), mention.start - len(lead), lead), None
    for column, event in product(_columns_meant(clause, claim, facts, lead), events):
        series = [fact for fact in column.facts if fact.kind == "number" and fact.event == event]
        for rows in (scope.select(series) for scope in scopes) if series else ():
            if len(rows) < _MIN_ROWS:
                if not rows or any(claim.fits(fact.value) for fact in rows):
                    return None
                continue
            values = [fact.value for fact in rows]
            beyond = max(rows, key=lambda fact: fact.value * side)
            spread = (max(values) - min(values)) * (2 if claim.hedged else 1)
            if (beyond.value - claim.value) * side <= max(claim.above, claim.below) + _SLACK * spread:
                return None
    if beyond is None:
        return None
    clauses = clause.sentence.clauses
    nearby = " ".join(part.low for part in clauses[max(0, clauses.index(clause) - 1) : clauses.index(clause) + 1])
    qualifiers = [word for word in _PART.findall(nearby) if stem(word) not in beyond.column.words]
    doubt = msg("it may speak of only some rows") if qualifiers or _is_ruled_out(review, beyond) else None
    if side > 0:
        why = deferred('"{quote}" is given as the top of the range, but {fact}', fact=beyond.where())
    else:
        why = deferred('"{quote}" is given as the bottom of the range, but {fact}', fact=beyond.where())
    return unless(doubt, Misplaced(why, beyond))


def _scopes(subject: Subject, start: int, lead: str) -> list[Subject]:
    """Each set of rows that it may be the end of, the likeliest last. `lead` are the words before it, from `start`."""
    superlative = _SUPERLATIVE.search(lead)
    # In "the highest was 9 on Friday", the day says where the top is, not what it is the top of.
    locates = superlative and all(anchor.start > start + superlative.start() for anchor in subject.anchors)
    # A sentence that names nothing may go on about what the last one named.
    carried = [Subject(anchors=subject.nearby)] if not any(anchor.proper for anchor in subject.anchors) else []
    sorts = [Subject(anchors=[replace(anchor, proper=True)]) for anchor in subject.nearby if not anchor.proper]
    return [*sorts[:8], *carried, Subject() if locates else subject]


def _columns_meant(clause: Clause, claim: Quantity, facts: list[Fact], lead: str) -> list[Column]:
    columns = list(dict.fromkeys(fact.column for fact in facts if fact.whole and fact.origin == "result"))
    columns = [column for column in columns if column.dimension == claim.dimension] or columns
    columns = [column for column in columns if is_named(column, clause.sentence.low)] or columns
    # "Gusts of up to 5" is held to the gusts, though the 5 be a wind speed.
    siblings = columns[0].parent.children.values() if columns and columns[0].parent else ()
    named = [other for other in siblings if other.dimension == columns[0].dimension and is_named(other, lead)]
    return (named if named and set(named).isdisjoint(columns) else columns)[:8]


def _is_ruled_out(review: Review, beyond: Fact) -> bool:
    """A row with a flag that is off, or one that the user's wishes may exclude, is fairly left out of a choice."""
    row = beyond.row
    fields = review.evidence.facts[row.start : row.end] if row else []
    return any(fact.kind == "flag" and not fact.value for fact in fields)


def _lead_in(clause: Clause, mention: Mention) -> str:
    """The words before it in its clause, and in the one before when this one is only a figure: 最便宜的是G11，553元."""
    sentence = clause.sentence
    index = sentence.clauses.index(clause)
    bare = clause.end - clause.start <= mention.end - mention.start + 3
    follows_no_figure = index and all(other.kind != "number" for other in sentence.clauses[index - 1].mentions)
    first = sentence.clauses[index - 1] if bare and follows_no_figure else clause
    return sentence.low[first.start - sentence.start : mention.start - sentence.start]


def _side(text: str, clause: Clause, mention: Mention, lead: str) -> int:
    """1 for a top, -1 for a bottom, 0 for neither."""
    if _RANGE.search(clause.low):
        numbers = [other for other in clause.mentions if other.kind == "number" and other.unit == mention.unit]
        for first, second in pairwise(numbers):
            if (first is mention or second is mention) and _LINK.fullmatch(text, first.end, second.start):
                return 1 if mention.value > (second if first is mention else first).value else -1
    most, least = _MOST.search(lead[-60:]), _LEAST.search(lead[-60:])
    if most and least:
        return 1 if most.start() > least.start() else -1
    return 1 if most else -1 if least else 0
