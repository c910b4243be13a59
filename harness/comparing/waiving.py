"""Applies waivers, once, before any rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.comparing.comparison import Comparison
from harness.comparing.ledger import Ledger, same_replies
from harness.comparing.losses import Cause, Loss, edited_cassettes
from harness.comparing.pairing import Pair, errors_in
from harness.comparing.values import value_of
from harness.project.waivers import Waiver
from harness.results.findings import HARMS, Finding, beyond
from harness.results.outcomes import ALLOWANCE, within
from harness.results.result import Result

_SURGE = 0.5


@dataclass
class Account:
    """`losses` are those that no waiver covers, by case. `excused` are the cases whose failure or removal is expected.

    `inherited` are the waivers that the base commit has, and None between variants or run files.
    """

    comparison: Comparison
    waivers: Sequence[Waiver]
    inherited: Sequence[Waiver] | None
    both_are_todays: bool
    losses: dict[str, list[Loss]] = field(default_factory=dict)
    excused: set[str] = field(default_factory=set)
    used: list[Waiver] = field(default_factory=list)
    spent: list[Waiver] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._by_name: dict[str, list[Waiver]] = {}
        for waiver in self.waivers:
            if waiver.variant in (None, self.comparison.b_variant.get("name")):
                self._by_name.setdefault(waiver.name, []).append(waiver)
        for pair in self.comparison.pairs:
            if left := self._left_of(pair, self.comparison.charges[pair.case]):
                self.losses[pair.case] = left

    def allows(self, kind: str, name: str, figure: float | None, *, is_a_change: bool) -> bool:
        waivers = self._given(kind, name, is_a_change=is_a_change or figure is None)
        return self._use(
            [w for w in waivers if (w.up_to == 0 if figure is None else within(figure, w.down_to, w.up_to))]
        )

    def allows_in(self, case: str, value: str) -> bool | None:
        """Whether a case's graded score is about what was accepted for it. None if nothing was."""
        accepted = [(w, w.cases[case]) for w in self._given("value", value) if w.cases and case in w.cases]
        if not accepted:
            return None
        now = value_of(self.comparison.by_case[case].b, value) or 0
        sign = 1 if self.comparison.scale(value).lower_is_better else -1
        return self._use([waiver for waiver, was in accepted if sign * (now - was) <= ALLOWANCE * abs(was)])

    def _given(self, kind: str, name: str, *, is_a_change: bool = True) -> list[Waiver]:
        """A waiver that the base has was given for an earlier change."""
        return [w for w in self._named(name, kind) if not (is_a_change and w in (self.inherited or ()))]

    def _named(self, name: str, *kinds: str) -> list[Waiver]:
        return [waiver for waiver in self._by_name.get(name, ()) if waiver.kind in kinds]

    def _use(self, waivers: list[Waiver]) -> bool:
        self.used += (waiver for waiver in waivers if waiver not in self.used)
        return bool(waivers)

    def _left_of(self, pair: Pair, losses: list[Loss]) -> list[Loss]:
        own = self._named(pair.case, "failure", "removed", "edit")
        # One that the base has, for a case that passes there, has outlived its reason.
        if own and pair.a and all(result.status == "passed" for result in pair.a):
            spent = [w for w in own if w.kind != "edit" and self._is_earlier(w, pair)]
            own, self.spent = [waiver for waiver in own if waiver not in spent], self.spent + spent
        failures = [waiver for waiver in own if waiver.kind == "failure"]
        grown = [finding for loss in losses if loss.kind == "worse" for finding in loss.findings]
        unaccepted = self._unaccepted(pair, pair.b, failures, grown) if failures else []
        outgrown = [loss for loss in losses if self._outgrows(loss, pair, failures)]
        excuses = failures * (pair.failing and not unaccepted and not outgrown)
        self.spent += failures * (pair.change == "fixed" and not pair.failing)
        if self._use(excuses if pair.b else [waiver for waiver in own if waiver.kind == "removed"]):
            self.excused.add(pair.case)
        broke = any(loss.kind == "failed" for loss in losses)

        def covered(loss: Loss) -> bool:
            if loss in outgrown:
                return False
            if loss.kind in ("failed", "worse", "standing", "unpaired", "added", "removed"):
                return pair.case in self.excused or (
                    bool(loss.findings) and not any(f in unaccepted for f in loss.findings) and self._use(failures)
                )
            if loss.cause != "standard" and not loss.why and broke and pair.case in self.excused:
                return True  # It follows from the failure.
            fitting = [w for w in (*own, *self._named(loss.check, "check")) if w.has_seen(pair.b)]
            fitting += self._named(loss.check, "check") if loss.kind == "dropped" else []
            # The base has the edit that its own waivers were for.
            earlier = [w for w in fitting if loss.cause == "standard" and w in (self.inherited or ())]
            self.spent += earlier
            return self._use([waiver for waiver in fitting if waiver not in earlier])

        left = [loss for loss in losses if not covered(loss)]
        if unaccepted and (new := beyond(unaccepted, self._unaccepted(pair, pair.a, failures, []))):
            cause: Cause = "model" if pair.compared and not same_replies(pair.a, pair.b) else "standard"
            was, now = Ledger(pair.a), Ledger(pair.b)
            left.append(Loss(pair.case, "beyond_waiver", cause, findings=new, before=was, waivers=failures, after=now))
        if edits := set(edited_cassettes(pair, both_sides=self.both_are_todays)):
            if not self._use([waiver for waiver in own if edits <= set(waiver.recordings or ())]):
                left.append(Loss(pair.case, "edited_cassette"))
        return left

    def _is_earlier(self, waiver: Waiver, pair: Pair) -> bool:
        """One with no ledgers was accepted with no new trace in the cassette, so there the base only seems to pass."""
        return waiver in (self.inherited or ()) and (waiver.ledgers is not None or not waiver.has_seen(pair.b))

    def _outgrows(self, loss: Loss, pair: Pair, waivers: list[Waiver]) -> bool:
        """An earlier change's waiver is for a check that fails at the base too, and about as often."""
        if not (waivers and loss.kind == "failed" and loss.before and pair.a):
            return False
        if not all(self._is_earlier(waiver, pair) for waiver in waivers):
            return False
        was = loss.before.share(loss.check, "failed")
        return not was or loss.cause == "code" or Ledger(pair.b).share(loss.check, "failed") - was > _SURGE

    def _unaccepted(self, pair: Pair, side: list[Result], waivers: list[Waiver], grown: list[Finding]) -> list[Finding]:
        """A failure that has `grown` needs a waiver with a size."""
        # One that lists no findings was written for the old side's, or beside a variant that passes, for the other's.
        meant = errors_in(pair.a) or [f for f in errors_in(pair.b) if self.inherited is None and f.kind not in HARMS]
        return [
            finding
            for result in side
            for finding in result.errors
            if not any(
                waiver.accepts(
                    finding, size := result.size_of(finding), needs_a_bound=size is not None and finding in grown
                )
                and (waiver.findings is not None or not beyond([finding], meant))
                for waiver in waivers
            )
        ]
