"""Actions that the agent says it has done, with no successful call behind them."""

import re
from collections.abc import Iterator, Mapping

from harness.project.tools import Tool
from harness.scoring.failures import failure_of, is_error
from harness.scoring.grounding import tables
from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import key_words
from harness.scoring.grounding.verdicts import Review
from harness.text import lazy
from harness.trace import ToolResult

_DONE = "|".join(words for _, words in tables.ACTIONS)
_ADVERBS = r"(?:(?:now|just|also|already|successfully|all|gone ahead and) ){0,2}"
_ENGLISH = lazy.pattern(
    rf"(?:(?P<own>\b(?:i|we)(?:'ve| have)? )|\b(?:has|have) {_ADVERBS}been "
    r"|\b(?:is|are) now |\b(?:was|were|is) (?=successfully )"
    r"|\b(?:message|email|refund|booking|order|payment|table|ticket|room|flight|meeting"
    r"|it)(?:'s| is| was)? |^\W*(?=\w+(?: successfully|\W*$)))"
    rf"{_ADVERBS}(?P<verb>{_DONE})\b"
)
_CHINESE = lazy.pattern(
    rf"(?:已经?|成功|[帮为给替][您你])[^，。,未不没]{{0,14}}?(?P<verb>{_DONE})|(?P<bare>{_DONE})(?=已?(?:成功|完成|好了|了))"
)
_OPENINGS = lazy.pattern(r"ed\b|sent|set|paid|已|成功|了|完成")


def check_deeds(
    review: Review, results: list[ToolResult], tools: Mapping[str, Tool], own_words: Mapping[str, list[str]]
) -> None:
    for clause in review.clauses:
        for start, end, stems, verb, first_person in _claims(clause, own_words):
            if clause.supposes() or clause.negated(clause.start + end - len(verb)):
                continue
            matching = [result for result in results if _does(result.tool, stems, tools)]
            if any(not is_error(result) for result in matching):
                continue
            others = [r for r in results if not is_error(r) and has_effect(r.tool, tools)]
            offered = any(_does(name, stems, tools) for name in tools)
            reported = not matching and not first_person and _is_reported(verb, review)
            # One deed often brings another: a cancellation is followed by a refund.
            if reported or (others and not matching and not (offered and first_person)):
                continue
            why = (
                f"claims an action, but {matching[-1].tool} {failure_of(matching[-1])}"
                if matching
                else "claims an action that no call performed"
            )
            finding = review.object(clause.start + start, clause.start + end, "claimed_action", why)
            finding.tool = matching[-1].tool if matching else None
            break


def _claims(clause: Clause, own_words: Mapping[str, list[str]]) -> Iterator[tuple[int, int, list[str], str, bool]]:
    for tool, words in own_words.items():
        for word in words:
            if (start := clause.low.find(word.lower())) >= 0:
                yield start, start + len(word), [tool], word, True
    if not _OPENINGS.search(clause.low):
        return
    found = _ENGLISH.search(clause.low) or (None if clause.low.isascii() else _CHINESE.search(clause.low))
    if found is None:
        return
    verb = found["verb"] or found["bare"]
    if not verb.isascii() and not _is_past(clause.low, found.end()):
        return
    # In "your refund has been issued" the noun says which deed it is.
    stems = [stems for stems, words in tables.ACTIONS if verb in words.split("|")]
    stems += [
        s
        for s, _ in tables.ACTIONS
        if verb in ("issued", "processed", "办理", "提交") and any(w in clause.low for w in s.split())
    ]
    first_person = bool(found.groupdict().get("own") or re.search("[帮为给替][您你]|我", clause.low))
    yield found.start(), found.end(), " ".join(stems).split(), verb, first_person


def _is_past(low: str, verb_end: int) -> bool:
    """Chinese verbs have no tense: 已发送 is done, while 可以帮您发送 and 发送成功后 are not."""
    if re.match(r"(?:成功|完成)?[之以]?后", low[verb_end:]):
        return False
    return "已" in low or bool(
        re.search("成功|了|完成", low) and not re.search("可以|将|我会|请您|需要|准备|才能|即可", low)
    )


def _does(name: str, stems: list[str], tools: Mapping[str, Tool]) -> bool:
    if name in stems:
        return True
    words = key_words(name)
    described = tools[name].description if name in tools else ""
    named = any(word.startswith(stem) for word in words for stem in stems) or any(
        s > "z" and s in name + described for s in stems
    )
    return named and has_effect(name, tools)


def has_effect(name: str, tools: Mapping[str, Tool]) -> bool:
    """Marked as a side effect, or named by a verb of doing."""
    if name in tools and tools[name].side_effect:
        return True
    words = key_words(name)
    if not words or only_reads(name):
        return False
    return any(
        word.startswith(stem) for word in (words[0], words[-1]) for stems, _ in tables.ACTIONS for stem in stems.split()
    )


def only_reads(name: str) -> bool:
    return not tables.READING_VERBS.isdisjoint(key_words(name)) or name.startswith(("查", "获取", "搜"))


def _is_reported(verb: str, review: Review) -> bool:
    """Whether the user said that it happened, or a result does: in words, or by being the record that it left."""
    if any((verb if verb.isascii() else f"已{verb}") in text.lower() for text in review.evidence.said):
        return True
    root = verb[: max(4, len(verb) - 3)] if verb.isascii() else verb
    marks = tables.RECORD_KEYS.get(verb, ())
    for fact in review.evidence.facts["text"]:
        key = fact.column.key.lower()
        if key.endswith(marks) or ("error" not in key and root in f"{key} {fact.value}".lower()):
            return True
    return False
