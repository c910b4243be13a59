"""Guards that send an answer back."""

from harness.project import schemas, wording
from harness.running.guards.situation import Situation
from harness.scoring.grounding import detect
from harness.text import jsontext
from harness.trace import GuardAct, Message, Trace
from harness.wire.arguments import unfenced


def answer_schema(now: Situation, answer: str, steps_left: int) -> GuardAct | None:
    """Objects every time, so an answer that never fits ends at the step limit."""
    try:
        problems = wording.problems(
            schemas.violations(now.settings.answer_schema or {}, jsontext.loads(unfenced(answer)))
        )
    except ValueError:
        problems = wording.NOT_JSON
    return GuardAct(text=wording.BAD_ANSWER.format(problems=problems)) if problems else None


def self_check(now: Situation, answer: str, steps_left: int) -> GuardAct | None:
    return GuardAct(text=wording.SELF_CHECK) if steps_left and not now.acted_this_turn("self_check") else None


def grounding(now: Situation, answer: str, steps_left: int) -> GuardAct | None:
    if not steps_left or now.acted_this_turn("grounding"):
        return None
    draft = Trace(list(now.trace.events), now=now.trace.now)
    message = draft.add(Message(text=answer))
    findings, _ = detect(draft, now.variant.tools, now.variant.config.grounding)
    quotes = [f.quote for f in findings if f.event == message.id and f.severity == "error" and f.quote]
    return GuardAct(text=wording.UNSUPPORTED.format(quotes=", ".join(map(jsontext.inline, quotes)))) if quotes else None
