"""What a gate decided."""

from dataclasses import dataclass, field
from typing import Any

from harness.comparing.comparison import Comparison, comparisons_to_dict
from harness.comparing.confirmation import Confirmation
from harness.comparing.losses import Loss
from harness.comparing.reasons import EXIT_CODES, GateVerdict, Reason, verdict_of
from harness.messages import Msg, msg, to_data
from harness.project.waivers import Waiver


@dataclass
class Decision:
    """`losses` are those that no waiver covers, and `unconfirmed` the cases in which one may still be chance.

    `risks` are side effects that both sides have, or that the repeats showed no more often on the new side.
    `flaky` has the record in git of each broken case that has flipped before. `repeat` is a command to run.
    """

    comparison: Comparison
    reasons: list[Reason]
    waivers: list[Waiver]
    confirmation: Confirmation
    sensitivity: str
    unconfirmed: list[str]
    losses: list[Loss]
    side_effects: Confirmation
    risks: list[Loss]
    flaky: dict[str, str] = field(default_factory=dict)
    repeat: str | None = None

    @property
    def verdict(self) -> GateVerdict:
        return verdict_of(self.reasons)

    @property
    def not_reached(self) -> list[str]:
        """The cases that are still stale, where the verdict did not wait for them."""
        stale = (result.case for result in self.comparison.b.results if result.status == "stale")
        return [] if self.verdict == "incomplete" else list(dict.fromkeys(stale))

    @property
    def next_steps(self) -> list[tuple[Msg, str]]:
        """Each command with its lead-in: those of the reasons that decided, but none that another includes."""
        deciding = [reason for reason in self.reasons if reason.verdict == self.verdict]
        words = {reason.settle: set(reason.settle.split()) for reason in deciding if reason.settle}
        waives = [own for own in words.values() if "accept" in own and not own & {"--check", "--removed"}]
        retries = [(msg("If it may be chance, record it again:"), r.retry) for r in deciding if r.retry]
        return retries + [
            (msg("Mend it, or if it is meant:") if "accept" in own else msg("To settle it:"), settle)
            for settle, own in words.items()
            if not any(own < other for other in waives)
        ]

    def to_dict(self) -> dict[str, Any]:
        repeated = {"confirmation": self.confirmation, "side_effects": self.side_effects}
        return {
            "verdict": self.verdict,
            "reasons": [vars(reason) | {"data": to_data(reason.message)} for reason in self.reasons],
            "losses": [loss.to_dict() for loss in self.losses],
            "risks": [loss.to_dict() for loss in self.risks],
            "waivers": [waiver.model_dump(exclude_none=True) for waiver in self.waivers],
            **{key: vars(c) | {"trials": {k: t._asdict() for k, t in c.trials.items()}} for key, c in repeated.items()},
            "sensitivity": self.sensitivity,
            "unconfirmed": self.unconfirmed,
            "not_reached": self.not_reached,
            "flaky": self.flaky,
        }


@dataclass
class GateResult:
    """One decision for each pair of variants. The verdict is the worst of them."""

    decisions: list[Decision]
    notes: list[str] = field(default_factory=list)
    live_runs: int = 0

    @property
    def verdict(self) -> GateVerdict:
        return verdict_of([reason for decision in self.decisions for reason in decision.reasons])

    @property
    def unconfirmed(self) -> list[str]:
        return [case for decision in self.decisions for case in decision.unconfirmed]

    @property
    def risks(self) -> list[Loss]:
        return [loss for decision in self.decisions for loss in decision.risks]

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def to_dict(self) -> dict[str, Any]:
        data = comparisons_to_dict([decision.comparison for decision in self.decisions])
        for detail, decision in zip(data["comparisons"], self.decisions, strict=True):
            detail |= decision.to_dict()
        head = {"format": data["format"], "verdict": self.verdict}
        return head | data | {"unconfirmed": self.unconfirmed, "notes": self.notes, "live_runs": self.live_runs}
