"""Reads a run file."""

from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.files.reading import read_json, require_format, shown
from harness.files.stored_types import require_types
from harness.messages import from_data, msg
from harness.results.findings import Finding, Source, claims_from
from harness.results.migration import upgraded_head, upgraded_result
from harness.results.outcomes import Outcome
from harness.results.result import STATUSES, Result
from harness.results.run import RUN_FORMAT, Run
from harness.stored_english import recognised
from harness.trace import Trace, build

_NUMERIC_METRICS = ("steps", "tool_calls", "precision", "recall", "_tokens", "cost_usd", "latency_s")


def load_run(path: Path | str) -> Run:
    """Read a run file."""
    return run_from(read_json(path), path)


def run_from(data: Any, path: Path | str) -> Run:
    if isinstance(data, dict):
        require_format(data, RUN_FORMAT, path)
    if not isinstance(data, dict) or not isinstance(data.get("results"), list):
        raise HarnessError(
            msg("{path}: not a run file. `harness run --out` and `harness score --out` write one.", path=shown(path))
        )
    old, place = data.get("format", 1) == 1, "messages"
    try:
        data = upgraded_head(data) if old else data
        read = ((item["text"], from_data(item, recognised)) for item in data.get("messages") or ())
        ids = {text: message for text, message in read if message == text}
        notes, warnings = ([ids.get(text, text) for text in data.get(key) or ()] for key in ("notes", "warnings"))
        run = Run([], data.get("variants") or {}, data.get("cases") or {}, notes, data.get("shard"), warnings)
        for index, item in enumerate(data["results"]):
            place = f"results[{index}]"
            run.results.append(_with_ids(_result(upgraded_result(item) if old else item), ids))
            data["results"][index] = None  # Keeps a large file from being held twice.
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise HarnessError(
            msg("{path}: {place}: not a result: {why}", path=shown(path), place=place, why=error)
        ) from None
    return run


def _with_ids(result: Result, ids: dict[str, str]) -> Result:
    result.reason = result.reason and ids.get(result.reason, result.reason)
    result.unchecked = [ids.get(why, why) for why in result.unchecked]
    for outcome in result.outcomes:
        outcome.why = outcome.why and ids.get(outcome.why, outcome.why)
    for finding in result.findings:
        finding.message = ids.get(finding.message, finding.message)
    for claim in result.claims:
        claim.how = ids.get(claim.how, claim.how)
    return result


def _result(item: dict[str, Any]) -> Result:
    result = build(Result, {key: value for key, value in item.items() if value is not None})
    if result.status not in STATUSES:
        raise ValueError(msg("unknown status {status}", status=repr(result.status)))
    result.case = str(result.case)
    result.trace = Trace.from_dict(item.get("trace") or {})
    result.findings = [
        build(Finding, {**found, "evidence": found.get("evidence") and build(Source, found["evidence"])})
        for found in item.get("findings") or ()
    ]
    result.claims = claims_from(item.get("claims") or [])
    result.outcomes = [build(Outcome, outcome) for outcome in item.get("outcomes") or ()]
    require_types([result, *result.findings, *result.claims, *result.outcomes])
    for name, value in result.metrics.items():
        if name.endswith(_NUMERIC_METRICS) and not isinstance(value, int | float | None):
            raise TypeError(msg('"{name}" should be a number', name=name))
    for name, value in result.values.items():
        if not isinstance(value, int | float):
            raise TypeError(msg('the value "{name}" should be a number', name=name))
    return result
