"""A question of the agent's that no reply rule answers."""

from collections.abc import Mapping

from harness.messages import msg
from harness.project.turns import ReplyRule
from harness.results.findings import OF_UNFINISHED_WORK, Finding, Severity, finding_at
from harness.scoring.verdict import Subject, Verdict, errors_of
from harness.text import jsontext
from harness.text.cues import cue_for
from harness.text.outcomes import outcomes_of, questions_in
from harness.text.similarity import similarity
from harness.trace import Message, ToolCall, Trace
from harness.users.replies import fits

_SAME_QUESTION = 0.8


def note_unanswered(subject: Subject, verdicts: Mapping[str, Verdict]) -> None:
    """Where all that the case asks for was done, the question is only an offer of more, and so a warning."""
    dialogue, last, wanted = subject.dialogue, subject.trace.answer(), subject.expect.answer
    if not (dialogue and dialogue.unanswered and last) or (wanted and "asks" in (wanted.outcome or ())):
        return
    # A wrong state that one of its calls made is the agent's doing.
    errors = errors_of(verdicts.values())
    failing = any(f.kind in OF_UNFINISHED_WORK and not (f.kind == "wrong_state" and f.tool) for f in errors)
    if "asks" not in outcomes_of(last.text):
        if failing and dialogue.if_asked:
            said = msg(
                'the rule that says {say} fits {text}, but "$asks" saw no request in it. If it is one, drop that key',
                say=jsontext.brief(dialogue.if_asked.say, 40),
                text=jsontext.brief(last.text, 120),
            )
            _put_first(finding_at(last, "success", "reply_missing", said), verdicts["success"])
        return
    question = questions_in(last.text) or last.text
    rule = jsontext.inline({"when": {"$regex": cue_for(question)}, "say": "…"})
    message = msg(
        'no reply rule answers {question}. Add to "replies": {rule}', question=jsontext.brief(question, 200), rule=rule
    )
    if dialogue.used_up:
        message = msg(
            '{finding}. The rule that says {say} fits, but has been used its "times"',
            finding=message,
            say=jsontext.brief(dialogue.used_up.say, 40),
        )
    if dialogue.used_up and _asks_again(question, dialogue.used_up, subject.trace):
        failing = True
    severity: Severity = "error" if failing else "warning"
    _put_first(finding_at(last, "success", "reply_missing", message, severity=severity), verdicts["success"])


def _put_first(finding: Finding, verdict: Verdict) -> None:
    verdict.observe([finding])
    verdict.findings.insert(0, verdict.findings.pop())


def _asks_again(question: str, rule: ReplyRule, trace: Trace) -> bool:
    """Whether it was given this rule's answer, did nothing with it, and wants it once more."""
    *earlier, last = trace.of(Message)
    if any(call.turn == last.turn for call in trace.of(ToolCall)):
        return False
    named = isinstance(rule.when, str) or bool(set(rule.when or ()) - {"$asks"})
    alike = any(similarity(question, questions_in(said.text) or said.text) >= _SAME_QUESTION for said in earlier)
    return alike or (named and fits(rule, question))
