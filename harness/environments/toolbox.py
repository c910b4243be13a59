"""The tools of one trial: checks each call, and finds the environment that answers it."""

import copy
import threading

from harness.environments.real import RealOutcome, RealTools
from harness.environments.registry import ENVIRONMENTS
from harness.environments.results import error_result
from harness.environments.state import TrialState
from harness.environments.world import functions_of
from harness.project import schemas, wording
from harness.project.resolved import ResolvedCase
from harness.project.state import changed
from harness.project.tools import Tool
from harness.project.variants import Variant
from harness.text import jsontext, log, secrets
from harness.trace import Arguments, StateReport, ToolResult, Trace


class Toolbox:
    """With `closed`, a name that is not in `tools` is an unknown tool."""

    def __init__(self, variant: Variant, case: ResolvedCase, tools: dict[str, Tool], *, closed: bool = True) -> None:
        self._tools, self.closed, self._hints = tools, closed, variant.settings.guards.error_hints
        self._case, self.state = case, TrialState(case.state)
        # An agent with its own code tells of its tools as it goes, and `tools` grows.
        told = copy.copy(variant)
        told.tools = tools
        self._environments = [make(told, case, self.state) for make in ENVIRONMENTS]
        self._lock = threading.Lock()

    def call(self, name: str, args: Arguments, *, validated: bool = False) -> ToolResult:
        tool = self._tools.get(name)
        if tool is None and self.closed:
            hint = wording.unknown_tool_hint(self._tools)
            return error_result("unknown_tool", wording.UNKNOWN_TOOL, hint if self._hints else None)
        if tool and not validated and (broken := schemas.violations(tool.parameters, args)):
            hint = wording.arguments_hint(broken, tool.parameters)
            return error_result("invalid_arguments", wording.INVALID_ARGUMENTS, hint if self._hints else None)
        with self._lock:
            answers = (environment.answer(name, args) for environment in self._environments)
            result = next(filter(None, answers), None) or error_result("fixture_missing", wording.NO_MOCK)
        log.note("tool %s: %s", name, {"args": args, "gets": result.value})
        return result

    def keep(self, name: str, args: Arguments, outcome: RealOutcome) -> ToolResult:
        """Saves what a real tool gave in the agent's process, and answers from that."""
        return next(real for real in self._environments if isinstance(real, RealTools)).keep(name, args, outcome)

    def first_change(self, trace: Trace) -> tuple[ToolResult, ToolResult] | None:
        """The first result of `trace` that would not be given now, with the one that would.

        Up to there, `trace` is given the changes to the state that its calls make now.
        """
        calls = {call.id: call for call, _ in trace.calls()}
        for was in trace.events:
            if isinstance(was, StateReport):
                self.state.become(changed(self.state.now, was.changes or ()))
            elif isinstance(was, ToolResult) and was.mocked and was.fault not in ("unknown_tool", "invalid_arguments"):
                now = self.call(was.tool, calls[was.call].args if was.args is None else was.args)
                same = now.value == was.value or secrets.fills_in(
                    jsontext.inline(was.value), jsontext.inline(now.value)
                )
                if not same or bool(now.raised) != bool(was.raised):
                    return was, now
                was.changes, was.from_world = now.changes, now.from_world
        return None


def is_answered(case: ResolvedCase, tool: str) -> bool:
    """Whether anything in the case stands in for the tool."""
    worlds = case.stage.runs_code and tool in functions_of(case.backdrop)
    return bool(case.rules(tool) or case.saved_rules(tool) or worlds or tool in case.backdrop.real_tools)
