"""Checks that stored records hold what their annotations say, so that a hand edit is named and crashes nothing."""

from collections.abc import Iterable
from dataclasses import fields
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, is_typeddict

from harness.messages import msg


def require_types(records: Iterable[Any]) -> None:
    """Raises TypeError at the first field of these dataclasses that holds another kind of value. Not recursive."""
    for record in records:
        kind: type = type(record)
        for name, allowed in _allowed(kind):
            if not isinstance(value := getattr(record, name), allowed):
                raise TypeError(
                    msg(
                        '"{name}" should be {wanted}, not {given}',
                        name=name,
                        wanted=allowed[0].__name__,
                        given=type(value).__name__,
                    )
                )


@cache
def _allowed(kind: type) -> list[tuple[str, tuple[type, ...]]]:
    found = []
    for item in fields(kind):
        if item.type is not Any:
            options = get_args(item.type) if get_origin(item.type) in (Union, UnionType) else (item.type,)
            types = tuple(map(_class_of, options))
            found.append((item.name, (*types, int) if float in types else types))
    return found


def _class_of(annotation: Any) -> Any:
    # Any word passes for a literal, since a later release may know more of them.
    if get_origin(annotation) is Literal:
        return str
    return dict if is_typeddict(annotation) else get_origin(annotation) or annotation
