"""The verb `drift`."""

from collections.abc import Sequence
from dataclasses import replace

from harness.comparing.decision import GateResult
from harness.evaluation.deciding import decide_all
from harness.evaluation.options import Request
from harness.evaluation.plan import plan
from harness.evaluation.sides import Side
from harness.messages import msg
from harness.project.agents import Project
from harness.shell import command

_ENOUGH_TRIALS = 5


def drift(labels: Sequence[str], request: Request) -> GateResult:
    """Each variant run live against its own cassettes, which stay as they are."""
    project = Project.find(request.root)
    recorded = plan(project, labels, request.selection)
    before = recorded.run(replace(request.options, record="none"))
    live = plan(project, labels, request.selection, request.trials)
    # Against stale cassettes there is nothing to measure, so nothing is spent.
    complete = not any(result.incomplete for result in before.results)
    after = live.run(replace(request.options, record="live")) if complete else before
    pairs: list[tuple[Side | None, Side]] = [
        (
            Side(msg("{label} as recorded", label=v.label), before.only(v.label)),
            Side(msg("{label} live", label=v.label), after.only(v.label)),
        )
        for v in recorded.variants
    ]
    # The recorded side stays as it is, so beyond a few, more live trials settle nothing.
    more = (
        command("drift", *labels, "--trials", str(_ENOUGH_TRIALS)) if (request.trials or 1) < _ENOUGH_TRIALS else None
    )
    return decide_all(pairs, request, None, more)
