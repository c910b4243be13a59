"""The Scorer seam, and the scorers that every trial gets."""

from typing import Protocol

from harness.scoring.cost import Cost
from harness.scoring.grounded import Grounded
from harness.scoring.steps import Steps
from harness.scoring.success import Success
from harness.scoring.tool_calls import ToolCalls
from harness.scoring.verdict import Subject, Verdict


class Scorer(Protocol):
    """`name` is its key in a result's `scores`, and `label` its title."""

    name: str

    @property
    def label(self) -> str: ...

    def score(self, subject: Subject) -> Verdict: ...


SCORERS: list[Scorer] = [Success(), ToolCalls(), Steps(), Grounded(), Cost()]
"""In the order in which they are shown."""


def score_labels() -> dict[str, str]:
    return {scorer.name: scorer.label for scorer in SCORERS}
