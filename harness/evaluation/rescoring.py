"""Scores one case's recordings, the base's and today's, by the standards of both.

A change may edit the agent and what is asked of it at once. The four scorings tell which of the two lost a check.
"""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import repeat
from statistics import mode

from harness.comparing.ledger import Ledger, same_replies
from harness.comparing.pairing import Pair, Rescored, conduct, pass_rate
from harness.comparing.steering import forget_lots, given_by_code
from harness.errors import CaseError, HarnessError
from harness.evaluation.evaluating import evaluate, evaluate_under
from harness.evaluation.obtaining import Obtainer, recording_of
from harness.evaluation.options import Options
from harness.project.check_edits import CheckEdits
from harness.project.resolved import ResolvedCase
from harness.project.variants import Variant
from harness.replay.cassette import Cassette
from harness.replay.exchange import IncompleteError
from harness.replay.seals import whole_seal
from harness.results.result import Result
from harness.runners.staleness import acts_alike, answers_alike
from harness.runners.trial import Trial
from harness.scoring.standard import Recording, Standard
from harness.trace import LaterWork

_REPLAYS = 5


class Rescorer:
    """For one agent. `today` is None if it has left the gate. `runnable` gives the base with all its files."""

    def __init__(
        self,
        base: Variant,
        today: Variant | None,
        edits: CheckEdits,
        replayer: Obtainer,
        runnable: Callable[[], Variant],
    ) -> None:
        self._runnable = runnable
        self._base, self._today, self._edits, self._replayer = base, today or base, edits, replayer
        self._folder, self._functions = today.folder if today else None, replayer.options.scorers
        self.reader = Obtainer(Options("read"))
        self.rescored: dict[str, Rescored] = {}
        self._replays: dict[str, Recording] = {}

    def _old_standard(self, was: ResolvedCase) -> Standard:
        return replace(Standard.of(self._base, was, self._functions), folder=self._folder)

    def results(self, was: ResolvedCase, now: ResolvedCase | None, today: list[Result]) -> list[Result]:
        """The base's results to show beside `today`."""
        trials = [Trial(self._base, was, number) for number in range(self._base.settings.trials or 1)]
        if not (now and today):
            old = replace(self._old_standard(was), folder=None, presumes=True)
            return [evaluate(self.reader, trial, old) for trial in trials]
        _forgive_reformatting(trials, today)
        pair = self._paired(trials, [Trial(self._today, now, result.trial) for result in today], today)
        self.rescored |= {now.id: pair.rescored} if pair.rescored else {}
        return pair.a

    def _paired(self, trials: list[Trial], todays: list[Trial], today: list[Result]) -> Pair:
        """The base's `trials`, beside `todays` and their results."""
        was, now = trials[0].case, todays[0].case
        old = replace(self._old_standard(was), lost=self._edits.among(was, self._base))
        new = Standard.of(self._today, now, self._functions, recorded_by=self._base)
        same = old.asks_the_same(new) and set(self._today.config.mask) <= set(self._base.config.mask)
        standards = [old] if same else [replace(old, presumes=True), new]
        newer = (self._since_mended(trial, standards[0], today) for trial in trials)
        scorings = zip(*map(partial(evaluate_under, self.reader), trials, repeat(standards), newer), strict=True)
        before, *others = ([replace(result, case=now.id) for result in results] for results in scorings)
        shown = before
        if now.own_stimulus == was.own_stimulus and all(self._fed_alike(was, now, result) for result in before):
            # Today's standard is shown, unless it would hide that the case used to pass.
            if others and max(pass_rate(others[0]), pass_rate(today)) >= pass_rate(before):
                shown = others[0]
            like = {"stimulus": now.stimulus, "expectations": now.expectations, "critical": was.written.critical}
            shown = [replace(result, **like) for result in shown]
        if not others:
            return Pair(now.id, shown, today)
        old = replace(Standard.of(self._base, was, self._functions, self._today), folder=old.folder, lost=old.lost)
        again = [self._by_the_old_standard(*each, old, before) for each in zip(todays, today, strict=True)]
        return Pair(now.id, shown, today, rescored=Rescored(before, again, others[0]))

    def _since_mended(self, trial: Trial, standard: Standard, today: list[Result]) -> Recording | None:
        """A cassette shows the code of its day. If the base's code has since mended or rescored it, that counts.

        So does work that it leaves running too. What only a replay fails does not, since it runs on today's packages,
        which may be what this change breaks.
        """
        with contextlib.suppress(IncompleteError, CaseError, HarnessError):
            stored = self._base.settings.rules.own_code and evaluate(self.reader, trial, standard)
            if stored and (_failed(stored) or stored.values or _outlasts(*today) - _outlasts(stored)):
                played = self._replayed(trial)
                again = evaluate_under(self.reader, trial, [standard], played)[0]
                rescored = (again.values, _outlasts(again)) != (stored.values, _outlasts(stored))
                rescored &= _failed(again) <= _failed(stored)
                return played if again.scored and (rescored or _failed(stored) - _failed(again)) else None
        return None

    def _replayed(self, trial: Trial) -> Recording:
        """With the base's own code."""
        if trial.path not in self._replays:
            self._replays[trial.path] = self._replayer.obtain(replace(trial, variant=self._runnable()))
        return self._replays[trial.path]

    def why_not_itself(self, was: ResolvedCase) -> str | None:
        """A base that has picked up today's code would fail along with it, and the break would be called noise."""
        old = self._old_standard(was)
        for number in range(self._base.settings.trials or 1) if self._base.settings.rules.own_code else ():
            if not (stored := evaluate(self.reader, trial := Trial(self._base, was, number), old)).incomplete:
                try:
                    again = evaluate_under(self.reader, trial, [old], self._replayed(trial))[0]
                except (IncompleteError, CaseError, HarnessError) as error:
                    return str(error)
                lost = _failed(again) - _failed(stored)
                return (
                    again.reason
                    if again.incomplete
                    else next((f.message for f in again.errors if f.check in lost), None)
                )
        return None

    def as_usual(self, was: ResolvedCase, now: ResolvedCase, first: list[Result], today: list[Result]) -> Pair | None:
        """The case with a usual repeat as its base, if the base's `first` recordings were unlucky.

        Today's side plays the repeat too, since those recordings may never reach the code that a change breaks.
        """
        as_it_was = self.rescored[now.id].a_before if now.id in self.rescored else first
        if not (usual := self._usual_repeat(was, as_it_was)):
            return None
        trial = replace(usual, variant=self._today, case=now)
        again = evaluate(self._replayer, trial, Standard.of(self._today, now, self._functions))
        for result in today if again.status == "stale" else ():
            result.replies = None  # The code has changed further on, so the same failure says nothing.
        if same_replies(first, today) or again.status in ("failed", "error"):
            pair = self._paired([usual], [trial], [again])
        else:
            pair = self._paired([usual], [Trial(self._today, now, result.trial) for result in today], today)
        forget_lots([*pair.a, *pair.b, *(r for side in pair.rescored or () for r in side)], today[0].drawn)
        return pair

    def _usual_repeat(self, was: ResolvedCase, first: list[Result]) -> Trial | None:
        """Of those that the base made as the new side of the change that brought it: one that passed, with the
        commonest side effects. None if the first recordings are like it.
        """
        trials = list(Trial(self._base, was).repeats())
        old = self._old_standard(was) if trials else None
        repeats = [(trial, evaluate(self.reader, trial, old)) for trial in trials]
        passed = [(trial, frozenset(Ledger([result]).deeds)) for trial, result in repeats if result.status == "passed"]
        if not passed:
            return None
        deeds = mode(deeds for _, deeds in passed)
        was_unlucky = any(result.status == "failed" or Ledger([result]).deeds.keys() != deeds for result in first)
        return next(trial for trial, own in passed if own == deeds) if was_unlucky else None

    def note_lots(self, base: list[Result], today: list[Result], cases: dict[str, ResolvedCase]) -> None:
        """Only further replays tell an argument that the code draws from one that was edited."""
        was, drawn, steady = {result.case: given_by_code(result) for result in base}, set[str](), set[str]()
        for result in (result for result in today if result.case in was and not result.incomplete):
            if new := {name for name, _ in given_by_code(result) ^ was[result.case]} - drawn - steady:
                again = (
                    evaluate(self._replayer, Trial(self._today, cases[result.case], result.trial))
                    for _ in range(_REPLAYS)
                )
                drawn |= {name for other in again for name, _ in given_by_code(other) ^ given_by_code(result)}
                steady |= new
        forget_lots([*base, *today, *(r for sides in self.rescored.values() for side in sides for r in side)], drawn)

    def allow_for_chance(self, base: list[Result], today: list[Result], cases: dict[str, ResolvedCase]) -> None:
        """Code may draw lots of its own. Then the same replies prove nothing, so the results do not name them."""
        was = {(result.case, result.trial): result for result in base}
        pairs = ((old, new) for new in today if (old := was.get((new.case, new.trial))) and new.replays(old))
        worse = [(old, new) for old, new in pairs if _failed(new) - _failed(old)]
        suspects = [new for old, new in worse if conduct([new], scores=False) != conduct([old], scores=False)]
        for result in (suspects * _REPLAYS)[: 4 * _REPLAYS]:
            if _failed(evaluate(self._replayer, Trial(self._today, cases[result.case], result.trial))) != _failed(
                result
            ):
                for unsure in suspects:
                    unsure.replies = None
                return

    def _by_the_old_standard(self, trial: Trial, result: Result, old: Standard, base: list[Result]) -> Result:
        if result.incomplete:
            return result
        if not set(self._today.config.mask) <= set(self._base.config.mask):
            # Own code that was recorded anew may need its new mask, as for a seed.
            if not self._today.settings.rules.own_code or any(result.replies == other.replies for other in base):
                config = self._today.config.model_copy(update={"mask": self._base.config.mask})
                unmasked = evaluate(self._replayer, replace(trial, variant=replace(self._today, config=config)))
                if unmasked.incomplete:
                    return unmasked
        standards = [old, Standard.of(self._today, trial.case, self._functions)]
        return evaluate_under(self.reader, trial, standards, recording_of(trial, trial.load(), result.trace))[0]

    def trials_left_out(self, case: ResolvedCase, today: list[Result]) -> list[Result]:
        """Where the base has more trials, those of today's that are recorded count, whatever `trials` now says."""
        trials = (Trial(self._today, case, number) for number in range(len(today), self._base.settings.trials or 1))
        return [result for trial in trials if not (result := evaluate(self._replayer, trial)).incomplete]

    def _fed_alike(self, was: ResolvedCase, now: ResolvedCase, result: Result) -> bool:
        """An edit to shared mocks or state leaves a case as it was, if its calls get and change the same."""
        if now.stimulus == was.stimulus or result.incomplete:
            return True
        today = Trial(self._today, now)
        return answers_alike(Trial(self._base, now), result.trace) and (
            now.state == was.state or acts_alike(today, result.trace)
        )


def _outlasts(*results: Result) -> set[str]:
    return {place for result in results for work in result.trace.of(LaterWork) for place in work.places}


def _failed(*results: Result) -> set[str]:
    return {outcome.name for result in results for outcome in result.outcomes if outcome.status == "failed"}


def _forgive_reformatting(base: list[Trial], today: list[Result]) -> None:
    """An edit that the base has already is none of this change's, and nor are keys that were only sorted."""
    for path in [path for t in base for path in (t.path, t.judge_path)] if any(r.edited for r in today) else ():
        with contextlib.suppress(IncompleteError):
            cassette = Cassette.load(path)
            for result in today if not cassette.edited else ():
                result.edited = [digest for digest in result.edited if digest != whole_seal(cassette.stored)]
