"""What a scorer has to say about a trace."""

from dataclasses import dataclass
from typing import Any

from harness.trace import Event, build

SCORES = ("success", "tool_calls", "steps", "grounded", "cost")


@dataclass
class Source:
    """A place in the evidence: an event, the path inside its value, and the text found there."""

    event: int
    path: str
    text: str


@dataclass
class Finding:
    """A finding of severity "warning" fails nothing. `span` is in code points, in the text of `event`."""

    score: str
    kind: str
    message: str
    severity: str = "error"
    step: int | None = None
    event: int | None = None
    quote: str | None = None
    span: list[int] | None = None
    tool: str | None = None
    evidence: Source | None = None


@dataclass
class Claim:
    """A statement to the user that the evidence bears out. `how` is empty when it was copied or rounded."""

    event: int
    span: list[int]
    quote: str
    sources: list[Source]
    how: str = ""


def claims_from(stored: list[dict[str, Any]]) -> list[Claim]:
    return [build(Claim, {**item, "sources": [build(Source, source) for source in item["sources"]]}) for item in stored]


def finding_at(event: Event | None, score: str, kind: str, message: str, **more: Any) -> Finding:
    if event is not None:
        more = {"step": event.step or None, "event": event.id, "tool": getattr(event, "tool", None), **more}
    return Finding(score, kind, message, **more)
