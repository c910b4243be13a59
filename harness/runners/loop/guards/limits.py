"""Guards that stop an agent from spending without end."""

from harness.messages import msg
from harness.project import wording
from harness.runners.loop.guards.view import GuardView
from harness.scoring.failures import failure_of
from harness.text.folding import nearly_same
from harness.trace import GuardAct, ModelCall, ToolCall


def max_tokens_total(view: GuardView) -> GuardAct | None:
    limit = view.settings.max_tokens_total or 0
    used = sum((step.input_tokens or 0) + (step.output_tokens or 0) for step in view.trace.of(ModelCall))
    return (
        GuardAct(text=msg("Stopped after {n} tokens; the limit is {limit}.", n=used, limit=limit))
        if used >= limit
        else None
    )


def max_calls_per_tool(view: GuardView, call: ToolCall) -> GuardAct | None:
    limit = view.settings.max_calls_per_tool or 0
    made = sum(c.tool == call.tool and r is not None and r.fault != "blocked" for c, r in view.trace.calls())
    return GuardAct(text=wording.CALL_LIMIT.format(limit=limit, tool=call.tool)) if made >= limit else None


def max_retries(view: GuardView, call: ToolCall) -> GuardAct | None:
    """After the first failure and `max_retries` more in a row, the fallback answers, or nothing does."""
    failures = 0
    for earlier, result in view.this_turn().calls():
        # A call of the same step is parallel work, not a retry.
        if result and earlier.step < call.step and earlier.tool == result.tool == call.tool:
            failures = failures + 1 if failure_of(result) else 0
    if failures <= (view.settings.max_retries or 0):
        return None
    if fallback := (view.settings.fallback or {}).get(call.tool):
        # The fallback has to pass the approval that a direct call of it would.
        if not (view.settings.approval and fallback in view.variant.side_effects and not view.approved(fallback)):
            return GuardAct(text=wording.FALLBACK.format(tool=call.tool, fallback=fallback), instead=fallback)
    return GuardAct(text=wording.RETRY_LIMIT.format(tool=call.tool))


def nudge_repeats(view: GuardView) -> GuardAct | None:
    turn = view.this_turn()
    *earlier, latest = turn.of(ModelCall)
    before = [(call.tool, call.args) for call in turn.of(ToolCall) if call.step < latest.step]
    if any((call.tool, call.args) in before for call in turn.of(ToolCall) if call.step == latest.step):
        return GuardAct(text=wording.REPEATED_CALL)
    if any(nearly_same(step.thought, latest.thought) for step in earlier[-3:]):
        return GuardAct(text=wording.REPEATED_THOUGHT)
    return None
