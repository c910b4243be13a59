"""Takes back what cannot be said of a service that we did not start, since only its replies are seen."""

import re
from collections.abc import Mapping

from harness.messages import msg
from harness.scoring.verdict import Subject, Verdict, errors_of
from harness.trace import ModelCall, Trace

# Each holds a value against the evidence, of which the prompt and what was retrieved are missing.
_FOR_WANT_OF_EVIDENCE = ("unsupported_value", "invented_argument", "drifting_argument")


def is_from_outside(trace: Trace) -> bool:
    return any(step.seen for step in trace.of(ModelCall))


def discount_for_unseen(subject: Subject, verdicts: Mapping[str, Verdict]) -> None:
    steps = subject.trace.of(ModelCall)
    if not is_from_outside(subject.trace):
        return
    blind, case = any(step.seen == "answer" for step in steps), subject.standard.case
    shows_results = not blind and all(result for _, result in subject.trace.calls())
    whys = {
        "grounded": msg("grounding: the service does not show what its model was given"),
        "state": msg("state: the service does not show it"),
        "budget:steps": msg("max_steps: the service does not show its model calls"),
        **dict.fromkeys(("tool_calls", "steps") * blind, msg("tool calls and steps: the service does not show them")),
    }
    for score, verdict in verdicts.items():
        verdict.findings = [finding for finding in verdict.findings if finding.kind not in _FOR_WANT_OF_EVIDENCE]
        failing = {finding.check for finding in errors_of([verdict])}
        for outcome in verdict.outcomes:
            name = re.sub(r"^turn\d+\.", "", outcome.name)
            why = whys.get(score) or whys.get(name) or whys.get(name.partition(":")[0])
            # A claim that goes against a result that is shown is false, whatever else the model was given.
            if why and not (score == "grounded" and shows_results and outcome.name in failing):
                outcome.status, outcome.why, outcome.size, outcome.limit = "unchecked", why, None, None
                verdict.findings = [finding for finding in verdict.findings if finding.check != outcome.name]
            elif outcome.status == "failed" and outcome.name not in failing:
                outcome.status = "held"
    if blind:
        verdicts["tool_calls"].skip("tool_calls", whys["tool_calls"], asked=False)
    if any(step.cost_usd is None for step in steps):
        verdicts["cost"].skip("cost", msg("cost: the service does not show it"), asked=False)
    if case and (case.written.mocks or case.shared.rules):
        verdicts["tool_calls"].skip("mocks", msg("mocks: the service runs its own tools"), asked=False)
    said = msg("the service today: these are its replies of {day}", day=(steps[0].at or "")[:10])
    verdicts["success"].skip("service", said, asked=False)
