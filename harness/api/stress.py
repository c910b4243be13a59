"""The verb `stress`."""

from collections.abc import Sequence
from pathlib import Path

from harness.errors import HarnessError
from harness.evaluation.options import Options
from harness.evaluation.plan import Plan, plan
from harness.files.reading import shown
from harness.files.writing import write_json
from harness.messages import msg
from harness.project.agents import Project
from harness.project.cases import CASE_FORMAT
from harness.project.mocks import SharedMocks
from harness.project.resolved import ResolvedCase
from harness.project.selection import Selection
from harness.project.state import StartingState
from harness.replay.exchange import IncompleteError
from harness.results.run import Run
from harness.runners.trial import Trial
from harness.stress.derive import derive
from harness.stress.faults import FAULTS, origin_of
from harness.stress.outcomes import outcome_of
from harness.trace import ToolCall


def plan_stress(
    project: Project, labels: Sequence[str], selection: Selection, faults: Sequence[str], seed: int, trials: int | None
) -> Plan:
    """`selection` picks the cases to derive from, or single derived cases by their ids."""
    picked = {case for case in selection.cases if origin_of(case) != case}
    planned = plan(project, labels, Selection([origin_of(case) for case in selection.cases], selection.tags), trials)
    whole = set(selection.cases) - picked
    derived = []
    for trial in planned.trials:
        source, swaps = trial.case, trial.variant.settings.runner == "entry"
        cases = (
            []
            if origin_of(source.id) != source.id
            else derive(source, faults or FAULTS, seed, trial.variant.side_effects, raising=swaps)
        )
        for case in cases:
            if case.id in picked or source.id in whole or source.id not in map(origin_of, picked):
                state = StartingState(case.state, source.backdrop.folder) if case.state else None
                resolved = ResolvedCase(
                    case, source.path, SharedMocks({}), source.now, case.expect, source.backdrop, (None, state)
                )
                derived.append(Trial(trial.variant, resolved, trial.number, "stress"))
    if not derived:
        raise HarnessError(msg("no fault case can be derived: the chosen cases mock no tool that works"))
    return planned.keep(derived)


def run_stress(planned: Plan, options: Options) -> Run:
    run = planned.run(options)
    for result in run.results:
        if result.stress:
            result.stress["outcome"] = outcome_of(result)
        if result.stress and result.stress["outcome"] == "not_reached":
            result.status, result.reason = (
                "unchecked",
                msg("the agent never called {tool}, so the fault was not met", tool=result.stress["tool"]),
            )
    return run


def save_cases(planned: Plan, path: Path) -> int:
    """Write the derived cases as an ordinary case file, and return how many."""
    if path.exists():
        raise HarnessError(msg("{path}: already exists. Choose another name.", path=shown(path)))
    cases = {trial.case.id: trial.case.data for trial in planned.trials if _may_be_met(trial, planned)}
    write_json(path, {"format": CASE_FORMAT, "cases": list(cases.values())})
    return len(cases)


def _may_be_met(derived: Trial, planned: Plan) -> bool:
    """As an ordinary case, it would fail an agent that rightly never calls the tool."""
    about = derived.case.data["metadata"]["stress"]
    source = next(case for case in planned.agents[derived.variant.agent].cases if case.id == about["of"])
    try:
        calls = Trial(derived.variant, source).load().trace().of(ToolCall)
    except IncompleteError:
        return True
    return any(call.tool == about["tool"] for call in calls)
