"""Gives a function new code, so that every reference to it, wherever it is held, reaches a stand-in."""

import contextlib
import inspect
import types
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from harness.runners.worker import link
from harness.runners.worker.functions import hollowed, signature_of
from harness.runners.worker.stand_ins import Named, StandIn, Values, running

# By the kind of function: how it is defined, and how it passes a call on.
_FORMS: list[tuple[Callable[[Any], bool], str, str]] = [
    (inspect.isasyncgenfunction, "async def", "async for item in junction.stream_async(values, named): yield item"),
    (inspect.iscoroutinefunction, "async def", "return await junction.call_async(values, named)"),
    (inspect.isgeneratorfunction, "def", "yield from junction.stream(values, named)"),
    (callable, "def", "return junction.call(values, named)"),
]
_OURS = (f"{__package__}.", "contextlib")
junctions: list["Junction"] = []
_by_function: dict[Any, "Junction"] = {}


class Junction:
    """One redirected function, and the tools that share it. `real` keeps its code, and gathers what that yields."""

    def __init__(self, function: types.FunctionType) -> None:
        parts = function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
        self._original = types.FunctionType(*parts)
        self._original.__kwdefaults__, self._original.__qualname__ = function.__kwdefaults__, function.__qualname__
        self.signature, self.code, self.real = signature_of(function), function.__code__, _gathering(self._original)
        self.hollow = hollowed(function)
        self._tools: dict[tuple[str, int], tuple[Any, StandIn]] = {}

    def add(self, tool: StandIn, owner: Any) -> None:
        """`owner` is the object whose method the tool is, or None. A tool that was mocked never runs again."""
        if not (tool.safe and (tool.name, id(owner)) in self._tools):
            self._tools[tool.name, id(owner)] = owner, tool

    def claims(self, values: Values, named: Named) -> bool:
        """Whether a call of another function with the same code is one of its mocked tools'."""
        tools = {
            tool.name: tool for _, tool in self._tools.values() if not tool.safe and tool.name not in running.get()
        }
        if not tools or self.code.co_name in tools:
            return bool(tools)
        asked = next(iter(tools.values())).asked(values, named)
        return bool(link.send("/swapped/which", {**asked, "names": list(tools), "sure": False}))

    def _tool_for(self, values: Values, named: Named) -> StandIn | None:
        """None if the call is no tool's. Where several could be meant, what the model asked for settles it."""
        first, held = values[0] if values else None, list(self._tools.values())
        alike = [(owner, tool) for owner, tool in held if type(owner) is type(first) and owner is not None]
        meant = (
            [tool for owner, tool in held if owner is first or owner is type(first)]
            or [tool for owner, tool in alike if _is_twin(owner, first)]
            or [tool for owner, tool in held if owner is None]
            or [tool for _, tool in alike if self._is_its_deed(tool)]
        )
        tools = {tool.name: tool for tool in meant or (tool for _, tool in alike)}
        if not tools or any(name in tools for name in running.get()):
            return None
        last = list(tools.values())[-1]
        if meant and len(tools) == 1:
            return last
        chosen = link.send("/swapped/which", {**last.asked(values, named), "names": list(tools), "sure": bool(meant)})
        # In doubt, a mock does no harm.
        return tools.get(chosen) or (min(tools.values(), key=lambda tool: tool.safe) if meant else None)

    def _is_its_deed(self, tool: StandIn) -> bool:
        """A refund is one on any object of the class. Another object's look-up may be of something else."""
        return tool.name == self.code.co_name and link.send("/swapped/acts", {"name": tool.name})

    @staticmethod
    def leave_traceback(error: Exception) -> None:
        """DSPy and Qwen-Agent show it to the model, and a recording must not hold our paths and line numbers."""
        own = error.__traceback__
        assert own
        entries, entry = [], own.tb_next
        while entry:
            entries += [] if str(entry.tb_frame.f_globals.get("__name__")).startswith(_OURS) else [entry]
            entry = entry.tb_next
        kept = None
        for entry in reversed(entries):
            kept = types.TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
        error.__traceback__ = own.tb_next = kept  # Python 3.10 raises again with the entry that it had.

    def call(self, values: Values, named: Named) -> Any:
        tool = self._tool_for(values, named)
        return tool.call(values, named) if tool else self._original(*values, **named)

    async def call_async(self, values: Values, named: Named) -> Any:
        tool = self._tool_for(values, named)
        return await (tool.call_async(values, named) if tool else self._original(*values, **named))

    def stream(self, values: Values, named: Named) -> Iterator[Any]:
        tool = self._tool_for(values, named)
        yield from _items(tool.call(values, named)) if tool else self._original(*values, **named)

    async def stream_async(self, values: Values, named: Named) -> AsyncIterator[Any]:
        if tool := self._tool_for(values, named):
            for item in _items(await tool.call_async(values, named)):
                yield item
        else:
            async for item in self._original(*values, **named):
                yield item


def _is_twin(owner: Any, other: Any) -> bool:
    """Frameworks copy their tools, and an agent may make its own anew."""
    with contextlib.suppress(Exception):
        return bool(vars(owner) == vars(other))
    return False


def _items(result: Any) -> list[Any]:
    return result if isinstance(result, list) else [result]


def _gathering(function: Callable[..., Any]) -> Callable[..., Any]:
    async def gathered(*values: Any, **named: Any) -> list[Any]:
        return [item async for item in function(*values, **named)]

    if inspect.isgeneratorfunction(function):
        return lambda *values, **named: list(function(*values, **named))
    return gathered if inspect.isasyncgenfunction(function) else function


def is_redirected(function: Any) -> bool:
    return isinstance(function, types.FunctionType) and function in _by_function


def code_of(function: Any) -> types.CodeType | None:
    """As it was written."""
    return _by_function[function].code if is_redirected(function) else getattr(function, "__code__", None)


def redirect(function: types.FunctionType) -> Junction:
    if function in _by_function:
        return _by_function[function]
    junctions.append(junction := Junction(function))
    _by_function[function], old = junction, function.__code__
    define, body = next(form[1:] for form in _FORMS if form[0](function))
    # New code must close over as many variables as the old.
    cells = ", ".join(f"cell{index}" for index in range(len(old.co_freevars)))
    source = (
        f"def outer({cells}):\n"
        f"    {define} inner(*values, **named):\n"
        f"        [{cells}]\n"
        f"        from {__name__} import junctions\n"
        f"        junction = junctions[{len(junctions) - 1}]\n"
        f"        try:\n"
        f"            {body}\n"
        f"        except Exception as error:\n"
        f"            junction.leave_traceback(error)\n"
        f"            raise\n"
        f"    return inner"
    )
    namespace: dict[str, Any] = {}
    exec(source, namespace)
    new = namespace["outer"](*old.co_freevars).__code__
    function.__signature__ = junction.signature  # type: ignore[attr-defined]
    # Some frameworks read a tool's source.
    function.__code__ = new.replace(co_name=old.co_name, co_filename=old.co_filename, co_firstlineno=old.co_firstlineno)
    return junction
