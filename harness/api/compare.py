"""The verb `compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.comparing.comparison import Comparison
from harness.errors import HarnessError
from harness.evaluation.options import Options, Request
from harness.evaluation.sides import Side, Source, comparisons_of, is_file, matched, sides_of
from harness.messages import msg
from harness.project.agents import Project
from harness.project.selection import Selection
from harness.scoring.standard import ScoreFunction


def compare_all(
    sources: Sequence[Source], request: Request, models: Sequence[str] = (), criterion: str | None = None
) -> list[Comparison]:
    """Each later source against the first. With a `criterion`, the judge says which answers it prefers."""
    given, sources = sources, []
    for source in given:
        named = isinstance(source, str) and not is_file(source)
        sources += Project.find(request.root).expanded(str(source), models) if named else [source]
    if len(sources) == 2:
        pairs = matched(sources[0], sources[1], request)
    else:
        first, *others = (side for source in sources for side in sides_of(source, request))
        pairs = [(first, other) for other in others]
    if not pairs:
        raise HarnessError(msg("compare needs two variants or run files, or one run file that holds several variants"))
    return judged(pairs, request, criterion)


def judged(pairs: Sequence[tuple[Side | None, Side]], request: Request, criterion: str | None) -> list[Comparison]:
    comparisons = comparisons_of(pairs)
    if criterion:
        from harness.evaluation.preferring import preference_in

        for comparison, (_, new) in zip(comparisons, pairs, strict=True):
            comparison.preference = preference_in(comparison, new.variant, criterion, request.options)
    return comparisons


def compare(
    a: Source,
    b: Source,
    *,
    root: Path | str | None = None,
    cases: Sequence[str] = (),
    tags: Sequence[str] = (),
    scorers: Mapping[str, ScoreFunction] | None = None,
) -> Comparison:
    """Compare two variants, run files or runs, each of one variant. No provider is called."""
    first, *more = compare_all(
        [a, b], Request(root, Selection(cases, tags), options=Options(scorers=scorers, reuse=True))
    )
    if more:
        raise HarnessError(msg("compare() takes one variant a side. Choose one with Run.only(label)."))
    if first.unsent:
        raise HarnessError(first.unsent)
    return first
