"""Cuts texts into plain and marked pieces, so that the page needs no offsets of its own."""

from typing import Any

from harness.results.findings import Source
from harness.text import jsontext

Mark = tuple[int, int, dict[str, Any]]


def pieces(text: str, marks: list[Mark]) -> list[Any]:
    """Strings and [text, mark] pairs. Of marks that overlap, the one listed first wins."""
    kept: list[Mark] = []
    for start, end, mark in marks:
        if 0 <= start < end <= len(text) and all(end <= other[0] or other[1] <= start for other in kept):
            kept.append((start, end, mark))
    cut: list[Any] = []
    position = 0
    for start, end, mark in sorted(kept, key=lambda item: item[0]):
        cut += [text[position:start], [text[start:end], mark]]
        position = end
    return [piece for piece in [*cut, text[position:]] if piece]


def locate(source: Source, text: str, value: Any) -> tuple[int, int] | None:
    """Where a source stands in `text`. For an object or a list, `text` must be `jsontext.inline(value)`."""
    offset, path = 0, source.path if source.path.startswith("[") else f".{source.path}" * bool(source.path)
    while path and isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        position = offset + 1
        for key, item in items:
            step, label = (f".{key}", f"{jsontext.inline(key)}: ") if isinstance(value, dict) else (f"[{key}]", "")
            if path.startswith(step) and (path == step or path[len(step)] in ".["):
                offset, value, path = position + len(label), item, path[len(step) :]
                break
            position += len(label) + len(jsontext.inline(item)) + 2
        else:
            break
    end = offset + len(jsontext.inline(value)) if offset else len(text)
    start = text.find(source.text, offset, end) if source.text else -1
    return (start, start + len(source.text)) if start >= 0 else (offset, end) if offset else None
