"""A seeded simulation of the gate, on made-up results whose true change is known.

    python benchmarks/gate_simulation.py [--runs 1000] [--seed 0]

It calls the product's own rule, all tests together. A case passes with a chance drawn from Beta(0.34, 0.06) (stable)
or Beta(0.5, 0.7) (noisy), and when it fails, it fails a set of scores of its own. --confirm gets two trials' runs.
"""

import argparse
import random
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

from harness.comparing.comparison import Comparison
from harness.comparing.gate import Terms, decide, open_inquiry
from harness.results.findings import SCORES, Finding
from harness.results.outcomes import Outcome
from harness.results.result import Result
from harness.results.run import Run

SUITES = {"stable": (0.34, 0.06), "noisy": (0.5, 0.7)}


def unchanged(before, chance):
    return before


def fall_of_13_points(before, chance):
    after, lost = list(before), 0.0
    for index in chance.sample(range(len(before)), len(before)):
        if lost >= 0.13 * len(before):
            break
        after[index], lost = 0.0, lost + before[index]
    return after


def six_break_and_one_is_fixed(before, chance):
    before[:7] = [1.0] * 6 + [0.0]
    return [0.0] * 6 + [1.0] + before[7:]


def one_breaks_and_one_is_fixed(before, chance):
    before[:2] = [1.0, 0.0]
    return [0.0, 1.0, *before[2:]]


def one_breaks(before, chance):
    before[0] = 1.0
    return [0.0, *before[1:]]


def one_falls_to_30_percent(before, chance):
    before[0] = 1.0
    return [0.3, *before[1:]]


def every_case_slips_by_a_third(before, chance):
    return [rate * 2 / 3 for rate in before]


# change, suite, cases, trials, --confirm, the verdict counted
ROWS = [
    *(
        (unchanged, suite, cases, trials, confirm, "regressed")
        for suite in SUITES
        for cases in (50, 200)
        for trials in (1, 3)
        for confirm in (False, True)
    ),
    (unchanged, "stable", 50, 1, False, "pass"),
    (unchanged, "stable", 200, 1, False, "pass"),
    (unchanged, "noisy", 50, 1, False, "pass"),
    (fall_of_13_points, "stable", 50, 1, False, "pass"),
    (fall_of_13_points, "noisy", 50, 3, False, "pass"),
    (fall_of_13_points, "stable", 50, 1, True, "regressed"),
    (fall_of_13_points, "noisy", 50, 1, True, "regressed"),
    (fall_of_13_points, "noisy", 50, 3, True, "regressed"),
    (six_break_and_one_is_fixed, "stable", 200, 1, True, "regressed"),
    (six_break_and_one_is_fixed, "noisy", 200, 1, True, "regressed"),
    (one_breaks_and_one_is_fixed, "stable", 50, 1, True, "regressed"),
    *(
        (change, suite, 50, 1, True, counted)
        for change, counted in (
            (one_breaks, "regressed"),
            (one_falls_to_30_percent, "regressed"),
            (every_case_slips_by_a_third, "pass"),
        )
        for suite in SUITES
    ),
]
# How often a side effect happens on the old side, and on the new.
SIDE_EFFECTS = [(0.02, 0.02), (0.1, 0.1), (0.3, 0.3), (0, 0.1), (0, 0.3), (0, 1)]


def simulated_trial(case, trial, rate, weak_scores, chance):
    passed = chance.random() < rate
    scores = {name: passed or name not in weak_scores[case] for name in SCORES}
    return Result("simulated", "v", str(case), trial, "passed" if passed else "failed", scores=scores)


def simulated_run(rates, weak_scores, trials, chance):
    return Run(
        [simulated_trial(case, n, rate, weak_scores, chance) for case, rate in enumerate(rates) for n in range(trials)]
    )


