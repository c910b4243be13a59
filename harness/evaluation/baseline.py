"""Baselines: a commit's cassettes, read and scored by its own standard and by today's."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.evaluation.assembly import record_of
from harness.evaluation.obtaining import Obtainer
from harness.evaluation.options import Options, Request
from harness.evaluation.plan import plan
from harness.evaluation.rescoring import Rescorer
from harness.evaluation.sides import Side, sides_in
from harness.files.reading import shown
from harness.importing import git
from harness.messages import msg, rewritten
from harness.project.agents import Project
from harness.project.check_code import Read
from harness.project.check_edits import CheckEdits
from harness.project.resolved import ResolvedCase
from harness.results.run import Run


class _Commit(NamedTuple):
    ref: str
    commit: str
    read: Read
    changed: Callable[[], set[Path]]
    whole: Callable[[], Project]
    """Checks all its files out, on first use."""


@contextmanager
def against_commit(
    ref: str, labels: list[str], request: Request, *, runnable: bool = False, today: Side | None = None
) -> Iterator[list[tuple[Side | None, Side]]]:
    """Each agent's default variant at a commit, facing today's. With `runnable`, all the commit's files are there.

    `today` is the side to face, if it has been run already.
    """
    project = Project.find(request.root)
    commit = git.resolve(project.root, ref)
    news = [today] if today else sides_in(plan(project, labels, request.selection, request.trials), request.options)
    read = cache(partial(git.file_at, project.root, commit))
    changed = cache(partial(git.changed_files, project.root, commit))
    with ExitStack() as checkouts:
        root = checkouts.enter_context(git.checked_out(project.root, commit, runnable=runnable))
        whole = cache(lambda: Project(checkouts.enter_context(git.checked_out(project.root, commit, runnable=True))))
        at = _Commit(ref, commit, read, changed, whole)
        base = Project(root)
        pairs = [(_baseline(base, new.name.partition("@")[0], new, request, at), new) for new in news]
        for name in base.agent_names if not labels else ():
            exists = name in project.agent_names
            if exists and not project.agent(name).config.only_when_named:
                continue
            gone = Side(f"{name} (only_when_named)" if exists else msg("{agent} (removed)", agent=name), Run())
            if not (exists and _only_when_named(base, name)):
                pairs += [(old, gone)] if (old := _baseline(base, name, gone, request, at)) else []
        yield pairs


def _only_when_named(base: Project, name: str) -> bool:
    try:
        return base.agent(name).config.only_when_named
    except HarnessError:
        return False


def _baseline(base: Project, name: str, new: Side, request: Request, at: _Commit) -> Side | None:
    ref = at.ref
    if name not in base.agent_names:
        new.notes.append(
            msg(
                "{agent} is a new agent: it has no baseline at {ref}, and is judged by its own cases.",
                agent=name,
                ref=ref,
            )
        )
        return None
    try:
        agent = base.agent(name)
        variant = agent.variant()
        _ = variant.waivers
    except HarnessError as error:
        new.notes.append(
            msg(
                "{agent} has no baseline, and is judged by its own cases: at {ref}, {error}",
                agent=name,
                ref=ref,
                error=without_root(error, base),
            )
        )
        return None
    side, cases = (
        Side(msg("{name} at {ref}", name=variant.label, ref=ref), Run(), variant, agent, at.commit),
        dict[str, ResolvedCase](),
    )
    for path in agent.case_files():
        try:
            cases |= {case.id: case for case in agent.cases_in(path)}
        except HarnessError as error:
            side.some_unread, why = True, without_root(error, base)
            new.notes.append(
                msg("A case file at {ref} cannot be read, so its cases count as added: {why}", ref=ref, why=why)
            )
    todays = {case.id: case for case in new.agent.cases} if new.agent else {}
    renamed, ran = renamed_cases(cases, todays), {case: trials for (_, case), trials in new.run.by_case().items()}
    results, written, edits = side.run.results, {}, CheckEdits((new.variant or variant).folder, at.read, at.changed)
    with Obtainer(Options(scorers=request.options.scorers)) as replayer:
        rescorer = Rescorer(variant, new.variant, edits, replayer, cache(lambda: at.whole().agent(name).variant()))
        for was in cases.values():
            now = todays.get(was.id) or renamed.get(was.id)
            if now and now.id in ran:
                ran[now.id] += (more := rescorer.trials_left_out(now, ran[now.id]))
                new.run.results += more
            # The base's own tags count too, or a case could leave the selection unseen.
            if (now and now.id in ran) or request.selection.takes(was.id, was.written.tags):
                results += rescorer.results(was, now, ran.get(now.id, []) if now else [])
                written[results[-1].case] = was.data
        rescorer.allow_for_chance(results, new.run.results, todays)
    for result in (*results, *(result for sides in rescorer.rescored.values() for result in sides.a_before)):
        result.reason = result.reason and without_root(result.reason, base)
    side.run.variants, side.run.cases = {variant.label: record_of(rescorer.reader, variant, results)}, {name: written}
    side.rescored = rescorer.rescored
    new.notes += [msg("{old} was renamed {new}.", old=old, new=now.id) for old, now in renamed.items() if now.id in ran]
    if new.variant and (fewer := new.variant.settings.trials or 1) < (variant.settings.trials or 1):
        new.notes.append(msg("trials was lowered from {was} to {now}.", was=variant.settings.trials, now=fewer))
    new.notes += [msg("A file of checks was edited: {path}.", path=path) for path in sorted(edits.files)]
    # A kinder world can pass a worse agent.
    worlds = filter(None, {variant.config.world, (new.variant or variant).config.world})
    edited = sorted({path for world in worlds for path in edits.code_files(f"{world}:")})
    new.notes += [msg("The world was edited: {path}.", path=path) for path in edited]
    swapped = new.agent.backdrop.swapped if new.agent else set()
    new.notes += [
        msg(
            "The tool {tool} was edited in {path}, but a mock answers for it, so that code was not run.",
            tool=tool,
            path=path,
        )
        for tool, path in edits.tools(swapped)
    ]
    return side


def renamed_cases(base: dict[str, ResolvedCase], today: dict[str, ResolvedCase]) -> dict[str, ResolvedCase]:
    """A case that is gone, where just one new case has its very input and mocks, by its old id."""
    alike: dict[str, tuple[list[ResolvedCase], list[ResolvedCase]]] = defaultdict(lambda: ([], []))
    for side, (cases, others) in enumerate(((base, today), (today, base))):
        for case in (case for case in cases.values() if case.id not in others):
            alike[case.own_stimulus][side].append(case)
    return {gone[0].id: added[0] for gone, added in alike.values() if len(gone) == len(added) == 1}


def without_root(error: object, base: Project) -> str:
    """A message without the temporary folder's path."""
    return rewritten(str(error), lambda text: text.replace(f"{shown(base.root)}/", "").replace(f"{base.root}/", ""))
