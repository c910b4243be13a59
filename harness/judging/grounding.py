"""Asks the judge what an agent made up: once for a conversation, or once for each part of a very long one."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.judging.excerpts import pieces_of, shortened, size_of
from harness.project.tools import Tool
from harness.results.findings import Finding
from harness.scoring.grounding.effects import deeds_in, is_silent, only_reads
from harness.scoring.grounding.lexicon import key_words
from harness.scoring.judged import read_opinion, transcript_of
from harness.scoring.standard import Objection
from harness.text import jsontext, lazy
from harness.trace import Trace

PART_BYTES = 120_000
"""About 30,000 tokens of English, or 40,000 characters of Chinese."""
_MAX_LEADS, _MAX_TOOLS, _DESCRIPTION_CHARS = 20, 30, 400
_WORDS = lazy.pattern(r"\S \S|[\u4e00-\u9fff]{2}")
_SENTENCE = lazy.pattern(r"(?:\b[^\W\d_]+,? ){3}[^\W\d_]|[\u4e00-\u9fff]{6}")
_OF_A_CALL = "This text is in the next call. Check it only if it tells a person something, as a mail or a comment does."
Line = dict[str, Any]


def parts_of(
    trace: Trace, tools: Mapping[str, Tool], leads: Sequence[Finding], allowed: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Each statement is in one part, with all the evidence before it, or with as much as fits of what bears on it."""
    lines = [shown for line in transcript_of(trace) for shown in (*_sent_with(line, tools), line)]
    called = {line.get("agent calls") for line in lines}
    offered = [
        tool for tool in tools.values() if tool.description and (len(tools) <= _MAX_TOOLS or tool.name in called)
    ]
    known: Line = {"tools": {tool.name: tool.description[:_DESCRIPTION_CHARS] for tool in offered}, "today": trace.now}
    known["values that are right, and need no source"] = list(allowed)
    about = {key: value for key, value in known.items() if value}
    parts = []
    for conversation in [lines] if size_of(lines) <= PART_BYTES else _split(lines):
        said = "\n".join(line.get("agent", "") for line in conversation)
        doubted = [{"quote": f.quote, "doubt": str(f.message)} for f in leads if f.quote and f.quote in said]
        parts.append({**about, "conversation": conversation, "leads": doubted[:_MAX_LEADS]})
    return parts


def _sent_with(line: Line, tools: Mapping[str, Tool]) -> list[Line]:
    """A mail's body is said to somebody too."""
    tool = line.get("agent calls", "")
    words, is_marked = key_words(tool), tool in tools and tools[tool].side_effect
    if not (is_marked or (words and not only_reads(words[0]) and not is_silent(tool))):
        return []
    texts = list(_texts_in(line["arguments"], _WORDS if "send" in deeds_in(tool) else _SENTENCE))
    return [{"agent": "\n".join(texts), "note": _OF_A_CALL}] if texts else []


def _texts_in(value: Any, shape: re.Pattern[str]) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item, shape)
    elif isinstance(value, str) and shape.search(value) and size_of(value) <= PART_BYTES // 8:
        yield value


def _split(lines: list[Line]) -> list[list[Line]]:
    spoken = [(place, text) for place, line in enumerate(lines) for text in _paragraphs(line.get("agent", ""))]
    total = sum(size_of(text) for _, text in spoken)
    share = min(total / math.ceil(size_of(lines) / PART_BYTES), PART_BYTES / 4)
    groups: list[dict[int, str]] = []
    for place, text in spoken:
        if not groups or size_of(list(groups[-1].values())) >= share:
            groups.append({})
        groups[-1][place] = groups[-1].get(place, "") + text
    return [_with_evidence(group, lines) for group in groups]


def _paragraphs(text: str) -> list[str]:
    most = PART_BYTES // 16
    return [
        line[start : start + most] for line in text.splitlines(keepends=True) for start in range(0, len(line), most)
    ]


def _with_evidence(group: dict[int, str], lines: list[Line]) -> list[Line]:
    places = [place for place, line in enumerate(lines[: max(group)]) if "agent" not in line]
    room = PART_BYTES - size_of(list(group.values()))
    evidence = zip(places, shortened([lines[place] for place in places], " ".join(group.values()), room), strict=True)
    kept = {**dict(evidence), **{place: {"agent": text} for place, text in group.items()}}
    return [kept[place] for place in sorted(kept) if kept[place]]


def second_looks(trace: Trace, objections: Sequence[Objection]) -> list[dict[str, Any]]:
    """A part may have left out what supports a statement. So one that is said to have no support is put beside all
    the evidence, a stretch at a time.
    """
    lines, doubted = list(transcript_of(trace)), "\n".join(o.quote for o in objections if not o.evidence)
    if not doubted or size_of(lines) <= PART_BYTES:
        return []
    stretches: list[list[Line]] = [[]]
    room = left = max(PART_BYTES - size_of(doubted), PART_BYTES // 2)
    for piece in pieces_of([line for line in lines if "agent" not in line], PART_BYTES // 16):
        if (left := left - size_of(piece)) < 0:
            stretches, left = [*stretches, []], room - size_of(piece)
        stretches[-1].append(piece)
    return [{"conversation": [*stretch, {"agent": doubted}], "leads": []} for stretch in stretches]


def upheld(objections: Sequence[Objection], looks: Sequence[Sequence[Objection]]) -> list[Objection]:
    """Without those that some stretch of the evidence cleared."""

    def stands(doubted: Objection, look: Sequence[Objection]) -> bool:
        return any(again.quote in doubted.quote or doubted.quote in again.quote for again in look)

    return [o for o in objections if o.evidence or all(stands(o, look) for look in looks)]


def objections_in(reply: str) -> list[Objection]:
    """Raises CheckError if it is no verdict."""
    found, _ = read_opinion(reply, "objections", _is_a_list_of_quotes)
    return [Objection(item["quote"], _said(item.get("evidence")), _said(item.get("reason"))) for item in found or ()]


def _said(value: Any) -> str:
    """Models write these for an empty field."""
    text = jsontext.as_text(value or "").strip()
    return "" if text.lower().strip("().。") in ("n/a", "none", "empty", "null", "无", "空") else text


def _is_a_list_of_quotes(value: Any) -> bool:
    quotes = isinstance(value, list) and all(isinstance(i, dict) and isinstance(i.get("quote"), str) for i in value)
    return quotes or value is None
