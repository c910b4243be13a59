"""What it means that a number is in nothing that the agent saw: a slip, a reading from nowhere, or neither."""

from itertools import islice

from harness.messages import deferred, msg
from harness.scoring.grounding import units
from harness.scoring.grounding.anchoring import is_year
from harness.scoring.grounding.checks.columns import FEW_NUMBERS
from harness.scoring.grounding.checks.placement import is_named
from harness.scoring.grounding.checks.quantities import Figure, Quantity, comparable
from harness.scoring.grounding.checks.slips import Copies, ends_a_range, is_a_factor, is_exact, slip
from harness.scoring.grounding.claims import Absent, Copied, Misplaced, Support, Unknown
from harness.scoring.grounding.evidence.facts import Fact
from harness.scoring.grounding.lexicon import COMMON, cue
from harness.scoring.grounding.reading.clauses import Clause
from harness.scoring.grounding.reading.mentions import Mention
from harness.scoring.grounding.review import Review
from harness.text import lazy

_WORKED_OUT, _PLAIN_SUM, _RATE = cue("worked_out", r"{}|[=×*+≈]"), cue("plain_sum"), cue("rate")
_TREND, _SUMS_UP = cue("trend"), cue("worked_out")
_READS_OFF = cue("reads_off", r"{} ?(?:(?:about|around|approximately|roughly|nearly|over) )?\Z")
_OUT_OF = cue("out_of", r"(?:{}|/) ?\Z")
_NOUN = lazy.pattern(r" [a-z]{3,}s\b")
_PARTS_REACH = 400


def is_small(mention: Mention) -> bool:
    return mention.value in range(13) and units.DIMENSIONS.get(mention.unit or "") in (None, "duration")


def announces_arithmetic(figure: Figure) -> bool:
    """In its sentence, in the line that it is listed under, or in the head of its table."""
    clause = figure.clause
    line = clause.sentence.line
    if _READS_OFF.search(clause.before(figure.mention.start)[-30:]) and not _SUMS_UP.search(clause.low):
        return False
    above = line.block[0] if line.low.lstrip().startswith("|") and line.block else line.parent if line.listed else None
    return any(
        _WORKED_OUT.search(low) or _TREND.search(low) for low in (clause.sentence.low, above.low if above else "")
    )


def absence(review: Review, figure: Figure, copied: Copies, numbers: list[Fact]) -> Support | None:
    """For a number that is neither copied nor worked out. `numbers` are those of the results."""
    evidence, clause, mention, quantity = review.evidence, figure.clause, figure.mention, figure.quantity
    if mention.unit is None and mention.step == 1:
        digits = f"{mention.value:.0f}"
        parts = (facts[0] for key, facts in evidence.ids.items() if len(digits) >= 3 and key.endswith(digits))
        dated = (fact for fact in evidence.of_kind["date"] if mention.value in fact.value)
        if source := next(parts, None) or next(dated, None):
            return Copied([source])
        if evidence.today and mention.value == evidence.today.year:
            return None
    if elsewhere := _as_something_else(review, clause, mention, quantity):
        return elsewhere
    few = len(numbers) <= FEW_NUMBERS
    if near := slip(
        review, figure, copied, tied=not few and (announces_arithmetic(figure) or quantity.dimension != "money")
    ):
        return Absent("slip", near)
    lead = clause.sentence.low[: clause.end - clause.sentence.start]
    named = {column for column in evidence.columns if is_named(column, lead)}
    alike = [
        f
        for f in numbers
        if (f.column in named and comparable(quantity, f)) or (f.dimension and f.dimension == quantity.dimension)
    ]
    subject = review.subject(clause)
    nearest = min(
        alike or numbers * few,
        key=lambda fact: (fact.column not in named, not subject.covers(fact), abs(fact.value - mention.value)),
        default=None,
    )
    if (pinned := _left_out_of_its_row(review, figure, numbers)) and not announces_arithmetic(figure):
        return Absent("place", pinned)
    rival = nearest if nearest and (few or nearest.column in named) else None
    if not _takes_a_place(review, clause, mention, quantity, rival, few):
        return Absent("elsewhere", nearest)
    if (
        nearest
        and comparable(quantity, nearest)
        and quantity.dimension != "money"
        and 0 < abs(nearest.value) - abs(mention.value) < mention.step
    ):
        return Unknown(Absent("place", nearest), msg("it may be rounded down"))
    if _may_be_beyond_us(review, figure, copied, rival, few):
        return Unknown(Absent("place", nearest), msg("it may be worked out in a way that these rules do not follow"))
    return Absent("place", nearest)


def _left_out_of_its_row(review: Review, figure: Figure, numbers: list[Fact]) -> Fact | None:
    """The one number that the named thing has, if the message gives it this one instead: "in 2010 it was about 48"."""
    anchors = [anchor for anchor in review.subject(figure.clause).own if anchor.proper]
    if (
        len(anchors) != 1
        or is_small(figure.mention)
        or is_a_factor(review, figure.mention)
        or anchors[0].start == figure.mention.start
    ):
        return None
    own = [fact for fact in anchors[0].among(numbers) if fact.whole and not is_year(fact)]
    if len({fact.column for fact in own}) != 1 or not all(comparable(figure.quantity, fact) for fact in own):
        return None
    nearest = min(own, key=lambda fact: abs(fact.value - figure.mention.value))
    stated = any(
        abs(other.value - fact.value) <= other.step
        for other in figure.clause.mentions
        if other.kind == "number"
        for fact in own
    )
    alike = 0.1 < abs(figure.mention.value) / (abs(nearest.value) or 1) < 10
    return nearest if alike and not stated and nearest.row and nearest.row.parent else None


