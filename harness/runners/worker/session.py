"""What an `entry` function is given."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, TypeVar

from harness.runners.worker import link, swapping
from harness.runners.worker.stand_ins import StandIn

if TYPE_CHECKING:
    import openai

Tools = TypeVar("Tools")
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


class _MockedTools(dict[str, Callable[..., Any]]):
    def __missing__(self, name: str) -> Callable[..., Any]:
        # The model may name any tool. The call is then a finding, not a KeyError.
        return _mocked({"name": name})


@dataclass
class Session:
    """One case. The same object is passed for every turn, with `input` changed; `state` begins as the case's,
    and is yours to change. `history` has the case's earlier messages, and `images` this turn's, as URLs.
    """

    id: str
    input: str = ""
    prompt: str = ""
    model: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    tool_definitions: list[dict[str, Any]] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)
    safe_tools: list[str] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)
    images: list[str] = field(default_factory=list)

    @property
    def content(self) -> str | list[dict[str, Any]]:
        """This turn with its images, as the content of a message of Chat Completions."""
        images = [{"type": "image_url", "image_url": {"url": url}} for url in self.images]
        return [{"type": "text", "text": self.input}, *images] if images else self.input

    def report_state(self, state: dict[str, Any]) -> None:
        """For an agent whose tools work on a database of its own: what it now holds, for `expect.state`."""
        link.send("/state", {"state": state})

    @property
    def base_url(self) -> str:
        return f"{link.address}/v1"

    @property
    def api_key(self) -> str:
        return os.environ["OPENAI_API_KEY"]

    @cached_property
    def client(self) -> "openai.OpenAI":
        import openai

        return openai.OpenAI(base_url=self.base_url, api_key=self.api_key, max_retries=0)

    @cached_property
    def tools(self) -> dict[str, Callable[..., Any]]:
        """Each tool's mock by name, taking keyword arguments."""
        return _MockedTools({tool["name"]: _mocked(tool) for tool in self.tool_definitions})

    def swap(self, tools: Tools, safe: Iterable[Any] = ()) -> Tools:
        """Make a list or dict of tools answer from the mocks, in place, and return it.

        It takes any callable or tool object, and connections to MCP servers. Tools in `safe`, which takes tools, names
        and globs, run for real. A model reply that calls any other tool is refused.
        """
        swapped: Tools = swapping.swap(tools, [*safe, *self.safe_tools])
        return swapped


def _mocked(definition: dict[str, Any]) -> Callable[..., Any]:
    def tool(**args: Any) -> Any:
        return StandIn(definition["name"]).call((), args)

    tool.__name__ = tool.__qualname__ = definition["name"]
    tool.__doc__ = definition.get("description") or definition["name"]
    schema = definition.get("parameters") or {}
    properties = {name: spec for name, spec in (schema.get("properties") or {}).items() if isinstance(spec, dict)}
    tool.__annotations__ = {name: _TYPES.get(str(spec.get("type")), Any) for name, spec in properties.items()}
    required = schema.get("required", ())
    try:
        # Frameworks read a function's signature to describe it to the model.
        parameters = [
            Parameter(
                name, Parameter.KEYWORD_ONLY, annotation=kind, default=Parameter.empty if name in required else None
            )
            for name, kind in tool.__annotations__.items()
        ]
        tool.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    except ValueError:  # A parameter such as "from" has no Python spelling.
        tool.__annotations__ = {}
    return tool
