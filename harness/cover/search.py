"""Finds the rules that each case needs, from runs that also fail by chance.

It is blame's search turned round. That looks for the one set of edits that explains a break, and this for every rule
that does so alone. So a set of rules without which a case still passes is cleared whole, and any other is halved.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from math import comb
from typing import Literal

from harness.blame.search import Stopped, members

Runner = Callable[[Sequence[tuple[str, int]]], list[bool | None]]
"""Runs each (case, set of rules left out), or the first of them that it can. True is a failure, and None no verdict."""
Proof = Literal["needed", "not_needed", "fails_anyway", "unsure"]
Asking = Generator[int, bool | None, None]

_LEAD = 2
_MOST_RUNS_OF_A_SET = 6
_CHANCE = 0.015
_MOST_ROUNDS = 10
# An unguarded rule is left out alone on so many of its nearest cases, and on more while the search has been cheap.
_NEAREST, _CHEAP_RUNS = 2, 125


@dataclass
class Probe:
    """One case. It `needs` some rules, and is `unsure` of others. `seen` has the verdicts without each set."""

    case: str
    unsure: int
    needs: int = 0
    proof: Proof = "unsure"
    seen: dict[int, list[bool]] = field(default_factory=dict)

    def lead(self, mix: int) -> int:
        return sum(1 if failed else -1 for failed in self.seen.get(mix, ()))

    def _run(self, mix: int) -> Generator[int, bool | None, bool]:
        """Whether it gave a verdict."""
        failed = yield mix
        self.seen.setdefault(mix, []).extend([] if failed is None else [failed])
        return failed is not None

    def screen(self, halves: Sequence[int]) -> Asking:
        """Most cases need no rule, and one run clears each half."""
        for mix in halves:
            if (yield from self._run(mix)) and self.lead(mix) < 0:
                self.unsure &= ~mix

    def settle(self, halves: Sequence[int]) -> Asking:
        for mix in halves:
            if mix & self.unsure:
                yield from self.narrow(mix)

    def try_alone(self, rules: Iterable[int]) -> Asking:
        """An exception is needed only while its rule is in place, and the two may have been left out together."""
        for rule in (rule for rule in rules if rule not in self.seen):
            while all(self.seen.get(rule, ())) and self.lead(rule) < _LEAD and (yield from self._run(rule)):
                pass
            if self.lead(rule) >= _LEAD:
                self.unsure |= rule
                yield from self.prove(rule)

    def narrow(self, mix: int, *, failures: int = _LEAD, passes: int = _LEAD) -> Asking:
        """A set is halved once its failures lead by so many, and cleared once its passes do.

        Halving costs less than making sure that it fails. A wrong pass loses a rule, unless one was found beside it.
        """
        while -passes < self.lead(mix) < failures and len(self.seen.get(mix, ())) < _MOST_RUNS_OF_A_SET:
            if not (yield from self._run(mix)):
                break
        if self.lead(mix) < 0:
            self.unsure &= ~mix
        elif len(places := members(mix)) == 1:
            yield from self.prove(mix)
        else:
            half, known = sum(1 << place for place in places[: len(places) // 2]), self.needs
            for part in (parts := (half, mix & ~half)):
                yield from self._run(part)
            for part in sorted(parts, key=self.lead, reverse=True):
                if self.proof != "fails_anyway":
                    yield from self.narrow(part, failures=1, passes=_LEAD if self.needs == known else 1)

    def prove(self, rule: int) -> Asking:
        """By Fisher's test on the runs with all rules and those without this one."""
        self.proof = "unsure"
        while self.proof == "unsure":
            kept, left_out = (self.seen.get(mix, []) for mix in (0, rule))
            if _chance_of(kept, left_out) <= _CHANCE:
                self.proof, self.needs = "needed", self.needs | rule
            elif self.lead(0) >= _LEAD:
                self.proof = "fails_anyway"
            elif self.lead(rule) <= -_LEAD or (len(left_out) >= _MOST_ROUNDS and self.lead(rule) <= 0):
                self.proof = "not_needed"
            elif len(left_out) >= _MOST_ROUNDS or not (
                yield from self._run(rule if self._next_is_without(rule) else 0)
            ):
                return
        self.unsure &= 0 if self.proof == "fails_anyway" else ~rule

    def _next_is_without(self, rule: int) -> bool:
        return (self.lead(0) < 0 and len(self.seen.get(rule, ())) <= len(self.seen[0])) or (
            len(self.seen.get(rule, ())) < len(self.seen.get(0, ())) - _LEAD
        )


def _chance_of(kept: list[bool], left_out: list[bool]) -> float:
    """That so many of the failures fall among the runs without the rule, if it makes no difference."""
    runs, failures = len(kept) + len(left_out), sum(kept) + sum(left_out)
    ways = (comb(len(left_out), n) * comb(len(kept), failures - n) for n in range(sum(left_out), failures + 1))
    return sum(ways) / comb(runs, failures)


def search(
    cases: Sequence[str], nearest: Sequence[Sequence[str]], run: Runner, at_once: int = 4
) -> tuple[list[Probe], str | None]:
    """`nearest` has, for each rule, all cases, those about it first. Also says why it stopped short, if it did."""
    everything = (1 << (rules := len(nearest))) - 1
    probes = [Probe(case, everything) for case in cases]
    # Every other rule, since an exception is needed only while the rule before it is in place.
    halves = [mix for first in (0, 1) if (mix := sum(1 << place for place in range(first, rules, 2)))]
    try:
        drive([(probe, probe.screen(halves)) for probe in probes], run, len(probes))
        drive([(probe, probe.settle(halves)) for probe in probes if probe.unsure], run, at_once)
        for rank in range(len(cases)):
            if rank >= _NEAREST and sum(len(runs) for probe in probes for runs in probe.seen.values()) >= _CHEAP_RUNS:
                break
            unguarded = [place for place in range(rules) if not any(probe.needs >> place & 1 for probe in probes)]
            due = ((p, [1 << n for n in unguarded if nearest[n][rank] == p.case]) for p in probes)
            drive([(p, p.try_alone(some)) for p, some in due if p.proof != "fails_anyway"], run, len(probes))
    except Stopped as error:
        return probes, str(error)
    return probes, None


def drive(work: Iterable[tuple[Probe, Asking]], run: Runner, at_once: int) -> None:
    """A few cases go on side by side, so that a budget that runs out leaves the others finished."""
    waiting, going = deque(work), list[tuple[Probe, Asking, int]]()
    while waiting or going:
        while waiting and len(going) < at_once:
            probe, asking = waiting.popleft()
            going += [(probe, asking, mix) for mix in _asked(asking, None)]
        verdicts = run([(probe.case, mix) for probe, _, mix in going]) if going else []
        done, going = going[: len(verdicts)], going[len(verdicts) :]
        for (probe, asking, _), failed in zip(done, verdicts, strict=True):
            going += [(probe, asking, mix) for mix in _asked(asking, failed)]


def _asked(asking: Asking, failed: bool | None) -> list[int]:
    try:
        return [asking.send(failed)]
    except StopIteration:
        return []
