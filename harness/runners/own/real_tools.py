"""Accounts for the tool results of the user's own agent that no mock gave."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from harness.environments.toolbox import is_answered
from harness.messages import Deferred, deferred, msg
from harness.project import schemas
from harness.project.resolved import ResolvedCase
from harness.project.tools import Tool, is_among
from harness.replay.exchange import IncompleteError
from harness.runners.trial import Trial
from harness.scoring.delivery import is_cached
from harness.scoring.grounding.effects import has_effect
from harness.text import jsontext, lazy
from harness.trace import Message, ModelCall, ToolCall, ToolResult, Trace

# What a framework tells the model in place of running a tool.
_NOT_RUN = lazy.pattern(
    r"(?i)\b(?:user|human|operator|reviewer|approval|call|execution|request)\b.{0,60}"
    r"\b(?:declin|reject|den(?:y|ied)|cancel|not approv|did not (?:approve|confirm))"
    r"|^\W*(?:declined|rejected|denied|cancell?ed)\b"
    r"|\b(?:was )?not (?:executed|run|approved)\b|\b(?:call|usage) limit\b|requires? (?:approval|confirmation)"
    r"|validation errors?|not a valid tool|reusing the same input|用户(?:拒绝|取消|未)|未执行|未获?批准"
)
_HELD = lazy.pattern(
    r"(?i)[?？]|approv|confirm|pending|interrupt|review|\bwait|await|permission|\blimit|\bmax|确认|批准|审[批核]|是否|等待|上限"
)
_FAILED = lazy.pattern("(?i)error|invalid|valid|unknown|not (?:found|exist)|错误|不存在")
_REFUSES = lazy.pattern(
    r"(?i)(?<![a-z])(?:need|requir|must\b|cannot|can['’]t|unable|not\b|only\b|exceed|too \w|limit|forbid|block"
    r"|refus|den[iy]|reject|skip|abort|approval|pending|await|escalat|sorry|fail|disabled)|(?:ok|success|allowed|approved|confirmed)\W+false"
    r"|\b(?:said no|outside|human|confirm|declined|cancell?ed by)\b"
    r"|需要|须|不[能可允支]|无[法权]|超[过出限]|审[批核]|禁止|拒绝|失败|抱歉|请先|已拦截|等待|人工"
)
_EMPTY_FIELD = lazy.pattern(
    r"""(?i)["']\w+["']: ?(?:null|none|""|''|\[\]|\{\}|0(?=[,}]))|["']\w*(?:error|fail)\w*["']: ?false"""
)
_SUCCEEDED = lazy.pattern(r"""(?i)\b(?:ok|success)["']: ?true|: ?["'](?:ok|succe\w+|done|completed)["']|["']id["']:""")
_PHRASE = lazy.pattern(r"[^\W\d]+(?: [^\W\d]+){0,7}")
_NOT_RUN_CHARS = 600
_REFUSED = deferred(
    "the model called {tool}, which was neither swapped for a mock nor listed as safe to run, so the reply was refused"
)
WITHHELD = deferred(
    "the case ended at this call, since the agent might have run the real tool. Give it a mock. Or, if it may run for "
    "real at every replay, put this in agent.toml: safe_tools = {tools}"
)
STOPPED = deferred("the real {tool} ({path}, line {line}) was called, and was stopped before it acted")
_RAN = deferred("{tool} is not listed as safe to run, but the agent ran it, or made up its result")
_ANSWERED = deferred(
    "the case has a mock for {tool}, but the agent ran the real tool, it seems, and gave its result as the answer"
)
_RAN_OR_MADE_UP = deferred(
    "the case has a mock for {tool}, but the agent ran the real tool, or made up its result: the model was shown {text}"
)
_WENT_ELSEWHERE = deferred(
    "{tool} is swapped, but this call did not reach its mock. So the agent ran the real tool, or made up its result: "
    "the model was shown {text}. Pass the function that your agent really calls to session.swap(), or in Node to "
    "swap(). If your code refuses such a call by design, put its words in agent.toml: refusals = {words}"
)


@dataclass
class Swaps:
    """What an agent's process has said of its tools. `listed` are agent.toml's `safe_tools`, and `safe` any others.

    It is `guarded` once it has swapped any. Until then it may get a result from us `by_name`, as a command does.
    A call that it makes while it is `starting` is no case's.
    """

    guarded: bool = False
    by_name: bool = True
    starting: bool = False
    used_at_start: bool = False
    swapped: set[str] = field(default_factory=set)
    wrapped: set[str] = field(default_factory=set)
    """The Node tools that were replaced together with a wrapper, which may handle their errors."""
    safe: set[str] = field(default_factory=set)
    listed: Sequence[str] = ()
    caveats: dict[str, str] = field(default_factory=dict)
    pausing: set[str] = field(default_factory=set)
    how: str = msg("Pass the tool to session.swap(), or in Node to swap()")
    mcp: bool = False
    ran_before: set[str] = field(default_factory=set)
    """The tools that ran for real in the recording that is being replayed."""
    withheld_before: set[str] | None = None
    """Those whose calls that recording kept from the agent. None while recording."""

    def recall(self, past: Trace) -> None:
        results = past.of(ToolResult)
        self.ran_before = {result.tool for result in results if not (result.mocked or result.caveat)}
        self.withheld_before = {result.tool for result in results if result.mocked and result.caveat}

    def may_run(self, tool: str) -> bool:
        return is_among(tool, [*self.listed, *self.safe])

    def admit(self, name: str, tool: Tool | None, case: ResolvedCase) -> None:
        """Raises IncompleteError if the agent must not see a reply that calls it."""
        if tool and tool.is_a_handoff and not is_answered(case, name) and name not in self.swapped:
            self.safe.add(name)
        # We do not know which tools an MCP server has, so there a mock has to vouch for one.
        if name in self.swapped or self.may_run(name) or (self.mcp and is_answered(case, name)):
            return
        if self.guarded or not self.by_name or name in self.ran_before:
            raise self.refusal(name)

    def withholds(self, name: str, case: ResolvedCase) -> bool:
        """Whether a reply that was admitted could only fail for want of a mock, or else run a real tool."""
        if self.guarded or self.may_run(name) or is_answered(case, name):
            return False
        return self.withheld_before is None or name in self.withheld_before

    def refusal(self, tool: str, problem: Deferred = _REFUSED) -> IncompleteError:
        return IncompleteError(
            msg(
                "{problem}. {how}. Or, if it may run for real at every replay, put this in agent.toml: "
                "safe_tools = {tools}",
                how=self.how,
                problem=problem(tool=tool),
                tools=jsontext.inline([*self.listed, tool]),
            )
        )


