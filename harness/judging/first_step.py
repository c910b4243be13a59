"""Asks the judge at which step a failed conversation first went wrong."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from harness.judging.excerpts import shortened
from harness.judging.grounding import PART_BYTES
from harness.messages import msg
from harness.results.result import Result
from harness.scoring.judged import read_opinion, transcript_of
from harness.scoring.verdict import CheckError
from harness.text import jsontext

_MAX_FAILURES = 12


class FirstStep(NamedTuple):
    """`step` is None if none stands out."""

    step: int | None
    reason: str
    cause: str


def material_on(result: Result, causes: Mapping[str, str]) -> dict[str, Any]:
    """`causes` has a title for each name that it may choose."""
    failures = [str(f.message) for f in result.findings if f.severity == "error" or f.score == "tool_calls"]
    lines = shortened(list(transcript_of(result.trace, steps=True)), " ".join(failures), PART_BYTES)
    return {"conversation": list(filter(None, lines)), "failures": failures[:_MAX_FAILURES], "causes": dict(causes)}


def first_step_in(reply: str, result: Result) -> FirstStep:
    """Raises CheckError if it is no verdict, or names a step that was not taken."""
    step, opinion = read_opinion(reply, "step", lambda step: True)
    if step is not None and str(step) not in {str(event.step) for event in result.trace.events if event.step}:
        raise CheckError(msg("it names step {step}, which the agent did not take", step=jsontext.brief(step, 40)))
    reason, cause = (jsontext.as_text(opinion.get(key) or "") for key in ("reason", "cause"))
    return FirstStep(step and int(step), reason, cause)
