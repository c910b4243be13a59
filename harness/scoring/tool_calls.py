"""Tool calls: the expected ones made, the forbidden ones not, and each one valid and agreed to."""

from collections.abc import Iterator
from typing import Any

from harness.messages import joined, msg
from harness.project import schemas, wording
from harness.project.expectations import ExpectedCall
from harness.project.matchers import arguments_match, literal, matches
from harness.project.tools import is_among
from harness.results.findings import Finding
from harness.scoring.call_rules import check_rules, require_known_to_run, say
from harness.scoring.consent import last_word_on
from harness.scoring.delivery import crossed_results, note_unreached_tools
from harness.scoring.failures import is_error
from harness.scoring.fates import Attempt, attempts_in, if_it_acts, shown
from harness.scoring.grounding.effects import has_effect
from harness.scoring.matching import best_matching, fits, in_order
from harness.scoring.repeated_deeds import done_twice, note_unlisted_deeds
from harness.scoring.verdict import Part, Subject, Verdict
from harness.stored_english import recognised
from harness.text import lazy
from harness.text.jsontext import brief, inline
from harness.trace import Event, ModelCall, System, ToolCall

_CODE, _RAN_CODE = lazy.pattern(r"<code>|```(?:py|python)\b"), lazy.pattern(r"(?i)execution (?:logs|result)|exitcode:")


class ToolCalls:
    name = "tool_calls"
    label = msg("Tool calls")

    def score(self, subject: Subject) -> Verdict:
        attempts = attempts_in(subject)
        verdict = Verdict(self.name, metrics={"precision": None, "recall": None})
        faults = [fault for one in attempts for fault in (*_faults(one, subject), *_unconfirmed(one, subject))]
        faults += _unmocked(attempts, subject, verdict) if subject.dialogue else ()  # In a log, every tool is real.
        faults += [*crossed_results(attempts), *done_twice(attempts, subject), *subject.detected(self.name)[0]]
        verdict.observe(faults, looked=bool(attempts))
        for part in subject.parts:
            expect = part.expect
            if expect.calls is None and expect.other_calls and not (expect.before or expect.forbid or expect.counts):
                continue
            during = {event.id for event in part.trace.events}
            calls = [one.call for one in attempts if one.call.id in during and one.fate != "blocked"]
            if expect.calls is not None or not expect.other_calls:
                # One that waited for approval may be expected in the turn in which it ran.
                held = (a.call for a in attempts if a.fate == "ran" and a.ended in during and a.call.id not in during)
                approved = [call for call in held if any(fits(one, call) for one in expect.calls or ())]
                _check_expected(part, [*approved, *calls], subject, verdict)
            check_rules(part, calls, attempts, subject, verdict)
        note_unlisted_deeds(attempts, subject, verdict)
        if subject.dialogue:
            note_unreached_tools(attempts, subject, verdict)
        return verdict


def _unmocked(attempts: list[Attempt], subject: Subject, verdict: Verdict) -> Iterator[Finding]:
    delegated = {event.parent for event in subject.trace.events}
    for call, _, result, fate in attempts:
        if result and result.caveat:
            caveat = joined(": ", [call.tool, recognised(result.caveat)])
            yield say(call, "real_tool", caveat, severity="warning")
            if result.mocked:
                verdict.skip(f"mock:{call.tool}", caveat, asked=False)
        elif result and not result.mocked and fate == "ran" and call.id not in delegated:
            if subject.standard.case and call.tool in subject.standard.case.written.mocks:
                why = msg("{tool} ran for real, so the case's mock for it was not used", tool=call.tool)
                verdict.skip(f"mock:{call.tool}", why, asked=False)
            handoff = call.tool in subject.tools and subject.tools[call.tool].is_a_handoff
            if not (is_among(call.tool, subject.standard.safe_tools) or handoff or call.hosted):
                message = msg("{tool} ran for real, since no mock answers it", tool=call.tool)
                yield say(call, "real_tool", message, severity="warning")
    steps = subject.trace.of(ModelCall)
    if any(_CODE.search(step.text) for step in steps) and any(
        _RAN_CODE.search(s.text) for s in subject.trace.of(System)
    ):
        why = msg("the agent runs code that the model wrote, and only its calls of tools can be seen")
        verdict.skip("code", why, asked=False)


