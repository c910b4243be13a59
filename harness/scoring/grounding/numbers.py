"""Checks each number: copied, converted, worked out, in the wrong place, or from nowhere."""

import re

from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.counts import check_counts
from harness.scoring.grounding.derivation import Term, derive, total_of_rows
from harness.scoring.grounding.evidence import Evidence, Fact
from harness.scoring.grounding.extents import check_extent
from harness.scoring.grounding.fields import is_named, named_columns
from harness.scoring.grounding.mentions import Mention
from harness.scoring.grounding.quantities import Quantity, converted_facts, equal_facts, quantity_of
from harness.scoring.grounding.scorelines import check_pairs
from harness.scoring.grounding.tables import DIMENSIONS
from harness.scoring.grounding.verdicts import Review
from harness.text import lazy

_WORKED_OUT = lazy.pattern(
    r"total|sum|differ|refund|sav(?:e|ing)|remain|left|balance|extra|additional|\bmore\b|\bless\b|cheaper|combined|together|charged|owe"
    r"|\bpay|paid|amount|\bboth\b|\ball\b|\beach\b|\bper\b|\bfor (?:\d|two|three|four|five)"
    r"|come?s? to|\bwould\b|\bwill\b|averag|after|includ|[=×*+] ?\$?\d"
    r"|共|合|总|差|退|省|剩|余|多|少|便宜|贵|需|每|均|折|换"
)
# With more numbers than this about, some pair of them adds up to anything, so a sum must be put forward as one.
_FEW_NUMBERS = 30
_HOW_MANY = lazy.pattern(r"(?:\b(?:there are|you have|found|total of) |[共有到])\Z")
_FIELD_REACH = 14
_MAX_DERIVED = 40


def check_numbers(review: Review, earlier: list[Term]) -> list[Term]:
    """Returns the values that proved right, for later messages to do sums with."""
    evidence = review.evidence
    stated: list[tuple[int, Term]] = []
    open_claims = []
    for clause in review.clauses:
        settled = check_counts(review, clause) if evidence.lists else set()
        settled |= check_pairs(review, clause) if len(clause.mentions) > 1 else set()
        for mention in clause.mentions:
            if mention.kind != "number" or mention.start in settled:
                continue
            claim = quantity_of(mention, clause)
            equal = equal_facts(claim, clause, evidence)
            placed = [fact for fact in equal if in_place(fact, mention, clause, evidence)]
            how = ""
            if not placed:
                placed = [fact for fact in converted_facts(claim, evidence) if fact.within(clause.scope)]
                how = "converted"
            if not placed:
                open_claims.append((clause, mention, claim, equal))
            elif not check_extent(review, clause, mention, claim, placed):
                if not _is_slight(mention):
                    review.support(mention.start, mention.end, placed[:1], how)
                stated.append((mention.start, Term(mention.value, claim.dimension or placed[0].dimension, placed[:1])))
    # A total may come before its parts, and one result may build on another.
    for _ in range(3):
        before = len(open_claims)
        open_claims = [
            item
            for index, item in enumerate(open_claims)
            if index >= _MAX_DERIVED or not _explained(review, *item, stated, earlier)
        ]
        if len(open_claims) in (before, 0):
            break
    for clause, mention, claim, equal in open_claims:
        _object(review, clause, mention, claim, equal)
    return [term for _, term in stated]


def in_place(fact: Fact, mention: Mention, clause: Clause, evidence: Evidence) -> bool:
    """Whether the fact lies in the rows, and the field, that the clause gives it to."""
    if not fact.rows:
        return True
    if not fact.within(clause.scope) and rival(fact, clause) is not None:
        return False
    if not fact.whole or len(evidence.columns) < 2 or is_named(fact.column, clause.low):
        return True
    if mention.unit and fact.dimension is None and fact.value != mention.value and len(fact.column.facts) > 2:
        # Some row of a long column rounds to nearly anything, so it counts only if no column has the unit.
        if any(column.dimension == DIMENSIONS[mention.unit] for column in evidence.columns):
            return False
    named, distance = named_columns(mention, clause, evidence)
    if not named or fact.column in named:
        return True
    if fact.kind == "number" and fact.value != mention.value:
        return is_named(fact.column, clause.sentence.low) or (
            fact.dimension is not None and fact.dimension == named[0].dimension
        )
    if distance > _FIELD_REACH or mention.start - distance < clause.start:
        return True
    same_record = (other for column in named for other in column.facts if other.rows == fact.rows)
    return not any(other.dimension == fact.dimension for other in same_record) or not fact.column.own_words


def rival(fact: Fact, clause: Clause) -> Fact | None:
    """What the same field holds in the rows that the clause talks about."""
    others = fact.column.facts if fact.whole else [other for other in fact.column.parts if other.unit == fact.unit]
    shared = {table for table, _ in fact.rows if table in clause.scope}
    fitting = (
        f for f in others if f.kind == fact.kind and f.within(clause.scope) and any(t in shared for t, _ in f.rows)
    )
    return next(fitting, None)


