"""What each commit's recordings come to, and what follows from their order."""

import sys
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from harness.comparing.pairing import verdicts
from harness.importing.git import Commit
from harness.messages import msg, rewritten
from harness.results.figures import mean
from harness.results.records import VariantRecord
from harness.results.result import Result, by_rules_only
from harness.trace import System
from harness.triage.root_cause import root_cause

HISTORY_FORMAT = 1


class Recording(NamedTuple):
    """One case at one commit. `share` of its trials pass; with None, `gap` says why.

    `content` tells one recording from another, and `agent` one prompt, model and settings from another.
    `results` are kept only for a page.
    """

    share: float | None
    gap: str | None = None
    content: object = None
    agent: object = None
    figures: tuple[tuple[str, float | None], ...] = ()
    finding: str | None = None
    prompt: str = ""
    by_rules_only: bool = False
    replies: tuple[str | None, ...] = ()
    results: tuple[Result, ...] = ()

    @classmethod
    def of(cls, trials: list[Result], content: object, agent: object) -> "Recording":
        scored = [trial for trial in trials if trial.scored]
        if not scored:
            return cls(None, rewritten(trials[0].reason or "", lambda text: text.partition("\n")[0].rstrip(":")))
        figures = {f"scores.{name}": mean(verdicts(scored, name)) for name in scored[0].scores}
        figures |= {f"values.{name}": mean([t.values.get(name) for t in scored]) for t in scored for name in t.values}
        figures["steps"] = mean([trial.metrics.get("steps") for trial in scored])
        figures["cost_usd"] = mean([trial.metrics.get("cost_usd") for trial in scored])
        finding = next((root_cause(trial).message for trial in scored if trial.status == "failed"), None)
        prompt = sys.intern(next((system.text for system in scored[0].trace.of(System)), ""))
        agent = agent, scored[0].sent
        share = mean(verdicts(scored))
        more = finding, prompt, by_rules_only(scored), tuple(trial.replies for trial in scored)
        return cls(share, None, content, agent, tuple(figures.items()), *more)


@dataclass
class Point:
    """`broke` and `fixed` are against each case's last usable recording. `gap` says what is missing here, and why."""

    commit: Commit
    variant: VariantRecord = field(default_factory=VariantRecord)
    cases: dict[str, Recording] = field(default_factory=dict)
    gap: str | None = None
    renamed: dict[str, str] = field(default_factory=dict)
    broke: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    code_edited: bool = False
    unsure: dict[str, int] = field(default_factory=dict)
    """Cases that may have flipped at an earlier commit, each with the last place at which it surely had not."""

    @cached_property
    def figures(self) -> dict[str, float | None]:
        """Means over its cases. A cost that is unknown for one case is unknown."""
        columns: dict[str, list[float | None]] = {"pass_rate": [case.share for case in self.cases.values()]}
        for case in self.cases.values():
            for name, figure in case.figures:
                columns.setdefault(name, []).append(figure)
        return {
            name: None if name == "cost_usd" and None in column else mean(column) for name, column in columns.items()
        }

    def to_dict(self) -> dict[str, Any]:
        nested = {
            group: {
                name.partition(".")[2]: figure for name, figure in self.figures.items() if name.startswith(f"{group}.")
            }
            for group in ("scores", "values")
        }
        return {
            **{key: getattr(self.commit, key) for key in ("commit", "date", "subject")},
            "merge": self.commit.parents > 1,
            "variant": self.variant.get("name"),
            **{name: self.figures.get(name) for name in ("pass_rate", "steps", "cost_usd")},
            **nested,
            **{key: getattr(self, key) for key in ("broke", "fixed", "gap", "renamed")},
            "maybe_earlier": list(self.unsure),
            "cases": {case: recording.share for case, recording in self.cases.items()},
        }


class Since(NamedTuple):
    """`passed_at` is the last commit at which it passed, if any. With `after_gap`, it may have broken in between."""

    commit: str
    passed_at: str | None
    after_gap: bool
    finding: str | None


class Flips(NamedTuple):
    flips: int
    recordings: int

    def __str__(self) -> str:
        return msg("flaky: it flipped {n} times in {recordings} recordings", n=self.flips, recordings=self.recordings)


@dataclass
class Timeline:
    """`start` says why it begins where it does, if earlier commits could not be read.

    The points before `shown_from` only tell what the next one changed.
    """

    agent: str
    points: list[Point]
    start: str | None = None
    shown_from: int = 0

    @property
    def shown(self) -> list[Point]:
        return self.points[self.shown_from :]

    def __post_init__(self) -> None:
        for case, known in self._known.items():
            sure = known[0][0]
            for (_, was), (place, now) in pairwise(known):
                point = self.points[place]
                if abs(change := (now.share or 0) - (was.share or 0)) > 1e-9:
                    (point.fixed if change > 0 else point.broke).append(case)
                    point.unsure |= {case: sure} if sure < place - 1 else {}
                # Whether a recording still fits edited code cannot be told without running that code.
                if now.content != was.content or not any(p.code_edited for p in self.points[sure + 1 : place + 1]):
                    sure = place

    @cached_property
    def _known(self) -> dict[str, list[tuple[int, Recording]]]:
        """Each case's usable recordings, with their places."""
        found: dict[str, list[tuple[int, Recording]]] = {}
        for place, point in enumerate(self.points):
            for case, recording in point.cases.items():
                if recording.share is not None:
                    found.setdefault(case, []).append((place, recording))
        return found

    def last_with(self, case: str) -> str:
        """The last commit at which it has a result."""
        return self.points[self._known[case][-1][0]].commit.commit

    @cached_property
    def failing(self) -> dict[str, Since]:
        """The cases that fail in their last usable recording, the latest to break first."""
        found = []
        for case, known in self._known.items():
            passed = next((place for place, recording in reversed(known) if recording.share == 1), None)
            if passed != known[-1][0]:
                first = next(place for place, _ in known if passed is None or place > passed)
                after_gap = passed is not None and case in self.points[first].unsure
                before = (
                    None if passed is None else self.points[self.points[first].unsure.get(case, passed)].commit.commit
                )
                found.append(
                    (first, case, Since(self.points[first].commit.commit, before, after_gap, known[-1][1].finding))
                )
        return {case: since for _, case, since in sorted(found, key=lambda item: -item[0])}

    @cached_property
    def flaky(self) -> dict[str, Flips]:
        """A break and its cure are two flips too, so two count only if one came with no edit to the agent."""
        found = {}
        for case, known in self._known.items():
            sampled = ((was, now) for (_, was), (_, now) in pairwise(known) if was.replies != now.replies)
            flips = [was.agent == now.agent for was, now in sampled if was.share != now.share]
            if len(flips) > 2 or (len(flips) == 2 and any(flips)):
                found[case] = Flips(len(flips), len({recording.content for _, recording in known}))
        return dict(sorted(found.items(), key=lambda item: -item[1].flips))


def timelines_to_dict(timelines: list[Timeline]) -> dict[str, Any]:
    commits = [{"agent": line.agent, **point.to_dict()} for line in timelines for point in line.shown]
    return {
        "format": HISTORY_FORMAT,
        "commits": sorted(commits, key=lambda item: datetime.fromisoformat(item["date"])) if timelines[1:] else commits,
        "failing": [{"agent": t.agent, "case": c, **s._asdict()} for t in timelines for c, s in t.failing.items()],
        "flaky": [{"agent": t.agent, "case": c, **flips._asdict()} for t in timelines for c, flips in t.flaky.items()],
        "notes": [line.start for line in timelines if line.start],
    }
