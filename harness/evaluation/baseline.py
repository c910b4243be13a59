"""Baselines: a commit's cassettes, read and scored by its own standard and by today's."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, cached_property, partial

from harness.comparing.ledger import Ledger
from harness.errors import HarnessError
from harness.evaluation.assembly import record_of
from harness.evaluation.obtaining import Obtainer
from harness.evaluation.options import Options, Request
from harness.evaluation.plan import plan
from harness.evaluation.rescoring import Rescorer
from harness.evaluation.sides import Side, sides_in
from harness.files.reading import shown
from harness.importing import checkout, git
from harness.messages import deferred, msg, rewritten
from harness.project.agents import Agent, Project
from harness.project.check_edits import CheckEdits
from harness.project.resolved import ResolvedCase
from harness.project.selection import Selection
from harness.project.variants import Variant
from harness.results.run import Run

Pairs = list[tuple[Side | None, Side]]


class Base:
    """A project at a commit. Its other files than agents and cases are checked out when one has to be run."""

    def __init__(self, today: Project, ref: str, request: Request, cleanup: ExitStack) -> None:
        self.ref, self.commit, self._today, self._cleanup = ref, git.resolve(today.root, ref), today, cleanup
        self._top, self._prefix = git.top_of(today.root), checkout.prefix_at(today.root, self.commit, today.agent_names)
        self._checked_out = partial(checkout.checked_out, today.root, self.commit, self._prefix)
        self.read = cache(lambda path: git.file_at(self._top, self.commit, self._prefix + path))
        self.changed = cache(partial(git.changed_files, today.root, self.commit))
        self.project = Project(cleanup.enter_context(self._checked_out()))
        self.replayer = cleanup.enter_context(Obtainer(Options(scorers=request.options.scorers)))
        self._baselines: dict[str, Baseline | str] = {}

    @cached_property
    def whole(self) -> Project:
        return Project(self._cleanup.enter_context(self._checked_out(runnable=True)))

    @cached_property
    def _moved_on(self) -> list[str]:
        said = deferred(
            "{ref} has commits that this branch lacks, and they count as undone. Merge it first, or use --base {point}."
        )
        return [said(ref=self.ref, point=point)] if (point := git.lacks(self._today.root, self.commit)) else []

    def runnable(self, agent: str, today: Variant) -> Variant:
        tops = self._top, (self.whole.root / os.path.relpath(self._top, self._top / self._prefix)).resolve()
        return replace(self.whole.agent(agent).variant().run_beside(today), moved=tops)

    def baseline(self, name: str, today: Variant | None, agent: Agent | None) -> "Baseline | str":
        """Of one of today's variants, or why there is none."""
        if name not in self.project.agent_names:
            return msg(
                "{agent} is a new agent: it has no baseline at {ref}, and is judged by its own cases.",
                agent=name,
                ref=self.ref,
            )
        if (label := today.label if today else name) not in self._baselines:
            try:
                if today and not self.project.agent(name).case_files():
                    raise HarnessError(msg("it had no cases"))
                self._baselines[label] = Baseline(self, self.project.agent(name), today, agent)
            except HarnessError as error:
                self._baselines[label] = msg(
                    "{agent} has no baseline, and is judged by its own cases: at {ref}, {error}",
                    agent=name,
                    ref=self.ref,
                    error=without_root(error, self.project),
                )
        return self._baselines[label]

    def facing(self, news: list[Side], selection: Selection, *, every_agent: bool) -> Pairs:
        """With `every_agent`, also those of the commit that have left the gate."""
        sides = [(new.name.partition("@")[0], new) for new in news]
        for name in self.project.agent_names if every_agent else ():
            if name not in self._today.agent_names:
                sides.append((name, Side(msg("{agent} (removed)", agent=name), Run())))
            elif self._today.agent(name).config.only_when_named and not self._only_when_named(name):
                sides.append((name, Side(f"{name} (only_when_named)", Run())))
        pairs: Pairs = []
        for name, new in sides:
            if isinstance(baseline := self.baseline(name, new.variant, new.agent), Baseline):
                pairs.append((baseline.facing(new, selection.takes), new))
                new.notes += [*baseline.notes(new), *self._moved_on]
            elif new.variant:
                pairs.append((None, new))
                new.notes.append(baseline)
        return pairs

    def _only_when_named(self, name: str) -> bool:
        try:
            return self.project.agent(name).config.only_when_named
        except HarnessError:
            return False


@contextmanager
def base_at(project: Project, ref: str, request: Request) -> Iterator[Base]:
    with ExitStack() as cleanup:
        yield Base(project, ref, request, cleanup)


@contextmanager
def against_commit(ref: str, labels: list[str], request: Request, *, today: Side | None = None) -> Iterator[Pairs]:
    """Each agent's default variant at a commit, facing today's. `today` is the side to face, if it has been run."""
    project = Project.find(request.root)
    with base_at(project, ref, request) as base:
        planned = partial(plan, project, labels, request.selection, request.trials)
        news = [today] if today else sides_in(planned(), request.options)
        yield base.facing(news, request.selection, every_agent=not labels)


