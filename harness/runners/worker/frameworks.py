"""How each framework's tool object is made to answer from a mock. They are told by their shape, and never imported."""

import contextlib
import functools
import importlib
import inspect
import json
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

from harness.messages import msg
from harness.runners.worker import link
from harness.runners.worker.stand_ins import as_async, as_text, mock_of, redirect, wrapped

COMMAND_CAVEAT = msg("the real tool returns a LangGraph Command, and a mock cannot make its update to the state")
_swapped: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


def swap_tool(name: str, tool: Any) -> bool:
    """False if it is of no framework that we know."""
    if _swapped.get(id(tool)) is tool:  # Again, its stand-in would be taken for the real tool.
        return True
    for attributes, swap in _FRAMEWORKS:
        if all(hasattr(tool, attribute) for attribute in attributes):
            swap(name, tool)
            with contextlib.suppress(TypeError):
                _swapped[id(tool)] = tool
            return True
    return False


def _set(tool: Any, attribute: str, value: Any) -> None:
    object.__setattr__(tool, attribute, value)  # Many tools are pydantic models, which refuse a new attribute.


def _functions(*attributes: str) -> Callable[[str, Any], None]:
    """For a tool that keeps the user's function in attributes."""

    def swap(name: str, tool: Any) -> None:
        spread = getattr(getattr(tool, "function_schema", None), "single_arg_name", None)
        for attribute in attributes:
            if callable(real := getattr(tool, attribute, None)):
                mock = mock_of(name, real, spread)
                # The framework may have handed the function on already, so the function itself is changed too.
                if isinstance(real, types.FunctionType):
                    redirect(real, mock)
                else:
                    _set(tool, attribute, wrapped(real, mock))

    return swap


def _agents_sdk(name: str, tool: Any) -> None:
    real = tool.on_invoke_tool

    async def invoke(context: Any, arguments: str) -> str:
        given = json.loads(arguments or "{}")
        return as_text(await link.await_tool(name, given, lambda args: real(context, json.dumps(args))))

    tool.on_invoke_tool = invoke


def _langchain(name: str, tool: Any) -> None:
    schema = getattr(tool, "tool_call_schema", None)
    visible = list(getattr(schema, "model_fields", None) or tool.args)
    real = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    paired = getattr(tool, "response_format", "") == "content_and_artifact"

    def run(*values: Any, **named: Any) -> Any:
        given = dict(zip(visible, values, strict=False)) | named

        async def really(args: dict[str, Any]) -> Any:
            value = real(**(given | args))
            value = await value if inspect.isawaitable(value) else value
            return _text_of_blocks(value[0]) if paired else value

        text = as_text(link.call_tool(name, {k: v for k, v in given.items() if k in visible and v is not None}, really))
        return (text, None) if paired else text

    _set(tool, "_run", run)
    _set(tool, "_arun", as_async(run))
    for attribute, stand_in in (("func", lambda *values, **named: run(*values, **named)), ("coroutine", as_async(run))):
        if held := getattr(tool, attribute, None):
            _set(tool, attribute, functools.wraps(inspect.unwrap(held))(stand_in))


def _text_of_blocks(content: Any) -> Any:
    blocks = (
        [link.plain(block) if hasattr(block, "text") else block for block in content]
        if isinstance(content, list)
        else []
    )
    texts = [block["text"] for block in blocks if isinstance(block, dict) and block.get("type") == "text"]
    return "\n".join(texts) if texts and len(texts) == len(blocks) else content


def _llamaindex(name: str, tool: Any) -> None:
    tool._fn = wrapped(tool._fn, mock_of(name, tool._fn))
    tool._async_fn = as_async(tool._fn)


def _by_name(name: str, parameters: Any, real: Callable[..., Any]) -> Callable[..., Any]:
    def call(*values: Any, **named: Any) -> Any:
        given = dict(zip(parameters, values, strict=False)) | named
        return link.call_tool(name, {k: v for k, v in given.items() if v is not None}, lambda args: real(**args))

    return call


def _smolagents(name: str, tool: Any) -> None:
    tool.forward, tool.is_initialized, tool.harness_swapped = _by_name(name, tool.inputs, tool.forward), True, True


