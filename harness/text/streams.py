"""Replaces text that a stream spreads over its events."""

import re
from collections.abc import Iterator
from typing import Any

_Slot = tuple[Any, Any]


def spread_texts(events: list[Any]) -> list[str]:
    """Each text that the events carry, put together from the pieces that stand at one place in each."""
    return [_joined(slots) for slots in _slots(events)]


def replace_across(events: list[Any], pattern: re.Pattern[str], new: str) -> None:
    """Changes the events in place. `new` goes into the one where a match starts."""
    for slots in _slots(events):
        for found in reversed(list(pattern.finditer(_joined(slots)))):
            start, end = found.span()
            for holder, name in slots:
                text = holder[name]
                if start < len(text) and end > 0:
                    holder[name] = text[: max(0, start)] + new * (start >= 0) + text[end:]
                start, end = start - len(text), end - len(text)


def _joined(slots: list[_Slot]) -> str:
    return "".join(holder[name] for holder, name in slots)


def _slots(events: list[Any]) -> list[list[_Slot]]:
    by_place: dict[tuple[Any, ...], list[_Slot]] = {}
    for event in events:
        for place, slot in _strings(event, ()):
            by_place.setdefault(place, []).append(slot)
    return list(by_place.values())


def _strings(value: Any, place: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], _Slot]]:
    if isinstance(value, dict):
        place = (*place, str(value.get("index")))  # Parallel calls are streamed side by side.
    for name, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if isinstance(item, str):
            yield (*place, name), (value, name)
        else:
            yield from _strings(item, (*place, name))
