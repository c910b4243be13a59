"""Whether a case would still feed a recorded agent what it was fed."""

import copy
from dataclasses import replace

from harness.environments.toolbox import Toolbox
from harness.errors import CaseError
from harness.messages import msg
from harness.project.resolved import Stage
from harness.replay.cassette import Cassette, Recorded
from harness.replay.exchange import StaleError
from harness.replay.player import describe_change
from harness.runners.trial import Trial
from harness.text import secrets
from harness.trace import Trace, User
from harness.users.registry import retold
from harness.users.simulated import UnrecordedTurnError


def require_same_results(trial: Trial, recorded: Trace) -> bool:
    """No request shows a result that came last, or the part of one that a guard cut, so each is asked for again.

    Returns whether the calls now change the state in another way, which `recorded` is then made to say.
    """
    before = recorded.changes()
    if change := Toolbox(trial.variant, trial.case, {}, closed=False).first_change(recorded):
        was, now = change
        raise StaleError(
            msg("the result of {tool} differs: {change}", tool=was.tool, change=describe_change(was.value, now.value))
        )
    return recorded.changes() != before


def rechecked(trial: Trial, cassette: Cassette, recorded: Trace) -> Recorded[Trace]:
    """A recording that fits its files, held against what no digest covers."""
    differs = require_same_results(trial, recorded)
    return Recorded(
        recorded,
        cassette,
        trial.cassette(recorded, cassette.exchanges, cassette.rates, cassette.setup) if differs else None,
    )


def as_recorded(trial: Trial, cassette: Cassette) -> Recorded[Trace]:
    """What the user's own agent did, for when its code is not to be run. Only its files can show that to be stale."""
    recorded, same_variant = cassette.trace(), cassette.made_from.get("variant") == trial.variant.digest
    if trial.same_files(cassette) or (same_variant and trial.same_setting(cassette) and answers_alike(trial, recorded)):
        return Recorded(recorded, cassette)
    raise StaleError(msg("its files changed after it was recorded"))


def answers_alike(trial: Trial, recorded: Trace) -> bool:
    """Whether the trial's case would have given a recorded run the very same turns, clock and tool results.

    No code is run, so the world is taken to answer as it did.
    """
    case = trial.case.on(Stage(recorded))
    try:
        turns = retold(case, recorded)[1]
    except UnrecordedTurnError:
        return False
    for said, turn in zip(recorded.of(User), turns, strict=False):
        if turn is None or (turn.say != said.text and not secrets.fills_in(said.text, turn.say)):
            return False
    if (recorded.stop == "answered" and turns[-1]) or case.now not in (None, recorded.now):
        return False
    return not Toolbox(trial.variant, case, {}, closed=False).first_change(
        copy.deepcopy(recorded) if case.state else recorded
    )


def acts_alike(trial: Trial, recorded: Trace) -> bool:
    """Whether a recorded run's calls, put to the trial's world, would get the same results and change the same."""
    staged = replace(trial, case=trial.case.on(Stage(recorded, runs_code=True, now=recorded.now)))
    try:
        return not require_same_results(staged, copy.deepcopy(recorded))
    except (StaleError, CaseError):
        return False