def _crewai(name: str, tool: Any) -> None:
    call = _by_name(name, tool.args_schema.model_fields, getattr(tool, "func", None) or tool._run)

    def run(*values: Any, **named: Any) -> str:
        return as_text(call(*values, **named))

    for attribute, stand_in in (("_run", run), ("func", run), ("_arun", as_async(run))):
        if hasattr(tool, attribute):
            _set(tool, attribute, stand_in)


def _autogen(name: str, tool: Any) -> None:
    real = tool.run

    async def run(args: Any, cancellation_token: Any = None) -> str:
        value = await link.await_tool(name, link.plain(args), lambda got: real(type(args)(**got), cancellation_token))
        return as_text(value)

    tool.run = run
    tool.return_value_as_string = str


def _adk(name: str, tool: Any) -> None:
    real = tool.run_async

    async def run_async(*, args: dict[str, Any], tool_context: Any) -> Any:
        return await link.await_tool(name, args, lambda given: real(args=given, tool_context=tool_context))

    tool.run_async = run_async


def _qwen_agent(name: str, tool: Any) -> None:
    real = tool.call

    def call(*values: Any, **context: Any) -> str:
        params = context.pop("params", None) or values[-1]
        given = json.loads(params or "{}") if isinstance(params, str) else params
        return as_text(link.call_tool(name, given, lambda args: real(*values[:-1], json.dumps(args), **context)))

    tool.call = call  # On a class, it stands in for the method.


_FRAMEWORKS: list[tuple[tuple[str, ...], Callable[[str, Any], None]]] = [
    (("on_invoke_tool",), _agents_sdk),
    (("_run", "args"), _langchain),
    (("_fn", "_async_fn"), _llamaindex),
    (("forward", "inputs", "output_type"), _smolagents),
    (("args_schema", "result_as_answer"), _crewai),
    (("function", "function_schema"), _functions("function")),  # pydantic-ai
    (("entrypoint",), _functions("entrypoint")),  # agno
    (("run_json",), _autogen),
    (("func", "name"), _functions("func")),  # DSPy, AG2, and Google ADK's FunctionTool
    (("run_async", "is_long_running"), _adk),
    (("call", "parameters", "name"), _qwen_agent),
]


def returns_command(tool: Any) -> bool:
    real = inspect.unwrap(getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool)
    names = getattr(getattr(real, "__code__", None), "co_names", ())
    declared = str(getattr(real, "__annotations__", {}).get("return"))
    # The adapter for MCP declares one for every tool, in case an interceptor returns it.
    adapted = getattr(real, "__module__", "").startswith("langchain_mcp")
    return "langgraph" in sys.modules and not adapted and ("Command" in names or "Command" in declared)


def is_mcp_connection(item: Any) -> bool:
    """A session, a server or a toolset, as opposed to one tool."""
    kind = type(item)
    listing = any(hasattr(item, name) for name in ("list_tools", "get_tools", "tools", "functions"))
    return listing and "mcp" in f"{kind.__module__} {kind.__name__}".lower()


@functools.cache
def swap_mcp() -> None:
    """Every framework calls an MCP server through the official client. It still lists the server's real tools."""
    mcp: Any = importlib.import_module("mcp")

    real = mcp.ClientSession.call_tool

    async def call_tool(self: Any, name: str, arguments: Any = None, *values: Any, **options: Any) -> Any:
        async def really(args: dict[str, Any]) -> Any:
            return _text_of_blocks((await real(self, name, args, *values, **options)).content)

        value = await link.await_tool(name, arguments or {}, really)
        return mcp.types.CallToolResult.model_validate({"content": [{"type": "text", "text": as_text(value)}]})

    mcp.ClientSession.call_tool = call_tool
    link.send("/swapped", {"names": [], "mcp": True})


def guard_code_tools() -> None:
    """smolagents' CodeAgent calls tools from code that the model wrote, where no reply shows a call to refuse."""
    base = getattr(sys.modules.get("smolagents"), "Tool", None)
    if base is None or hasattr(base, "harness_swapped"):
        return
    real = base.__call__

    def call(self: Any, *values: Any, **named: Any) -> Any:
        if not self.harness_swapped and self.name != "final_answer":
            link.send("/real", {"name": self.name})
        return real(self, *values, **named)

    base.__call__, base.harness_swapped = call, False
