"""The fresh trials of one comparison: those that are recorded, and the next ones to make."""

import contextlib
import itertools
import time
from dataclasses import replace

from harness.comparing.inquiry import Repeat
from harness.comparing.ledger import Ledger
from harness.comparing.pairing import Pair
from harness.comparing.steering import forget_lots
from harness.evaluation.evaluating import evaluate
from harness.evaluation.obtaining import Obtainer
from harness.evaluation.options import Options
from harness.evaluation.sides import Side
from harness.files.reading import shown
from harness.files.writing import safe_name
from harness.messages import msg
from harness.replay import bundles, doubts
from harness.replay.cassette import Cassette, MadeFrom
from harness.replay.exchange import IncompleteError
from harness.results.outcomes import GROUNDING_JUDGED
from harness.results.result import Result
from harness.runners.trial import Trial
from harness.scoring.standard import Standard


class Repeater:
    """All are held to the new side's standard. Their recordings name both sides' digests, and expire with either.

    `unusable` says why a round does not count.
    """

    def __init__(self, options: Options) -> None:
        self._scorers, self._reader = options.scorers, Obtainer(Options("read"))
        self._cases: dict[str, tuple[Side, list[Trial]]] = {}
        self._taken: dict[str, set[int]] = {}
        self._last_turn = 0
        self._drawn: set[str] = set()
        self.repeats: dict[str, list[Repeat]] = {}
        self.unusable: dict[str, str] = {}
        self.left_open: set[str] = set()

    def bring_back(self, old: Side, new: Side) -> None:
        """A lucky new recording does not undo the repeats of a doubt: one that failed becomes a trial of each side."""
        assert new.variant
        marked = doubts.marked(new.variant.cassettes)
        for case in dict.fromkeys(r.case for r in new.run.results if marked and safe_name(r.case) in marked):
            a, b = ([result for result in side.run.results if result.case == case] for side in (old, new))
            if Ledger(a).trials and not any(r.incomplete for r in b) and not Ledger(b).lost_from(Ledger(a)):
                self.admit(old, new, Pair(case, a, b), whatever_was_recorded=True)
                if lost := [r for r in self.repeats[case] if r.b.errors and Ledger([r.b]).lost_from(Ledger([r.a]))]:
                    old.run.results.append(replace(lost[-1].a, trial=len(a)))
                    new.run.results.append(replace(lost[-1].b, trial=len(b)))
                else:
                    self._forget(case)

    def _forget(self, case: str) -> None:
        for kept in (self._cases, self.repeats, self.unusable):
            kept.pop(case, None)
        self.left_open.discard(case)

    def admit(self, old: Side, new: Side, pair: Pair, *, whatever_was_recorded: bool = False) -> None:
        """Reads the rounds that the case has. `whatever_was_recorded` since, they count if they still replay."""
        assert old.variant and new.variant and new.agent
        case = next(case for case in new.agent.cases if case.id == pair.case)
        self._drawn.update(pair.b[0].drawn)
        base, head = (next(r.digest for r in results if r.digest) for results in (pair.a, pair.b))
        file = str(doubts.rounds_against(new.variant.cassettes, case.id, base))
        sides = {"a": old.variant.run_beside(new.variant) if old.commit else old.variant, "b": new.variant}
        with contextlib.suppress(IncompleteError):
            head = Cassette.load(f"{file}#b0").made_from.get("head", head) if whatever_was_recorded else head
        expiry = MadeFrom(base=base, head=head)
        self._cases[case.id] = (
            old,
            [Trial(v, case, 0, "confirm", f"{file}#{side}", expiry) for side, v in sides.items()],
        )
        self.repeats[case.id], self._taken[case.id], kept = [], set(), bundles.entries(file)
        numbers = [n for n in range(len(kept)) if f"a{n}" in kept and f"b{n}" in kept]
        for number, results in zip(numbers, self._scored(case.id, numbers), strict=True):
            trials = self._round(case.id, number)
            if not any(result.incomplete for result in results):
                # A round with no turn of its own was made along with the same round of every other case.
                turns = [trial.load().made_from.get("turn", (number << 20) + len(self._cases)) for trial in trials]
                self._taken[case.id].add(number)
                self.keep(results, max(turns))
            else:
                self.keep(results, 0)
        if doubts.place(new.variant.cassettes, case.id).exists():
            self.left_open.add(case.id)
        if bundles.is_damaged(file):
            self.unusable[case.id] = msg("the recording is unreadable: {why}", why=shown(file))

    def _scored(self, case: str, numbers: list[int]) -> list[list[Result]]:
        """The new side is replayed, since its code may have been edited after the rounds were made."""
        with Obtainer(Options(scorers=self._scorers)) as replayer:
            rounds = (zip((self._reader, replayer), self._round(case, number), strict=True) for number in numbers)
            return [[evaluate(way, trial, self.standard(trial)) for way, trial in sides] for sides in rounds]

    def leave_open(self, cases: set[str]) -> None:
        """Marks just these of its cases, so that an offline gate knows of a doubt that no round has cleared."""
        for case in cases ^ self.left_open:
            doubts.mark(self._cases[case][1][1].variant.cassettes, case, is_open=case in cases)
        self.left_open = cases

    def standard(self, trial: Trial) -> Standard:
        new = self._cases[trial.case.id][1][1].variant
        return Standard.of(new, trial.case, self._scorers, recorded_by=trial.variant)

    def _round(self, case: str, number: int) -> list[Trial]:
        return [replace(trial, number=number, path=f"{trial.path}{number}") for trial in self._cases[case][1]]

    def next_round(self, case: str) -> list[Trial]:
        """Both sides at once, so that a provider's good and bad minutes fall on both."""
        number = next(n for n in itertools.count() if n not in self._taken[case])
        self._taken[case].add(number)
        self._last_turn = max(self._last_turn + 1, time.time_ns() // 1000)
        (a, b), old = self._round(case, number), self._cases[case][0]
        a.variant, a.turn, b.turn = old.runnable() if old.runnable else a.variant, self._last_turn, self._last_turn
        return [a, b]

    def keep(self, results: list[Result], turn: int) -> bool:
        """A round counts only when both of its sides are whole, as they were recorded."""
        case = results[0].case
        for result in results:
            # A judge that failed its test leaves grounding unchecked in every trial alike.
            judged = (o for o in result.outcomes if o.by_judge and o.name != GROUNDING_JUDGED)
            unheard = (o.why for o in judged if self._cases[case][1][1].variant.config.judge)
            edited = msg("its cassette was edited") if result.edited else None
            if why := result.reason if result.incomplete else edited or next(filter(None, unheard), None):
                self.unusable[case] = why
                return False
        forget_lots(results, self._drawn)
        self.repeats[case].append(Repeat(results[0], results[1], turn))
        self._last_turn = max(self._last_turn, turn)
        return True

    def why_not_repeated(self, case: str) -> str | None:
        old, (a, b) = self._cases[case]
        if old.commit and a.variant.is_remote and _url(a) == _url(b):
            return msg("the base's service is at that address no more, so it cannot be asked again")
        why = old.why_not_itself and old.why_not_itself(case)
        return why and msg("the base does not replay its own recording, so it cannot be repeated: {why}", why=why)


def _url(trial: Trial) -> str | None:
    return trial.variant.settings.http.url if trial.variant.settings.http else None
