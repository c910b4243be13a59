"""The verb `find_fabrications`: the detector alone."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.errors import HarnessError
from harness.importing.messages import MessageError, read_messages
from harness.messages import msg
from harness.project.cases import Clock
from harness.project.expectations import Grounding
from harness.project.tools import offered_tools
from harness.project.validation import Strict, validate
from harness.results.findings import Finding
from harness.scoring.grounding import detect
from harness.tracing.tracer import Tracer


class _Moment(Strict):
    now: Clock | None


def find_fabrications(
    messages: Sequence[Any], *, tools: Sequence[Mapping[str, Any]] = (), now: str | None = None, **settings: Any
) -> list[Finding]:
    """What the assistant told the user without evidence, in a list of chat messages. It calls no model.

    Messages may be dicts or SDK objects, in any dialect that `score` reads. `now` is an ISO date, and `settings` are
    those of `[grounding]`, such as `allow=["400-820-8820"]`. Findings of severity "warning" are doubtful.
    """
    if not isinstance(messages, Sequence) or isinstance(messages, str):
        raise HarnessError(msg("find_fabrications: messages must be a list of chat messages"))
    now = validate(_Moment, {"now": now}, "find_fabrications").now
    offered = offered_tools([dict(tool) for tool in tools])
    tracer = Tracer({name: tool.parameters for name, tool in offered.items()}, now)
    try:
        tracer.conversation(read_messages([m.model_dump() if hasattr(m, "model_dump") else m for m in messages]))
    except MessageError as error:
        raise HarnessError(str(error)) from None
    findings, _ = detect(tracer.finish(), offered, validate(Grounding, settings, "find_fabrications"))
    return findings
