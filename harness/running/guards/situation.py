"""What a guard may look at."""

from dataclasses import dataclass

from harness.project.cases import Scenario
from harness.project.config import Guards
from harness.project.variants import Variant
from harness.trace import GuardAct, Trace


@dataclass
class Situation:
    settings: Guards
    variant: Variant
    scenario: Scenario
    trace: Trace

    def this_turn(self) -> Trace:
        return self.trace.during(self.trace.events[-1].turn)

    def acted_this_turn(self, guard: str) -> bool:
        return any(act.guard == guard for act in self.this_turn().of(GuardAct))

    def approved(self, tool: str) -> bool:
        turns = self.scenario.case.input[: self.trace.events[-1].turn]
        return self.scenario.case.approves or any(tool in (turn.confirms or ()) for turn in turns)
