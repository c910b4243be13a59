"""What is new in a prompt that an agent writes again at each step."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from os.path import commonprefix

from harness.text import lazy
from harness.tracing.words import Span, Word, outside, words

MOSTLY = 0.5
_ANCHOR_WORDS = 5
_IN_A_VALUE = lazy.pattern(r"[A-Za-z0-9\\]{2}|\d[.,:/-]|[.,:/-]\d")
_CLAUSE_REST = lazy.pattern(r"[^\n;。；{}]{0,24}[A-Za-z0-9.,:/-]*")


@dataclass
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


def revision(old: str, new: str) -> Revision:
    if not old:
        return Revision(new, [(0, len(new))])
    head = _shared(old, new)
    line = old.rfind("\n", 0, head) + 1
    # Lines that were put in may begin as the line after them does.
    if line and len(new) > len(old) and new.endswith("\n" + old[line:]):
        head = line
    tail = _shared(old[head:][::-1], new[head:][::-1])
    gone = words(old, head, len(old) - tail)
    moved = _still_there(gone, words(new, head, len(new) - tail)) if gone else []
    kept = head + tail + sum(end - start for start, end in moved)
    return Revision(
        new, outside([(head, len(new) - tail)], moved), old, min(1, kept / len(old)) if gone else 1, not gone
    )


def _shared(one: str, other: str) -> int:
    """The length of their common beginning, which never ends inside a word or a number."""
    size = len(commonprefix([one, other]))
    while size and any(_IN_A_VALUE.match(text, size - 1) for text in (one, other)):
        size -= 1
    return size


def _still_there(old: list[Word], new: list[Word]) -> list[Span]:
    """Each old word is used once and in order, so a result that repeats an earlier one is still new."""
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
    return spans
