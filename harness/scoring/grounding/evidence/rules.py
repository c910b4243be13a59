"""Tells a number that a prompt sets as a threshold from one that it states as a fact."""

from harness.scoring.grounding.lexicon import COMMON, cue, stem
from harness.scoring.grounding.reading.mentions import Mention
from harness.text import lazy
from harness.text.folding import terms

BOUND = cue("bound")
_BEFORE, _AFTER = cue("bound", "{} ?$"), cue("bound", " ?{}")
_SENTENCE_END = lazy.pattern(r"[.!?;](?:\s|$)|[\n。！？；]")
_CONDITION = lazy.pattern(r"[^,，]*[,，]")
_REACH = 200


def topic(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in terms(text) if word not in COMMON)


def rule_at(text: str, mention: Mention) -> frozenset[str] | None:
    """If the number is a threshold, the words of its rule, less the condition that it opens."""
    before = _SENTENCE_END.split(text[max(0, mention.start - _REACH) : mention.start].lower())[-1]
    after = _SENTENCE_END.split(text[mention.end : mention.end + _REACH].lower())[0]
    if not (_BEFORE.search(before) or _AFTER.match(after)):
        return None
    condition = _CONDITION.match(after)
    return topic(f"{before} {after[condition.end() if condition else 0 :]}")
