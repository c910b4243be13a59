"""Steps: how much work it took, and whether the agent went round in circles."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, cast

from harness.messages import joined, msg
from harness.project.expectations import Expect
from harness.results.findings import Finding, SpendingKind, finding_at
from harness.results.result import Metrics
from harness.scoring.failures import is_error
from harness.scoring.grounding.effects import may_act
from harness.scoring.verdict import Subject, Verdict
from harness.stored_english import recognised
from harness.text import jsontext
from harness.text.folding import nearly_same
from harness.trace import Event, ModelCall, ToolCall, ToolResult, Trace

LOOP_AFTER = 2
"""Repeats of one call, beyond the first, that fail the score when the case sets no limit."""
_LIMITS: dict[str, tuple[str, SpendingKind, str]] = {
    "max_steps": ("steps", "too_many_steps", msg("model calls")),
    "max_tool_calls": ("tool_calls", "too_many_calls", msg("tool calls")),
    "max_repeats": ("repeats", "repeated_call", msg("repeated calls")),
    "max_retries": ("retries", "too_many_retries", msg("retries")),
    "max_malformed": ("malformed", "malformed_reply", msg("malformed replies")),
}


class Steps:
    name = "steps"
    label = msg("Steps")

    def score(self, subject: Subject) -> Verdict:
        whole = subject.trace
        counted = _count(whole)
        verdict = Verdict(self.name, metrics=cast(Metrics, {name: len(events) for name, events in counted.items()}))
        verdict.observe(
            [*_observations(whole, counted, subject.expect), *_endless(subject)], looked=bool(counted["steps"])
        )
        for outcome in verdict.outcomes:
            if outcome.name.startswith("repeated_call"):
                outcome.size, outcome.limit = len(counted["repeats"]), 0
        for trace, expect, prefix in subject.parts:
            for setting, (name, kind, noun) in _LIMITS.items():
                if (limit := getattr(expect, setting)) is not None:
                    events, findings = (counted if trace is whole else _count(trace))[name], []
                    if len(events) > limit:
                        message = msg(
                            "expected at most {limit} {things}, got {n}", limit=limit, things=noun, n=len(events)
                        )
                        findings.append(finding_at(events[limit], "steps", kind, message))
                    verdict.check(f"{prefix}budget:{name}", findings, len(events), limit)
        return verdict


def _endless(subject: Subject) -> Iterator[Finding]:
    if subject.dialogue and subject.dialogue.cut_short:
        turns = len(subject.dialogue.turns)
        message = msg("the conversation had not ended after {n} turns (max_turns)", n=turns)
        yield finding_at(subject.trace.answer(), "steps", "limit_reached", message, about="max_turns")


def _count(trace: Trace) -> dict[str, list[Any]]:
    """A repeat is a call that already had this very result in this turn. A retry follows its tool's error.

    Something new that may have changed things, such as an edit before the tests run again, makes it no repeat.
    """
    steps, pairs = trace.of(ModelCall), trace.calls()
    repeats, retries = [], []
    if len({call.tool for call, _ in pairs}) < len(pairs):
        answered: dict[tuple[int, str, int | None, bytes], tuple[int, str | None]] = {}
        failed_at: dict[tuple[int, str], int] = {}
        last_new = last_change = -1
        for call, result in pairs:
            # A sub-agent does not know what another has asked.
            key = call.turn, call.tool, call.parent, jsontext.dumps(call.args, sort=True)
            text = result.text if result else None
            if call.raw is None and failed_at.get(key[:2]) == call.step and key in answered:
                continue  # The code's own retry, of which the model knows nothing.
            if failed_at.get(key[:2], call.step) < call.step:
                retries.append(call)
                del failed_at[key[:2]]
            acts = may_act(call, {})
            if key not in answered:
                last_new = call.id
                last_change = call.id if acts and not (result and is_error(result)) else last_change
            # A deed with no arguments, such as going back a page, acts on wherever the agent has come to.
            elif answered[key][0] >= (last_new if acts and not call.args else last_change):
                repeats += [call] * (answered[key][1] == text and not (result and result.hidden))
            answered[key] = call.id, text
            if result and is_error(result):
                failed_at[key[:2]] = call.step
    calls = [call for call, _ in pairs]
    repaired: list[ModelCall | ToolCall] = [*steps, *calls]
    return {
        "steps": steps,
        "tool_calls": calls,
        "repeats": repeats,
        "retries": retries,
        "malformed": [step for step in steps if step.malformed],
        "repairs": [event for event in repaired if event.repairs],
    }


def _warn(event: Event, kind: SpendingKind, message: str) -> Finding:
    return finding_at(event, "steps", kind, message, severity="warning")


def _observations(trace: Trace, counted: dict[str, list[Any]], expect: Expect) -> Iterator[Finding]:
    steps: list[ModelCall] = counted["steps"]
    for step in counted["malformed"]:
        finding = _warn(
            step, "malformed_reply", msg("the reply could not be read: {why}", why=recognised(step.malformed))
        )
        if step is steps[-1] and (trace.stop == "unfinished" or step.finish in ("length", "cut")):
            finding.severity = "error"  # Nobody asked again, so this is how the conversation ended.
        yield finding
    for event in counted["repairs"]:
        repairs = joined(", ", map(recognised, event.repairs))
        yield _warn(event, "repaired_reply", msg("the reply was repaired: {repairs}", repairs=repairs))
    seen: Counter[tuple[int, str]] = Counter()
    retried = {call.id for call in counted["retries"]}
    for call in counted["repeats"]:
        key = (call.turn, f"{call.tool}({jsontext.brief(call.args, 160)})")
        seen[key] += 1
        finding = _warn(
            call,
            "repeated_call",
            msg("{call} was called again, with the same result: {n} times now", call=key[1], n=seen[key] + 1),
        )
        # Trying a failing tool three times is persistence. Asking a working one three times is a loop.
        if seen[key] == LOOP_AFTER + (call.id in retried) and expect.max_repeats is None and expect.max_retries is None:
            finding.severity = "error"
        if seen[key] <= LOOP_AFTER + 1:
            yield finding
    for before, step in pairwise(steps):
        if (
            step.thought
            and before.thought
            and before.turn == step.turn
            and len(steps) > 3
            and nearly_same(before.thought, step.thought)
        ):
            yield _warn(
                step,
                "repeated_thought",
                msg("nearly the same thought as the step before: {thought}", thought=jsontext.brief(step.thought)),
            )
            break
    if crash := crash_in(trace, "steps"):
        yield crash
    if trace.stop in ("max_steps", "max_tokens"):
        message = msg(
            "expected an answer, but the agent was stopped at its {limit} limit after {n} steps",
            limit=trace.stop,
            n=len(steps),
        )
        yield finding_at(steps[-1] if steps else None, "steps", "limit_reached", message)


def crash_in(trace: Trace, score: str) -> Finding | None:
    raised = [result for result in trace.of(ToolResult) if result.raised and trace.stop == "crashed"]
    if not raised:
        return None
    message = msg("the agent crashed when {tool} raised {error}", tool=raised[-1].tool, error=raised[-1].raised)
    return finding_at(raised[-1], score, "no_answer", message)
