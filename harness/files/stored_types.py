"""Checks that stored records hold what their annotations say, so that a hand edit is named and crashes nothing."""

from collections.abc import Iterable
from dataclasses import fields
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin


def require_types(records: Iterable[Any]) -> None:
    """Raises TypeError at the first field of these dataclasses that holds another kind of value. Not recursive."""
    for record in records:
        kind: type = type(record)
        for name, allowed in _allowed(kind):
            if not isinstance(value := getattr(record, name), allowed):
                raise TypeError(f'"{name}" should be {allowed[0].__name__}, not {type(value).__name__}')


@cache
def _allowed(kind: type) -> list[tuple[str, tuple[type, ...]]]:
    found = []
    for item in fields(kind):
        if item.type is not Any:
            options = get_args(item.type) if isinstance(item.type, UnionType) else (item.type,)
            types: tuple[Any, ...] = tuple(get_origin(option) or option for option in options)
            found.append((item.name, (*types, int) if float in types else types))
    return found
