"""A message as its reader sees it: without JSON's escapes and Markdown's emphasis, and with a way back to both."""

import json
from bisect import bisect_right
from dataclasses import dataclass, field

from harness.scoring.grounding.reading.mentions import narrow
from harness.text import jsontext, lazy

_JSON_ANSWER = lazy.pattern(r"(?s)\s*(?:```(?:json)?\s*)?([\[{].*[\]}])\s*(?:```)?\s*")
_JSON_TOKEN = lazy.pattern(r'"(?P<string>[^"\\]*(?:\\.[^"\\]*)*)"(?P<colon>\s*:)?|(?P<bracket>[\[\]{}])|[^\s,\[\]{}]+')
_JSON_ESCAPE = lazy.pattern(r"(?i:\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\u\w{4}|\\.")
_EMPHASIS = lazy.pattern(r"\*\*|(?<!`)`(?!`)|(?<![\w*])\*(?=\w)|(?<=[\w.!?):])\*(?![\w*])|\\(?=[$_*#.])")
_MASK = lazy.pattern(r"(?<=[A-Za-z\d])(?:\\?\*){3,}(?=[A-Za-z\d@])|(?<=\d)[ -](?:\*{4}[ -])+(?=\d)")
_PROSE_WORDS = 3


@dataclass
class _Rewriting:
    """Text made of pieces of an original. Each piece knows where it starts in both, and where it ends there."""

    parts: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    spans: list[tuple[int, int]] = field(default_factory=list)
    length: int = 0

    def add(self, text: str, start: int, end: int) -> None:
        if text:
            self.parts.append(text)
            self.starts.append(self.length)
            self.spans.append((start, end))
            self.length += len(text)

    def original(self, start: int, end: int) -> tuple[int, int]:
        first, last = bisect_right(self.starts, start) - 1, bisect_right(self.starts, end - 1) - 1
        whole = end == self.starts[last] + len(self.parts[last])
        return (
            self.spans[first][0] + start - self.starts[first],
            self.spans[last][1] if whole else self.spans[last][0] + end - self.starts[last],
        )


class PlainText:
    def __init__(self, written: str) -> None:
        self._rewritings: list[_Rewriting] = []
        found = _JSON_ANSWER.fullmatch(written)
        self.data = jsontext.as_value(found[1]) if found and '"' in written else None
        if found and isinstance(self.data, dict | list) and _is_json(found[1]):
            written = self._apply(_from_json(written, *found.span(1)))
        if "*" in written or "`" in written or "\\" in written:
            written = _MASK.sub(lambda mask: "•" * len(mask[0]), written)  # Its stars are no emphasis.
            written = self._apply(_without_emphasis(written))
        self.text = narrow(written)

    def _apply(self, rewriting: _Rewriting) -> str:
        self._rewritings.append(rewriting)
        return "".join(rewriting.parts)

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of `text` stands in the message as it was written."""
        for rewriting in reversed(self._rewritings):
            start, end = rewriting.original(start, end)
        return start, end


def _is_json(text: str) -> bool:
    try:
        jsontext.loads(text)
    except ValueError:
        return False
    return True


def _without_emphasis(text: str) -> _Rewriting:
    rewriting, position = _Rewriting(), 0
    for mark in _EMPHASIS.finditer(text):
        rewriting.add(text[position : mark.start()], position, mark.start())
        position = mark.end()
    rewriting.add(text[position:], position, len(text))
    return rewriting


def _from_json(text: str, start: int, end: int) -> _Rewriting:
    """Prose stands by itself. Other values become a list of "key: value" lines, indented as they are nested."""
    rewriting, depth = _Rewriting(), 0
    tokens = list(_JSON_TOKEN.finditer(text, start, end))
    key = None
    for token in tokens:
        at, string = token.start(), token["string"]
        if token["colon"]:
            key = token
            continue
        if token["bracket"] in ("]", "}"):
            depth -= 1
            rewriting.add("\n", at, at)
            continue
        prose = string and (len(tokens) == 4 or string.count(" ") >= _PROSE_WORDS or "。" in string or "\\n" in string)
        if not prose and (key or not token["bracket"]):
            rewriting.add("  " * depth + "- ", at, at)
            if key:
                rewriting.add(key["string"].replace("_", " "), *key.span("string"))
                rewriting.add(": ", at, at)
        if token["bracket"]:
            depth += 1
        elif string is None:
            rewriting.add(token[0], *token.span())
        else:
            _add_unescaped(rewriting, text, *token.span("string"))
        rewriting.add("\n", token.end(), token.end())
        key = None
    return rewriting


def _add_unescaped(rewriting: _Rewriting, text: str, start: int, end: int) -> None:
    for escape in _JSON_ESCAPE.finditer(text, start, end):
        rewriting.add(text[start : escape.start()], start, escape.start())
        rewriting.add(json.loads(f'"{escape[0]}"'), *escape.span())
        start = escape.end()
    rewriting.add(text[start:end], start, end)
