"""Guards on what may run."""

from harness.project import wording
from harness.running.guards.situation import Situation
from harness.trace import GuardAct, ToolCall


def allow_tools(now: Situation, call: ToolCall) -> GuardAct | None:
    if call.tool in (now.settings.allow_tools or ()) or call.tool not in now.variant.tools:
        return None
    return GuardAct(text=wording.NOT_ALLOWED.format(tool=call.tool))


def approval(now: Situation, call: ToolCall) -> GuardAct | None:
    if call.tool not in now.variant.side_effects or now.approved(call.tool):
        return None
    return GuardAct(text=wording.NOT_APPROVED.format(tool=call.tool))
