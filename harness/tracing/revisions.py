"""What is new in a prompt that an agent writes again at each step."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from os.path import commonprefix

from harness.text import lazy
from harness.tracing.words import Span, Word, outside, words

MOSTLY = 0.5
PROMPT_CHARS = 60
"""A shorter message may come up again in a later one by chance."""
_ANCHOR_WORDS = 5
_IN_A_VALUE = lazy.pattern(r"[A-Za-z0-9\\]{2}|\d[.,:/-]|[.,:/-]\d")
_CLAUSE_REST = lazy.pattern(r"[^\n;。；{}]{0,24}[A-Za-z0-9.,:/-]*")


@dataclass(frozen=True)
class Revision:
    """`fresh` is what `text` adds to `old`, and `kept` the share of that which is still there."""

    text: str
    fresh: list[Span]
    old: str = ""
    kept: float = 0
    only_adds: bool = True

    @property
    def is_rewrite(self) -> bool:
        return self.kept >= MOSTLY

    def in_context(self) -> list[Span]:
        """A value that took another's place means little without the words around it."""
        if self.only_adds:
            return self.fresh
        whole, backwards = [(0, len(self.text))], self.text[::-1]
        wider = [
            (start - _reach(backwards, len(backwards) - start), end + _reach(self.text, end))
            for start, end in self.fresh
        ]
        return outside(whole, outside(whole, wider))


def _reach(text: str, start: int) -> int:
    found = _CLAUSE_REST.match(text, start)
    return len(found[0]) if found else 0


@lru_cache(maxsize=16)
def revision(old: str, new: str) -> Revision:
    if not old:
        return Revision(new, [(0, len(new))])
    head = _shared(old, new)
    line = old.rfind("\n", 0, head) + 1
    # Lines that were put in may begin as the line after them does.
    if line and len(new) > len(old) and new.endswith("\n" + old[line:]):
        head = line
    tail = _shared(old[head:][::-1], new[head:][::-1])
    if not words(old, head, len(old) - tail):
        return Revision(new, outside([(head, len(new) - tail)], []), old, 1)
    # From the front, or a result that repeats the one before it would pass for the old prompt's end.
    moved, used = _still_there(words(old, head), words(new, head))
    tail = _shared(old[max(head, used) :][::-1], new[moved[-1][1] if moved else head :][::-1])
    kept = (head + tail + sum(end - start for start, end in moved)) / len(old)
    fresh = [span for span in outside([(head, len(new) - tail)], moved) if words(new, *span)]
    return Revision(new, fresh, old, min(1, kept), only_adds=False)


def _shared(one: str, other: str) -> int:
    """The length of their common beginning, which never ends inside a word or a number."""
    size = len(commonprefix([one, other]))
    while size and any(_IN_A_VALUE.match(text, size - 1) for text in (one, other)):
        size -= 1
    return size


def _still_there(old: list[Word], new: list[Word]) -> tuple[list[Span], int]:
    """The places of old words, each used once and in order, and where the last of them ended."""
    was, now = [word.text for word in old], [word.text for word in new]
    places: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for place in range(len(was) - _ANCHOR_WORDS + 1):
        places[tuple(was[place : place + _ANCHOR_WORDS])].append(place)
    spans, index, used = [], 0, 0
    while index < len(now):
        starts = places.get(tuple(now[index : index + _ANCHOR_WORDS]), [])
        if (nearest := bisect_left(starts, used)) == len(starts):
            index += 1
            continue
        first, used = index, starts[nearest]
        while index < len(now) and used < len(was) and now[index] == was[used]:
            index, used = index + 1, used + 1
        spans.append((new[first].start, new[index - 1].end))
    return spans, old[used - 1].end if used else 0
