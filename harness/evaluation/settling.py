"""The live work of `check` and `--confirm`: records cases, and repeats each loss on both sides as it appears."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice

from harness.comparing.inquiry import Inquiry
from harness.comparing.reasons import Reason
from harness.evaluation.evaluating import evaluate
from harness.evaluation.obtaining import Obtainer
from harness.evaluation.options import Options
from harness.evaluation.pool import DEFAULT_CONCURRENCY, require_prices
from harness.evaluation.repeating import Repeater
from harness.messages import msg
from harness.project.variants import Variant
from harness.replay import unfinished
from harness.results.result import Result
from harness.runners.trial import Trial

_CONFIRMED, _NOISE = msg("confirmed"), msg("noise")


@dataclass
class Docket:
    """One agent's doubts. `first` are the trials that have no result yet, in the order to take them.

    `take` is given each of those with its result, admits any new doubt, and says whether it is surely a break.
    The cases in `resumed` have rounds already, which are weighed together before any more is made.
    """

    inquiry: Inquiry
    repeater: Repeater
    variant: Variant
    cases: int
    first: Sequence[Trial] = ()
    take: Callable[[Trial, Result], bool] = lambda trial, result: False
    resumed: Collection[str] = ()


@dataclass
class Settler:
    """`budget` is in live runs of any kind. With none, each agent's repeats have the one that its `[gate]` gives.

    `announce` is told what has been found. Unless it goes `to_the_end`, it has `stopped` at the first sure break.
    """

    options: Options
    budget: int | None = None
    to_the_end: bool = True
    announce: Callable[[str], None] = lambda message: None
    stopped: bool = False
    ran_out: bool = False
    _repeated: dict[str, int] = field(default_factory=dict)
    _setbacks: dict[str, dict[str, Reason]] = field(default_factory=dict)
    _told: dict[tuple[str, str], str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.recorder = Obtainer(replace(self.options, record="missing"))
        self.spending, self.recorder.asks_again = self.recorder.spending, True
        # Its own, since a base's tools are not today's.
        self._repeating = Obtainer(self.recorder.options, self.spending)

    @contextmanager
    def working(self) -> Iterator["Settler"]:
        with self.recorder, self._repeating:
            yield self

    def notes(self) -> list[str]:
        spent = [msg("The budget of {n} live runs is spent.", n=self.budget)] * self.ran_out
        return [*self.spending.notes(), *spent, *filter(None, [self.spending.halted])]

    def setbacks(self, variant: Variant) -> list[Reason]:
        """Why some cases could not be repeated. Those with one kind of cause are named together."""
        found = self._setbacks.get(variant.label, {})
        firsts = {reason.kind: reason for reason in reversed(found.values())}
        return [replace(r, cases=[c for c in found if found[c].kind == kind]) for kind, r in firsts.items()]

    def work_through(self, docket: Docket) -> None:
        """Until nothing is left, the budget is spent or a break is sure. Runs that are under way are finished."""
        variant, first = docket.variant, deque(docket.first)
        slots = self.options.concurrency or variant.config.concurrency or DEFAULT_CONCURRENCY
        flying: dict[Future[Result], Trial] = {}
        rounds: dict[str, list[Future[Result]]] = {}
        threads = ThreadPoolExecutor(slots)
        try:
            while True:
                ahead = (*islice(first, 1), *flying.values())
                early = any(trial.purpose != "confirm" and trial.case.id in docket.resumed for trial in ahead)
                due = [] if early else self._due(docket)
                while len(flying) < slots and not self.spending.halted:
                    repeats = self._repeated.get(variant.label, 0)
                    left = self.budget - self.spending.runs - len(flying) if self.budget else None
                    room = docket.inquiry.budget(docket.cases) - repeats if left is None else left
                    if case := next((case for case in due if case not in rounds and room >= 2), None):
                        if trials := self._round(docket, case):
                            submit, standard = threads.submit, docket.repeater.standard
                            rounds[case] = [submit(evaluate, self._repeating, t, standard(t)) for t in trials]
                            flying |= zip(rounds[case], trials, strict=True)
                        due.remove(case)
                    elif self.stopped or (early and not (first and first[0].case.id in docket.resumed)):
                        break
                    # While a loss is being repeated, nothing else is paid for: it may be the answer.
                    elif first and (self.to_the_end or not rounds) and (left is None or left > 0):
                        trial = first.popleft()
                        flying[threads.submit(evaluate, self.recorder, trial)] = trial
                    else:
                        break
                if not flying:
                    self.ran_out |= bool(self.budget and (due or first) and not (self.stopped or self.spending.halted))
                    return
                done = wait(flying, return_when=FIRST_COMPLETED).done
                for future in [future for future in flying if future in done]:
                    trial, result = flying.pop(future), future.result()
                    if result.incomplete and trial.variant is not variant:
                        unfinished.forget(trial.variant.root, trial.path)  # A crash of the old side cannot be mended.
                    if trial.purpose != "confirm":
                        self.stopped |= docket.take(trial, result) and not self.to_the_end
                    elif flying.keys().isdisjoint(rounds[trial.case.id]):
                        self._keep(docket, [side.result() for side in rounds.pop(trial.case.id)], trial.turn or 0)
                if self.options.progress:
                    planned = len(docket.first) + self._repeated.get(variant.label, 0)
                    spent = None if self.spending.unpriced_calls else self.spending.spent_usd
                    self.options.progress(planned - len(first) - len(flying), planned, spent)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _due(self, docket: Docket) -> list[str]:
        """The cases that want another round. It says what has become of each since it was last asked."""
        label, due = docket.variant.label, list[str]()
        settled = docket.inquiry.settle(docket.repeater.repeats)
        docket.repeater.leave_open({case for found in settled for case in (*found.fell, *found.waiting)})
        for found in reversed(settled):
            self.stopped |= bool(found.fell) and not self.to_the_end
            due += [case for case in found.waiting if case not in (*due, *self._setbacks.get(label, ()))]
            for cases, said in ((found.fell, _CONFIRMED), (found.noise, _NOISE)):
                for case in (c for c in cases if self._told.get((label, c), said) != said and c not in due):
                    self._told[label, case] = said
                    counts: object = found.trials[case]
                    if found is settled[1]:
                        counts = msg("a side effect in {counts}", counts=found.trials[case].turned)
                    self.announce(msg("{case}: {said} ({counts})", case=case, said=said, counts=counts))
        if not self.stopped:
            return due
        # The break that stopped it may need another round, once the whole comparison is weighed.
        is_sure = any(found.fell for found in settled)
        return [case for case in due if not is_sure and self._told.get((label, case)) is _CONFIRMED]

    def _round(self, docket: Docket, case: str) -> list[Trial]:
        label = docket.variant.label
        if (label, case) not in self._told:
            self._told[label, case] = ""
            self.announce(msg("{case} may have got worse. Repeating it on both sides.", case=case))
            if said := docket.repeater.why_not_repeated(case):
                self._setbacks.setdefault(label, {})[case] = Reason("undecided", "base_differs", said)
                return []
        trials = docket.repeater.next_round(case)
        require_prices(trials, self.options)
        self._repeated[label] = self._repeated.get(label, 0) + len(trials)
        return trials

    def _keep(self, docket: Docket, results: list[Result], turn: int) -> None:
        if not (docket.repeater.keep(results, turn) or self.spending.capped):
            case = results[0].case
            said = msg("a repeat could not be made: {why}", why=docket.repeater.unusable.pop(case))
            self._setbacks.setdefault(docket.variant.label, {})[case] = Reason("incomplete", "confirmation", said)
