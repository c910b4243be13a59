"""Runs mixes on cases, within a budget. Each run is recorded, so the same search replays and resumes."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.blame.mixes import Mixer
from harness.blame.search import Stopped, Unrunnable, members
from harness.errors import HarnessError
from harness.evaluation.obtaining import Obtainer
from harness.evaluation.options import Progress
from harness.evaluation.pool import evaluate_all
from harness.messages import msg
from harness.project.resolved import ResolvedCase
from harness.project.variants import Variant
from harness.results.result import Result
from harness.runners.trial import Trial

Flipped = Callable[[Result], bool]
"""Whether a result is like the new side's."""


class Runs:
    """A run that is replayed counts against the budget too, so that a search ends where it did when it was live."""

    def __init__(
        self,
        mixer: Mixer,
        cases: dict[str, tuple[ResolvedCase, Flipped]],
        obtainer: Obtainer,
        budget: int,
        progress: Progress | None,
    ) -> None:
        self._mixer, self._cases, self._obtainer, self._budget, self._progress = (
            mixer,
            cases,
            obtainer,
            budget,
            progress,
        )
        self._variants: dict[int, Variant] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self.made = 0
        self.folders: set[Path] = set()
        self.failed = False

    def __call__(self, wanted: Sequence[tuple[str, int]]) -> list[bool]:
        if self.made + len(wanted) > self._budget:
            raise Stopped(msg("the budget of {n} runs was spent. A higher --budget goes on from here", n=self._budget))
        self.made += len(wanted)
        results, spending = (
            evaluate_all(self._obtainer, [self._trial(*each) for each in wanted]),
            self._obtainer.spending,
        )
        if self._progress:
            self._progress(self.made, self._budget, None if spending.unpriced_calls else spending.spent_usd)
        for result in (result for result in results if not result.scored):
            self.failed = True
            raise (
                Stopped(spending.halted)
                if spending.halted
                else Unrunnable(msg("a mix could not be run: {reason}", reason=result.reason))
            )
        return [self._cases[result.case][1](result) for result in results]

    def _trial(self, case: str, mix: int) -> Trial:
        if mix not in self._variants:
            try:
                self._variants[mix] = self._mixer.variant([self._mixer.edits[place] for place in members(mix)])
            except HarnessError as error:
                raise Unrunnable(str(error)) from None
        variant = self._variants[mix]
        self.folders.add(variant.cassettes)
        self._counts[case, variant.name] += 1
        return Trial(variant, self._cases[case][0], self._counts[case, variant.name] - 1)
