"""Replaces real tools with mocks.

Only the innermost function is replaced, so all that a framework or a decorator does around it still happens. It is
changed in place, so a graph that was built at import time gets the mocks too. That is safe because the worker process
runs nothing but cases.
"""

import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, TypeVar, overload

from harness.runners.worker import effects, factories, frameworks, innermost, link, mcp_calls, strays
from harness.runners.worker.functions import Convention, FunctionStandIn, hollowed, signature_of
from harness.runners.worker.redirecting import code_of, is_redirected, redirect

F = TypeVar("F", bound=Callable[..., Any])
_announced: list[dict[str, Any]] = []


@overload
def mockable(function: F, /) -> F: ...
@overload
def mockable(*, name: str) -> Callable[[F], F]: ...
def mockable(function: Any = None, /, *, name: str | None = None) -> Any:
    """Marks a function as a tool. Under the harness its mock answers; anywhere else it is returned untouched."""
    if function is None:
        return functools.partial(mockable, name=name)
    if link.address is None:
        return function
    swapping = _Swapping([])
    wrapper = swapping.tool(name or _name(function), _wrapper(function))
    _announce(swapping.news)
    return wrapper


def swap(tools: Any, safe: Iterable[Any] = ()) -> Any:
    """See `Session.swap`."""
    frameworks.guard_code_tools()
    safe = [safe] if isinstance(safe, str) else list(safe)
    swapping = _Swapping([item if isinstance(item, str) else _name(item) for item in safe])
    if isinstance(tools, Mapping):
        result: Any = {name: swapping.item(name, tool) for name, tool in tools.items()}
    elif isinstance(tools, Iterable) and not hasattr(type(tools), "model_fields"):
        result = [swapping.item(None, tool) for tool in tools]
    else:
        result = swapping.item(None, tools)
    for tool in safe:
        if not isinstance(tool, str):
            swapping.tool(_name(tool), tool)
    _announce(swapping.news)
    if isinstance(tools, dict):
        tools.update(result)
    elif isinstance(tools, list):
        tools[:] = result
    return result


def _announce(news: dict[str, Any]) -> None:
    if news not in _announced:  # The recorder remembers for as long as this process lives.
        link.send("/swapped", news)
        _announced.append(news)
        strays.swapped.update(news["names"])
        effects.release([*news["names"], *news["safe"]])


class _NoFunctionError(Exception):
    """Nothing in a tool is known to do its work."""


