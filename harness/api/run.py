"""The verb `run`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.evaluation.options import Options, Progress, asked_mode
from harness.evaluation.plan import plan
from harness.project.agents import Project
from harness.project.selection import Selection
from harness.results.run import Run
from harness.scoring.standard import ScoreFunction


def run(
    *variants: str,
    root: Path | str | None = None,
    record: str = "none",
    trials: int | None = None,
    cases: Sequence[str] = (),
    tags: Sequence[str] = (),
    concurrency: int | None = None,
    max_cost_usd: float | None = None,
    scorers: Mapping[str, ScoreFunction] | None = None,
    progress: Progress | None = None,
) -> Run:
    """Run and score variants such as "travel@v1", or with none every agent's default.

    `record` is "none", which never calls a provider, "missing" or "all". `scorers` adds scores of your own, by name.
    """
    options = Options(asked_mode(record), concurrency, max_cost_usd, progress, scorers)
    return plan(Project.find(root), variants, Selection(cases, tags), trials).run(options)
