"""The page of `harness history`."""

from collections.abc import Callable
from copy import copy
from itertools import groupby
from typing import Any

from harness.comparing import edits
from harness.history.timeline import Timeline
from harness.reporting.display import percent
from harness.reporting.html.plot import round_top
from harness.reporting.html.templates import render
from harness.reporting.html.views import folded
from harness.reporting.series import Series, grid_of, series_of, since_text
from harness.results.records import VariantRecord
from harness.text.redaction import PageRedactor

_WIDTH, _HEIGHT = 300, 80


def history_page(timelines: list[Timeline], language: str = "auto", *, redact: bool = False) -> str:
    redactor = PageRedactor() if redact else None
    sections = [_section(timeline, redactor.value if redactor else copy) for timeline in timelines]
    return render("history.html", [], language, redactor, sections=sections, since_text=since_text)


def _section(timeline: Timeline, redacted: Callable[[VariantRecord], VariantRecord]) -> dict[str, Any]:
    commits, before = [], None
    for point in timeline.points:
        variant = redacted(point.variant)  # Before the diff, which splits values.
        old, new = before or variant, variant or before or VariantRecord()
        diff = edits.text_diff(old.get("prompt") or "", new.get("prompt") or "")
        edited = any(mark != "=" for mark, _ in diff)
        commits.append(
            {"point": point, "diff": folded(diff) if edited else [], "changes": edits.variant_changes(old, new)}
        )
        before = new
    rows = {case: _stretches(states) for case, states in grid_of(timeline).items()}
    moved = {case: row for case, row in rows.items() if any(state in ("failed", "mixed") for state, _, _ in row)}
    return {
        "timeline": timeline,
        "commits": commits[timeline.shown_from :],
        "charts": list(map(_chart, series_of(timeline))),
        "moved": moved,
        "steady": {case: row for case, row in rows.items() if case not in moved},
    }


def _stretches(states: list[str]) -> list[tuple[str, int, int]]:
    """Each run of one state, with its first commit's place and its length."""
    runs = [(state, [place for place, _ in run]) for state, run in groupby(enumerate(states), key=lambda item: item[1])]
    return [(state, places[0], len(places)) for state, places in runs]


def _chart(series: Series) -> dict[str, Any]:
    """The line is broken where a commit has no figure."""
    known = [figure for figure in series.figures if figure is not None]
    top = 1 if series.show is percent else round_top(max(max(known), 0))
    bottom, step = min(0, *known), _WIDTH / len(series.figures)
    points = [
        {
            "x": round((place + 0.5) * step, 1),
            "y": None if figure is None else round(_HEIGHT * (top - figure) / (top - bottom), 1),
            "text": series.show(figure),
        }
        for place, figure in enumerate(series.figures)
    ]
    runs = (list(run) for is_gap, run in groupby(points, key=lambda point: point["y"] is None) if not is_gap)
    path = " ".join("M" + " ".join(f"{point['x']},{point['y']}" for point in run) for run in runs)
    return {
        "title": series.title,
        "last": series.show(known[-1]),
        "top": series.show(top),
        "points": points,
        "path": path,
        "step": step,
    }
