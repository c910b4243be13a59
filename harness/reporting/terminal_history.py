"""An agent's history in the terminal."""

from harness.history.timeline import Timeline
from harness.messages import deferred, joined, msg
from harness.reporting.display import brief_message, counted, one_line, some, width
from harness.reporting.screen import Screen
from harness.reporting.series import grid_of, series_of, since_text
from harness.reporting.terminal_run import MAX_LISTED

_MARKS = {"passed": "·", "failed": "✗", "mixed": "~", "gap": "?", "absent": " "}
_GRID_COMMITS = 60
_BROKE = {
    False: deferred("✗ {commit} broke: {cases}"),
    True: deferred("✗ {commit} broke here, or since its last recording: {cases}"),
}


def show_history(screen: Screen, timeline: Timeline) -> None:
    series, points = series_of(timeline), timeline.shown
    screen.line(joined(": ", [timeline.agent, counted(len(points), "commit")]), "bold")
    if timeline.start:
        screen.line(timeline.start, "yellow", 2)
    rows = [
        [point.commit.commit[:7], point.commit.date[:10], one_line(point.commit.subject, 32)]
        + [each.show(each.figures[place]) for each in series]
        + [f"{len(point.fixed)} / {len(point.broke)}"]
        for place, point in enumerate(points)
    ]
    head = [msg("Commit"), msg("Date"), msg("Subject"), *(each.title for each in series), msg("Fixed / broke")]
    screen.table([head, *rows], 3)
    for point in points:
        name = point.commit.commit[:7]
        if point.gap:
            screen.line(joined(": ", [f"? {name}", brief_message(point.gap, 300)]), "yellow", 2)
        for unsure, line in _BROKE.items():
            if cases := [one_line(case) for case in point.broke if (case in point.unsure) == unsure]:
                screen.line(line(commit=name, cases=some(cases)), "red", 2)
        for old, new in point.renamed.items():
            renamed = msg("{old} was renamed {new}.", old=one_line(old), new=one_line(new))
            screen.line(joined(": ", [name, renamed]), "dim", 2)
    _show_grid(screen, timeline)
    if timeline.failing:
        screen.line(msg("Failing:"), "red", 2)
    for case, since in timeline.failing.items():
        failing = joined(" ", [one_line(case), since_text(since)])
        screen.line(joined(": ", [failing, brief_message(since.finding or "", 100)]), indent=4)
    for case, flips in timeline.flaky.items():
        screen.line(joined(": ", [f"~ {one_line(case)}", str(flips)]), "yellow", 2)
    screen.line()


def _show_grid(screen: Screen, timeline: Timeline) -> None:
    grid = {one_line(case, 40): row for case, row in grid_of(timeline).items() if {"failed", "mixed"} & set(row)}
    if grid:
        screen.line()
        screen.line(
            msg("Cases that ever failed, oldest commit first (· passed, ✗ failed, ~ some trials, ? no result):"),
            "dim",
            2,
        )
    widest = max(map(width, grid), default=0)
    for case, row in list(grid.items())[:MAX_LISTED]:
        screen.line(
            f"{case}{' ' * (widest - width(case))}  {''.join(_MARKS[state] for state in row[-_GRID_COMMITS:])}",
            indent=4,
        )
    if len(grid) > MAX_LISTED:
        screen.line(msg("and {n} more", n=len(grid) - MAX_LISTED), "dim", 4)
