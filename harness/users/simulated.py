"""A user with a goal, played by a model while recording and repeated from the trace afterwards."""

from collections import deque
from dataclasses import replace

from harness.errors import CaseError
from harness.messages import msg
from harness.project.resolved import ResolvedCase
from harness.project.turns import Turn
from harness.results.records import Settings
from harness.text import jsontext, secrets
from harness.trace import Message, Trace, User, UserCall
from harness.users.reacting import Reacting


class UnrecordedTurnError(CaseError):
    """The user would now be asked something else than it was."""


class Simulated(Reacting):
    def __init__(self, case: ResolvedCase) -> None:
        super().__init__(case)
        self._recorded = deque(case.stage.past.of(UserCall) if case.stage.past else ())

    @classmethod
    def playing(cls, case: ResolvedCase) -> "Simulated | None":
        return cls(case) if case.written.user and case.written.user.goal else None

    def react(self, so_far: Trace) -> Turn | None:
        material = self._material(so_far)
        asked = jsontext.digest([material, self.case.backdrop.user and self.case.backdrop.user.request_fields()])
        if self.case.stage.ask_user:
            call = replace(self.case.stage.ask_user(material, so_far), asked=asked)
        elif self._recorded and self._recorded[0].asked == asked:
            call = replace(self._recorded.popleft())
        else:
            raise UnrecordedTurnError(msg("the simulated user's goal, facts or model, or what it is told, has changed"))
        so_far.add(call)
        return None if call.say is None else Turn(say=call.say, confirms=call.confirms, withdraws=call.withdraws)

    def _material(self, so_far: Trace) -> Settings:
        """It sees what a user sees, and none of the agent's tools' results."""
        speakers = {"user": "you", "assistant": "agent"}
        earlier = [m for m in self.case.written.history or () if m.role in speakers and m.content]
        said = [{speakers[message.role]: message.content} for message in earlier]
        said += [
            {"you" if type(e) is User else "agent": e.text} for e in so_far.events if isinstance(e, User | Message)
        ]
        return {"goal": self.script.goal, "know": self.script.knows, "conversation": secrets.scrubbed(said)}