def acting_tools(trial: Trial) -> list[str]:
    """Those that the trial's files name, and that have a side effect but may not run."""
    variant, case = trial.variant, trial.case
    mocked = (name for name in (*case.shared.rules, *case.written.mocks) if has_effect(name, variant.tools))
    named = {*mocked, *variant.side_effects, *(name for part in case.parts for name in part.forbid or ())}
    return sorted(name for name in named if not is_among(name, variant.config.safe_tools))


def account_for_results(trace: Trace, trial: Trial, swaps: Swaps, tools: Mapping[str, Tool]) -> None:
    """Raises IncompleteError for a result that no mock and no safe tool gave. Marks those that no tool gave."""
    case, refusals = trial.case, trial.variant.config.refusals
    # A swapped tool runs no sub-agent. A model that is asked before its mock is part of the code around it.
    parents = {event.parent for event in trace.events}
    delegated = {call.id for call in trace.of(ToolCall) if call.id in parents and call.tool not in swaps.swapped}
    mocked: list[tuple[ToolCall, ToolResult]] = []
    for call, result in trace.calls():
        if result and result.mocked:
            mocked.append((call, result))
        elif call.id in delegated or swaps.may_run(call.tool) or (result and result.caveat):
            continue
        elif result is None:
            if is_answered(case, call.tool) and _gave_the_answer(call, trace):
                raise swaps.refusal(call.tool, _ANSWERED)
        elif call.hosted:
            if call.tool in case.written.mocks:
                raise IncompleteError(
                    msg(
                        "the case has a mock for {tool}, but the provider runs that tool, so no mock can answer it. "
                        "Remove the mock, or add the tool to safe_tools in agent.toml.",
                        tool=call.tool,
                    )
                )
        elif (
            any(is_cached(call, result, *one) for one in mocked)
            or any(re.search(pattern, result.text) for pattern in refusals)
            or (call.tool in swaps.swapped and _is_a_refusal(result))
            or _never_ran(call, result, tools)
        ):
            result.caveat = msg("the agent's own code answered it, seemingly without running the tool")
        elif call.tool in swaps.swapped:
            phrases = _PHRASE.findall(result.text) if isinstance(result.value, str) else []
            words = jsontext.inline([*refusals, max(phrases, key=len, default="…")])
            raise IncompleteError(_WENT_ELSEWHERE(tool=call.tool, text=jsontext.brief(result.text), words=words))
        else:
            unmocked = partial(_RAN_OR_MADE_UP, text=jsontext.brief(result.text))
            raise swaps.refusal(call.tool, unmocked if is_answered(case, call.tool) else _RAN)


def _gave_the_answer(call: ToolCall, trace: Trace) -> bool:
    """As a tool with return_direct does. The turn may also have ended to ask for approval, or at a limit."""
    after = [event for event in trace.events[call.id :] if event.turn == call.turn]
    said = next((event.text for event in after if isinstance(event, Message)), "")
    went_on = any(isinstance(event, ModelCall | ToolResult) for event in after)
    reaches_mocks = any(result.mocked and result.tool == call.tool for result in trace.of(ToolResult))
    from_the_model = any(said.strip() in step.text for step in trace.of(ModelCall) if step.step == call.step)
    return not (
        went_on or reaches_mocks or from_the_model or call.hosted or _HELD.search(said) or _NOT_RUN.search(said)
    )


def _is_a_refusal(result: ToolResult) -> bool:
    """A framework's validation or the agent's own rules may stop a call on its way to a swapped tool.

    In doubt it is none, since a real tool would then run unnoticed.
    """
    text = _EMPTY_FIELD.sub("", result.text)
    if not isinstance(result.value, str) and _SUCCEEDED.search(text):
        return False
    return bool(_FAILED.search(text) or (len(text) < _NOT_RUN_CHARS and _REFUSES.search(text)))


def _never_ran(call: ToolCall, result: ToolResult, tools: Mapping[str, Tool]) -> bool:
    tool = tools.get(call.tool)
    if (tools and tool is None) or (tool and schemas.violations(tool.parameters, call.args)):
        return bool(_FAILED.search(result.text))
    return isinstance(result.value, str) and len(result.text) < _NOT_RUN_CHARS and bool(_NOT_RUN.search(result.text))
