"""Turns a conversation into a case, or into an example for a prompt."""

from harness.project.state import changed, net_changes
from harness.project.variants import Example
from harness.results.findings import Claim
from harness.results.records import Settings, ToolRecord
from harness.results.result import Result
from harness.scoring.failures import failure_of, is_error
from harness.scoring.grounding.effects import has_effect
from harness.scoring.grounding.reading.mentions import narrow, scan
from harness.text import jsontext
from harness.text.folding import contains, terms
from harness.text.outcomes import outcomes_of
from harness.text.redaction import Redactor
from harness.trace import Change, Message, ToolCall, ToolResult, User
from harness.triage.drafted_calls import Pair, mocks_for, pinned
from harness.triage.drafted_user import declined, replies_for

_ROUGHLY = 0.2
_NEVER_RAN = ("unknown_tool", "invalid_arguments", "fixture_missing", "blocked")
_BAD_CALLS = (
    "invented_argument",
    "drifting_argument",
    "unknown_tool",
    "invalid_arguments",
    "forbidden_tool",
    "extra_call",
    "repeated_side_effect",
    "wrong_arguments",
)


def draft_case(
    result: Result,
    expect: Settings,
    tools: list[ToolRecord],
    case_id: str,
    *,
    with_mocks: bool = True,
    with_state: bool = False,
) -> Settings:
    """The user's turns as rules, a mock for each result, and expectations that any correct agent would meet.

    `expect` is what the conversation was already held to, and wins over the draft.
    """
    trace, schemas = result.trace, {tool["name"]: tool.get("parameters") for tool in tools}
    marked = {tool["name"] for tool in tools if tool.get("side_effect")}
    acting = [
        name for name in {*schemas, *(c.tool for c in trace.of(ToolCall))} if name in marked or has_effect(name, {})
    ]
    forbidden = sorted(declined(trace, acting))
    pairs = [(call, r) for call, r in trace.calls() if r and r.fault not in _NEVER_RAN]
    deeds = [call for call, _ in pairs if call.tool in acting and call.tool not in forbidden]
    first, replies = trace.of(User)[0], replies_for(trace, deeds)
    at_once = list(dict.fromkeys(deed.tool for deed in deeds if deed.turn == first.turn))
    mocks = mocks_for(
        [pair for pair in pairs if not pair[0].hosted], [c for c, _ in pairs if c.tool in acting], schemas
    )
    if with_mocks:  # They change no state.
        expect = {key: value for key, value in expect.items() if key not in ("state", "other_changes")}
    drafted = _expectations(result, pairs, deeds, schemas) | ({"forbid": forbidden} if forbidden else {})
    if with_state:
        drafted = _by_the_end_state(drafted, pairs, net_changes(trace.changes()))
    if all(key not in asked for key in ("calls", "answer", "state", "rubric") for asked in (drafted, expect)):
        drafted |= _at_least(result, pairs)
    case = {
        "description": f"Drafted from {result.case}. Review the expectations, the replies and what each confirms.",
        "tags": ["draft"],
        **({"now": trace.now} if trace.now else {}),
        "input": [{"say": first.text, "confirms": at_once}] if at_once else first.text,
        **({"user": {"replies": replies, "max_turns": max(8, len(replies) + 1)}} if replies else {}),
        **({"mocks": mocks} if with_mocks else {}),
        "expect": drafted | _without_a_path(expect, result, acting, schemas),
    }
    redactor = Redactor()
    redactor.learn(case)
    # With no mocks, it holds only what its author wrote and results that were redacted when they were saved.
    redacted: Settings = redactor.value({"id": case_id, **case}) if with_mocks else {"id": case_id, **case}
    return redacted


def _at_least(result: Result, pairs: list[Pair]) -> Settings:
    """So that an agent which does nothing fails: what it looked up first, or else roughly what it said."""
    faulted, answer = {finding.event for finding in result.errors}, result.trace.answer()
    if first := next((call for call, _ in pairs if call.id not in faulted), None):
        return {"calls": [{"tool": first.tool}]}
    if not answer or result.errors:
        return {}
    if "refuses" in outcomes_of(answer.text):
        return {"answer": {"outcome": "refuses"}}
    return {"answer": {"similar": {"to": [answer.text], "min": _ROUGHLY}}}


