"""The stand-in for a Python function: which of its arguments are the model's, and what type it returns."""

import inspect
import re
import sys
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

from harness.runners.worker import link, values
from harness.runners.worker.stand_ins import Answer, Asked, Named, StandIn, Values

_SCALARS = (str, int, float, bool)
_DATA = (*_SCALARS, dict, list, tuple, set, frozenset, type(None))
# What frameworks pass to a tool beside the model's arguments: by type, and by name where no type is given.
_CONTEXT_TYPE = re.compile(
    r"\b(?:Run|Tool|Callback|Readonly|Invocation)Context\w*|\bInjected[A-Z]\w*|\b(?:Async)?CallbackManager\w*"
    r"|\b(?:ToolRuntime|RunnableConfig|CancellationToken|ContextVariables)\b|\b(?:agno|mcp|llama_index)\.\S*(?:Agent|Team|Context)\b"
)
_CONTEXT_NAMES = ("ctx", "context", "config", "callbacks", "run_manager", "runtime", "state", "store", "tool_context")


@dataclass(frozen=True)
class Convention:
    """How a framework calls a tool's function.

    `visible` names the arguments that are the model's. With `paired`, it returns its content and an artifact.
    """

    validated: bool = False
    visible: Sequence[str] | None = None
    paired: bool = False


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """From Python 3.14, an annotation is evaluated when it is asked for, and may name what was never imported."""
    options: dict[str, Any] = {}
    if sys.version_info >= (3, 14):
        import annotationlib

        options["annotation_format"] = annotationlib.Format.FORWARDREF
    try:
        return inspect.signature(function, **options)
    except (ValueError, TypeError):  # Some built-in functions have none.
        return inspect.signature(lambda *args, **named: None)


def hollowed(function: types.FunctionType) -> Callable[..., None]:
    """By its code, since a decorator may claim the signature of what it wraps and take other arguments."""
    bare = types.FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    parameters = [
        p if p.default is p.empty else p.replace(default=None) for p in signature_of(bare).parameters.values()
    ]
    hollow: Callable[..., None] = eval(f"lambda {str(inspect.Signature(parameters))[1:-1]}: None")
    hollow.__qualname__ = function.__qualname__
    return hollow


@dataclass
class FunctionStandIn(StandIn):
    """The first `bound` values, and the keywords in `fixed`, are not the caller's: as `self`, or a partial's.

    `hollow` takes the arguments that the real function takes, and does nothing.
    """

    signature: inspect.Signature = field(default_factory=inspect.Signature)
    convention: Convention = Convention()
    bound: int = 0
    fixed: Named = field(default_factory=dict)
    hollow: Callable[..., None] | None = None

    def _keys(self, count: int) -> list[str]:
        """The names of so many positional values, with "" for one that is not the caller's."""
        parameters = self.signature.parameters.values()
        own = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)][self.bound :]
        visible = self.convention.visible
        if visible is not None and not set(own[: count - self.bound]) & set(visible):
            own = list(visible)
        return ([""] * self.bound + own + [f"arg{place}" for place in range(len(own), count)])[:count]

    def asked(self, given: Values, named: Named) -> Asked:
        every = dict(zip(self._keys(len(given)), given, strict=True)) | named
        args = {key: value for key, value in every.items() if key and self._is_the_models(key, value)}
        is_open = any(p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL) for p in self.signature.parameters.values())
        return Asked(
            name=self.name,
            args={key: _as_a_number(value) for key, value in args.items() if value is not None},
            nulls=[key for key, value in args.items() if value is None],
            validated=self.convention.validated,
            literal=not self.convention.validated and any(map(self._holds_itself, args, args.values())),
            takes=None if is_open else list(self.signature.parameters),
        )

    def _holds_itself(self, key: str, value: Any) -> bool:
        """As when the ** of f(**args) is lost, and `city` is given {"city": …}."""
        annotation = self.signature.parameters[key].annotation if key in self.signature.parameters else None
        takes_a_record = re.search(r"(?i)dict|mapping|any", str(annotation)) or values.record_in(annotation)
        is_inside = (type(value) is dict and key in value) or (type(value) is str and f'"{key}":' in value)
        return is_inside and not takes_a_record

    def _is_the_models(self, key: str, value: Any) -> bool:
        if self.convention.visible is not None:
            return key in self.convention.visible
        if key in ("self", "cls") or (key in self.fixed and self.fixed[key] is value) or not _is_data(value):
            return False
        parameter = self.signature.parameters.get(key)
        annotation = parameter.annotation if parameter else inspect.Parameter.empty
        if _CONTEXT_TYPE.search(f"{annotation} {type(value)}"):
            return False
        typed = annotation is not inspect.Parameter.empty and isinstance(value, (dict, list))
        return key not in _CONTEXT_NAMES or typed or isinstance(value, _SCALARS)

    def misfit(self, given: Values, named: Named) -> TypeError | None:
        try:
            if self.hollow:
                self.hollow(*given, **named)
        except TypeError as error:
            return error
        return None

    def with_arguments(self, given: Values, named: Named, changed: Named) -> tuple[Values, Named]:
        def current(key: str, was: Any) -> Any:
            return values.rebuilt(changed[key], type(was)) if key in changed else was

        return tuple(map(current, self._keys(len(given)), given)), {key: current(key, named[key]) for key in named}

    def outcome(self, value: Any) -> Named:
        paired = self.convention.paired and isinstance(value, tuple) and len(value) == 2
        parts = dict(zip(("returns", "artifact"), value, strict=True)) if paired else {"returns": value}
        if self.safe:
            if not _is_data(parts["returns"]):
                raise TypeError(type(value))
            return {"returns": values.as_json(parts["returns"])}
        outcome: Named = values.as_json(parts)
        return outcome | {"types": values.types_in(parts, self.names)}

    @cached_property
    def _declared(self) -> Any:
        return values.resolved(self.signature.return_annotation, self.names)

    def result(self, answer: Answer) -> Any:
        beside, paired = answer["beside"], self.convention.paired
        parts = {"returns": super().result(answer), "artifact": beside.get("artifact")}
        if saved := beside.get("types"):
            parts = values.restored(parts, saved, self.names)
        else:
            declared = [*typing.get_args(self._declared), Any, Any] if paired else [self._declared, Any]
            parts["returns"] = values.as_declared(parts["returns"], declared[0])
            parts["artifact"] = values.rebuilt(parts["artifact"], declared[1])
            if isinstance(parts["returns"], dict) and not answer["failed"] and (kind := values.record_in(declared[0])):
                link.send("/swapped/untyped", {"name": self.name, "type": kind.__name__})
        return tuple(parts.values()) if paired else parts["returns"]


def _as_a_number(value: Any) -> Any:
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == value.to_integral_value() else float(value)
    return value


def _is_data(value: Any) -> bool:
    """As opposed to a connection or a client, whose text would be its address in memory."""
    known = any(hasattr(value, name) for name in ("model_dump", "__dataclass_fields__", "isoformat"))
    return known or isinstance(value, _DATA) or any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])
