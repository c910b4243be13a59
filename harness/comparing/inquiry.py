"""The losses that may be chance, and what fresh trials on both sides say of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.comparing import confirmation, statistics
from harness.comparing.confirmation import MOST_SIDE_EFFECT_ROUNDS, Confirmation, Question, Round
from harness.comparing.ledger import Ledger
from harness.comparing.losses import Loss
from harness.comparing.pairing import Pair, pass_rate
from harness.comparing.steering import Marked, steered_by_code
from harness.comparing.waiving import Account
from harness.project.config import GateSettings
from harness.results.result import Result

# Enough for a small suite to settle several breaks too.
_LEAST_BUDGET = 96


class Repeat(NamedTuple):
    """A fresh trial on each side. `turn` is as a Round's."""

    a: Result
    b: Result
    turn: int


Repeats = Mapping[str, Sequence[Repeat]]
"""By case. A repeat is only ever added."""


class Inquiry:
    """A case's side effects are one question, and its other losses another.

    A waived case gets no more rounds. Those that it has still count, so accepting it clears no other.
    """

    def __init__(self, settings: GateSettings) -> None:
        self._settings = settings
        self.pairs: dict[str, Pair] = {}
        self._asked: dict[Question, list[Loss]] = {}
        self._open: set[tuple[bool, str]] = set()

    def admit(self, account: Account) -> "Inquiry":
        """Takes up the doubts of a comparison, or of some further cases of it. Critical cases come first."""
        comparison = account.comparison
        counts = (pair.tally() for pair in comparison.compared if pair.case not in account.excused)
        suite_fell = statistics.chance_of_fall(list(filter(None, counts))) <= self._settings.alpha
        for pair in sorted(comparison.pairs, key=lambda pair: (not pair.critical, pair.change != "broke")):
            left = [loss for loss in account.losses.get(pair.case, ()) if loss.cause == "model"]
            charged = [loss for loss in comparison.charges[pair.case] if loss.cause == "model"]
            self._open |= {(bool(loss.harms), pair.case) for loss in left}
            for harm in (True, False):
                # What both sides do anyway would hide what only one does.
                found = [x for x in left if bool(x.harms) == harm] or [x for x in charged if bool(x.harms) == harm]
                new = [loss for loss in found if loss.kind != "standing"]
                if found:
                    question = Question(pair.case, [], harm, bool(new) and (pair.critical or suite_fell))
                    self._asked[question], self.pairs[pair.case] = new or found, pair
        return self

    def settle(self, repeats: Repeats) -> tuple[Confirmation, Confirmation]:
        """Of the breaks, and of the side effects."""
        for question, losses in self._asked.items():
            for a, b, turn in repeats.get(question.case, ())[len(question.rounds) :]:
                question.rounds.append(Round(self._keeps(a, losses), self._keeps(b, losses), turn))
        questions = [q for q in self._asked if q.rounds or (q.harm, q.case) in self._open]
        breaks, harms = confirmation.settle(questions, self._settings.alpha, self._settings.confirm_trials)
        return self._without_waived(breaks, False), self._without_waived(harms, True)

    def discovered(self, repeats: Repeats, marked: Marked) -> list[Loss]:
        """Side effects that no first recording showed, and that the repeats have clearly more often on the new side."""
        found: list[Loss] = []
        for case in sorted({case for _, case in self._open} & repeats.keys()):
            old, new = Ledger([a for a, _, _ in repeats[case]]), Ledger([b for _, b, _ in repeats[case]])
            deeds = new.new_deeds(old, old, same_case=True)
            found += steered_by_code(case, old.trials, new.trials, marked) if len(new.trials) > 2 else ()
            asked = {loss.check for question, losses in self._asked.items() if question.case == case for loss in losses}
            checks = [check for check in new.checks if (check in deeds or new.harms(check)) and check not in asked]
            for check in checks if old.trials else ():
                a, b = (len(side.having(check, "unchecked" if check in deeds else "failed")) for side in (old, new))
                counts = statistics.Tally(a, len(old.trials), b, len(new.trials))
                if statistics.chance_of_fall([counts.turned]) <= self._settings.alpha / len(checks):
                    found.append(Loss(case, "unchecked", "model", check, new.findings(check), deeds.get(check)))
        return found

    def _keeps(self, result: Result, losses: list[Loss]) -> bool:
        pair = self.pairs[losses[0].case]
        broke = pair.change == "broke" and pass_rate(pair.rescored.a_now if pair.rescored else pair.a)
        must_pass = broke or (pair.usual and pair.usual.change == "broke")
        if must_pass and not losses[0].harms and result.status != "passed":
            return False
        return not any(loss.recurs(result) for loss in losses)

    def _without_waived(self, found: Confirmation, harm: bool) -> Confirmation:
        fell, waiting = ([c for c in cases if (harm, c) in self._open] for cases in (found.fell, found.waiting))
        return replace(found, fell=fell, waiting=waiting)

    def waiting(self, repeats: Repeats) -> list[str]:
        breaks, harms = self.settle(repeats)
        return list(dict.fromkeys([*harms.waiting, *breaks.waiting]))

    def budget(self, cases: int) -> int:
        """Runs for its repeats. By default, as many as two trials of the suite, and more for a few side effects."""
        harms = min(3, sum(harm for harm, _ in self._open))
        return self._settings.confirm_budget or max(2 * cases, _LEAST_BUDGET) + 2 * MOST_SIDE_EFFECT_ROUNDS * harms
