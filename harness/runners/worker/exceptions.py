"""An exception as text such as "ConnectionError: refused", and back."""

import contextlib
import types
from collections.abc import Iterator
from typing import Any

from harness.runners.worker.values import Names, class_named, name_of

_SCALARS = (str, int, float, bool, type(None))
# How LangGraph and pydantic-ai pause a run from inside a tool.
_PAUSES = frozenset({"GraphBubbleUp", "ApprovalRequired", "CallDeferred"})


def is_pause(error: Exception) -> bool:
    return any(kind.__name__ in _PAUSES for kind in type(error).__mro__)


def described(error: Exception, names: Names) -> str:
    return name_of(type(error), names) + (f": {error}" if str(error) else "")


def attributes_of(error: Exception) -> dict[str, Any]:
    """What a handler may look at: its plain attributes, and the numbers in those such as `response`."""
    held = {"errno": error.errno, "strerror": error.strerror} if isinstance(error, OSError) else {}
    held |= {name: value for name, value in vars(error).items() if not name.startswith("_")}
    kept: dict[str, Any] = {name: value for name, value in held.items() if type(value) in _SCALARS}
    for name in held.keys() - kept.keys():
        fields = getattr(held[name], "__dict__", {})
        kept[name] = {key: value for key, value in fields.items() if type(value) is int and not key.startswith("_")}
    if all(type(value) in _SCALARS for value in error.args):
        kept["args"] = list(error.args)
    return dict(sorted(kept.items()))


def exception_of(text: str, attributes: dict[str, Any] | None, names: Names) -> BaseException:
    """`attributes` are those of a real one, which is not built anew, since its class may word the message itself."""
    name, _, message = text.partition(":")
    kind, message = _class_of(name, names), message.removeprefix(" ")
    if attributes is None:
        with contextlib.suppress(Exception):
            return kind(message) if message else kind()
    for base in kind.__mro__:
        # A subclass only where the class itself would not give the message.
        for own in (None, {"__str__": lambda _: message, "__module__": kind.__module__}):
            with contextlib.suppress(Exception):
                error = _unbuilt(type(kind.__name__, (base,), own) if own else kind, message, attributes or {})
                if str(error) == message:
                    return error
    return Exception(message)


def _unbuilt(kind: Any, message: str, attributes: dict[str, Any]) -> BaseException:
    error: BaseException = kind.__new__(kind)
    for name, value in {"args": [message], **attributes}.items():
        with contextlib.suppress(AttributeError):
            setattr(error, name, types.SimpleNamespace(**value) if isinstance(value, dict) else value)
    return error


def _class_of(name: str, names: Names) -> type[BaseException]:
    """As the tool's module knows it, or else any class of that name, or else a new one."""
    if (kind := class_named(name, names)) and issubclass(kind, BaseException):
        return kind
    bare = name.rpartition(".")[2]
    loaded = [kind for kind in _descendants(Exception) if kind.__name__ == bare]
    return loaded[0] if loaded else type(bare, (Exception,), {})


def _descendants(kind: type[Exception]) -> Iterator[type[Exception]]:
    for child in type.__subclasses__(kind):
        yield child
        yield from _descendants(child)
