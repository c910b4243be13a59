"""Resolves what a command is given, a variant or a run file, into one side of a comparison."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness.api.engine import Options, assemble
from harness.api.evaluating import Evaluator
from harness.api.running import plan
from harness.errors import HarnessError
from harness.files.reading import shown
from harness.project.agents import Agent, Project
from harness.project.cases import Scenario
from harness.project.selection import Selection
from harness.project.variants import Variant
from harness.results.run import Result, Run
from harness.results.runfile import load_run
from harness.running.trials import Trial, answers_alike

Source = str | Path | Run
"""A variant such as "travel@v1", the path of a run file, or a run."""


@dataclass
class Side:
    """One variant's results. `variant` is set when it can be run again, and `commit` when it comes from git."""

    name: str
    run: Run
    variant: Variant | None = None
    agent: Agent | None = None
    commit: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class Request:
    """How variants are to be run."""

    root: Path | str | None = None
    selection: Selection = field(default_factory=Selection)
    trials: int | None = None
    options: Options = field(default_factory=Options)


def is_file(source: Source) -> bool:
    return isinstance(source, Path) or (isinstance(source, str) and source.lower().endswith(".json"))


def sides_of(source: Source, request: Request) -> list[Side]:
    if isinstance(source, str) and not is_file(source):
        planned = plan(Project.find(request.root), [source], request.selection, request.trials)
        variant = planned.variants[0]
        return [Side(variant.label, planned.run(request.options), variant, planned.agents[variant.agent])]
    run = source if isinstance(source, Run) else load_run(source)
    if not run.results:
        raise HarnessError(f"{'the run' if isinstance(source, Run) else source}: holds no results")
    chosen = request.selection.apply([(result.case, result.tags) for result in run.results])
    run = Run([result for result in run.results if result.case in chosen], run.variants, run.cases, run.notes)
    return [Side(label, run.only(label)) for label in run.labels]


def run_of(source: Source, request: Request) -> Run:
    sides = sides_of(source, request)
    variants = {label: variant for side in sides for label, variant in side.run.variants.items()}
    return Run([r for side in sides for r in side.run.results], variants, sides[0].run.cases, sides[0].run.notes)


def matched(a: Source, b: Source, request: Request) -> list[tuple[Side | None, Side]]:
    """Sides that face each other: the only ones, or those with one label, or those of one agent."""
    olds, news = sides_of(a, request), sides_of(b, request)
    pairs: list[tuple[Side | None, Side]] = []
    for new in news:
        kin = [old for old in olds if old.name.partition("@")[0] == new.name.partition("@")[0]]
        kin = olds if len(olds) == len(news) == 1 else [old for old in kin if old.name == new.name] or kin
        if len(kin) > 1:
            raise HarnessError(
                f"{new.name} could face {' or '.join(old.name for old in kin)}. Give run files of one variant each."
            )
        pairs.append((kin[0] if kin else None, new))
    faced = [old for old, _ in pairs]
    pairs += [(old, Side("nothing", Run())) for old in olds if not any(old is other for other in faced)]
    for old, new in pairs:
        if old and old.name == new.name:
            old.name, new.name = (
                f"{s.name} ({Path(x).name})" if isinstance(x, str | Path) and is_file(x) else s.name
                for s, x in ((old, a), (new, b))
            )
    return pairs


@contextmanager
def against_commit(
    ref: str, labels: list[str], request: Request, *, runnable: bool = False
) -> Iterator[list[tuple[Side | None, Side]]]:
    """Each agent's default variant at a commit, facing today's. With `runnable`, all the commit's files are there."""
    from harness.importing import git

    project = Project.find(request.root)
    commit = git.resolve(project.root, ref)
    planned = plan(project, labels, request.selection, request.trials)
    today = planned.run(request.options)
    with git.checked_out(project.root, commit, whole=runnable) as root:
        base = Project(root)
        pairs = []
        for variant in planned.variants:
            new = Side(variant.label, today.only(variant.label), variant, planned.agents[variant.agent])
            pairs.append((_baseline(base, variant.agent, new, request.selection, ref, commit), new))
        for name in base.agent_names if not labels else ():
            gone = Side(f"{name} (removed)", Run())
            if name not in project.agent_names and (old := _baseline(base, name, gone, request.selection, ref, commit)):
                pairs.append((old, gone))
        yield pairs


def _baseline(base: Project, name: str, new: Side, selection: Selection, ref: str, commit: str) -> Side | None:
    if name not in base.agent_names:
        new.notes.append(f"{name} is a new agent: it has no baseline at {ref}, and is judged by its own cases.")
        return None
    try:
        agent = base.agent(name)
        variant = agent.variant()
        _ = agent.waivers
    except HarnessError as error:
        new.notes.append(f"{name} has no baseline, and is judged by its own cases: at {ref}, {_inside(error, base)}")
        return None
    scenarios: dict[str, Scenario] = {}
    for path in agent.case_files():
        try:
            scenarios |= {scenario.id: scenario for scenario in agent.scenarios_in(path)}
        except HarnessError as error:
            new.notes.append(
                f"A case file at {ref} cannot be read, so its cases count as added: {_inside(error, base)}"
            )
    ran = {result.case for result in new.run.results}
    wanted = [s for s in scenarios.values() if s.id in ran or not (selection.cases or selection.tags)]
    todays = {scenario.id: scenario for scenario in new.agent.scenarios} if new.agent else {}
    if new.variant:
        _hold_to_today(variant, new.variant)
    trials = [Trial(variant, scenario, number) for scenario in wanted for number in range(variant.settings.trials or 1)]
    reader = base_reader(name, new)
    results = [_rescored(reader, trial, todays.get(trial.scenario.id)) for trial in trials]
    run = assemble(trials, results, [variant], {name: agent}, reader)
    run.variants[variant.label]["grounding"] = agent.config.grounding.model_dump(exclude_unset=True)
    for result in results:
        result.reason = result.reason and _inside(result.reason.partition("\nRecord it")[0], base)
    return Side(f"{variant.label} at {ref}", run, variant, agent, commit)


def base_reader(name: str, new: Side) -> Evaluator:
    """Reads a commit's recordings and runs none of its code. Python checks are today's."""
    return Evaluator(checks={name: new.variant.folder if new.variant else None})


def _hold_to_today(base: Variant, today: Variant) -> None:
    _ = base.digest  # Fixed first, since it must describe the files that were recorded.
    base.config = base.config.model_copy(update={"grounding": today.config.grounding, "judge": today.config.judge})
    base.side_effects = today.side_effects | (base.side_effects - set(today.tools))
    if base.settings.model.name == today.settings.model.name:
        base.settings = base.settings.model_copy(update={"price": today.settings.price})


def _rescored(reader: Evaluator, trial: Trial, today: Scenario | None) -> Result:
    """By today's expectations where the stimulus is the same, and otherwise by the commit's own."""
    was = trial.scenario
    if today and today.own_stimulus == was.own_stimulus:
        result = reader.evaluate(trial, today)
        # An edit to shared mocks leaves a case as it was, if its calls get the same results.
        if today.stimulus == was.stimulus or answers_alike(Trial(trial.variant, today), result.trace):
            result.stimulus, result.critical = today.stimulus, was.case.critical or today.case.critical
            return result
    return Evaluator(checks={trial.variant.agent: None}).evaluate(trial)


def _inside(error: object, base: Project) -> str:
    """A message without the temporary folder's path."""
    return str(error).replace(f"{shown(base.root)}/", "").replace(f"{base.root}/", "")
