"""The verb `examples`: passing traces as few-shot examples."""

from pathlib import Path

from harness.errors import HarnessError
from harness.files.writing import write_json
from harness.messages import msg
from harness.project.agents import EXAMPLES_FORMAT
from harness.results.result import Result
from harness.results.run import Run
from harness.trace import ToolCall
from harness.triage.capture import as_example


def export_examples(run: Run, count: int, path: Path) -> list[str]:
    """Write the shortest clean passes, one for each way of using the tools, and return their cases."""
    clean = sorted(
        (r for r in run.results if r.status == "passed" and not r.findings), key=lambda r: len(r.trace.events)
    )
    if not clean:
        raise HarnessError(msg("no case passed without a finding, so there is no example to export"))
    varied: dict[tuple[str, ...], Result] = {}
    for result in sorted(clean, key=lambda r: not r.trace.of(ToolCall)):
        varied.setdefault(tuple(call.tool for call in result.trace.of(ToolCall)), result)
    chosen = list({result.case: result for result in [*varied.values(), *clean]}.values())[:count]
    write_json(path, {"format": EXAMPLES_FORMAT, "examples": [as_example(result) for result in chosen]})
    return [result.case for result in chosen]