class _Swapping:
    """`safe` are names and globs. `news` is what the recorder is to be told."""

    def __init__(self, safe: list[str]) -> None:
        self._safe = safe
        self.news: dict[str, Any] = {"names": [], "safe": list(safe), "caveats": {}, "pausing": [], "sources": []}

    def item(self, name: str | None, item: Any) -> Any:
        if mcp_calls.is_connection(item):
            mcp_calls.swap("*", self._safe)
            self.news["mcp"] = True
        elif (members := _members(item)) is not None:
            for member in members:
                self.item(*member)
        else:
            return self.tool(name or _name(item), item)
        return item

    def _is_safe(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._safe)

    def tool(self, name: str, tool: Any) -> Any:
        safe = self._is_safe(name)
        if name not in (listed := self.news["safe" if safe else "names"]):
            listed.append(name)
        try:
            return self._callable(name, tool, Convention())
        except _NoFunctionError:
            if safe:  # Such as a handoff, which runs nothing of the user's.
                return tool
            # Counting it as swapped would let its real code run.
            raise TypeError(
                f"cannot swap the {type(tool).__name__} {name}: which of its methods does the work is not clear. "
                f'Pass that method, as in {{"{name}": tool.method}}.'
            ) from None

    def _callable(self, name: str, tool: Any, convention: Convention, owner: Any = None) -> Any:
        """Returns the tool, or what is to take its place if it cannot be changed."""
        if isinstance(tool, dict) and (keys := innermost.working_parts(types.SimpleNamespace(**tool))):
            tool.update({key: self._callable(name, tool[key], convention) for key in keys})
            return tool
        places = frameworks.places_in(tool)
        if not places and innermost.is_plain(tool):
            return self._function(name, tool, convention, owner)
        if places and not convention.validated:
            convention = frameworks.convention_of(tool)
        if not (places := places or [(tool, part) for part in innermost.working_parts(tool)]):
            if not callable(tool):
                raise _NoFunctionError
            return self._function(name, tool, convention, None)
        for holder, attribute in places:
            held = getattr(holder, attribute)
            owner = holder if inspect.isclass(holder) and "self" in signature_of(held).parameters else None
            if (new := self._callable(name, held, convention, owner)) is not held:
                object.__setattr__(holder, attribute, new)  # Many tools are pydantic models, which would refuse.
        frameworks.note_swapped(tool, self._is_safe(name))
        return tool

    def _function(self, name: str, tool: Any, convention: Convention, owner: Any) -> Any:
        safe, bound, fixed = self._is_safe(name), 0, {}
        function, bound_to = innermost.unwrapped(tool)
        owner = owner if bound_to is None else bound_to
        if frameworks.is_from_mcp(function):
            mcp_calls.swap(name, self._safe)
            return tool
        if safe and frameworks.returns_command(function):
            return tool
        if not safe and (caveat := frameworks.caveat_of(function)):
            self.news["caveats"][name] = caveat
            self.news["pausing"] += [name] if frameworks.pause_of(function) else []
        if safe and (inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)):
            return tool
        if isinstance(partial := function, functools.partial):
            if not safe:
                strays.partials.setdefault(name, functools.partial(partial.func, *partial.args, **partial.keywords))
            function, bound, fixed = _own_function(partial), len(partial.args), partial.keywords
        elif not isinstance(function, types.FunctionType):
            tool = function = _wrapper(tool)
            owner = None
        elif not (safe or is_redirected(function)):
            factories.follow(function)
        if function.__name__ == "<lambda>" and not (safe or is_redirected(function)):
            # It only passes the call on, and other code may call what it calls.
            for inner in strays.named_within(function, name):
                self._function(name, inner, convention, None)
        junction, written = redirect(function), inspect.unwrap(function)
        names = getattr(written, "__globals__", {})
        bound += owner is not None
        real, signature, hollow = junction.real, junction.signature, junction.hollow
        junction.add(FunctionStandIn(name, real, safe, names, signature, convention, bound, fixed, hollow), owner)
        if not safe and (code := code_of(written)):
            self.news["sources"].append([name, code.co_filename, written.__qualname__])
        return tool


def _wrapper(tool: Any) -> Any:
    """A function that looks like the tool and calls it, for one whose own code cannot or must not be changed."""

    def call(*values: Any, **named: Any) -> Any:
        return tool(*values, **named)

    async def call_async(*values: Any, **named: Any) -> Any:
        return await tool(*values, **named)

    wrapper: Any = functools.wraps(tool, updated=("__dict__",) * inspect.isroutine(tool))(
        call_async if inspect.iscoroutinefunction(tool) else call
    )
    junction = redirect(wrapper)
    if isinstance(tool, types.FunctionType):
        junction.hollow = hollowed(tool)
    return wrapper


def _own_function(partial: Any) -> Any:
    """A partial's function may serve others too, so it is given one of its own."""
    if vars(partial).get("_harness_own") is not partial.func:
        own = _wrapper(partial.func)
        partial.__setstate__((own, partial.args, partial.keywords, vars(partial) | {"_harness_own": own}))
    return partial.func


def _members(item: Any) -> Iterator[tuple[str | None, Any]] | None:
    """The tools of a pydantic-ai agent or toolset, or of an agno toolkit; or the class behind a Qwen-Agent name."""
    if isinstance(item, str):
        registered = getattr(sys.modules.get("qwen_agent.tools.base"), "TOOL_REGISTRY", {})
        return iter([(item, registered[item])]) if item in registered else None
    if isinstance(getattr(item, "toolsets", None), (list, tuple)):
        return ((None, toolset) for toolset in item.toolsets)
    held = (getattr(item, name, None) for name in ("tools", "functions", "async_functions"))
    groups = [group for group in held if isinstance(group, dict)]
    return (member for group in groups for member in group.items()) if groups and not callable(item) else None


def _name(tool: Any) -> str:
    name = (
        getattr(getattr(tool, "metadata", None), "name", None)
        or (tool.get("name") if isinstance(tool, dict) else getattr(tool, "name", None))
        or getattr(tool, "__name__", None)
        or getattr(getattr(tool, "func", None), "__name__", None)
    )
    if not isinstance(name, str):
        raise TypeError(f"cannot swap {tool!r}: it has no name. Pass a dict of name → function instead.")
    return name
