"""A tool's result as JSON, and back as the types that the real tool gives."""

import contextlib
import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import pkgutil
import sys
import types
import typing
import uuid
from collections import abc
from typing import Any

from harness.runners.worker import link

Names = abc.Mapping[str, Any]
"""The globals of a tool's module."""
_SCALARS = (str, int, float, bool, type(None))
_FROM_TEXT = (decimal.Decimal, uuid.UUID, pathlib.PurePath)
_TIMES = (datetime.date, datetime.time)
_MISFIT = (TypeError, ValueError, KeyError, AttributeError, ArithmeticError)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=_whole))


def _whole(value: Any) -> Any:
    """With the fields that were left at their defaults, which the agent sees too."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    return vars(value) if _is_record(value) else link.plain(value)


def _is_record(value: Any) -> bool:
    """An object that is no more than its public attributes."""
    fields = getattr(value, "__dict__", None) or ()
    return bool(fields) and not callable(value) and not any(name.startswith("_") for name in fields)


def name_of(kind: type, names: Names) -> str:
    """Bare where that will do, since the module of an entry's file is named after its path."""
    bare = names.get(kind.__name__) is kind or kind.__module__ == "builtins"
    return kind.__name__ if bare else f"{kind.__module__}.{kind.__qualname__}"


def class_named(name: str, names: Names) -> type | None:
    first, *rest = name.split(".")
    found = names.get(first, getattr(sys.modules["builtins"], first, None))
    for part in rest:
        found = getattr(found, part, None)
    if rest and not isinstance(found, type):
        with contextlib.suppress(ImportError, AttributeError, ValueError):
            found = pkgutil.resolve_name(name)
    return found if isinstance(found, type) else None


def types_in(value: Any, names: Names) -> Any:
    """What JSON loses of a value, in its own shape, with the name of a class for each object. None if nothing."""
    if type(value) in _SCALARS:
        return None
    if isinstance(value, dict):
        return {str(key): found for key, item in value.items() if (found := types_in(item, names))} or None
    if type(value) not in (list, tuple):
        return name_of(type(value), names)
    items = [types_in(item, names) for item in value]
    return {"$tuple": items} if type(value) is tuple else items if any(items) else None


def restored(value: Any, saved: Any, names: Names) -> Any:
    """By what `types_in` saved. A part that no longer fits, as after an edit of the mock, stays JSON."""
    if isinstance(saved, str) and (kind := class_named(saved, names)):
        built = rebuilt(value, kind)
        if built is value and isinstance(value, dict) and not _has_fields(kind):
            with contextlib.suppress(*_MISFIT):
                record: Any = object.__new__(kind)
                record.__dict__.update(value)
                return record
        return built
    if isinstance(value, list) and isinstance(saved, dict) and "$tuple" in saved:
        return tuple(restored(value, saved["$tuple"], names))
    if isinstance(value, list) and isinstance(saved, list):
        return [restored(item, kind, names) for item, kind in zip(value, saved + [None] * len(value), strict=False)]
    if isinstance(value, dict) and isinstance(saved, dict):
        return {key: restored(item, saved.get(key), names) for key, item in value.items()}
    return value


def _has_fields(kind: type) -> bool:
    return hasattr(kind, "model_validate") or dataclasses.is_dataclass(kind)


def resolved(annotation: Any, names: Names) -> Any:
    """Any, for one that only a type checker can read."""
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, dict(names))["it"]
    except Exception:
        return Any


def as_declared(value: Any, declared: Any) -> Any:
    """A mock's value as the tool's return type. For a tool that returns text, data is written as JSON."""
    options = _options(declared)
    if str in options and set(options) <= {str, type(None)} and not (value is None and len(options) > 1):
        return as_text(value)
    return rebuilt(value, declared)


def record_in(declared: Any) -> type | None:
    """The model or dataclass that a value must be, if it is not None."""
    kinds = [kind for kind in _options(declared) if kind is not type(None)]
    return kinds[0] if kinds and all(isinstance(kind, type) and _has_fields(kind) for kind in kinds) else None


def _options(kind: Any) -> list[Any]:
    return list(typing.get_args(kind)) if typing.get_origin(kind) in (typing.Union, types.UnionType) else [kind]


def rebuilt(value: Any, kind: Any) -> Any:
    """One that does not fit, such as an error or a fault of `stress`, is left as it is."""
    options = _options(kind)
    if value is None or type(value) in options:
        return value
    for option in options:
        with contextlib.suppress(*_MISFIT):
            return _built(value, option)
    return value


def _built(value: Any, kind: Any) -> Any:
    origin, inner = typing.get_origin(kind) or kind, typing.get_args(kind)
    if hasattr(origin, "model_validate"):
        try:
            return origin.model_validate(value)
        except ValueError:  # A strict model takes a date as text only from JSON.
            return origin.model_validate_json(json.dumps(value))
    if issubclass(origin, (enum.Enum, *_FROM_TEXT)):
        return origin(value if issubclass(origin, enum.Enum) else str(value))
    if issubclass(origin, _TIMES):
        return origin.fromisoformat(value)
    if dataclasses.is_dataclass(origin) or hasattr(origin, "_fields") or typing.is_typeddict(origin):
        return _with_fields(value, origin)
    if isinstance(value, dict) and issubclass(origin, abc.Mapping) and len(inner) == 2:
        key_of = int if inner[0] is int else str
        return {rebuilt(key_of(key), inner[0]): rebuilt(item, inner[1]) for key, item in value.items()}
    if isinstance(value, list) and origin in (list, tuple, set, frozenset, abc.Sequence, abc.Iterable):
        each = inner if origin is tuple and inner and ... not in inner else (inner[:1] or (Any,)) * len(value)
        items = [rebuilt(item, hint) for item, hint in zip(value, each, strict=True)]
        return origin(items) if origin in (tuple, set, frozenset) else items
    raise TypeError(kind)


def _with_fields(value: Any, kind: Any) -> Any:
    names = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    try:
        hints = typing.get_type_hints(kind)
    except NameError:
        hints = {name: resolved(field.type, names) for name, field in getattr(kind, "__dataclass_fields__", {}).items()}
    given = dict(zip(kind._fields, value, strict=False)) if isinstance(value, list) else value
    fields = {name: rebuilt(item, hints.get(name, Any)) for name, item in given.items()}
    later = {name for name, field in getattr(kind, "__dataclass_fields__", {}).items() if not field.init}
    built = kind(**{name: item for name, item in fields.items() if name not in later})
    for name in later & fields.keys():
        object.__setattr__(built, name, fields[name])
    return built
