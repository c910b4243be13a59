"""Checks each number: copied, converted, worked out, in the wrong place, or from nowhere."""

from collections.abc import Iterator
from itertools import groupby

from harness.messages import deferred, msg
from harness.scoring.grounding import units
from harness.scoring.grounding.checks import arithmetic
from harness.scoring.grounding.checks.absences import absence, announces_arithmetic, is_small
from harness.scoring.grounding.checks.columns import Columns
from harness.scoring.grounding.checks.counts import check_count
from harness.scoring.grounding.checks.equations import equation_for
from harness.scoring.grounding.checks.extremes import check_extreme
from harness.scoring.grounding.checks.placement import best_source, misplacement
from harness.scoring.grounding.checks.quantities import Figure, converted_facts, equal_facts, quantity_of
from harness.scoring.grounding.checks.slips import significant_digits, slip
from harness.scoring.grounding.checks.thresholds import given_as_a_reading
from harness.scoring.grounding.claims import (
    Absent,
    Borne,
    Checked,
    Claim,
    ClaimKind,
    Contradicted,
    Converted,
    Copied,
    Derived,
    Misplaced,
    Support,
    Unknown,
)
from harness.scoring.grounding.evidence.facts import Fact
from harness.scoring.grounding.lexicon import cue
from harness.scoring.grounding.reading.mentions import Mention
from harness.scoring.grounding.review import Operand, Review

_AVERAGE, _PERIOD, _FREE = map(cue, ("average", "period", "free"))
_EQUALS = cue("equals", " ?(?:[=≈]|{}) ?[^ ]?\\d")  # The 1 of "1 USD = 149 JPY" is no claim.
# The chance of a coincidence up to which a working is believed outright, and up to which it is believed of a number
# that is said to be worked out.
_SURE_CHANCE = 0.04
_FAIR_CHANCE = 0.25
_MAX_WORKED_OUT = 60
Supports = dict[Figure, Support | None]


def check_numbers(review: Review) -> Iterator[Checked]:
    figures = [Figure(clause, m, quantity_of(m, clause)) for clause, m in review.mentions("number")]
    figures = [f for f in figures if f.mention.value != 1 or not _EQUALS.match(f.clause.after(f.mention.end))]
    supports = {figure: _looked_up(review, figure) for figure in figures}
    if unsettled := [f for f in figures if not isinstance(supports[f], Borne) and not _is_grammar(f.mention)]:
        supports = _worked_out(review, supports, unsettled)
    for figure, support in supports.items():
        mention = figure.mention
        in_passing = (
            mention.spelled
            and mention.unit
            and is_small(mention)
            and isinstance(support, Absent)
            and support.gap == "elsewhere"
        )
        counted = isinstance(support, Derived | Misplaced) and not mention.unit and not mention.ordinal
        if support and (counted or not _is_grammar(mention)) and not in_passing:
            kind: ClaimKind = "amount" if figure.quantity.dimension == "money" else "number"
            yield Claim(kind, mention.start, mention.end, figure.clause, significant_digits(mention)), support
    yield from _said_to_be_free(review)


def _said_to_be_free(review: Review) -> Iterator[Checked]:
    """To call a thing free is to give it a price of nothing, which may be another row's."""
    zeros = [fact for fact in review.evidence.numbers_between(0, 0) if fact.dimension == "money"]
    for clause in review.clauses if zeros else ():
        if (free := _FREE.search(clause.low)) and not clause.negated(clause.start + free.start()):
            mention = Mention("number", clause.start + free.start(), clause.start + free.end(), 0)
            if misplaced := misplacement(review, clause, mention, zeros, _says):
                yield Claim("number", mention.start, mention.end, clause), misplaced


def _is_grammar(mention: Mention) -> bool:
    """Words such as "one", "first" and 两个, which are more often grammar than data."""
    if mention.ordinal:
        return not mention.unit and mention.value <= 10
    return mention.spelled and mention.value <= 2 and units.DIMENSIONS.get(mention.unit or "") in (None, "duration")


def _looked_up(review: Review, figure: Figure) -> Support | None:
    clause, mention, quantity = figure.clause, figure.mention, figure.quantity
    if counted := check_count(review, clause, mention):
        return counted
    wrong = None
    for borne in (Copied, Converted):
        found = (
            equal_facts(quantity, clause, review.evidence)
            if borne is Copied
            else converted_facts(quantity, review.evidence)
        )
        if not (facts := [fact for fact in found if fact.origin != "written"]):
            continue
        if borrowed := given_as_a_reading(review, figure, facts):
            return borrowed
        counts = is_small(mention) and not mention.unit
        misplaced = None if counts else misplacement(review, clause, mention, facts, _says)
        if not misplaced:
            return check_extreme(review, clause, mention, quantity, facts) or borne(best_source(review, clause, facts))
        wrong = wrong or misplaced
    return wrong


def _says(mention: Mention, fact: Fact) -> bool:
    return bool(abs(abs(mention.value) - abs(fact.value)) <= mention.step * 0.51)


