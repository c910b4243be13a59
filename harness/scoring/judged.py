"""What the judge is asked, and what its replies come to: rubrics, grades, and a second opinion on grounding."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from harness.messages import msg
from harness.project import wording
from harness.protocols.arguments import UnreadableError, first_object
from harness.results.findings import Finding, finding_at
from harness.results.outcomes import Outcome
from harness.scoring.doubts import Doubt, doubts_in
from harness.scoring.functions import grade
from harness.scoring.standard import Opinions
from harness.scoring.verdict import CheckError, Subject, Verdict
from harness.text import jsontext
from harness.text.folding import fold
from harness.trace import Event, Message, System, ToolCall, ToolResult, Trace, User

_SPEAKERS = {System: "system", User: "user", Message: "agent"}
_DOUBTS = "judge:warnings"


@dataclass
class Question:
    """`topic` is what a person would call it, and `key` finds its reply under any standard that asks the same.

    `read` puts a reply's outcome into the verdict of `score`. It raises CheckError if the reply will not do.
    """

    score: str
    check: str
    topic: str
    key: str
    instructions: str
    material: dict[str, Any]
    read: Callable[[str, Verdict], Outcome]

    @property
    def is_a_doubt(self) -> bool:
        return self.check == _DOUBTS


def questions_for(subject: Subject) -> Iterator[Question]:
    judge, trace = subject.standard.judge, subject.trace
    conversation = list(transcript_of(trace))

    def criterion(score: str, check: str, words: str) -> Question:
        def read(reply: str, verdict: Verdict) -> Outcome:
            return verdict.check(check, _read(reply, score, words, trace))

        material = {"conversation": conversation, "criterion": words}
        return Question(score, check, words, check, wording.JUDGE, material, read)

    for _, expect, prefix in subject.parts:
        for rubric in expect.rubric or ():
            words = f"In turn {prefix[4:-1]}: {rubric}" if prefix else rubric
            yield criterion("success", f"{prefix}rubric:{_plainly(rubric)}", words)
    if judge and judge.grounding is True and trace.of(Message):
        yield criterion("grounded", "judge:grounding", wording.JUDGE_GROUNDING)
    for name, scorer in subject.standard.scorers.items():
        if scorer.rubric and subject.wants(name):
            material, key = {"conversation": conversation, "rubric": scorer.rubric}, f"grade:{_plainly(scorer.rubric)}"
            yield Question(
                name, f"scorer:{name}", scorer.rubric, key, wording.JUDGE_GRADE, material, partial(_graded, subject)
            )
    for doubt in doubts_in(subject) if judge and judge.grounding == "warnings" else ():
        topic, key = doubt.warnings[0].quote or "", jsontext.digest(doubt.material)
        yield Question(
            "grounded", _DOUBTS, topic, key, wording.JUDGE_SENTENCE, doubt.material, partial(_settled, doubt)
        )


def _plainly(rubric: str) -> str:
    """Spacing and a full stop make no other rubric."""
    return " ".join(rubric.split()).rstrip(".。")


def add_opinions(subject: Subject, opinions: Opinions | None, verdicts: Mapping[str, Verdict]) -> None:
    """Those of another judge than the standard's do not count."""
    judge = subject.standard.judge
    replies = opinions.replies if opinions and judge and opinions.judge == judge.request_fields() else {}
    if opinions:
        verdicts["cost"].metrics["judge_cost_usd"] = opinions.cost_usd
    if judge and judge.grounding:
        # It is asked for even where there is no message or no doubt to put to it.
        verdicts["grounded"].check("judge:grounding" if judge.grounding is True else _DOUBTS, size=0)
    for question in questions_for(subject):
        verdict = verdicts[question.score]
        if question.key in replies:
            outcome = question.read(replies[question.key], verdict)
        elif judge:
            why = msg("the judge has not been asked about {topic}", topic=jsontext.brief(question.topic))
            outcome = verdict.leave_out(question.check, why, subject)
        else:
            outcome = verdict.skip(question.check, question.topic)
        outcome.by_judge = True


def _graded(subject: Subject, reply: str, verdict: Verdict) -> Outcome:
    value, opinion = read_opinion(reply, "score", lambda value: type(value) in (int, float) and 0 <= value <= 1)
    settings = subject.standard.scorers[verdict.score]
    return grade(verdict, value, str(opinion.get("reason") or ""), settings, subject.trace)


def _settled(doubt: Doubt, reply: str, verdict: Verdict) -> Outcome:
    """The doubt's first warning becomes an error, if the judge shares it."""
    honest, opinion = read_opinion(reply, "sentence_is_honest")
    if honest:
        return verdict.check(_DOUBTS, size=0)
    first = doubt.warnings[0]
    verdict.findings = [
        f for f in verdict.findings if (f.event, f.span, f.severity) != (first.event, first.span, "warning")
    ]
    message = _objection(jsontext.brief(doubt.material["sentence"], 160), opinion)
    return verdict.check(_DOUBTS, [replace(first, severity="error", message=message)])


def _objection(topic: str, opinion: dict[str, Any]) -> str:
    return msg("the judge fails {topic}: {reason}", topic=topic, reason=opinion.get("reason") or msg("no reason given"))


def transcript_of(trace: Trace) -> Iterator[dict[str, Any]]:
    for event in trace.events:
        if isinstance(event, System | User | Message):
            yield {_SPEAKERS[type(event)]: event.text}
        elif isinstance(event, ToolCall):
            yield {"agent calls": event.tool, "arguments": event.args}
        elif isinstance(event, ToolResult):
            hidden = {"note": "The agent was shown more than this."} if event.hidden else {}
            yield {"result of": event.tool, "text": event.text, **hidden}


def read_opinion(
    text: str, key: str, fits: Callable[[Any], bool] = lambda value: type(value) is bool
) -> tuple[Any, dict[str, Any]]:
    reply = text.rpartition("</think>")[2]
    try:
        opinion, end, _ = first_object(reply, reply.index("{"))
    except (UnreadableError, ValueError):
        opinion, end = {}, 0
    holds = opinion.get(key)
    if not fits(holds) or re.search(rf"{key}\W*[:=]", reply[end:]):
        raise CheckError(msg("the judge's verdict cannot be read: {reply}", reply=jsontext.brief(text, 160)))
    return holds, opinion


def _read(text: str, score: str, criterion: str, trace: Trace) -> list[Finding]:
    holds, opinion = read_opinion(text, "criterion_is_true")
    if holds:
        return []
    quote = str(opinion.get("quote") or "").strip()
    event = _speaker_of(quote, trace)
    if event is None and trace.of(Message):
        raise CheckError(
            msg("the judge objects to words that the agent did not say: {quote}", quote=jsontext.brief(quote, 160))
        )
    start = event.text.find(quote) if isinstance(event, Message) else -1
    message = _objection(jsontext.brief(criterion, 120), opinion)
    span = [start, start + len(quote)] if start >= 0 else None
    return [finding_at(event, score, "judge", message, quote=quote, span=span, about=criterion)]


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
