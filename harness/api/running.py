"""The verb `run`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.api.engine import RECORD_MODES, Options, Progress, run_trials
from harness.errors import HarnessError
from harness.files.reading import shown
from harness.project.agents import Agent, Project
from harness.project.selection import Selection
from harness.project.variants import Variant
from harness.results.run import Run
from harness.running.trials import Trial
from harness.scoring.scorecard import Scorer
from harness.text import jsontext


@dataclass
class Plan:
    """The trials that a command stands for."""

    variants: list[Variant]
    agents: dict[str, Agent]
    trials: list[Trial]
    notes: list[str]

    def keep(self, trials: list[Trial]) -> "Plan":
        """Narrow it to these trials."""
        used = {trial.variant.label for trial in trials}
        self.trials, self.variants = trials, [variant for variant in self.variants if variant.label in used]
        return self

    def run(self, options: Options) -> Run:
        run = run_trials(self.trials, self.variants, self.agents, options)
        run.notes[:0] = self.notes
        return run


def plan(project: Project, labels: Sequence[str], selection: Selection, trials: int | None = None) -> Plan:
    variants = project.variants(labels)
    agents = {variant.agent: project.agent(variant.agent) for variant in variants}
    for agent in agents.values():
        if not agent.scenarios:
            raise HarnessError(f"{shown(agent.cases_folder)}: no cases found. Write some in a .json file there.")
    chosen = selection.apply([(s.id, s.case.tags) for agent in agents.values() for s in agent.scenarios])
    planned = [
        Trial(variant, scenario, number)
        for variant in variants
        for scenario in agents[variant.agent].scenarios
        if scenario.id in chosen
        for number in range(trials or variant.settings.trials or 1)
    ]
    left_out = [] if labels else [name for name in project.agent_names if name not in agents]
    notes = [f"Not run, as they are only_when_named: {', '.join(left_out)}."] if left_out else []
    return Plan(variants, agents, [], notes).keep(planned)


def run_shard(whole: Plan, shard: tuple[int, int], options: Options) -> Run:
    """One part of a plan. A case's trials stay together, and adding a case moves no other."""
    index, count = shard
    places = [n for n, t in enumerate(whole.trials) if int(jsontext.digest(t.scenario.id), 16) % count == index - 1]
    run = Plan(whole.variants, whole.agents, [whole.trials[n] for n in places], whole.notes).run(options)
    suite = [
        [t.variant.label, t.variant.digest, t.scenario.id, t.scenario.stimulus, t.scenario.expectations]
        for t in whole.trials
    ]
    run.shard = {"index": index, "of": count, "suite": jsontext.digest(suite), "places": places}
    return run


def run(
    *variants: str,
    root: Path | str | None = None,
    record: str = "none",
    trials: int | None = None,
    cases: Sequence[str] = (),
    tags: Sequence[str] = (),
    concurrency: int | None = None,
    max_cost_usd: float | None = None,
    scorers: Mapping[str, Scorer] | None = None,
    progress: Progress | None = None,
) -> Run:
    """Run and score variants such as "travel@v1", or with none every agent's default.

    `record` is "none", which never calls a provider, "missing" or "all". `scorers` adds scores of your own, by name.
    """
    if record not in RECORD_MODES:
        raise HarnessError(f"record must be one of {', '.join(RECORD_MODES)}, not {record!r}")
    planned = plan(Project.find(root), variants, Selection(cases, tags), trials)
    return planned.run(Options(record, concurrency, max_cost_usd, progress, scorers))
