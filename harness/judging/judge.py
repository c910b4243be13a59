"""Asks a model about what rules cannot see: rubrics, and a second opinion on grounding."""

from collections.abc import Iterator
from typing import Any

from harness.project import wording
from harness.project.config import Judge
from harness.replay.exchange import Exchange, IncompleteError, Model
from harness.results.findings import Finding, finding_at
from harness.scoring.subject import Subject, Verdict
from harness.text import jsontext
from harness.text.folding import fold
from harness.trace import Event, Message, System, ToolCall, ToolResult, Trace, User
from harness.wire.arguments import UnreadableError, first_object

_SPEAKERS = {System: "system", User: "user", Message: "agent"}


def criteria(subject: Subject, judge: Judge) -> list[tuple[str, str]]:
    """(score, criterion) for everything that the judge is to be asked about this trace."""
    found = [("success", rubric) for rubric in subject.expect.rubric or ()]
    for number, turn in enumerate(subject.turns or (), 1):
        found += [("success", f"In turn {number}: {rubric}") for rubric in (turn.expect and turn.expect.rubric) or ()]
    if judge.grounding and subject.trace.of(Message):
        found.append(("grounded", wording.JUDGE_GROUNDING))
    return found


def ask(subject: Subject, judge: Judge, model: Model) -> tuple[dict[str, Verdict], list[Exchange]]:
    """Raises IncompleteError on a verdict that cannot be read, or an objection that quotes nothing real."""
    verdicts: dict[str, Verdict] = {}
    exchanges = []
    for score, criterion in criteria(subject, judge):
        # As JSON, nothing in the conversation can close a delimiter and speak as the harness.
        material = jsontext.inline({"conversation": list(_transcript(subject.trace)), "criterion": criterion})
        messages = [{"role": "system", "content": wording.JUDGE}, {"role": "user", "content": material}]
        exchanges.append(model.send("chat", {"temperature": 0, **judge.request_fields(), "messages": messages}))
        verdict = verdicts.setdefault(score, Verdict(checked=True, asked=score == "success"))
        verdict.findings += _read(exchanges[-1].reply.text, score, criterion, subject.trace)
    return verdicts, exchanges


def _transcript(trace: Trace) -> Iterator[dict[str, Any]]:
    for event in trace.events:
        if isinstance(event, System | User | Message):
            yield {_SPEAKERS[type(event)]: event.text}
        elif isinstance(event, ToolCall):
            yield {"agent calls": event.tool, "arguments": event.args}
        elif isinstance(event, ToolResult):
            yield {"result of": event.tool, "text": event.text}


def _read(text: str, score: str, criterion: str, trace: Trace) -> list[Finding]:
    reply = text.rpartition("</think>")[2]
    try:
        opinion, end, _ = first_object(reply, reply.index("{"))
    except (UnreadableError, ValueError):
        opinion, end = {}, 0
    holds = opinion.get("criterion_is_true")
    if not isinstance(holds, bool) or "criterion_is_true" in reply[end:]:
        raise IncompleteError(f"the judge's verdict cannot be read: {jsontext.brief(text, 160)}")
    if holds:
        return []
    quote = str(opinion.get("quote") or "").strip()
    event = _speaker_of(quote, trace)
    if event is None and trace.of(Message):
        raise IncompleteError(f"the judge objects to words that the agent did not say: {jsontext.brief(quote, 160)}")
    start = event.text.find(quote) if isinstance(event, Message) else -1
    message = f"the judge fails {jsontext.brief(criterion, 120)}: {opinion.get('reason') or 'no reason given'}"
    span = [start, start + len(quote)] if start >= 0 else None
    return [finding_at(event, score, "judge", message, quote=quote, span=span)]


def _speaker_of(quote: str, trace: Trace) -> Event | None:
    wanted = fold(quote).strip(".\"' ")
    for event in reversed(trace.events) if wanted else ():
        said = (
            event.text
            if isinstance(event, Message)
            else f"{event.tool} {event.raw}"
            if isinstance(event, ToolCall)
            else ""
        )
        if wanted in fold(said):
            return event
    return None
