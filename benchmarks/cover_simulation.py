"""How often `harness cover` gives a rule the right status, on scripted cases that also flip by chance.

python benchmarks/cover_simulation.py [SIMULATIONS]
"""

import random
import sys
from statistics import fmean

from harness.blame.search import Stopped
from harness.cover.search import search

RULES, CASES, BUDGET = 12, 30, 180
EXCEPTIONS = "four cases need an exception to the rule before it"
FAR = "four cases need an exception to any rule, and share words with it"
HARD = FAR_AND_UNLIKE, FLAKY = "the same, and they share none", "four cases pass half of the time"
# For some cases: the sets of rules without which each fails, or None for one that fails half of the time anyway.
SCENARIOS = {
    "four cases need a rule each": lambda bits: [[bit] for bit in bits[:4]],
    "no case needs any": lambda bits: [],
    "two cases need two rules each": lambda bits: [bits[:2], bits[2:4]],
    "four cases need either of two rules": lambda bits: [[bits[n] | bits[n + 4]] for n in range(4)],
    EXCEPTIONS: lambda bits: [[bit] for bit in bits[:4]],
    FAR: lambda bits: [[bit] for bit in bits[:4]],
    FAR_AND_UNLIKE: lambda bits: [[bit] for bit in bits[:4]],
    FLAKY: lambda bits: [None] * 4,
}


def simulate(scenario, seed, flip):
    """The shares of rules with the right status and wrongly called guarded, and the runs that it took."""
    draw, runs = random.Random(seed), []
    bits = [1 << place for place in draw.sample(range(RULES), 8)]
    truth = dict(enumerate(SCENARIOS[scenario](bits)))
    excepted = {EXCEPTIONS: [bit >> 1 for bit in bits], FAR: bits[4:], FAR_AND_UNLIKE: bits[4:]}.get(scenario)
    nearest = [list(map(str, draw.sample(range(CASES), CASES))) for _ in range(RULES)]
    for case, bit in enumerate(bits[:4]) if scenario == FAR else ():
        nearest[bit.bit_length() - 1].sort(key=str(case).__ne__)

    def fails(case, mix):
        if (causes := truth.get(int(case), [])) is None:
            return draw.random() < 0.5
        in_force = not (excepted and causes and mix & excepted[int(case)])
        return (in_force and any(cause & mix == cause for cause in causes)) != (draw.random() < flip)

    def run(wanted):
        if not (wanted := wanted[: BUDGET - len(runs)]):
            raise Stopped("the budget was spent")
        runs.extend(wanted)
        return [fails(case, mix) for case, mix in wanted]

    probes, right, wrongly = search(list(map(str, range(CASES))), nearest, run)[0], 0, 0
    for bit in (1 << place for place in range(RULES)):
        guarded, really = any(p.needs & bit for p in probes), any(bit in (causes or ()) for causes in truth.values())
        right += guarded == really and (guarded or not any(probe.unsure & bit for probe in probes))
        wrongly += guarded and not really
    return right / RULES, wrongly / RULES, len(runs)


def measure(scenario, simulations, flip=0.1):
    made = (simulate(scenario, seed, flip) for seed in range(simulations))
    return [fmean(column) for column in zip(*made, strict=True)]


if __name__ == "__main__":
    print("| 12 rules, 30 cases | noise | right status | wrongly guarded | runs |\n|---|--:|--:|--:|--:|")
    for name, flip in [(next(iter(SCENARIOS)), 0), *((name, 0.1) for name in SCENARIOS)]:
        right, wrongly, runs = measure(name, int(sys.argv[1]) if sys.argv[1:] else 1000, flip)
        print(f"| {name} | {flip:.0%} | {right:.1%} | {wrongly:.2%} | {runs:.0f} |")
