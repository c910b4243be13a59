"""Answers the tool calls of one running trial, over our own routes and over MCP."""

import threading
from typing import Any

from harness.environments.real import RunItYourself
from harness.environments.toolbox import Toolbox
from harness.environments.world import functions_of
from harness.project.mocks import ANY_TOOL
from harness.project.tools import Tool
from harness.replay.recorder import Response
from harness.runners.own import mcp_tools
from harness.runners.own.ordering import InRecordedOrder
from harness.runners.own.real_tools import Swaps
from harness.runners.trial import Trial
from harness.runners.worker.link import RUN_IT_YOURSELF
from harness.trace import Arguments, ToolResult
from harness.tracing.tracer import Tracer


class ToolDesk:
    """`offered` are the tools that the agent is told of. `known` grows as its requests list more."""

    def __init__(self, trial: Trial, tracer: Tracer, swaps: Swaps, lock: threading.RLock) -> None:
        variant, case, backdrop = trial.variant, trial.case, trial.case.backdrop
        self._tracer, self._swaps, self._lock = tracer, swaps, lock
        named = {**case.shared.rules, **case.written.mocks, **functions_of(backdrop), **backdrop.real_tools}
        mocked = sorted({*named, *(backdrop.saved.rules if backdrop.saved else ())} - {ANY_TOOL})
        tracer.named_tools = {*mocked, *(name for part in case.parts for name in part.tools_named())}
        self.offered = list(variant.tools.values()) or [Tool(name=name) for name in mocked]
        self.known = dict(variant.tools)
        self.toolbox = Toolbox(variant, case, self.known, closed=bool(variant.tools) and not swaps.guarded)
        self._in_order = InRecordedOrder(self.toolbox, case.stage.past)

    @staticmethod
    def serves(path: str) -> bool:
        return path in ("/mcp", "/swapped", "/kept") or path.startswith("/tools/")

    def serve(self, path: str, body: Any) -> Response:
        if path == "/mcp":
            reply = mcp_tools.answer(body, self.offered, self._call)
            return Response(b"", 202) if reply is None else Response.json(reply)
        if path == "/kept":
            return Response.json(self._call(body["name"], body["args"], body["outcome"]).value)
        if path == "/swapped":
            self._note_swaps(body)
            return Response.json({})
        try:
            return Response.json(self._call(path.removeprefix("/tools/"), body).value)
        except RunItYourself as order:
            return Response.json(order.arguments, RUN_IT_YOURSELF)

    def _note_swaps(self, news: dict[str, Any]) -> None:
        with self._lock:
            swaps = self._swaps
            swaps.guarded, swaps.mcp, self.toolbox.closed = True, swaps.mcp or "mcp" in news, False
            swaps.swapped.update(news["names"])
            swaps.safe.update(news.get("safe", ()))
            swaps.caveats |= news.get("caveats", {})

    def _call(self, name: str, args: Arguments, real: list[Any] | None = None) -> ToolResult:
        """`real` is what the real tool returned and its error, if the agent's process was told to run it."""
        with self._lock:
            result = self.toolbox.keep(name, args, *real) if real else self._in_order.call(name, args)
            result.caveat = self._swaps.caveats.get(name)
            self._tracer.mocked(name, args, result)
            return result
