"""Remembers which cases failed last time, and why, for --failed and --group."""

import contextlib
from pathlib import Path

from harness.errors import HarnessError, suggest
from harness.evaluation.options import Options
from harness.evaluation.plan import Plan
from harness.files.local import local_folder
from harness.files.reading import read_json
from harness.files.writing import write_atomic
from harness.messages import msg
from harness.results.run import Run
from harness.text import jsontext

Failures = dict[str, dict[str, str]]
"""The triage group of each case that did not pass, by variant and id."""
_FILE = "failures.json"


def _recall(root: Path) -> Failures:
    with contextlib.suppress(HarnessError):  # It is only a convenience: a lost file means an empty memory.
        data = read_json(root / ".harness" / _FILE)
        if isinstance(data, dict) and all(isinstance(cases, dict) for cases in data.values()):
            return data
    return {}


def _updated(known: Failures, run: Run) -> Failures:
    now = {label: dict(cases) for label, cases in known.items()}
    for (label, case), trials in run.by_case().items():
        bad = next((r for r in trials if r.status == "failed"), None) or next((r for r in trials if r.incomplete), None)
        if bad is None:
            now.get(label, {}).pop(case, None)
        # A case keeps its group while a prompt edit has left it stale, which is when the group is rerun.
        elif not bad.incomplete or case not in now.get(label, ()):
            from harness.triage.root_cause import root_cause

            now.setdefault(label, {})[case] = root_cause(bad).group
    return now


def remember(root: Path, run: Run) -> None:
    known = _recall(root)
    if (now := _updated(known, run)) != known:
        with contextlib.suppress(HarnessError):  # A read-only checkout can still be tested.
            write_atomic(local_folder(root) / _FILE, [jsontext.dumps(now)])


def failed_cases(root: Path, agent: str) -> set[str]:
    """Under any of its variants."""
    return {case for label, cases in _recall(root).items() if label.partition("@")[0] == agent for case in cases}


def narrow_to_failed(planned: Plan, root: Path) -> None:
    """With no failure on record, everything runs: an empty run would be green without having checked anything."""
    known = _recall(root)
    if failed := [trial for trial in planned.trials if trial.case.id in known.get(trial.variant.label, ())]:
        planned.keep(failed)
    else:
        planned.notes.append(msg("Nothing failed last time, so every case was run."))


def narrow_to_group(planned: Plan, root: Path, name: str) -> None:
    """`name` is a group, or a cause for all of its groups."""
    known = _updated(_recall(root), planned.run(Options()))
    groups = [known.get(trial.variant.label, {}).get(trial.case.id, "") for trial in planned.trials]
    chosen = [t for t, group in zip(planned.trials, groups, strict=True) if name in (group, group.partition(":")[0])]
    if not chosen:
        raise HarnessError(
            msg('no failure is in the group "{name}".{hint}', name=name, hint=suggest(name, set(groups) - {""}))
        )
    planned.keep(chosen)
