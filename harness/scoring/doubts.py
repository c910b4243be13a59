"""The detector's warnings, each with the little of the conversation that bears on it, for the judge to settle."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from harness.results.findings import Finding
from harness.scoring.verdict import Subject
from harness.text import jsontext, lazy, shapes
from harness.text.folding import terms
from harness.trace import Event, Message, System, ToolCall, ToolResult, Trace, User

_SENTENCE_END = lazy.pattern(r"[。！？\n]|[.!?](?=\s)|\\n")
_SENTENCE_REACH = 300
_PIECE_CHARS = 400
_EVIDENCE_CHARS = 2000


@dataclass
class Doubt:
    """The warnings on one sentence. `material` holds none of their wording, which may change between releases."""

    warnings: list[Finding]
    material: dict[str, Any]


def doubts_in(subject: Subject) -> list[Doubt]:
    """What may be in an image, a file or a hidden result is left out, since the judge would not see it either."""
    trace = subject.trace
    findings, _ = subject.detected()
    by_sentence: dict[tuple[int, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        message = trace.events[finding.event or 0]
        if finding.severity == "warning" and finding.span and isinstance(message, Message):
            if not any(
                getattr(event, "attachments", 0) or getattr(event, "hidden", 0) for event in trace.events[: message.id]
            ):
                by_sentence[message.id, _sentence(message.text, *finding.span)].append(finding)
    return [
        Doubt(
            warnings,
            {
                "evidence": _evidence(trace, event, sentence, warnings),
                "sentence": sentence,
                "doubted": [warning.quote for warning in warnings],
            },
        )
        for (event, sentence), warnings in by_sentence.items()
    ]


def _sentence(text: str, start: int, end: int) -> str:
    earliest, latest = max(0, start - _SENTENCE_REACH), end + _SENTENCE_REACH
    opening = max((mark.end() for mark in _SENTENCE_END.finditer(text, earliest, start)), default=earliest)
    closing = _SENTENCE_END.search(text, end, latest)
    return text[opening : closing.end() if closing else latest].strip()


def _evidence(trace: Trace, before: int, sentence: str, warnings: list[Finding]) -> list[dict[str, str]]:
    """The pieces that share the rarest words with the sentence, and those that the warnings point at, in order."""
    pieces = [(event, text) for event in trace.events[:before] for text in _pieces(event)]
    wanted = set(terms(sentence))
    shared = [wanted.intersection(terms(text)) for _, text in pieces]
    spread = Counter(term for found in shared for term in found)
    sources = [warning.evidence for warning in warnings if warning.evidence]

    def weight(index: int) -> tuple[float, int]:
        event, text = pieces[index]
        pointed_at = any(source.event == event.id and source.text in text for source in sources)
        return pointed_at + sum(1 / spread[term] for term in shared[index]), index

    chosen, room = [], _EVIDENCE_CHARS
    for index in sorted(range(len(pieces)), key=weight, reverse=True):
        if len(pieces[index][1]) <= room:
            chosen.append(index)
            room -= len(pieces[index][1])
    return [{_label(pieces[index][0]): pieces[index][1]} for index in sorted(chosen)]


def _pieces(event: Event) -> list[str]:
    if isinstance(event, ToolCall):
        return [jsontext.brief(event.args, _PIECE_CHARS)]
    if not isinstance(event, System | User | ToolResult):
        return []
    text = jsontext.as_text(shapes.opened(event.text)) if isinstance(event, ToolResult) else event.text
    # Pieces overlap a little, so that no value is cut off from its name.
    return [text[start : start + _PIECE_CHARS] for start in range(0, max(1, len(text) - 50), _PIECE_CHARS - 50)]


def _label(event: Event) -> str:
    if isinstance(event, ToolCall | ToolResult):
        return f"{'call' if isinstance(event, ToolCall) else 'result'} of {event.tool}"
    return event.type
