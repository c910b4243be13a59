"""Text as words, so that a copy is known whatever its punctuation, case and escaping."""

from collections.abc import Iterable
from typing import NamedTuple

from harness.text import lazy

Span = tuple[int, int]
_TOKEN = lazy.pattern(
    r"\\+(?:u(?P<code>[0-9a-fA-F]{4})|[nrt])?|&#?\w{2,7};|(?P<word>[A-Za-z0-9]+(?:(?<=\d)[.:-]\d+)*|[^\W_])"
)


class Word(NamedTuple):
    text: str
    start: int
    end: int


def words(text: str, start: int = 0, end: int | None = None) -> list[Word]:
    """A letter beyond ASCII is a word of its own, as its escape is."""
    found = []
    for token in _TOKEN.finditer(text, start, len(text) if end is None else end):
        word = token["word"] or (chr(int(token["code"], 16)) if token["code"] else "")
        if word[:1].isalnum():
            found.append(Word(word.lower(), *token.span()))
    return found


def copy_of(original: str, among: list[Word]) -> tuple[Span, bool] | None:
    """Where the longest beginning of `original` first stands, and whether that is all of it."""
    wanted = [word.text for word in words(original)]
    spelt = f" {' '.join(word.text for word in among)} "
    low, high, at = 0, len(wanted), 0
    while low < high:
        count = (low + high + 1) // 2
        if (place := spelt.find(f" {' '.join(wanted[:count])} ")) < 0:
            high = count - 1
        else:
            low, at = count, place
    first = spelt.count(" ", 0, at)
    return ((among[first].start, among[first + low - 1].end), low == len(wanted)) if low else None


def outside(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    """The parts of `spans`, which are in order, that no hole covers."""
    left, ahead = [], sorted(holes, reverse=True)
    for start, end in spans:
        while ahead and ahead[-1][0] < end:
            left.append((start, ahead[-1][0]))
            start = max(start, ahead[-1][1])
            if start > end:
                break
            ahead.pop()
        left.append((start, end))
    return [(start, end) for start, end in left if start < end]


def excerpt(text: str, spans: list[Span]) -> str:
    """Each span that has a word in it, on a line."""
    if spans == [(0, len(text))]:
        return text
    return "\n".join(text[start:end].strip() for start, end in spans if words(text, start, end))
