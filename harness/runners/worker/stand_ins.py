"""What is called in place of a tool. It asks for the mock's result, and runs the real tool where that is allowed."""

import asyncio
import contextlib
import inspect
import json
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict

from harness.runners.worker import clock, exceptions, link, values

if TYPE_CHECKING:
    from typing import NotRequired  # The worker may run on Python 3.10.

Values = tuple[Any, ...]
Named = dict[str, Any]
running: ContextVar[tuple[str, ...]] = ContextVar("running", default=())
"""The tools whose real code this is inside of."""
begun_at_start: ContextVar[bool] = ContextVar("begun_at_start", default=False)
"""True in a task that a service began as it started up."""
threads_at_start: set[threading.Thread] = set()


def is_resident() -> bool:
    return begun_at_start.get() or threading.current_thread() in threads_at_start


class Asked(TypedDict):
    """A call, as the recorder is told of it. `nulls` are the arguments that are None, and not in `args`.

    With `validated`, a framework has checked and converted the model's arguments. With `literal`, the function
    would not find them under another name or inside one of them, as some do. `takes` are all the names that it could,
    where those are known. Node also tells which are `unread` by its code, and what a `ToolResult` keeps as `passed_as`.
    """

    name: str
    args: Named
    nulls: list[str]
    validated: bool
    literal: bool
    takes: "NotRequired[list[str] | None]"
    unread: "NotRequired[list[str]]"
    passed_as: "NotRequired[dict[str, str]]"


class Answer(TypedDict, total=False):
    """The recorder's reply: a `ToolResult` in short, or the arguments to `run` the real tool with."""

    value: Any
    failed: bool
    raised: str | None
    outage: bool
    beside: Named
    run: Named


@dataclass
class StandIn:
    """For a tool that takes and returns JSON. A `safe` one always runs, and the recorder is told what it gave."""

    name: str
    real: Callable[..., Any] | None = None
    safe: bool = False
    names: values.Names = field(default_factory=dict)

    def asked(self, given: Values, named: Named) -> Asked:
        return Asked(name=self.name, args=named, nulls=[], validated=False, literal=False)

    def with_arguments(self, given: Values, named: Named, changed: Named) -> tuple[Values, Named]:
        return given, named | changed

    def misfit(self, given: Values, named: Named) -> TypeError | None:
        """What Python would say to arguments that the real function does not take."""
        return None

    def outcome(self, value: Any) -> Named:
        """What the real tool returned, in the keys of a mock rule."""
        return {"returns": values.as_json(value)}

    def result(self, answer: Answer) -> Any:
        if raised := answer.get("raised"):
            raise exceptions.exception_of(raised, answer["beside"].get("attributes"), self.names)
        return answer["value"]

    def call(self, given: Values, named: Named) -> Any:
        call = _Call(self, given, named)
        if call.real:
            with call.running():
                call.value = call.real()
                if inspect.isawaitable(call.value) and not self.safe:
                    with ThreadPoolExecutor(1) as thread:  # This one may be inside a loop already.
                        call.value = thread.submit(copy_context().run, asyncio.run, _awaited(call.value)).result()
            if inspect.isawaitable(call.value):
                return call.finished(call.value)
        return call.result()

    async def call_async(self, given: Values, named: Named) -> Any:
        call = _Call(self, given, named)
        return await call.finished(None) if call.real else call.result()


async def _awaited(value: Awaitable[Any]) -> Any:
    return await value


class _Call:
    """`real` is set if the real tool is to run."""

    def __init__(self, tool: StandIn, given: Values, named: Named) -> None:
        self._tool, self._asked = tool, tool.asked(given, named)
        if not tool.safe and (error := tool.misfit(given, named)):
            link.send("/swapped/misfit", {**self._asked, "outcome": {"raises": exceptions.described(error, {})}})
            raise error
        self._answer: Answer = (
            Answer() if tool.safe else link.send("/swapped/call", {**self._asked, "resident": is_resident()})
        )
        self._failure: Named | None = None
        self.value: Any = None
        self.real: Callable[[], Any] | None = None
        if tool.safe or "run" in self._answer:
            if (real := tool.real) is None:
                name = tool.name
                raise RuntimeError(
                    f"record_tools: pass the real {name} to session.swap(), or name it as in tools.py:{name}"
                )
            given, named = tool.with_arguments(given, named, self._answer.get("run", {}))
            self.real = lambda: real(*given, **named)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        tool = self._tool
        token = running.set((*running.get(), tool.name))
        try:
            # A safe tool runs in replay too, so it keeps to the case's clock.
            with contextlib.nullcontext() if tool.safe else clock.thawed():
                yield
        except Exception as error:
            if exceptions.is_pause(error):
                raise
            raised = exceptions.described(error, tool.names)
            if tool.safe:
                self._tell(lambda: {"raises": raised})
                raise
            self._failure = {"raises": raised, "attributes": exceptions.attributes_of(error)}
        finally:
            running.reset(token)

    async def finished(self, begun: Awaitable[Any] | None) -> Any:
        assert self.real
        with self.running():
            self.value = await (begun or self.real())
        return self.result()

    def result(self) -> Any:
        if self._tool.safe:
            self._tell(lambda: self._tool.outcome(self.value))
            return self.value
        if self.real:
            # The agent gets what was kept, and not the thing itself, so that it gets the same in replay.
            outcome = self._failure or self._tool.outcome(self.value)
            self._answer = link.send("/swapped/kept", {**self._asked, "outcome": outcome})
        return self._tool.result(self._answer)

    def _tell(self, outcome: Callable[[], Named]) -> None:
        """What cannot be written down is left for the trace to read from the next request."""
        try:
            news = json.loads(json.dumps({**self._asked, "outcome": outcome()}, default=link.plain))
        except (TypeError, ValueError, RecursionError):
            return
        link.send("/swapped/ran", news)
