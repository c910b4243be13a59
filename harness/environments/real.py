"""Runs a tool of `record_tools` for real, while recording, and saves its result as a mock rule."""

import json
from collections.abc import Mapping
from typing import Any

from harness.environments.functions import module_of, outcome_of
from harness.environments.mocks import SavedRules
from harness.environments.state import TrialState
from harness.errors import HarnessError
from harness.messages import msg
from harness.project.matchers import literal
from harness.project.mocks import WrittenRule
from harness.project.resolved import ResolvedCase
from harness.project.tools import Tool
from harness.project.variants import Variant
from harness.text import jsontext, secrets
from harness.trace import Arguments, ToolResult


class RunItYourself(Exception):
    """The real tool is in the agent's process. It is to be run with `arguments`, and its outcome passed to `keep`."""

    def __init__(self, arguments: Arguments) -> None:
        self.arguments = arguments


class RealTools:
    """The model is shown the redacted result, as it will be in replay. A stand-in is turned back for a real call."""

    def __init__(self, variant: Variant, case: ResolvedCase, state: TrialState) -> None:
        self._case, self._saved = case, SavedRules(variant, case, state)
        self.tools: Mapping[str, Tool] = variant.tools

    def answer(self, tool: str, args: Arguments) -> ToolResult | None:
        backdrop = self._case.backdrop
        if not (self._case.stage.ask_user and backdrop.saved and tool in backdrop.real_tools):
            return None
        real_args = backdrop.saved.redactor.restored(args)
        source = backdrop.real_tools[tool].rpartition(":")[0]
        if not source:
            raise RunItYourself(real_args)
        if not callable(function := getattr(module_of(source, backdrop), tool, None)):
            raise HarnessError(msg('record_tools: {source} has no function "{tool}"', source=source, tool=tool))
        with backdrop.saved.lock:  # So that two cases do not both fetch it.
            return self._saved.answer(tool, args) or self.keep(tool, args, *outcome_of(function, **real_args))

    def keep(self, tool: str, args: Arguments, value: Any, error: str | None) -> ToolResult | None:
        saved = self._case.backdrop.saved
        assert saved
        # A call with one more argument is another call.
        others = self.tools[tool].parameters.get("properties") or () if tool in self.tools else ()
        when = {name: {"$absent": True} for name in others} | {name: literal(given) for name, given in args.items()}
        with saved.lock:
            if result := self._saved.answer(tool, args):
                return result
            outcome = secrets.scrubbed(json.loads(json.dumps(value if error is None else error, default=_plain)))
            saved.redactor.spare(jsontext.inline([self._case.data, args]), jsontext.inline(saved.as_written()))
            saved.redactor.learn(outcome)
            outcome = saved.redactor.value(outcome)
            rule = WrittenRule(when=when, returns=outcome) if error is None else WrittenRule(when=when, error=outcome)
            saved.add(tool, secrets.scrubbed(rule), save=self._case.stage.saves)
        return self._saved.answer(tool, args)


def _plain(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else getattr(value, "__dict__", str(value))