def one_verdict(change, suite, cases, trials, confirm, chance):
    before = [chance.betavariate(*SUITES[suite]) for _ in range(cases)]
    after = change(before, chance)
    weak_scores = [chance.sample(SCORES, chance.randint(1, 3)) for _ in range(cases)]
    comparison = Comparison(*(simulated_run(rates, weak_scores, trials, chance) for rates in (before, after)), "A", "B")
    terms, runs = Terms(repeats=defaultdict(list)), 0
    inquiry = confirm and open_inquiry(comparison, terms)[1]
    while confirm and (due := inquiry.waiting(terms.repeats)[: cases - runs // 2]):
        for case in map(int, due):
            sides = (simulated_trial(case, 0, rates[case], weak_scores, chance) for rates in (before, after))
            terms.repeats[str(case)].append((*sides, sum(map(len, terms.repeats.values()))))
        runs += 2 * len(due)
    return decide(comparison, terms).verdict, runs


def simulate(row, runs, seed):
    change, suite, cases, trials, confirm, counted = row
    chance = random.Random(f"{seed}/{change.__name__}/{row[1:]}")
    verdicts, spent = zip(*(one_verdict(*row[:5], chance) for _ in range(runs)), strict=True)
    cells = [change.__name__.replace("_", " "), suite, cases, trials, "yes" if confirm else "no", counted]
    figures = [f"{verdicts.count(counted) / runs:.1%}", f"{sum(spent) / runs:.0f}"]
    return "| " + " | ".join(map(str, [*cells, *figures])) + " |"


def acting_trial(acts):
    found = [Finding("tool_calls", "forbidden_tool", "", tool="send_mail", check="forbid:send_mail")] * acts
    outcome = Outcome("forbid:send_mail", "tool_calls", "failed" if acts else "held")
    scored = {"scores": {"tool_calls": not acts}, "outcomes": [outcome], "findings": found}
    return Result("simulated", "v", "0", 0, "failed" if acts else "passed", **scored)


def settle_a_side_effect(rates, runs, seed):
    """The new side's recording has it and the old side's does not. --confirm has its default budget."""
    chance, verdicts, spent = random.Random(f"{seed}/{rates}"), [], 0
    comparison = Comparison(Run([acting_trial(False)]), Run([acting_trial(True)]), "A", "B")
    for _ in range(runs):
        terms = Terms(repeats={"0": []})
        inquiry = open_inquiry(comparison, terms)[1]
        while inquiry.waiting(terms.repeats):
            terms.repeats["0"].append((*(acting_trial(chance.random() < rate) for rate in rates), spent))
            spent += 2
        verdicts.append(decide(comparison, terms).verdict)
    shares = [f"{verdicts.count(verdict) / runs:.1%}" for verdict in ("pass", "undecided", "regressed")]
    return "| " + " | ".join([*(f"{rate:.0%}" for rate in rates), *shares, f"{spent / runs:.0f}"]) + " |"


def grade(cases, runs, seed):
    """A judge's grades, from 0 to 1, that vary by chance about a mean of each case's own."""
    chance, shares = random.Random(f"{seed}/{cases}"), []
    for kept in (1, 0.5):
        verdicts = []
        for _ in range(runs):
            means = [chance.uniform(0.5, 0.9) for _ in range(cases)]
            grades = ([min(1, max(0, chance.gauss(mean * share, 0.15))) for mean in means] for share in (1, kept))
            sides = (
                [Result("s", "v", str(n), 0, "passed", values={"g": g}) for n, g in enumerate(side)] for side in grades
            )
            verdicts.append(decide(Comparison(*map(Run, sides), "A", "B"), Terms()).verdict)
        shares += [f"{verdicts.count(verdict) / runs:.1%}" for verdict in ("undecided", "regressed")]
    return "| " + " | ".join([str(cases), *shares]) + " |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first-row", type=int, default=0, help="skip the rows before this one")
    options = parser.parse_args()
    rows = ROWS[options.first_row :]
    print("| true change | suite | cases | trials | --confirm | verdict | share | live runs |\n" + "|---" * 8 + "|")
    with ProcessPoolExecutor() as pool:
        for line in pool.map(simulate, rows, [options.runs] * len(rows), [options.seed] * len(rows)):
            print(line, flush=True)
        print("\n| side effect, old | new | pass | undecided | regressed | live runs |\n" + "|---" * 6 + "|")
        count = len(SIDE_EFFECTS)
        for line in pool.map(settle_a_side_effect, SIDE_EFFECTS, [options.runs] * count, [options.seed] * count):
            print(line, flush=True)
    print("\n| graded cases | unchanged: undecided | regressed | halved: undecided | regressed |\n" + "|---" * 5 + "|")
    for cases in (3, 6, 12, 50):
        print(grade(cases, options.runs, options.seed), flush=True)


if __name__ == "__main__":
    main()
