"""Resolves what a command is given, a variant or a run file, into one side of a comparison."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.comparing.comparison import Comparison, price_at_one_instant
from harness.comparing.pairing import Pair, Rescored
from harness.errors import HarnessError
from harness.evaluation.options import Options, Request
from harness.evaluation.plan import Plan, plan
from harness.messages import joined, msg
from harness.project.agents import Agent, Project
from harness.project.variants import Variant
from harness.results.run import Run
from harness.results.runfile import load_run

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
    rescored: dict[str, Rescored] = field(default_factory=dict)
    usual: dict[str, Pair] = field(default_factory=dict)
    """As a Pair's, by case."""
    restaged: set[str] = field(default_factory=set)
    """The cases whose shared mocks, shared state or world have been edited since the commit."""
    some_unread: bool = False
    """Whether a case file of the commit could not be read."""
    runnable: Callable[[], Variant] | None = None
    """A commit's variant, with all the files that it needs to run."""
    why_not_itself: Callable[[str], str | None] | None = None
    """What keeps that from replaying its own recording of a case, if anything."""


def is_file(source: Source) -> bool:
    return isinstance(source, Path) or (isinstance(source, str) and source.lower().endswith(".json"))


def sides_in(planned: Plan, options: Options) -> list[Side]:
    return sides_of_run(planned, planned.run(options))


def sides_of_run(planned: Plan, run: Run) -> list[Side]:
    return [Side(v.label, run.only(v.label), v, planned.agents[v.agent]) for v in planned.variants]


def sides_of(source: Source, request: Request) -> list[Side]:
    if isinstance(source, str) and not is_file(source):
        return sides_in(plan(Project.find(request.root), [source], request.selection, request.trials), request.options)
    run = source if isinstance(source, Run) else load_run(source)
    if not run.results:
        raise HarnessError(
            msg("{source}: holds no results", source=msg("the run") if isinstance(source, Run) else source)
        )
    chosen = request.selection.apply([(result.case, result.tags) for result in run.results])
    run = replace(run, results=[result for result in run.results if result.case in chosen], shard=None)
    return [Side(label, run.only(label)) for label in run.labels]


def run_of(source: Source, request: Request) -> Run:
    sides = sides_of(source, request)
    variants = {label: variant for side in sides for label, variant in side.run.variants.items()}
    return replace(sides[0].run, results=[r for side in sides for r in side.run.results], variants=variants)


def matched(a: Source, b: Source, request: Request) -> list[tuple[Side | None, Side]]:
    """Sides that face each other: the only ones, or those with one label, or those of one agent."""
    olds, news = sides_of(a, request), sides_of(b, request)
    pairs: list[tuple[Side | None, Side]] = []
    for new in news:
        kin = [old for old in olds if old.name.partition("@")[0] == new.name.partition("@")[0]]
        kin = olds if len(olds) == len(news) == 1 else [old for old in kin if old.name == new.name] or kin
        if len(kin) > 1:
            raise HarnessError(
                msg(
                    "{new} could face {olds}. Give one variant on each side.",
                    new=new.name,
                    olds=joined(" or ", (old.name for old in kin)),
                )
            )
        pairs.append((kin[0] if kin else None, new))
    faced = [old for old, _ in pairs]
    pairs += [(old, Side(msg("nothing"), Run())) for old in olds if not any(old is other for other in faced)]
    for old, new in pairs:
        if old and old.name == new.name:
            old.name, new.name = (
                f"{s.name} ({Path(x).name})" if isinstance(x, str | Path) and is_file(x) else s.name
                for s, x in ((old, a), (new, b))
            )
    return pairs


def comparisons_of(pairs: Sequence[tuple[Side | None, Side]]) -> list[Comparison]:
    price_at_one_instant([side.run for pair in pairs for side in pair if side])
    return [
        Comparison(old.run, new.run, old.name, new.name, new.notes, rescored=old.rescored, usual=old.usual)
        if old
        else Comparison(Run(), new.run, msg("no baseline"), new.name, new.notes)
        for old, new in pairs
    ]
