"""Reads the messages back out of English that was stored with no ids: old run files, and cassettes' traces.

The catalogue's entries that are marked as stored are the patterns. A hole's name, less any number at its end, says what
may stand in it. One that is not named here holds someone else's words, which are never looked into.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from harness.messages import HOLE, Msg, Unparsed, catalogue, deferred, msg

OURS = frozenset({"cause", "doubt", "error", "fact", "failure", "finding", "hint", "how", "problem", "reason", "who"})
_FIGURE, _WORD = re.compile(r"[-+$]?\d[\d.,/]*(?:e[-+]?\d+)?%?"), re.compile(r"[^\s:]+")
_SHAPES = dict.fromkeys(("n", "a", "b", "step"), _FIGURE) | {"tool": _WORD}
_SHAPES |= dict.fromkeys(("check", "word"), re.compile(r"\S+"))
_QUOTE = re.compile(r'(?<!\\)"')
_LONGEST, _DEEPEST, _MOST_TRIES = 20_000, 24, 2000


class _Pattern(NamedTuple):
    """Each of `holes`, a name with its kind and format, stands between two of `words`.

    A `weak` one says so little that it counts only if every message inside it is recognised too.
    """

    id: str
    words: list[str]
    holes: list[tuple[str, str, str]]
    longest: str
    weak: bool


class _Found(NamedTuple):
    """`size` is how much of the text is in our words."""

    size: int
    value: Any


class _Stored(Unparsed):
    """Looks for its id when that is first asked for, so that a command in English never loads the catalogue."""

    def __getattr__(self, name: str) -> Any:
        if name not in ("id", "args"):
            raise AttributeError(name)
        return getattr(_parsed(self[:]), name)


def recognised(text: str) -> str:
    """A message that equals the text. If the text is none of ours, it is the same in every language."""
    return _Stored(text) if text and type(text) is str else text


@lru_cache(maxsize=4096)
def _parsed(text: str) -> Msg:
    found = _Search().best(text, "", 0) if len(text) <= _LONGEST else None
    return found.value if found else msg("{text}", text=text)


@cache
def _patterns() -> list[_Pattern]:
    found = []
    for template in (template for template, entry in catalogue("zh").items() if entry.stored):
        words, holes, end = [""], [], 0
        for hole in HOLE.finditer(template):
            words[-1] += template[end : hole.start()] + ("" if hole[1] else hole[0][0])
            end = hole.end()
            if hole[1]:
                holes.append((hole[1], "n" if hole[2] else hole[1].rstrip("0123456789"), hole[2] or ""))
                words.append("")
        words[-1] += template[end:]
        weak = len(re.findall("[A-Za-z]+", " ".join(words))) < 2
        found.append(_Pattern(template, words, holes, max(words, key=len), weak))
    # Those that open with a hole may use up the tries on a long text, so they come last.
    return sorted(found, key=lambda pattern: not pattern.words[0])


class _Search:
    """Of the ways to read a text, it takes the one that accounts for most of it."""

    def __init__(self) -> None:
        self._tries = 0
        self._known: dict[tuple[str, str], _Found | None] = {}

    def best(self, text: str, kind: str, depth: int) -> _Found | None:
        key = (text, kind if kind in ("", "fact", "how") else "other")
        if key not in self._known:
            self._known[key] = None
            if text and depth < _DEEPEST:
                self._known[key] = max(self._readings(text, kind, depth), key=lambda found: found.size, default=None)
        return self._known[key]

    def _readings(self, text: str, kind: str, depth: int) -> Iterator[_Found]:
        for pattern in _patterns():
            words = pattern.words
            if not (text.startswith(words[0]) and text.endswith(words[-1]) and pattern.longest in text):
                continue
            if not _may_stand(pattern, kind):
                continue
            for size, args in self._fillings(pattern, 0, text[len(words[0]) :], depth):
                if (message := deferred(pattern.id, **args)()) == text:
                    yield _Found(size + sum(map(len, words)), message)

    def _fillings(self, pattern: _Pattern, index: int, text: str, depth: int) -> Iterator[_Found]:
        if index == len(pattern.holes):
            yield from [] if text else [_Found(0, {})]
            return
        before, after = pattern.words[index : index + 2]
        last = index == len(pattern.holes) - 1
        end = len(text) - len(after) if last else text.find(after)
        while end >= 0 and self._tries < _MOST_TRIES:
            self._tries += 1
            part = text[:end]
            if last or before.endswith('"') or not _ends_inside_quotes(part):
                if found := self._hole(pattern, index, part, depth):
                    for size, rest in self._fillings(pattern, index + 1, text[end + len(after) :], depth):
                        yield _Found(found.size + size, {pattern.holes[index][0]: found.value, **rest})
            end = -1 if last else text.find(after, end + 1)

    def _hole(self, pattern: _Pattern, index: int, part: str, depth: int) -> _Found | None:
        _, kind, spec = pattern.holes[index]
        if kind in OURS:
            required = pattern.weak or not (index or pattern.words[0])
            return self.best(part, kind, depth + 1) or (None if required else _Found(0, part))
        if kind in _SHAPES and not _SHAPES[kind].fullmatch(part):
            return None
        try:
            return _Found(0, (int if spec[-1] in ",d" else float)(part.replace(",", "")) if spec else part)
        except ValueError:
            return None


def _may_stand(pattern: _Pattern, kind: str) -> bool:
    """A lone word, or "{field} is {text}", may well be someone else's, so it is only tried where it is due."""
    if not pattern.weak:
        return True
    if not pattern.holes:
        return kind in ("", "how")
    return kind == "fact" or bool(pattern.words[0]) or pattern.holes[0][1] in (*OURS, *_SHAPES)


def _ends_inside_quotes(text: str) -> bool:
    """A quotation that was cut short is never closed."""
    return len(_QUOTE.findall(text)) % 2 == 1 and not text.rstrip(")").endswith("…")
