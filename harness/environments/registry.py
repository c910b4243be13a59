"""The Environment seam, and every environment."""

from collections.abc import Callable
from typing import Protocol

from harness.environments.mocks import MockRules, SavedRules
from harness.environments.real import PastOutages, RealTools
from harness.environments.state import TrialState
from harness.environments.world import World
from harness.project.resolved import ResolvedCase
from harness.project.variants import Variant
from harness.trace import Arguments, ToolResult


class Environment(Protocol):
    """Made afresh for each trial, and called by one thread at a time. All of a trial's share one state."""

    def answer(self, tool: str, args: Arguments) -> ToolResult | None:
        """None leaves the call to the next environment."""


ENVIRONMENTS: list[Callable[[Variant, ResolvedCase, TrialState], Environment]] = [
    MockRules,
    World,
    PastOutages,
    SavedRules,
    RealTools,
]
"""In the order in which they are asked."""
