"""Tells which field a number is said to be, from the words before it."""

from functools import lru_cache

from harness.scoring.grounding import tables
from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Column, Evidence, stem
from harness.scoring.grounding.mentions import Mention
from harness.text import lazy

_WORD = lazy.pattern(r"[a-z]{3,}")
_SYNONYMS = {stem(word): key for key, words in tables.FIELD_WORDS.items() for word in words.split() if word.isascii()}
_CHINESE = {word: key for key, words in tables.FIELD_WORDS.items() for word in words.split() if not word.isascii()}
# Too general to point at one field.
_VAGUE = frozenset(
    map(
        stem,
        [
            "all",
            "main",
            "value",
            "data",
            "list",
            "total",
            "time",
            "number",
            "count",
            "current",
            "result",
            "item",
            "like",
            "the",
            "per",
        ],
    )
)


@lru_cache(maxsize=1024)
def words_in(low: str) -> list[tuple[int, str]]:
    """Each word that could name a field, with where it ends."""
    found = [(word.end(), _SYNONYMS.get(root := stem(word[0]), root)) for word in _WORD.finditer(low)]
    if not low.isascii():
        found += [(low.find(word) + len(word), key) for word, key in _CHINESE.items() if word in low]
    return sorted(item for item in found if item[1] not in _VAGUE)


@lru_cache(maxsize=4096)
def _names(words: frozenset[str]) -> frozenset[str]:
    return frozenset(_SYNONYMS.get(word) or _CHINESE.get(word, word) for word in words) - _VAGUE


def is_named(column: Column, low: str) -> bool:
    names = _names(column.own_words)
    return any(word in names for _, word in words_in(low)) or any(w > "z" and w in low for w in column.own_words)


def named_columns(mention: Mention, clause: Clause, evidence: Evidence) -> tuple[list[Column], int]:
    """The fields that the nearest naming word before the mention points at, and how many characters away it is."""
    dimension = tables.DIMENSIONS[mention.unit] if mention.unit else None
    columns = [
        column
        for column in evidence.columns
        if column.facts[-1].kind == mention.kind
        and column.dimension != "label"
        and (column.dimension == dimension or not dimension or not column.dimension)
    ]
    columns = [column for column in columns if column.dimension == dimension] or columns if dimension else columns
    sentence = clause.sentence
    position = mention.start - sentence.start
    words = words_in(sentence.low) if columns else []
    if not sentence.low.isascii():
        keys = {word for column in columns for word in column.own_words if not word.isascii()}
        words = sorted(
            [*words, *((at + len(key), key) for key in keys if (at := sentence.low.rfind(key, 0, position)) >= 0)]
        )
        if mention.kind == "time":  # As in 18:05起飞, where the verb follows.
            position = mention.end - sentence.start + 2
    for end, word in reversed(words):
        if end <= position:
            named = [c for c in columns if word in _names(c.own_words)] or [
                c for c in columns if word in _names(c.words)
            ]
            if named:
                return named, max(0, mention.start - sentence.start - end)
    return [], 0
