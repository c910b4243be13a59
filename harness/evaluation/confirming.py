"""Repeats cases on both sides, or replays the repeats that an earlier --confirm recorded."""

import itertools
from collections.abc import Callable
from dataclasses import replace

from harness.comparing.comparison import Comparison
from harness.comparing.inquiry import Inquiry
from harness.errors import HarnessError
from harness.evaluation.evaluating import evaluate
from harness.evaluation.obtaining import Obtainer
from harness.evaluation.options import Options
from harness.evaluation.pool import evaluate_all
from harness.evaluation.sides import Side
from harness.files.reading import shown
from harness.files.writing import safe_name
from harness.messages import msg, plural
from harness.replay import bundles
from harness.replay.cassette import MadeFrom
from harness.results.result import Result
from harness.runners.trial import Trial
from harness.scoring.standard import Standard


class Repeater:
    """The fresh trials of one comparison, all held to the new side's standard.

    Their recordings name both sides' digests, and expire with either. `unusable` says why a round does not count.
    """

    def __init__(self, old: Side, new: Side, comparison: Comparison, inquiry: Inquiry, options: Options) -> None:
        assert old.variant and new.variant and new.agent
        self._variants = {
            "a": old.variant.run_beside(new.variant) if old.commit else old.variant,
            "b": new.variant,
        }
        self._cases, self._pairs = {case.id: case for case in new.agent.cases}, comparison.by_case
        self._inquiry, self._options = inquiry, options
        self._rounds: dict[str, dict[int, tuple[Result, Result]]] = {case: {} for case in inquiry.cases}
        self.unusable: dict[str, str] = {}
        reader = Obtainer(Options("read"))
        for case in inquiry.cases:
            kept = bundles.entries(file := self._round(case, 0)[0].path.rpartition("#")[0])
            for number in (n for n in range(len(kept)) if f"a{n}" in kept and f"b{n}" in kept):
                self._keep([evaluate(reader, trial, self._standard(trial)) for trial in self._round(case, number)])
            if bundles.is_damaged(file):
                self.unusable[case] = msg("the recording is unreadable: {why}", why=shown(file))

    @property
    def repeats(self) -> dict[str, list[tuple[Result, Result]]]:
        return {case: [rounds[number] for number in sorted(rounds)] for case, rounds in self._rounds.items()}

    def _standard(self, trial: Trial) -> Standard:
        return Standard.of(self._variants["b"], trial.case, self._options.scorers, recorded_by=trial.variant)

    def _round(self, case: str, number: int) -> list[Trial]:
        """The sides take turns, so that a provider's good and bad minutes fall on both."""
        pair = self._pairs[case]
        base, head = (next(r.digest for r in results if r.digest) for results in (pair.a, pair.b))
        # The digest is in the name, so that repeats against one baseline do not overwrite those against another.
        file = self._variants["b"].cassettes / "confirm" / f"{safe_name(case)}.{base[:8]}{bundles.SUFFIX}"
        return [
            Trial(
                variant, self._cases[case], number, "confirm", f"{file}#{side}{number}", MadeFrom(base=base, head=head)
            )
            for side, variant in self._variants.items()
        ]

    def _keep(self, results: list[Result]) -> bool:
        """A round counts only when both of its sides are whole, as they were recorded."""
        for result in results:
            unheard = (o.why for o in result.outcomes if o.by_judge and self._variants["b"].config.judge)
            edited = msg("its cassette was edited") if result.edited else None
            if why := result.reason if result.incomplete else edited or next(filter(None, unheard), None):
                self.unusable[result.case] = why
                return False
        self._rounds[results[0].case][results[0].trial] = results[0], results[1]
        return True

    def record(self, budget: int, announce: Callable[[str], None]) -> list[Result]:
        """Runs rounds until each case is settled or the budget is spent. Returns the trials that could not be made."""
        if not (waiting := len(self._inquiry.waiting(self.repeats))):
            return []
        if budget < 2:
            raise HarnessError(msg("a budget of {n} run cannot repeat a case on both sides. Raise --budget.", n=budget))
        cases = plural("{n} broken case", "{n} broken cases", waiting)
        announce(msg("Confirming {cases}, in rounds, with at most {budget} runs.", cases=cases, budget=budget))
        failed, given_up = list[Result](), set[str]()
        with Obtainer(replace(self._options, record="all")) as obtainer:
            while due := [case for case in self._inquiry.waiting(self.repeats) if case not in given_up][: budget // 2]:
                free = {case: next(n for n in itertools.count() if n not in self._rounds[case]) for case in due}
                trials = [trial for case in due for trial in self._round(case, free[case])]
                results = evaluate_all(obtainer, trials, self._standard)
                budget -= len(results)
                failed += [result for result in results if result.incomplete]
                given_up |= {case for n, case in enumerate(due) if not self._keep(results[2 * n : 2 * n + 2])}
        return failed