def _explained(
    review: Review,
    clause: Clause,
    mention: Mention,
    claim: Quantity,
    equal: list[Fact],
    stated: list[tuple[int, Term]],
    earlier: list[Term],
) -> bool:
    if _is_slight(mention) and not equal:
        return False
    near = [term for _, term in sorted(stated, key=lambda item: abs(item[0] - mention.start))]
    if claim.dimension == "temperature" or (equal and claim.dimension != "money"):
        # Small readings add up to one another by chance, so only a stated comparison or mean counts.
        if not re.search(r"er\b|differ|more|less|by |averag|mean|total|rang|高|低|差|均|共", clause.low):
            return False
        inside = range(clause.sentence.start, clause.sentence.start + len(clause.sentence.low))
        near, earlier = [term for start, term in stated if start in inside or len(stated) <= 4], []
    crowded = bool(equal) or len(review.evidence.facts["number"]) > _FEW_NUMBERS
    plain = crowded and claim.dimension == "money" and not _WORKED_OUT.search(_lead_in(review, clause))
    if plain and equal:
        return False
    if plain:
        term = total_of_rows(claim, review.evidence, clause.scope)
    else:
        term = derive(claim, near, earlier, review.evidence, clause.scope)
    if term:
        review.support(mention.start, mention.end, term.facts, term.how)
        stated.append((mention.start, Term(mention.value, claim.dimension, term.facts)))
    return term is not None


def _lead_in(review: Review, clause: Clause) -> str:
    """The sentence, with the label that it is listed under."""
    sentence = clause.sentence
    above = (other for other in reversed(review.sentences) if other.start < sentence.start)
    bare = sum(map(str.isalpha, sentence.low)) < 4
    label = next((other.low for other in above if bare or other.indent < sentence.indent), "")
    return f"{label} {sentence.low}"


def _is_slight(mention: Mention) -> bool:
    """Words such as "one" and 两个, which are more often grammar than data."""
    return bool(
        mention.spelled and mention.value <= 2 and mention.unit in (None, "day", "week", "month", "year", "min")
    )


def _object(review: Review, clause: Clause, mention: Mention, claim: Quantity, equal: list[Fact]) -> None:
    evidence, span = review.evidence, (mention.start, mention.end)
    if _is_slight(mention) or (mention.ordinal and not mention.unit and mention.value <= 10):
        return
    if equal:
        sure = not clause.supposes() and (mention.unit is not None or not mention.spelled)
        object_misplaced(review, clause, mention, equal[0], sure=sure)
        return
    digits = f"{mention.value:.0f}"
    plain_digits = mention.unit is None and mention.step == 1 and len(digits) >= 3
    inside = next((fact for key, fact in evidence.ids.items() if plain_digits and digits in key), None)
    dated = (fact for fact in evidence.facts["date"] if mention.unit is None and mention.value in fact.value)
    if source := inside or next(dated, None):
        review.support(*span, [source])
        return
    if mention.unit is None and evidence.today and mention.value == evidence.today.year:
        return
    near = _nearest(mention, claim, clause, evidence)
    review.unsupported(*span, near, sure=not _is_doubtful(mention, claim, clause, evidence))


def _is_doubtful(mention: Mention, claim: Quantity, clause: Clause, evidence: Evidence) -> bool:
    value, bare = mention.value, mention.unit is None
    if bare and value % 1 == 0 and 0 <= value <= 10:
        return not _stands_for_a_field(mention, clause, evidence)
    if bare and 1900 <= value <= 2100 and any(not f.whole for f in evidence.numbers_between(value % 100, value % 100)):
        return True  # A year that the evidence gives in two digits.
    if value == 0:  # Nothing to pay, or "around zero".
        return claim.dimension == "money" or claim.hedged or mention.spelled
    if clause.supposes() or clause.advises() or clause.admits():
        return claim.dimension == "duration" or (bare and value == 24) or clause.gives_an_example()
    return mention.spelled and claim.unit == "day"


def _stands_for_a_field(mention: Mention, clause: Clause, evidence: Evidence) -> bool:
    """A small number is doubtful, unless a small result has a number that the answer should have given instead."""
    numbers = list(evidence.from_tools("number"))
    if clause.advises() or clause.supposes():
        return False
    if (
        len(evidence.lists) == 1
        and _HOW_MANY.search(clause.before(mention.start))
        and mention.value > len(evidence.lists[0].value)
    ):
        return True
    if mention.spelled or not numbers:
        return False
    stated = {m.value for part in clause.sentence.clauses for m in part.mentions if m.kind == "number"}
    if len(numbers) <= 4 and any(fact.value not in stated for fact in numbers):
        return True
    return any(is_named(column, clause.low) for column in {fact.column for fact in numbers})


def object_misplaced(review: Review, clause: Clause, mention: Mention, fact: Fact, *, sure: bool) -> None:
    right = None if fact.within(clause.scope) else rival(fact, clause)
    if right is None:
        named, _ = named_columns(mention, clause, review.evidence)
        right = next((f for column in named for f in column.facts if f.within(clause.scope)), None)
    subject = f" for {clause.about}" if clause.about else ""
    why = f"is in the wrong place: {fact.where()}" + (f", but{subject} {right.where()}" if right else "")
    review.object(mention.start, mention.end, "misplaced_value", why, right or fact, sure=sure)


def _nearest(mention: Mention, claim: Quantity, clause: Clause, evidence: Evidence) -> Fact | None:
    named, _ = named_columns(mention, clause, evidence)
    facts = [fact for column in named for fact in column.facts if fact.kind == "number"] or [
        fact for fact in evidence.facts["number"] if fact.rows or (claim.unit and fact.dimension == claim.dimension)
    ]
    return min(
        facts,
        key=lambda f: (f.dimension != claim.dimension, not f.within(clause.scope), abs(f.value - claim.value)),
        default=None,
    )
