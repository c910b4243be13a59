"""Answers tool calls from a case's rules. A real tool is never run."""

import threading
from collections import Counter
from typing import Any

from harness.project import schemas, wording
from harness.project.cases import Scenario
from harness.project.matchers import arguments_match
from harness.project.tools import Tool
from harness.text import jsontext
from harness.trace import ToolResult, Trace


class MockTools:
    """The mocks of one trial. With `closed`, a name that is not in `tools` is an unknown tool."""

    def __init__(self, scenario: Scenario, tools: dict[str, Tool], *, closed: bool = True, hints: bool = True) -> None:
        self._scenario, self._tools, self.closed, self._hints = scenario, tools, closed, hints
        self._used: Counter[int] = Counter()
        self._lock = threading.Lock()

    def call(self, name: str, args: dict[str, Any]) -> ToolResult:
        tool = self._tools.get(name)
        if tool is None and self.closed:
            return self._error("unknown_tool", wording.UNKNOWN_TOOL, wording.unknown_tool_hint(self._tools))
        if tool and (broken := schemas.violations(tool.parameters, args)):
            hint = wording.arguments_hint(broken, tool.parameters)
            return self._error("invalid_arguments", wording.INVALID_ARGUMENTS, hint)
        with self._lock:
            for rule in self._scenario.rules(name):
                used_up = rule.times is not None and self._used[id(rule)] >= rule.times
                if not used_up and arguments_match(rule.when or {}, args):
                    self._used[id(rule)] += 1
                    if rule.error is not None:
                        return self._error("error", rule.error, rule.hint)
                    return result_of(rule.returns)
        return self._error("fixture_missing", wording.NO_MOCK, None)

    def _error(self, fault: str, error: str, hint: str | None) -> ToolResult:
        return result_of({"error": error, "hint": hint} if hint and self._hints else {"error": error}, fault)

    def first_change(self, trace: Trace) -> tuple[ToolResult, ToolResult] | None:
        """The first result of `trace` that these mocks would not give, with the one that they would."""
        calls = {call.id: call for call, _ in trace.calls()}
        for was in trace.of(ToolResult):
            if was.mocked and was.fault not in ("unknown_tool", "invalid_arguments"):
                now = self.call(was.tool, calls[was.call].args if was.args is None else was.args)
                if now.value != was.value:
                    return was, now
        return None


def result_of(value: Any, fault: str | None = None) -> ToolResult:
    return ToolResult(value=value, text=jsontext.as_text(value), fault=fault, mocked=fault != "blocked")