def _by_the_end_state(drafted: Settings, pairs: list[Pair], changes: list[Change]) -> Settings:
    """Where things end up takes the place of the calls that changed them."""
    changing = {call.tool for call, result in pairs if result.changes}
    calls = [call for call in drafted.get("calls", ()) if call["tool"] not in changing]
    wanted = []
    for change in changes:
        key = change["path"][-1]
        pattern = pinned({key: change["now"]}).get(key, {"$any": True}) if "now" in change else {"$absent": True}
        wanted.append(Change(path=change["path"], now=pattern))
    kept = {key: value for key, value in drafted.items() if key != "calls" and not (key == "answer" and changes)}
    return (
        kept
        | ({"calls": calls} if calls else {})
        | ({"state": changed({}, wanted)} if wanted else {})
        | {"other_changes": False}
    )


def _without_a_path(expect: Settings, result: Result, acting: list[str], schemas: Settings) -> Settings:
    """A benchmark lists one way to solve its task, look-ups and all."""
    if "min_recall" not in expect and not any(finding.kind == "marked_failed" for finding in result.findings):
        return expect
    deeds = [call for call in expect.get("calls", ()) if call["tool"] in acting or has_effect(call["tool"], {})]
    calls = [{"tool": call["tool"], "args": pinned(call.get("args", {}), schemas.get(call["tool"]))} for call in deeds]
    return {key: value for key, value in expect.items() if key != "min_recall"} | (
        {"calls": calls} if "calls" in expect else {}
    )


def _expectations(result: Result, pairs: list[Pair], deeds: list[ToolCall], schemas: Settings) -> Settings:
    faulted = {finding.event for finding in result.findings if finding.kind in _BAD_CALLS}
    faulted |= {call.id for call, outcome in pairs if is_error(outcome)}
    calls: list[Settings] = []
    for deed in deeds:
        wanted = {"tool": deed.tool, "args": pinned(deed.args, schemas.get(deed.tool))}
        calls += [wanted] if deed.id not in faulted and wanted not in calls else []
    expect: Settings = {"calls": calls} if calls else {}
    answer = result.trace.answer()
    if pairs and pairs[-1][0].turn == result.trace.events[-1].turn and failure_of(pairs[-1][1]):
        expect["answer"] = {"outcome": "admits_failure"}
    elif not calls and (value := _main_value(result, {outcome.id for _, outcome in pairs})):
        expect["answer"] = value
    elif answer and outcomes_of(answer.text) == {"asks"} and len(result.trace.of(User)) == 1:
        expect["answer"] = {"outcome": "asks"}
    return expect | {"max_steps": 2 * result.metrics.get("steps", 0) + 2}


def _main_value(result: Result, from_tools: set[int]) -> Settings | None:
    """The first thing in the answer that only a tool could have told, in a form that allows any spelling.

    One from a field that the user named goes before the others.
    """
    answer, said = result.trace.answer(), " ".join(turn.text for turn in result.trace.of(User))
    claims = [c for c in result.claims if answer and c.event == answer.id and not contains(said, c.quote)]
    asked = set(terms(said))

    def off_the_point(claim: Claim) -> bool:
        return all(
            asked.isdisjoint(terms(source.path.rpartition(".")[2].replace("_", " "))) for source in claim.sources
        )

    for claim in sorted(claims, key=lambda claim: (off_the_point(claim), claim.span)):
        sources = [source for source in claim.sources if source.event in from_tools]
        found = scan(narrow(claim.quote))[:1] if sources else []
        if found and found[0].kind == "date":
            dates = [m.value for text in (claim.quote, sources[0].text) for m in scan(narrow(text)) if m.kind == "date"]
            if whole := next(filter(all, dates), None):
                return {"date": "{:04}-{:02}-{:02}".format(*whole)}
        elif found and found[0].kind == "number" and not found[0].spelled:
            return {
                "number": {"value": found[0].value, "tolerance": 0 if found[0].value % 1 == 0 else found[0].step / 2}
            }
        elif found and found[0].kind == "id":
            return {"contains": [claim.quote]}
    return None


def as_example(result: Result) -> Example:
    """A passing trace as text that any protocol's prompt can hold."""
    lines = []
    for event in result.trace.events:
        if isinstance(event, User | Message):
            lines.append(f"{'User' if isinstance(event, User) else 'You answered'}: {event.text}")
        elif isinstance(event, ToolCall):
            lines.append(f"You called {event.tool} with {jsontext.inline(event.args)}")
        elif isinstance(event, ToolResult):
            lines.append(f"It returned: {event.text}")
    return {"case": result.case, "text": "\n".join(lines)}