class Baseline:
    """One agent's default variant at the commit. `today` is None if it has left the gate."""

    def __init__(self, base: Base, agent: Agent, today: Variant | None, todays_agent: Agent | None) -> None:
        self._base, self._agent, self.variant, self._today = base, agent, agent.variant(), today
        _ = self.variant.waivers
        self._cases: dict[str, ResolvedCase] = {}
        self._unread: list[str] = []
        for path in agent.case_files():
            try:
                self._cases |= {case.id: case for case in agent.cases_in(path)}
            except HarnessError as error:
                self._unread.append(without_root(error, base.project))
        self._todays = {case.id: case for case in todays_agent.cases} if todays_agent else {}
        self._renamed = renamed_cases(self._cases, self._todays)
        self._edits = CheckEdits((today or self.variant).folder, base.read, base.changed)
        self._runnable = cache(partial(base.runnable, agent.name, today or self.variant))
        self._rescorer = Rescorer(self.variant, today, self._edits, base.replayer, self._runnable)

    def facing(self, new: Side, takes: Callable[[str, list[str]], bool] | None = None) -> Side:
        """Its results for the new side's cases, and for those of its own that it `takes`."""
        base, variant, rescorer = self._base, self.variant, self._rescorer
        name = msg("{name} at {ref}", name=variant.label, ref=base.ref)
        side = Side(name, Run(), variant, self._agent, base.commit, some_unread=bool(self._unread))
        ran, results, written = {case: trials for (_, case), trials in new.run.by_case().items()}, side.run.results, {}
        faced: dict[str, ResolvedCase] = {}
        for was in self._cases.values():
            now = self._todays.get(was.id) or self._renamed.get(was.id)
            if now and now.id in ran:
                ran[now.id] += (more := rescorer.trials_left_out(now, ran[now.id]))
                new.run.results += more
                faced[now.id] = was
            # The base's own tags count too, or a case could leave the selection unseen.
            if (now and now.id in ran) or (takes and takes(was.id, was.written.tags)):
                results += rescorer.results(was, now, ran.get(now.id, []) if now else [])
                written[results[-1].case] = was.data
        rescorer.note_lots(results, new.run.results, self._todays)
        rescorer.allow_for_chance(results, new.run.results, self._todays)
        for (_, case), first in side.run.by_case().items():
            if case in faced and (usual := rescorer.as_usual(faced[case], self._todays[case], first, ran[case])):
                side.usual[case], (before,), after = usual, usual.a, usual.b[0]
                is_worse = after.status in ("failed", "error") or Ledger([after]).deeds_beyond(Ledger([before]))
                if usual.b is not ran[case] and before.status == "passed" and is_worse:
                    # First, so that its findings are the ones shown.
                    results.insert(0, replace(before, trial=len(first)))
                    new.run.results.insert(0, replace(after, trial=len(ran[case])))
        side.restaged = {
            case for case, was in faced.items() if self._edited_worlds or was.stimulus != self._todays[case].stimulus
        }
        side.rescored = {case: rescorer.rescored[case] for case in ran if case in rescorer.rescored}
        for result in (*results, *(result for sides in side.rescored.values() for result in sides.a_before)):
            result.reason = result.reason and without_root(result.reason, base.project)
        side.run.variants = {variant.label: record_of(rescorer.reader, variant, results)}
        side.run.cases = {variant.agent: written}
        side.runnable, side.why_not_itself = self._runnable, lambda case: rescorer.why_not_itself(faced[case])
        return side

    @cached_property
    def _edited_worlds(self) -> list[str]:
        worlds = filter(None, {self.variant.config.world, (self._today or self.variant).config.world})
        return sorted({path for world in worlds for path in self._edits.code_files(f"{world}:")})

    def notes(self, new: Side) -> Iterator[str]:
        """Of what was edited, as far as facing the side has found."""
        ref, was, now, edits = self._base.ref, self.variant, self._today or self.variant, self._edits
        for why in self._unread:
            yield msg("A case file at {ref} cannot be read, so its cases count as added: {why}", ref=ref, why=why)
        ran = {result.case for result in new.run.results}
        yield from (msg("{old} was renamed {new}.", old=o, new=n.id) for o, n in self._renamed.items() if n.id in ran)
        waived = {waiver.name for waiver in now.waivers}
        for old, case in self._renamed.items():
            if old in waived and case.id not in waived and case.id in ran:
                yield msg(
                    "The waiver for {old} does not cover {new}. Change its name in waivers.json.", old=old, new=case.id
                )
        if (fewer := now.settings.trials or 1) < (was.settings.trials or 1):
            yield msg("trials was lowered from {was} to {now}.", was=was.settings.trials, now=fewer)
        yield from (msg("A file of checks was edited: {path}.", path=path) for path in sorted(edits.files))
        # A kinder world can pass a worse agent.
        yield from (msg("The world was edited: {path}.", path=path) for path in self._edited_worlds)
        for tool, path in edits.tools(new.agent.backdrop) if new.agent else ():
            yield msg(
                "Code that the tool {tool} uses was edited in {path}. A mock answers for the tool, so it was not run.",
                tool=tool,
                path=path,
            )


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