def _worked_out(review: Review, looked_up: Supports, unsettled: list[Figure]) -> Supports:
    """With what arithmetic can say of the figures that are not simply there."""
    columns = Columns(review.evidence)
    supports = dict(looked_up)
    waiting = [figure for figure in unsettled if _may_be_worked_out(figure, supports[figure])][:_MAX_WORKED_OUT]
    # A total may come before its parts, and one result may build on another.
    for _ in range(3):
        for figure in waiting:
            supports[figure] = _derivation(review, figure, looked_up[figure], supports, columns) or looked_up[figure]
        still = [figure for figure in waiting if not isinstance(supports[figure], Derived)]
        if len(still) in (0, len(waiting)):
            break
        waiting = still
    copies = _copies(supports)
    unchecked_units: set[str | None] = set()
    for figure in unsettled:
        mention = figure.mention
        if supports[figure] is None:
            found = absence(review, figure, copies, columns.numbers)
            follows = mention.unit in unchecked_units and announces_arithmetic(figure)
            if isinstance(found, Absent) and found.gap == "place" and follows:
                found = Unknown(found, msg("it may follow from figures before it that could not be checked"))
            supports[figure] = found
        if isinstance(supports[figure], Unknown):
            unchecked_units.add(mention.unit)
    return supports


def _copies(supports: Supports) -> list[Figure]:
    return [figure for figure, support in supports.items() if isinstance(support, Copied)]


def _may_be_worked_out(figure: Figure, support: Support | None) -> bool:
    if support is None:
        return bool(not is_small(figure.mention) or figure.mention.unit or announces_arithmetic(figure))
    return announces_arithmetic(figure) and not is_small(figure.mention)


def _operand(figure: Figure, support: Support | None) -> Operand | None:
    """A small bare number needs no source to be counted with: two nights, three seats."""
    mention = figure.mention
    if isinstance(support, Borne):
        copied = support.facts[0].dimension if isinstance(support, Copied) else None
        return Operand(mention.value, figure.quantity.dimension or copied, support.facts, mention.unit)
    return Operand(mention.value, None, []) if is_small(mention) else None


def _derivation(
    review: Review, figure: Figure, looked_up: Support | None, supports: Supports, columns: Columns
) -> Support | None:
    """A working is believed up to some chance of a coincidence: less where a misreading explains the figure too."""
    mention, clause = figure.mention, figure.clause
    sound = [(f, o) for f, support in supports.items() if f is not figure and (o := _operand(f, support))]
    if shown := _as_shown(figure, sound):
        return shown
    setting = arithmetic.Setting(
        [operand for _, operand in sorted(sound, key=lambda pair: abs(pair[0].mention.start - mention.start))[:60]],
        _runs(figure, sound),
        review.brought_up,
        review.subject(clause),
        averaged=_AVERAGE.search(clause.sentence.low) is not None,
        periodic=_PERIOD.search(clause.sentence.low) is not None,
    )
    announced, money = announces_arithmetic(figure) or mention.unit == "%", figure.quantity.dimension == "money"
    near = None if looked_up else slip(review, figure, _copies(supports), tied=announced)
    thorough = not looked_up and (announced or (money and not near))
    if not (found := arithmetic.derive(figure.quantity, setting, columns, thorough=thorough)):
        return None
    derived, chance = found
    in_view = {fact for operand in [*(o for _, o in sound), *review.brought_up] for fact in operand.facts}
    if looked_up:
        limit = _SURE_CHANCE / 4
    elif not near:
        limit = _FAIR_CHANCE if announced else _SURE_CHANCE
    elif all(fact in in_view or fact.origin == "user" for fact in derived.facts):
        limit = _SURE_CHANCE * (2 if announced else 1)
    elif announced and len(columns.numbers) <= 4:
        limit = _FAIR_CHANCE
    elif not announced and near in derived.facts and in_view.isdisjoint(derived.facts):
        return None  # One digit changed is the right value and a round number, so that working says nothing.
    else:
        limit = _SURE_CHANCE / 2
    if chance <= limit:
        return derived
    a_tally = mention.unit is None and mention.step == 1 and mention.value < 1000
    doubtful = (announced or chance <= _FAIR_CHANCE or a_tally) and not (looked_up or near or is_small(mention))
    return Unknown(Absent("place"), msg("it may be {how}", how=derived.how)) if doubtful else None


def _as_shown(figure: Figure, sound: list[tuple[Figure, Operand]]) -> Support | None:
    """By the working that the message gives for it, if it gives one."""
    equation, quantity = equation_for(figure.mention, figure.clause), figure.quantity
    if equation is None:
        return None
    if abs(abs(equation.value) - abs(quantity.value)) > max(quantity.above, quantity.below) * 2:
        return (
            Contradicted(deferred('"{quote}" is not what its own sum gives, which is {n}', n=f"{equation.value:.10g}"))
            if equation.plain
            else None
        )
    used = [operand for other, operand in sound if any(other.mention is term for term in equation.terms)]
    if len(used) < len(equation.terms):
        return Unknown(Absent("place"), msg("it follows from a figure that has no source itself"))
    return Derived([fact for operand in used for fact in operand.facts], msg("worked out in the message"))


def _runs(figure: Figure, sound: list[tuple[Figure, Operand]]) -> list[list[Operand]]:
    """The numbers that lead up to a figure and those that follow it: all of them, and one from each line."""
    runs = []
    before = [pair for pair in reversed(sound) if pair[0].mention.start < figure.mention.start]
    for side in (before, [pair for pair in sound if pair[0].mention.start > figure.mention.start]):
        alike = [pair for pair in side if figure.mention.unit in (None, pair[0].mention.unit)][:60]
        lines = [[operand for _, operand in pairs] for _, pairs in groupby(alike, lambda p: p[0].clause.sentence.line)]
        runs.append([operand for _, operand in alike])
        if any(len(line) > 1 for line in lines) and len(lines) > 1:
            runs += [[line[min(place, len(line) - 1)] for line in lines] for place in (0, 1, 2, -1)]
    return runs
