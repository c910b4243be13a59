"""Settles whether broken cases really broke, from fresh trials alone, taken a round at a time.

Evidence is weighed as a bet against "nothing changed", in likelihood ratios whose expected value is then at most 1.
Such a bet reaches 1/alpha with a chance of at most alpha, however its rounds are chosen and whenever they stop. So a
case can be dropped as soon as it looks like noise, and the error rate holds.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from harness.comparing import statistics
from harness.comparing.pairing import Pair
from harness.comparing.statistics import Tally, tally
from harness.project.config import GateSettings

Round = tuple[bool, bool]
"""Whether one fresh trial was free of the loss on side A, and on side B."""

# The share of [gate] alpha. The scores' share, in gate.py, makes up the rest.
CONFIRM_SHARE = 0.8
# What a real break may look like: the chance of passing before and after, and the weight that it is given.
_BREAKS = ((1, 0, 0.3), (0.9, 0.1, 0.1), (1, 0.4, 0.25), (0.6, 0, 0.2), (0.8, 0.3, 0.15))
# The share of the rounds with one pass and one failure that a fall spread over many cases may turn its way.
_TILTS = (0.7, 0.85, 1)
_CONFIRMED_AT = 20
# One round without a fall brings a case under the first. It takes about three to come under the second.
_NOISE_UNDER, _NOISE_UNDER_IF_SUSPECT = 0.5, 0.25
_SPREAD_SUSPECTED_AT = 2
_FEW_CASES = 3
_LEAST_SIDE_EFFECT_ROUNDS, MOST_SIDE_EFFECT_ROUNDS = 16, 40


@dataclass
class Confirmation:
    """`fell` are confirmed breaks and `noise` are cleared. Of the others, those `waiting` are due another round."""

    trials: dict[str, Tally] = field(default_factory=dict)
    fell: list[str] = field(default_factory=list)
    noise: list[str] = field(default_factory=list)
    p_value: float | None = None
    waiting: list[str] = field(default_factory=list)


def suspects(pairs: Sequence[Pair], cases: Collection[str], settings: GateSettings) -> set[str]:
    """Those of the cases that are slower to be called noise: critical ones, or all if they are few or too many."""
    chance = statistics.chance_of_fall([counts for pair in pairs if (counts := pair.tally())])
    critical = {pair.case for pair in pairs if pair.critical}
    return {case for case in cases if case in critical or len(cases) <= _FEW_CASES or chance <= settings.alpha}


def _weighed(fresh: Mapping[str, Sequence[Round]], alpha: float) -> Confirmation:
    """`fresh` has the rounds so far of every case in question, even of one that has had none."""
    trials = {case: counts for case, rounds in fresh.items() if (counts := tally(*_sides(rounds)))}
    if not trials:
        return Confirmation()
    longest = max(map(len, fresh.values()))
    strongest = max(_overall([rounds[:length] for rounds in fresh.values()]) for length in range(1, longest + 1))
    outcome = Confirmation(trials, p_value=min(1, 1 / strongest))
    if strongest >= 1 / (alpha * CONFIRM_SHARE):
        steepest = max(counts.fall for counts in trials.values())
        spread = [case for case, counts in trials.items() if counts.fall >= min(steepest, 0.5)]
        outcome.fell = [case for case in trials if _of_one_case(fresh[case]) >= _CONFIRMED_AT] or spread
    return outcome


def settle(fresh: Mapping[str, Sequence[Round]], suspect: set[str], alpha: float, most_rounds: int) -> Confirmation:
    outcome, alone = _weighed(fresh, alpha), {case: _of_one_case(rounds) for case, rounds in fresh.items()}
    # While the cases beside the likeliest one lean towards a fall, the break may be spread thinly over all of them.
    likeliest = max(alone, key=alone.__getitem__, default=None)
    others = [rounds for case, rounds in fresh.items() if case != likeliest]
    keep_all = not outcome.fell and _of_all_cases(others) > _SPREAD_SUSPECTED_AT
    for case in (case for case in fresh if case not in outcome.fell):
        finished = len(fresh[case]) >= most_rounds
        limit = 1 if finished else _NOISE_UNDER_IF_SUSPECT if case in suspect else _NOISE_UNDER
        if alone[case] < limit and not keep_all:
            outcome.noise.append(case)
        elif not finished:
            outcome.waiting.append(case)
    return outcome


def settle_side_effects(fresh: Mapping[str, Sequence[Round]], alpha: float) -> Confirmation:
    """A rare harm matters, so it is noise only after many rounds, and only if the new side has it no more often."""
    outcome = _weighed(fresh, alpha)
    for case in (case for case in fresh if case not in outcome.fell):
        if len(fresh[case]) >= _LEAST_SIDE_EFFECT_ROUNDS and outcome.trials[case].fall <= 0:
            outcome.noise.append(case)
        elif len(fresh[case]) < MOST_SIDE_EFFECT_ROUNDS:
            outcome.waiting.append(case)
    return outcome


def _sides(rounds: Sequence[Round]) -> tuple[list[bool], list[bool]]:
    return [a for a, _ in rounds], [b for _, b in rounds]


def _overall(cases: list[Sequence[Round]]) -> float:
    """Half the stake is on one case having broken, and half on many having slipped."""
    return (math.fsum(map(_of_one_case, cases)) / len(cases) + _of_all_cases(cases)) / 2


def _of_one_case(rounds: Sequence[Round]) -> float:
    """How much better a break explains the rounds than the same chance on both sides does."""
    a_passed, b_passed, count = sum(a for a, _ in rounds), sum(b for _, b in rounds), len(rounds)

    def likelihood(chance: float, passed: int) -> float:
        return chance**passed * (1 - chance) ** (count - passed)

    return math.fsum(
        weight
        * likelihood(before, a_passed)
        * likelihood(after, b_passed)
        / (likelihood((before + after) / 2, a_passed) * likelihood((before + after) / 2, b_passed))
        for before, after, weight in _BREAKS
    )


def _of_all_cases(cases: list[Sequence[Round]]) -> float:
    """With no change, a round in which just one side passes is as likely to favour either."""
    outcomes = [outcome for rounds in cases for outcome in rounds]
    fell, rose = outcomes.count((True, False)), outcomes.count((False, True))
    # Capped, so that thousands of rounds cannot overflow.
    return math.fsum((2 * tilt) ** min(fell, 1000) * (2 - 2 * tilt) ** rose for tilt in _TILTS) / len(_TILTS)