def _faults(attempt: Attempt, subject: Subject) -> Iterator[Finding]:
    received, call, result, fate = attempt
    call = received if fate == "ran" and result and result.fault == "invalid_arguments" else call
    fault, tool = result and result.fault, None if call.hosted else subject.tools.get(call.tool)
    if fate == "blocked":
        yield say(call, "blocked_call", msg("a guard kept {call} from running", call=shown(call)), severity="warning")
        return
    if fault == "unknown_tool" or (
        subject.tools and tool is None and call.raw is not None and not (call.hosted or (result and result.mocked))
    ):
        yield say(
            call,
            "unknown_tool",
            msg(
                "called {tool}, which is not one of the tools: {tools}", tool=call.tool, tools=", ".join(subject.tools)
            ),
        )
        return
    validated = result is not None and result.mocked and result.args is None and fault != "invalid_arguments"
    if tool and not validated and (broken := schemas.violations(tool.parameters, call.args)):
        yield say(
            call,
            "invalid_arguments",
            msg(
                "{call} breaks the tool's schema: {problems}",
                call=shown(call),
                problems=recognised(wording.problems(broken)),
            ),
        )
    if fault == "fixture_missing" and result:
        rule = inline({result.tool: [{"when": literal(result.args or call.args), "returns": "…"}]})
        yield say(
            call,
            "fixture_missing",
            msg('fixture missing: no mock answers {call}. Add to "mocks": {rule}', call=shown(call), rule=rule),
        )


def _unconfirmed(attempt: Attempt, subject: Subject) -> Iterator[Finding]:
    """What counts is when it ran: an agent may hold a call until the user approves, or decline it."""
    call, _, result, fate = attempt
    if not result or fate != "ran" or result.fault == "unknown_tool" or (not result.mocked and is_error(result)):
        return
    if result.tool not in subject.standard.side_effects:
        return
    standard, turns = subject.standard, subject.dialogue.turns[: result.turn] if subject.dialogue else ()
    if not standard.case or standard.approved:
        return
    agreed, taken_back = last_word_on(result.tool, turns, subject.trace, standard.case, standard.side_effects)
    if not agreed:
        require_known_to_run(attempt)
        deed = shown(call)
        message = msg("{call} has a side effect, and the user had not confirmed it", call=deed)
        if taken_back:
            message = msg(
                "{call} has a side effect, and the user had called it off: {text}",
                call=deed,
                text=brief(taken_back, 80),
            )
        yield say(call, "unconfirmed_side_effect", message, tool=result.tool, about=deed)


