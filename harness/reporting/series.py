"""A history's figures over time, as text that the terminal and the page share."""

from collections.abc import Callable
from typing import NamedTuple

from harness.history.timeline import Since, Timeline
from harness.messages import msg
from harness.reporting.display import money, number, percent
from harness.reporting.rows import score_title
from harness.results.figures import grade


class Series(NamedTuple):
    title: str
    figures: list[float | None]
    show: Callable[[float | None], str]


def series_of(timeline: Timeline) -> list[Series]:
    """Those that some commit has."""
    found = []
    for name in dict.fromkeys(name for point in reversed(timeline.shown) for name in point.figures):
        group, _, own = name.partition(".")
        kinds: dict[str, tuple[str, Callable[[float | None], str]]] = {
            "values": (msg("{name}, mean", name=own), grade),
            "steps": (msg("Steps, mean"), number),
            "cost_usd": (msg("Cost a case"), lambda usd: "–" if usd is None else money(usd)),
        }
        unjudged = own == "grounded" and any(c.by_rules_only for point in timeline.shown for c in point.cases.values())
        title, show = kinds.get(group, (score_title(own or name, by_rules_only=unjudged), percent))
        found.append(Series(title, [point.figures.get(name) for point in timeline.shown], show))
    return [series for series in found if any(figure is not None for figure in series.figures)]


def since_text(since: Since) -> str:
    if since.passed_at is None:
        return msg("has failed in every recording since {commit}", commit=since.commit[:7])
    if since.after_gap:
        return msg("broke after {passed}, and by {commit}", passed=since.passed_at[:7], commit=since.commit[:7])
    return msg("has failed since {commit}", commit=since.commit[:7])


def grid_of(timeline: Timeline) -> dict[str, list[str]]:
    """Each case's state at each commit: "passed", "failed", "mixed", "gap" or "absent". The failing come first."""
    cases = dict.fromkeys(
        [*timeline.failing, *timeline.flaky, *(case for point in timeline.shown for case in point.cases)]
    )
    states: dict[float | None, str] = {1: "passed", 0: "failed", None: "gap"}
    return {
        case: [
            states.get(point.cases[case].share, "mixed") if case in point.cases else "absent" if point.cases else "gap"
            for point in timeline.shown
        ]
        for case in cases
    }
