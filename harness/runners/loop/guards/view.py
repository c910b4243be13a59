"""What a guard may look at."""

from dataclasses import dataclass

from harness.project.config import Guards
from harness.project.resolved import ResolvedCase
from harness.project.variants import Variant
from harness.scoring.consent import has_consent
from harness.trace import GuardAct, Trace
from harness.users.registry import dialogue_in


@dataclass
class GuardView:
    settings: Guards
    variant: Variant
    case: ResolvedCase
    trace: Trace

    def this_turn(self) -> Trace:
        return self.trace.during(self.trace.events[-1].turn)

    def acted_this_turn(self, guard: str) -> bool:
        return any(act.guard == guard for act in self.this_turn().of(GuardAct))

    def approved(self, tool: str) -> bool:
        turns = dialogue_in(self.case, self.trace).turns[: self.trace.events[-1].turn]
        return self.case.written.approves or has_consent(tool, turns, self.trace, self.case, self.variant.side_effects)
