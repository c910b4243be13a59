"""A user who answers by rules, with no model."""

from collections import Counter

from harness.project.matchers import matches
from harness.project.resolved import ResolvedCase
from harness.project.turns import ReplyRule, Turn
from harness.text.outcomes import outcomes_of
from harness.text.rendering import rendered
from harness.trace import Trace
from harness.users.reacting import Reacting


class ReplyRules(Reacting):
    """`unanswered` says that no rule was left for the agent's last message, and `used_up` which would have fitted.

    `if_asked` is a rule that fits it in all but `$asks`.
    """

    def __init__(self, case: ResolvedCase) -> None:
        super().__init__(case)
        self._used: Counter[int] = Counter()
        self.unanswered = False
        self.used_up: ReplyRule | None = None
        self.if_asked: ReplyRule | None = None

    @classmethod
    def playing(cls, case: ResolvedCase) -> "ReplyRules | None":
        return cls(case) if case.written.user and case.written.user.replies is not None else None

    def react(self, so_far: Trace) -> Turn | None:
        message = so_far.answer()
        fitting = [rule for rule in self.script.replies or () if message and fits(rule, message.text)]
        for rule in fitting:
            if self._used[id(rule)] < rule.times:
                self._used[id(rule)] += 1
                return (
                    None if rule.say is None else Turn(say=rule.say, confirms=rule.confirms, withdraws=rule.withdraws)
                )
        self.unanswered, self.used_up = True, next(iter(fitting), None)
        left = (rule for rule in self.script.replies or () if self._used[id(rule)] < rule.times and rule.say)
        named = (rule for rule in left if isinstance(rule.when, dict) and rule.when.keys() - {"$asks"})
        self.if_asked = next((rule for rule in named if message and fits(rule, message.text, asks=True)), None)
        return None


def fits(rule: ReplyRule, text: str, *, asks: bool = False) -> bool:
    when = {"$contains": rule.when} if isinstance(rule.when, str) else dict(rule.when or {})
    if "$asks" in when and when.pop("$asks") != (asks or "asks" in outcomes_of(text)):
        return False
    return not when or matches(when, text) or matches(when, rendered(text))
