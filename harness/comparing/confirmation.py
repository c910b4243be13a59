"""Settles whether broken cases really broke, from fresh trials alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.comparing import statistics
from harness.comparing.pairing import Pair
from harness.comparing.statistics import Tally
from harness.project.config import GateSettings

# Shares of [gate] alpha. The scores' share, in gate.py, makes up the rest.
TOGETHER_SHARE = 0.5
ALONE_SHARE = 0.3
# Enough to repeat eight cases in full, so that a small suite can settle a break too.
_LEAST_BUDGET = 96


@dataclass
class Confirmation:
    """`fell` are confirmed breaks and `noise` are cleared. A repeated case in neither had too few trials to say."""

    trials: dict[str, Tally] = field(default_factory=dict)
    fell: list[str] = field(default_factory=list)
    noise: list[str] = field(default_factory=list)
    p_value: float | None = None


def default_budget(cases: int) -> int:
    """As many runs as two trials of the suite."""
    return max(2 * cases, _LEAST_BUDGET)


def share_out(broken: list[Pair], budget: int, most: int) -> dict[str, int]:
    """Trials a side for each case, fixed before any is run. Critical cases are served first."""
    rounds = dict.fromkeys((pair.case for pair in broken), 0)
    for group in ([pair for pair in broken if pair.critical], [pair for pair in broken if not pair.critical]):
        each = min(most, budget // (2 * len(group))) if group else 0
        rounds |= {pair.case: each for pair in group}
        budget -= 2 * each * len(group)
    return rounds


def settle(fresh: Mapping[str, Tally], settings: GateSettings) -> Confirmation:
    if not fresh:
        return Confirmation()
    tallies = list(fresh.values())
    together = statistics.chance_of_fall(tallies, statistics.squared_fall)
    outcome = Confirmation(dict(fresh), p_value=together)
    alone = {case: statistics.chance_of_fall([counts]) for case, counts in fresh.items()}
    outcome.fell = [case for case, p in alone.items() if p <= settings.alpha * ALONE_SHARE / len(fresh)]
    if together <= settings.alpha * TOGETHER_SHARE:
        steepest = max(counts.fall for counts in tallies)
        outcome.fell = [
            case for case, counts in fresh.items() if case in outcome.fell or counts.fall >= min(steepest, 0.5)
        ]
    best_possible = math.prod(1 / math.comb(counts.a_trials + counts.b_trials, counts.a_trials) for counts in tallies)
    if best_possible <= settings.alpha * TOGETHER_SHARE:
        # A case that fell in every fresh trial is not cleared merely because there were too few to convict it.
        outcome.noise = [case for case, counts in fresh.items() if case not in outcome.fell and counts.fall < 1]
    return outcome
