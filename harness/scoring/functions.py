"""Scores of the user's own: a function, or a rubric that the judge grades."""

import copy
import inspect
import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

from harness.messages import joined, msg
from harness.project.check_data import noting_reads
from harness.project.code import load_function
from harness.project.config import ScorerSettings
from harness.results.findings import finding_at
from harness.results.outcomes import Outcome
from harness.scoring.standard import ScoreFunction
from harness.scoring.user_code import Objection, as_verdict, gist, guarded, returned_by
from harness.scoring.verdict import CheckError, Subject, Verdict
from harness.trace import Trace


def own_verdicts(subject: Subject) -> dict[str, Verdict]:
    """Of `[scorers]`, and of the functions given from Python. A rubric's is left for the judge to fill in."""
    standard, verdicts = subject.standard, {}
    for name, settings in standard.scorers.items():
        verdict = verdicts[name] = Verdict(name)
        if not (settings.use and subject.wants(name)):
            continue
        if folder := standard.runs(settings.use):
            with _unless_stopped(verdict, subject), guarded(_who(name)), noting_reads(settings.use, folder):
                _call(verdict, load_function(settings.use, folder), subject, settings)
        else:
            why = msg("the scorer {name} (its code was edited, or is not run from here)", name=name)
            verdict.leave_out(f"scorer:{name}", why, subject)
    for name, function in standard.functions.items():
        with _unless_stopped(verdict := verdicts.setdefault(name, Verdict(name)), subject):
            _call(verdict, function, subject, None)
    return verdicts


@contextmanager
def _unless_stopped(verdict: Verdict, subject: Subject) -> Iterator[None]:
    """An agent that was stopped has failed. A scorer that stumbles over its missing answer must not hide why."""
    try:
        yield
    except CheckError:
        if not subject.trace.was_stopped:
            raise
        verdict.skip(f"scorer:{verdict.score}", None)


def _who(name: str) -> str:
    return msg("the scorer {name}", name=name)


def _call(verdict: Verdict, function: ScoreFunction, subject: Subject, settings: ScorerSettings | None) -> None:
    name, who = verdict.score, _who(verdict.score)
    case = [copy.deepcopy(subject.standard.written)] if _takes_two(function) else []
    if (returned := returned_by(who, function, subject.trace, *case)) is None:
        verdict.skip(f"scorer:{name}", None)
        return
    value, reason = _as_grade(returned)
    if value is not None and not math.isfinite(value):
        raise CheckError(
            msg(
                "{who} returned {value}. Return a number, or None when there is nothing to check.",
                who=who,
                value=str(value),
            )
        )
    # A function that is passed from Python has no limit, and its 0 and 1 are False and True.
    if value is not None and (settings or value not in (0, 1)):
        grade(verdict, value, reason, settings, subject.trace)
        return
    verdict.values |= {} if value is None else {name: value}
    findings = []
    if isinstance(objection := as_verdict(who, returned if value is None else (bool(value), reason)), Objection):
        message = objection.reason or msg("the scorer {name} returned False", name=name)
        findings.append(
            finding_at(subject.trace.answer(), name, "check_failed", message, about=gist(message, subject.trace))
        )
    verdict.check(f"scorer:{name}", findings)


def grade(verdict: Verdict, value: float, reason: str, settings: ScorerSettings | None, trace: Trace) -> Outcome:
    name, (least, most) = verdict.score, (settings.min, settings.max) if settings else (None, None)
    verdict.values[name], said = value, []
    if least is not None and value < least - 1e-9:
        said = [msg("{name} is {value:.4g}, under its minimum of {limit:g}", name=name, value=value, limit=least)]
    elif most is not None and value > most + 1e-9:
        said = [msg("{name} is {value:.4g}, over its maximum of {limit:g}", name=name, value=value, limit=most)]
    findings = [finding_at(trace.answer(), name, "low_score", joined(": ", filter(None, [m, reason]))) for m in said]
    return verdict.check(f"scorer:{name}", findings, value, most if least is None else least)


def _takes_two(function: ScoreFunction) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) > 1


def _as_grade(outcome: Any) -> tuple[float | None, str]:
    """A number alone, with a reason in a pair, or as {"score", "reason"}."""
    value, reason = outcome, ""
    if isinstance(outcome, tuple | list) and len(outcome) == 2:
        value, reason = outcome
    elif isinstance(outcome, dict) and "score" in outcome and "pass" not in outcome:
        value, reason = outcome["score"], outcome.get("reason", "")
    is_number = isinstance(value, Real) and not isinstance(value, bool) and isinstance(reason, str | None)
    return (float(value), reason or "") if is_number else (None, "")
