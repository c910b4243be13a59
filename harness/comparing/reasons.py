"""Why a gate blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from harness.comparing.losses import Loss
from harness.messages import msg

GateVerdict = Literal["incomplete", "regressed", "undecided", "pass"]
EXIT_CODES: dict[GateVerdict, int] = {"incomplete": 3, "regressed": 1, "undecided": 4, "pass": 0}
"""In order of precedence."""


@dataclass
class Reason:
    """`settle` is the command that deals with it, where there is one. `gist` is the message without its example.

    `retry` is the command for a failure that may be chance, and that repeats cannot settle.
    """

    verdict: GateVerdict
    kind: str
    message: str
    cases: list[str] = field(default_factory=list)
    settle: str | None = None
    gist: str | None = None
    retry: str | None = None

    @property
    def is_conclusive(self) -> bool:
        """Whether no further result could overturn it."""
        return self.verdict == "regressed" and self.kind in ("code", "confirmed", "side_effect")

    def over_edited_cases(self) -> "Reason":
        said = msg("{what}. That counts cases that were edited, which may be the cause", what=self.message)
        return replace(self, verdict="undecided", message=said) if self.verdict == "regressed" else self

    @classmethod
    def of(cls, verdict: GateVerdict, kind: str, said: str, losses: list[Loss], settle: str | None) -> "Reason":
        """With the first loss as its example."""
        case, detail = losses[0].case, losses[0].detail
        message = msg("{what}. {case}: {detail}", what=said, case=case, detail=detail) if detail else said
        return cls(verdict, kind, message, list(dict.fromkeys(loss.case for loss in losses)), settle, said)


def verdict_of(reasons: Sequence[Reason]) -> GateVerdict:
    """The worst. But a check that stops early leaves cases stale, so what stopped it goes before those."""
    kinds, gaps = {r.kind for r in reasons}, {r.kind for r in reasons if r.verdict == "incomplete"}
    if any(reason.is_conclusive for reason in reasons):
        return "regressed"
    if kinds & {"unfinished", "stays_unchecked"} and gaps == {"missing_results"}:
        return "undecided"
    return next((verdict for verdict in EXIT_CODES if any(r.verdict == verdict for r in reasons)), "pass")