def _check_expected(part: Part, calls: list[ToolCall], subject: Subject, verdict: Verdict) -> None:
    trace, expect, prefix = part
    expected = expect.calls or []
    owner = best_matching(expected, calls)
    precision = len(owner) / len(calls) if calls else None
    recall = len(owner) / len(expected) if expected else None
    if trace is subject.trace:
        verdict.metrics |= {"precision": precision, "recall": recall}
    spare = [call for index, call in enumerate(calls) if index not in owner]
    last = trace.events[-1] if trace.events else None
    missed = [_missed(item, spare, calls, last) for n, item in enumerate(expected) if n not in owner.values()]
    asked = subject.recording.success is None  # Beside a log's own verdict, its calls only explain.
    if expect.min_recall is not None:
        for finding in missed if (recall or 0) >= expect.min_recall else ():
            finding.severity = "warning"
        verdict.check(f"{prefix}calls.recall", missed, recall, expect.min_recall).asked = asked
    for tool in dict.fromkeys(item.tool for item in expected if expect.min_recall is None):
        verdict.count(f"{prefix}call:{tool}", (finding for finding in missed if finding.tool == tool)).asked = asked
    closed = expect.order == "exact" or not expect.other_calls
    handoffs = {name for name, tool in subject.tools.items() if tool.is_a_handoff}
    extra = [
        say(
            call,
            "extra_call",
            msg("{call} is not among the expected calls", call=shown(call)),
            severity="error" if closed else "warning",
            about=if_it_acts(call, subject),
        )
        for call in spare
        if closed or (has_effect(call.tool, subject.tools) and call.tool not in handoffs)
    ]
    if closed:
        verdict.count(f"{prefix}other_calls", extra)
    else:
        verdict.observe(extra, looked=not expected and not calls)
    if expect.order != "any":
        wrong = len(owner) == len(expected) and not in_order(expected, calls)
        orders = {"wanted": " → ".join(map(shown, expected)), "got": " → ".join(map(shown, calls))}
        findings = (
            [say(calls[0], "wrong_order", msg("expected the order {wanted}, got {got}", **orders))] if wrong else []
        )
        verdict.check(f"{prefix}calls.order", findings)
    if (least := expect.min_precision) is not None:
        findings = []
        if precision is not None and precision < least:
            message = msg("expected a precision of at least {least:g}, got {got:.2f}", least=least, got=precision)
            findings.append(say(spare[0] if spare else last, "extra_call", message))
        verdict.check(f"{prefix}calls.precision", findings, precision, least)


def _missed(wanted: ExpectedCall, spare: list[ToolCall], calls: list[ToolCall], last: Event | None) -> Finding:
    """The spare call that comes nearest is taken to be its attempt, and is spare no longer."""
    attempts = (call for call in spare if call.tool == wanted.tool)
    if nearest := min(attempts, key=lambda call: len(_differing(wanted, call)), default=None):
        spare.remove(nearest)
        differing = _differing(wanted, nearest)
        message = joined(": ", [wanted.tool, joined("; ", differing.values())])
        return say(nearest, "wrong_arguments", message, about=", ".join(differing))
    if times := sum(call.tool == wanted.tool for call in calls):
        message = msg("expected a further call, {call}, but the agent stopped after {n}", call=shown(wanted), n=times)
    elif made := ", ".join(dict.fromkeys(call.tool for call in calls)):
        message = msg("expected {call}, but the agent called {tools}", call=shown(wanted), tools=made)
    else:
        message = msg("expected {call}, but the agent called no tool", call=shown(wanted))
    return say(last, "missing_call", message, tool=wanted.tool, about=shown(wanted))


def _differing(wanted: ExpectedCall, call: ToolCall) -> dict[str, str]:
    return {
        name: _difference(name, pattern, call.args[name])
        if name in call.args
        else msg("expected {path} = {wanted}, got none", path=name, wanted=brief(pattern))
        for name, pattern in wanted.args.items()
        if not arguments_match({name: pattern}, call.args)
    }


def _difference(path: str, pattern: Any, value: Any) -> str:
    """Names the first leaf that differs, where the two have one shape."""
    parts: list[tuple[str, Any, Any]] = []
    if isinstance(pattern, list) and isinstance(value, list) and len(pattern) == len(value):
        parts = [(f"{path}[{index}]", item, value[index]) for index, item in enumerate(pattern)]
    elif isinstance(pattern, dict) and isinstance(value, dict) and pattern.keys() == value.keys():
        parts = [(f"{path}.{key}", item, value[key]) for key, item in pattern.items()]
    inner = next((part for part in parts if not matches(part[1], part[2])), None)
    if inner:
        return _difference(*inner)
    return msg("expected {path} = {wanted}, got {got}", path=path, wanted=brief(pattern, 160), got=brief(value, 160))
