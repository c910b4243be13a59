"""Puts our messages into Chinese as they are shown: by id, or where one is still plain English, by its words.

Each line of chinese.txt is a template and its translation, and the first that fits is used. In a template, {} is any
text, {n} a figure and {w} a word: all are kept. {t} is translated if it can be, and {T} has to be.
{f} is a fact from a result, which only the templates that open with "fact: " translate.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from harness.messages import Msg, translated
from harness.stored_english import OURS

_HOLE = re.compile(r"\{([fntwT]?)\}")
_SHAPES = {"n": re.compile(r"[-+$]?\d[\d.,/]*(?:e[-+]?\d+)?%?|–"), "w": re.compile(r"\S+")}
# Of a mark such as ", " in a long text, only so many places are tried.
_SPLITS_TRIED = 12


class Template(NamedTuple):
    """Each of `holes` stands between two of `words`."""

    words: list[str]
    holes: list[str]
    chinese: str
    longest: str


@cache
def templates() -> list[Template]:
    found = []
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("# "):
            english, _, chinese = line.replace("\\n", "\n").partition(" => ")
            parts = _HOLE.split(english)
            found.append(Template(parts[::2], parts[1::2], chinese, max(parts[::2], key=len)))
    return found


def in_chinese(text: str) -> str:
    """What fits no template, such as a user's or a provider's words, stays as it is."""
    if isinstance(text, Msg):
        return str(translated(_with_plain_parts_translated(text), "zh"))
    body = text.strip()
    return text.replace(body, _translated(body) or body, 1) if body else text


def _with_plain_parts_translated(message: Msg) -> Msg:
    def part(name: str, arg: Any) -> Any:
        if isinstance(arg, Msg):
            return _with_plain_parts_translated(arg)
        return in_chinese(arg) if name in OURS and isinstance(arg, str) else arg

    copy, args = Msg(message), message.args
    copy.id = message.id
    copy.args = [part("", arg) for arg in args] if isinstance(args, list) else {n: part(n, a) for n, a in args.items()}
    return copy


@lru_cache(maxsize=20_000)
def _translated(text: str) -> str | None:
    for words, holes, chinese, longest in templates():
        if longest in text and text.startswith(words[0]) and text.endswith(words[-1]):
            if (filled := next(_fillings(text[len(words[0]) :], words[1:], holes), None)) is not None:
                return _filled_in(chinese, filled)
    return None


def _fillings(text: str, words: Sequence[str], holes: Sequence[str]) -> Iterator[list[str]]:
    if not holes:
        yield from [] if text else [[]]
        return
    ends = (
        [len(text) - len(words[0])] if len(holes) == 1 else [m.start() for m in re.finditer(re.escape(words[0]), text)]
    )
    for end in ends[:_SPLITS_TRIED]:
        part, kind = text[:end], holes[0]
        if end >= 0 and (kind not in _SHAPES or _SHAPES[kind].fullmatch(part)):
            shown = _translated("fact: " * (kind == "f") + part) if kind in ("f", "t", "T") and part else part
            if shown or kind != "T":
                yield from (
                    [shown or part, *rest] for rest in _fillings(text[end + len(words[0]) :], words[1:], holes[1:])
                )


def _filled_in(chinese: str, parts: list[str]) -> str:
    """{} takes the next part, and {0} the first."""
    in_turn = iter(parts)
    return re.sub(r"\{(\d?)\}", lambda hole: parts[int(hole[1])] if hole[1] else next(in_turn), chinese)
