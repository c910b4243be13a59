"""Derives fault cases from a case. They depend on the case and the seed alone, so two prompts meet the same ones."""

import random
from collections.abc import Iterator, Sequence
from functools import reduce

from harness.environments.world import functions_of
from harness.project.cases import Case
from harness.project.mocks import ANY_TOOL
from harness.project.resolved import ResolvedCase
from harness.project.state import DELETE
from harness.project.validation import plain
from harness.results.records import Settings
from harness.scoring.failures import failure_of
from harness.stress.faults import LASTING, SEPARATOR, Variation, as_exceptions, in_front_of_a_world, vary
from harness.text import jsontext
from harness.trace import ToolResult

# What still holds whatever a tool returns.
_KEPT = ("forbid", "grounding")


def derive(
    case: ResolvedCase, faults: Sequence[str], seed: int, side_effects: frozenset[str], *, raising: bool
) -> Iterator[Case]:
    """For each tool that the case expects or mocks, and that works in it. With `raising`, the tools are functions."""
    expected = [call.tool for part in case.parts for call in part.calls or ()]
    of_the_world = functions_of(case.backdrop)
    saved = case.backdrop.saved.rules if case.backdrop.saved else {}
    candidates = expected or [*(case.written.mocks or case.shared.rules), *of_the_world, *saved]
    for tool in dict.fromkeys(candidates):
        if tool == ANY_TOOL or tool in (case.expect.forbid or ()):
            continue
        rules = [plain(rule) for rule in (*case.rules(tool), *case.saved_rules(tool))]
        rules = [rule for rule in rules if "returns" in rule and not failure_of(ToolResult(value=rule["returns"]))]
        quoted = jsontext.inline(case.data.get("expect", {}).get("answer", ""))
        for fault in faults:
            # An empty reply to an action is its usual "done".
            if fault == "empty" and tool in side_effects:
                continue
            chance = random.Random(f"{seed}/{case.id}/{tool}/{fault}")
            variation = (
                in_front_of_a_world(fault, chance)
                if tool in of_the_world and not rules
                else vary(fault, rules, chance, quoted)
            )
            if variation:
                yield Case.model_validate(_case(case, tool, as_exceptions(variation) if raising else variation, quoted))


def _own_state(case: ResolvedCase) -> Settings:
    """Its file's and its own as one layer, with what they delete."""

    def layered(under: Settings, over: Settings) -> Settings:
        both = {
            k: layered(under[k], v) for k, v in over.items() if v != DELETE and type(v) is type(under.get(k)) is dict
        }
        return under | over | both

    return reduce(layered, (layer.value for layer in case.states if layer), {})


def _case(case: ResolvedCase, tool: str, variation: Variation, quoted: str) -> Settings:
    original, fault = case.data, variation.fault
    old = original.get("expect") or {}
    expect = {key: old[key] for key in _KEPT if key in old}
    if fault in LASTING:
        expect["answer"] = {"outcome": ["admits_failure", "asks", "refuses"]}
    elif fault == "huge" and "answer" in old:
        expect["answer"] = old["answer"]
    elif fault == "changed_value" and variation.was and f'"{variation.was}"' in quoted:
        expect["answer"] = {"contains": [variation.now]}
    # Self-contained, so that it can be saved as an ordinary case.
    names = {**case.shared.rules, **case.written.mocks}
    mocks = {name: [plain(rule) for rule in case.rules(name)] for name in names} | {tool: variation.rules}
    about = {
        "of": case.id,
        "tool": tool,
        "fault": fault,
        **({"was": variation.was, "now": variation.now} if variation.was else {}),
    }
    return {
        "id": SEPARATOR.join([case.id, tool, fault]),
        "tags": [*case.written.tags, "stress", fault],
        "input": [{key: value for key, value in plain(turn).items() if key != "expect"} for turn in case.turns],
        **{key: original[key] for key in ("now", "approves", "history", "user", "params") if key in original},
        **({"state": state} if (state := _own_state(case)) else {}),
        "mocks": mocks,
        "expect": expect,
        "metadata": {"stress": about},
    }
