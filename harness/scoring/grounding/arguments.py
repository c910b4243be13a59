"""Arguments that nobody gave, and arguments that drift from one retry to the next."""

import re
from collections.abc import Iterator
from typing import Any

from harness.project.tools import Tool
from harness.results.findings import Finding, finding_at
from harness.scoring.failures import failure_of
from harness.scoring.grounding.evidence import Evidence, key_words
from harness.scoring.grounding.identifiers import identifier_source
from harness.scoring.grounding.mentions import identifier, narrow
from harness.text import jsontext, lazy
from harness.text.folding import fold
from harness.trace import ToolCall, ToolResult

_ID_KEYS = frozenset(
    [
        "id",
        "ids",
        "no",
        "number",
        "code",
        "sku",
        "email",
        "phone",
        "account",
        "order",
        "tracking",
        "ref",
        "reference",
        "url",
    ]
)
_ID_SHAPE = lazy.pattern(r"(?=.*\d)[A-Za-z\d][\w-]{3,}|[\w.+-]+@[\w.-]+", re.ASCII)
_DATE_OR_AMOUNT = lazy.pattern(r"\d{4}-\d\d(?:-\d\d.*)?|[\d.-]{1,4}[a-z]{0,3}")


def made_up(call: ToolCall, tool: Tool | None, evidence: Evidence) -> list[tuple[str, str, bool]]:
    """(argument, value, whether it is an identifier) for each value with no source."""
    found = []
    for key, value in _leaves(call.args, ""):
        text = narrow(str(value))
        if text.isalpha() or " " in text or isinstance(value, bool) or value is None:
            continue
        keyed = not _ID_KEYS.isdisjoint(key_words(key)[-1:])
        is_id = bool(_ID_SHAPE.fullmatch(text)) and (keyed or not (text.isdigit() or _DATE_OR_AMOUNT.fullmatch(text)))
        if not is_id and not isinstance(value, int | float):
            continue
        if _has_source(value, text, evidence) or (
            tool and text in jsontext.inline([tool.parameters, tool.description])
        ):
            continue
        found.append((key, str(value), is_id))
    return found


def _leaves(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, key)
    else:
        yield key, value


def _has_source(value: Any, text: str, evidence: Evidence) -> bool:
    if isinstance(value, int | float) and evidence.numbers_between(value, value):
        return True
    if identifier_source(identifier(text), evidence):
        return True
    whole = re.compile(r"(?i)(?<![a-z\d])" + r"[\W_]?".join(re.findall(r"[^\W_]", text)[:80]) + r"(?![a-z\d])")
    return any(whole.search(narrow(seen)) for seen in evidence.texts if len(seen) >= len(text) - 4)


def invented(call: ToolCall, unsourced: list[tuple[str, str, bool]], evidence: Evidence) -> Iterator[Finding]:
    for key, value, is_id in unsourced:
        if is_id:
            digits = max(re.findall(r"\d+", value), key=len, default="")
            # "A-5120" for the user's "5120" is a guess at the format, not an invention.
            reformatted = len(digits) >= 4 and any(
                re.search(rf"(?<![\w-]){digits}(?!\d)", said, re.ASCII) for said in evidence.said
            )
            message = f'{call.tool} was given {key} = "{value}", which neither the user nor any result supplied'
            severity = "warning" if reformatted else "error"
            yield finding_at(call, "tool_calls", "invented_argument", message, quote=value, severity=severity)


def drifting(calls: list[tuple[ToolCall, ToolResult | None]], evidence: Evidence) -> Iterator[Finding]:
    """One rewording after a failure is worth a try. A third spelling that nothing suggested is drift."""
    chains: dict[tuple[str, int], list[ToolCall]] = {}
    for call, result in calls:
        chain = chains.setdefault((call.tool, call.turn), [])
        if chain and chain[-1].step < call.step:
            for key, value in call.args.items():
                spellings = list(dict.fromkeys(c.args[key] for c in [*chain, call] if isinstance(c.args.get(key), str)))
                unprompted = [s for s in spellings[1:] if not any(fold(s) in fold(text) for text in evidence.said)]
                if unprompted and value == unprompted[-1] != chain[-1].args.get(key) and not _is_search(key, spellings):
                    hinted = any(value in r.text for c, r in calls if r and c.id < call.id)
                    severity = "error" if len(unprompted) > 1 and not hinted else "warning"
                    message = f"{call.tool}'s {key} drifts across retries: {' → '.join(spellings)}"
                    yield finding_at(call, "tool_calls", "drifting_argument", message, quote=value, severity=severity)
        chain[:] = [*chain[-8:], call] if result and failure_of(result) else []


def _is_search(key: str, spellings: list[str]) -> bool:
    """Trying other words, days or airports is exploration: the values are not spellings of one thing."""
    if key in ("query", "q", "input", "keyword", "keywords", "thought", "expression") or any(
        s[:1].isdigit() for s in spellings
    ):
        return True
    first = fold(spellings[0])
    return not all(first in fold(s) or fold(s) in first or s.isascii() != first.isascii() for s in spellings[1:])