def _as_something_else(review: Review, clause: Clause, mention: Mention, quantity: Quantity) -> Support | None:
    """A number that stands anywhere in the evidence is not absent."""
    evidence = review.evidence
    facts = evidence.numbers_between(mention.value, mention.value)
    if any(fact.origin == "written" for fact in facts):
        return Unknown(Absent("place"), msg("it stands only in what the agent itself wrote to a tool"))
    if facts:
        fact = facts[0]
        wrong = Misplaced(deferred('"{quote}" stands only for something else: {fact}', fact=fact.where()), fact)
        if len(facts) > 1 or not fact.whole or fact.origin != "result" or not mention.unit or mention.spelled:
            return Unknown(wrong, msg("that may be meant"))
        other_unit = fact.column.unit and fact.dimension == quantity.dimension != "money"
        other_field = len(evidence.facts) <= FEW_NUMBERS and any(
            is_named(c, clause.low) for c in evidence.columns if c is not fact.column
        )
        return (
            wrong
            if other_unit or (other_field and fact.dimension != quantity.dimension)
            else Unknown(wrong, msg("that may be meant"))
        )
    text = review.quote(mention.start, mention.end)
    digits = [index for index, char in enumerate(text) if char.isdigit()]
    if evidence.holds(text[digits[0] : digits[-1] + 1] if digits and mention.value > 0 else text):
        if (
            quantity.dimension == "money"
            or mention.value >= 100
            or not evidence.numbers_between(-mention.value, -mention.value)
        ):
            return Unknown(
                Absent("place", why=deferred('"{quote}" stands only as a part of something else')),
                msg("that may be meant"),
            )
    return None


def _takes_a_place(
    review: Review, clause: Clause, mention: Mention, quantity: Quantity, rival: Fact | None, few: bool
) -> bool:
    """Whether it is given as a reading. `rival` is what the evidence has in that field, or at all if it has little."""
    if (
        mention.value == 0
        or mention.ordinal
        or is_a_factor(review, mention)
        or (mention.spelled and quantity.dimension == "duration")
    ):
        return False
    if _OUT_OF.search(clause.before(mention.start)) and mention.value in (5, 10, 100):
        return False
    if is_small(mention) and not mention.unit:
        noun = _NOUN.match(clause.after(mention.end))
        texts = (fact for fact in review.evidence.results("number") if not fact.whole)
        if (
            noun
            and review.retells
            and any(f"{fact.text.lower()}{noun[0]}" in review.evidence.text for fact in islice(texts, 200))
        ):
            return True  # The text counts these things itself.
        stated = {other.value for _, other in review.mentions("number")}
        left_out = rival is not None and rival.whole and rival.value not in stated and not mention.spelled
        return (
            rival is not None and left_out and (is_named(rival.column, clause.low) or len(review.evidence.facts) <= 8)
        )
    if (
        quantity.hedged
        and not few
        and not (rival and rival.dimension == quantity.dimension and _is_beyond(rival, quantity))
    ):
        return False
    loose = quantity.hedged or ends_a_range(review, clause, mention) or mention.unit is None
    return (
        few
        or rival is not None
        or len(review.outcomes) == 1
        or not loose
        or (is_exact(mention) and not quantity.hedged)
    )


def _is_beyond(rival: Fact, quantity: Quantity) -> bool:
    """Whether a rough figure lies outside all that a field holds, in a unit that is not in doubt."""
    values = [fact.value for fact in rival.column.facts if fact.kind == "number"] or [rival.value]
    sure = rival.unit == quantity.unit or quantity.dimension in ("temperature", "speed", "pressure")
    return sure and (quantity.low > max(values) or quantity.high < min(values))


def _may_be_beyond_us(review: Review, figure: Figure, copied: Copies, rival: Fact | None, few: bool) -> bool:
    """A figure that is said to be worked out is wrong only if the sum is plain, and its parts are in view."""
    clause, mention, quantity = figure.clause, figure.mention, figure.quantity
    numbers, sentence = review.evidence.of_kind["number"], clause.sentence
    rate = _RATE.search(sentence.low)
    if not (announces_arithmetic(figure) or (mention.unit == "%" and not few and rival is None)) or not numbers:
        return False
    if is_small(mention) and len(numbers) > 3:
        return True
    if few and sum(other.unit == mention.unit for _, other in review.mentions("number")) <= 3:
        return bool(rate) and len(numbers) > 3
    if rate or quantity.hedged or quantity.dimension != "money" or not _PLAIN_SUM.search(clause.low):
        return True
    parts = [f for f in copied if f.mention.unit == mention.unit and 0 < mention.start - f.mention.start < _PARTS_REACH]
    # With one column of amounts and no word on which of them, "the total" can only be theirs.
    columns = {fact.column for fact in review.evidence.results("number") if fact.dimension == "money"}
    unqualified = (
        len(sentence.clauses) == 1 and len({word for _, _, word in clause.words if word.isalpha()} - COMMON) <= 2
    )
    return len(parts) < 2 and not (unqualified and clause.low.isascii() and len(columns) == 1)
