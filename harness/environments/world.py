"""Answers tool calls from the `world`: a module with a function for each tool, which may change the state."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from harness.environments.copies import Copies
from harness.environments.functions import module_of, outcome_of, words_for
from harness.environments.results import error_result, result_of
from harness.environments.state import TrialState
from harness.errors import CaseError
from harness.messages import Deferred, deferred, msg
from harness.project import wording
from harness.project.resolved import Backdrop, ResolvedCase
from harness.project.state import changed, changes_between, copied, why_not_json
from harness.project.tools import Tool
from harness.project.variants import Variant
from harness.trace import Arguments, ToolResult


def functions_of(backdrop: Backdrop) -> dict[str, Callable[..., Any]]:
    names = vars(module_of(backdrop.world, backdrop)) if backdrop.world else {}
    return {name: value for name, value in names.items() if inspect.isfunction(value) and not name.startswith("_")}


class World:
    """Where no code may run, as for a baseline, it repeats what the world answered when the trial was recorded."""

    def __init__(self, variant: Variant, case: ResolvedCase, state: TrialState) -> None:
        self._case, self._state, self._seconds = case, state, variant.config.timeout_s
        self._copies = Copies(case.backdrop.folder)
        self.tools: Mapping[str, Tool] = variant.tools
        pairs = case.stage.past.calls() if case.stage.past and not case.stage.runs_code else []
        self._recorded = [(r.args or call.args, r) for call, r in pairs if r and r.from_world]

    def answer(self, tool: str, args: Arguments) -> ToolResult | None:
        if not self._case.stage.runs_code:
            return self._repeated(tool, args)
        if tool not in functions_of(backdrop := self._case.backdrop):
            return None
        function = getattr(module_of(backdrop.world or "", backdrop, self._copies), tool)
        named = self._fitted(tool, function, args)
        if isinstance(named, ToolResult):
            return named
        state = self._state.own_copy()
        value, error = outcome_of(tool, partial(function, state, **named), self._seconds)
        places = [(f"state.{'.'.join(map(str, c['path']))}", c) for c in changes_between(self._state.now, state)]
        problems = [why_not_json(change.get("now"), place) for place, change in places]
        problems += [
            msg("{place} is under a key that is not text", place=place)
            for place, c in places
            if type(c["path"][-1]) is not str
        ]
        if why := next(filter(None, [why_not_json(value, msg("its result")), *problems]), None):
            raise self._fault(
                tool, deferred("case {case}: {tool} in {world} must keep to JSON, but {problem}", problem=why)
            )
        result = result_of(copied(value)) if error is None else error_result("error", words_for(error))
        result.changes, result.from_world = self._state.become(state), True
        return result

    def _fitted(self, name: str, function: Callable[..., Any], args: Arguments) -> Arguments | ToolResult:
        """An argument that the tool does not have is the model's mistake. Any other misfit is the world's."""
        signature, named = inspect.signature(function), copied(args)
        if "now" in signature.parameters and "now" not in args and self._case.stage.now:
            named["now"] = datetime.fromisoformat(self._case.stage.now)
        try:
            signature.bind(None, **named)
        except TypeError as error:
            known = self.tools[name].parameters.get("properties") if name in self.tools else None
            if known and (extra := sorted(args.keys() - known.keys() - signature.parameters.keys())):
                hint = wording.extra_arguments_hint(extra, self.tools[name].parameters)
                return error_result("invalid_arguments", wording.INVALID_ARGUMENTS, hint)
            wanted = ", ".join(["state", *(known or args)])
            misfit = deferred(
                "case {case}: {tool} in {world} does not fit its tool: {detail}. It should take ({wanted})",
                detail=error,
                wanted=wanted,
            )
            raise self._fault(name, misfit) from None
        fitted: Arguments = named
        return fitted

    def _fault(self, tool: str, problem: Deferred) -> CaseError:
        return CaseError(problem(case=self._case.id, tool=tool, world=self._case.backdrop.world))

    def _repeated(self, tool: str, args: Arguments) -> ToolResult | None:
        for index, (given, was) in enumerate(self._recorded):
            if (was.tool, given) == (tool, args):
                del self._recorded[index]
                changes = self._state.become(changed(self._state.now, was.changes or ()))
                return replace(result_of(was.value, was.fault), changes=changes, from_world=True)
        return None
