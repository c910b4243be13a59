"""Where each framework's tool keeps the function that does its work. They are told by shape, and never imported."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

from harness.messages import msg
from harness.runners.worker import link
from harness.runners.worker.functions import Convention, signature_of
from harness.runners.worker.innermost import unwrapped
from harness.runners.worker.redirecting import code_of

_COMMAND_CAVEAT = msg("the real tool returns a LangGraph Command, and a mock cannot make its update to the state")
_PAUSES = {"interrupt": "langgraph", "ApprovalRequired": "pydantic_ai", "request_confirmation": "google.adk"}
_MCP_ADAPTERS = (
    "langchain_mcp",
    "agents.mcp",
    "llama_index.tools.mcp",
    "autogen_ext.tools.mcp",
    "google.adk.tools.mcp",
)
Place = tuple[Any, str]
"""An object, and its attribute that holds a function."""


def _held(*choices: str) -> Callable[[Any], list[Place]]:
    """The first choice of attributes that a tool fills."""

    def places(tool: Any) -> list[Place]:
        found = ([(tool, name) for name in names.split() if callable(getattr(tool, name, None))] for names in choices)
        return next(filter(None, found), [])

    return places


def _subclassed(tool: Any) -> list[Place]:
    """The `_arun` of the base class calls `_run`, or refuses."""
    own = sum("_arun" in vars(kind) for kind in type(tool).__mro__) > 1
    return _held("func coroutine", "_run _arun" if own else "_run")(tool)


def _agents_sdk(tool: Any) -> list[Place]:
    """`function_tool` keeps the function in a closure, under the layer that handles its errors."""
    invoke = getattr(tool.on_invoke_tool, "_invoke_tool_impl", tool.on_invoke_tool)
    while inspect.isfunction(invoke):
        cells = dict(zip(invoke.__code__.co_freevars, invoke.__closure__ or (), strict=True))
        if "the_func" in cells:
            return [(cells["the_func"], "cell_contents")]
        invoke = cells["_on_invoke_tool_impl"].cell_contents if "_on_invoke_tool_impl" in cells else None
    return _held("_invoke_tool_impl")(tool.on_invoke_tool) or [(tool, "on_invoke_tool")]


def _llamaindex(tool: Any) -> list[Place]:
    """It makes whichever of the two it was not given from the other."""
    places = _held("_fn _async_fn")(tool)
    return [place for place in places if not getattr(getattr(*place), "__name__", "").endswith("_wrapped_fn")]


_FRAMEWORKS: list[tuple[str, Callable[[Any], list[Place]]]] = [
    ("on_invoke_tool", _agents_sdk),
    ("_run tool_call_schema", _subclassed),  # LangChain
    ("args_schema result_as_answer", _subclassed),  # CrewAI
    ("_fn _async_fn", _llamaindex),
    ("forward inputs output_type", _held("forward")),  # smolagents
    ("function function_schema", _held("function")),  # pydantic-ai
    ("entrypoint", _held("entrypoint")),  # agno
    ("run_json", _held("_func", "run")),  # AutoGen
    ("run_async is_long_running", _held("func", "run_async")),  # Google ADK
    ("func arg_types", _held("func")),  # DSPy
    ("call _verify_json_format_args", _held("call")),  # Qwen-Agent
]


def places_in(tool: Any) -> list[Place]:
    """Empty if it is of no framework that we know."""
    return next((find(tool) for marks, find in _FRAMEWORKS if all(hasattr(tool, m) for m in marks.split())), [])


def convention_of(tool: Any) -> Convention:
    if hasattr(tool, "tool_call_schema"):
        visible = list(getattr(tool.tool_call_schema, "model_fields", None) or tool.args)
        return Convention(True, visible, tool.response_format == "content_and_artifact")
    return Convention(True, ["params"] if hasattr(tool, "_verify_json_format_args") else None)


def is_from_mcp(function: Any) -> bool:
    inner = unwrapped(getattr(function, "func", function))[0]
    return str(getattr(inner, "__module__", "")).startswith(_MCP_ADAPTERS)


def returns_command(function: Any) -> bool:
    if "langgraph" not in sys.modules:
        return False
    inner = unwrapped(function)[0]
    return "Command" in getattr(code_of(inner), "co_names", ()) or "Command" in str(
        signature_of(inner).return_annotation
    )


def pause_of(function: Any) -> str | None:
    """The name by which the real tool asks for approval."""
    names = getattr(code_of(unwrapped(function)[0]), "co_names", ())
    return next((name for name in names if _PAUSES.get(name) in sys.modules), None)


def caveat_of(function: Any) -> str | None:
    """What the real tool does to its framework's run, and a mock cannot."""
    if name := pause_of(function):
        return msg(
            "the real tool asks for approval with {name}, which its mock does not. Move its work into a function "
            "of its own, and swap that under the tool's name",
            name=name,
        )
    return _COMMAND_CAVEAT if returns_command(function) else None


def note_swapped(tool: Any, safe: bool) -> None:
    """smolagents would set the real tool up at its first call, which may load a model."""
    if hasattr(tool, "is_initialized") and hasattr(tool, "forward"):
        tool.is_initialized, tool.harness_swapped = tool.is_initialized or not safe, True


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
