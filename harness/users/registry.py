"""The User seam, and every kind of user."""

from collections.abc import Callable
from typing import Protocol

from harness.project.resolved import ResolvedCase, Stage
from harness.project.turns import Dialogue, Turn
from harness.trace import Trace, UserCall
from harness.trace import User as UserTurn
from harness.users.fixed import FixedTurns
from harness.users.replies import ReplyRules
from harness.users.simulated import Simulated, UnrecordedTurnError


class User(Protocol):
    """Made afresh for each trial."""

    def next_turn(self, so_far: Trace) -> Turn | None:
        """None ends the conversation."""

    @property
    def finished(self) -> bool:
        """Whether it is already sure that no turn follows, so that a program's input can be closed."""


USERS: list[Callable[[ResolvedCase], User | None]] = [ReplyRules.playing, Simulated.playing, FixedTurns]
"""The first that does not return None plays the case."""


def user_of(case: ResolvedCase) -> User:
    return next(filter(None, (make(case) for make in USERS)))


def retold(case: ResolvedCase, trace: Trace) -> tuple[User, list[Turn | None]]:
    """The turn that the case's user would give in place of each of the trace's, and then after its last answer."""
    user = user_of(case.on(Stage(trace)) if case.written.user else case)
    ends = [said.id for said in trace.of(UserTurn)] + [len(trace.events)] * (trace.stop == "answered")
    return user, [user.next_turn(Trace(trace.events[:end], "answered", trace.now)) for end in ends]


def dialogue_in(case: ResolvedCase, trace: Trace) -> Dialogue:
    """The turns behind a trace, with what each confirms and expects; then those of `input` that were not reached."""
    spoken = len(trace.of(UserTurn))
    if calls := trace.of(UserCall):  # Whoever the case's user is today, the trace says what this one confirmed.
        chosen = [Turn(say=c.say, confirms=c.confirms, withdraws=c.withdraws) for c in calls if c.say is not None]
        turns = [*(case.turns + [Turn(say="")] * spoken)[: calls[0].turn], *chosen]
        return Dialogue(turns[:spoken], cut_short=len(turns) > spoken)
    try:
        user, given = retold(case, trace)
    except UnrecordedTurnError:  # The agent was stopped before the simulated user was ever asked.
        return Dialogue(case.turns)
    dialogue = Dialogue([turn or Turn(say="") for turn in given[:spoken]] + case.turns[spoken:])
    if isinstance(user, ReplyRules) and trace.stop == "answered":
        dialogue.cut_short, dialogue.unanswered, dialogue.used_up = user.cut_short, user.unanswered, user.used_up
        dialogue.if_asked = user.if_asked
    return dialogue
