"""The verb `compare`."""

from collections.abc import Sequence
from pathlib import Path

from harness.api.sides import Request, Side, Source, matched, sides_of
from harness.comparing.comparison import Comparison, price_at_one_instant
from harness.errors import HarnessError
from harness.project.selection import Selection
from harness.results.run import Run


def comparisons_of(pairs: Sequence[tuple[Side | None, Side]]) -> list[Comparison]:
    price_at_one_instant([side.run for pair in pairs for side in pair if side])
    return [
        Comparison(old.run if old else Run(), new.run, old.name if old else "no baseline", new.name, new.notes)
        for old, new in pairs
    ]


def compare_all(sources: Sequence[Source], request: Request) -> list[Comparison]:
    """Each later source against the first."""
    if len(sources) == 2:
        return comparisons_of(matched(sources[0], sources[1], request))
    first, *others = (side for source in sources for side in sides_of(source, request))
    if not others:
        raise HarnessError("compare needs two variants or run files, or one run file that holds several variants")
    return comparisons_of([(first, other) for other in others])


def compare(
    a: Source, b: Source, *, root: Path | str | None = None, cases: Sequence[str] = (), tags: Sequence[str] = ()
) -> Comparison:
    """Compare two variants, run files or runs, each of one variant. No provider is called."""
    first, *more = compare_all([a, b], Request(root, Selection(cases, tags)))
    if more:
        raise HarnessError("compare() takes one variant a side. Choose one with Run.only(label).")
    return first
