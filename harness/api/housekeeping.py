"""What a recording would cost, and which cassettes are no longer of use."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from harness.api.engine import Options, evaluator
from harness.api.running import Plan
from harness.files.writing import PARTIAL_SUFFIX
from harness.project.agents import Agent, Project
from harness.replay.cassette import Cassette
from harness.replay.exchange import IncompleteError
from harness.results import rates
from harness.results.run import mean
from harness.running.trials import Trial, side_digest
from harness.stress.faults import origin_of
from harness.text import jsontext
from harness.trace import ModelCall

_ASSUMED_STEPS = 3
_ASSUMED_OUTPUT_TOKENS = 80
_BYTES_PER_TOKEN = 3.5
# A younger temporary file may belong to a recording that is still going on.
_ABANDONED_AFTER_S = 600


@dataclass
class Estimate:
    trials: list[Trial]
    calls: int
    cost_usd: float | None


def estimate(planned: Plan, record: str) -> Estimate:
    """Going by each case's old recording, else by its neighbours', else by the size of the prompt."""
    due = planned.trials
    if record != "all":
        with evaluator(planned.variants, Options()) as using:
            due = [trial for trial in due if using.evaluate(trial).status == "stale"]
    past = {id(trial): _old_steps(trial) for trial in planned.trials}
    typical = {
        variant.label: next((s for t in planned.trials if t.variant is variant and (s := past[id(t)])), None)
        for variant in planned.variants
    }
    calls, costs = 0, []
    for trial in due:
        steps = past[id(trial)] or typical[trial.variant.label] or _guessed_steps(trial)
        settings = trial.variant.settings
        rate = (
            vars(settings.price)
            if settings.price
            else rates.listed_rate(settings.model.name or steps[0].model or "", None)
        )
        calls += len(steps)
        costs += [rates.cost(rate, step) for step in steps]
    each = mean(costs)
    return Estimate(due, calls, 0.0 if not due else each and each * len(costs))


def _old_steps(trial: Trial) -> list[ModelCall]:
    try:
        return trial.load().trace().of(ModelCall)
    except IncompleteError:
        return []


def _guessed_steps(trial: Trial) -> list[ModelCall]:
    tools = [tool.definition() for tool in trial.variant.tools.values()]
    sent = int(len(jsontext.dumps([trial.variant.prompt, tools, trial.scenario.data])) / _BYTES_PER_TOKEN)
    return (
        [ModelCall(input_tokens=sent, output_tokens=_ASSUMED_OUTPUT_TOKENS)]
        * _ASSUMED_STEPS
        * len(trial.scenario.case.input)
    )


def orphans(project: Project) -> list[tuple[Path, str]]:
    """Cassettes of no further use, each with why. Raises before listing any if a case file fails to load."""
    agents = {name: project.agent(name) for name in project.agent_names}
    living = {name: {scenario.id for scenario in agent.scenarios} for name, agent in agents.items()}
    found = []
    for folder in sorted(project.root.glob("cases/*/cassettes")):
        name = folder.parent.name
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            if path.name.endswith(PARTIAL_SUFFIX) and time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                found.append((path, "left by an interrupted write"))
            elif path.suffix == ".json" and (
                why := _why_useless(path, folder, agents.get(name), living.get(name, set()))
            ):
                found.append((path, why))
    return found


def _why_useless(path: Path, folder: Path, agent: Agent | None, living: set[str]) -> str | None:
    try:
        cassette = Cassette.load(str(path))
    except IncompleteError:
        return None  # What cannot be read cannot be shown to be useless.
    variant, case = path.relative_to(folder).parts[0], cassette.data["case"]
    if agent is None:
        return "its agent is gone"
    if variant not in agent.variant_names:
        return "its variant is gone"
    if case not in living and origin_of(case) not in living:
        return "its case is gone"
    if "head" in cassette.made_from:
        trial = Trial(agent.variant(variant), next(s for s in agent.scenarios if s.id == case))
        try:
            if cassette.made_from["head"] != side_digest(trial, None if trial.variant.built_in else trial.load()):
                return "the confirmation has expired"
        except IncompleteError:
            return None
    return None


def remove(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
        folder = path.parent
        while folder.name != "cassettes" and not os.listdir(folder):
            folder.rmdir()
            folder = folder.parent
