"""Replays a fresh recording of the user's own agent at once, to find what would keep it from replaying."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from harness.errors import CaseError
from harness.messages import joined, msg, plural
from harness.replay.cassette import Recorded
from harness.replay.exchange import IncompleteError
from harness.replay.player import CACHE_HINT, EndedEarlyError, OtherRequestError, describe_change
from harness.runners.trial import Trial
from harness.text import jsontext
from harness.trace import Message, Trace

_MOST_REPLAYS = 5


@dataclass
class Unsteady:
    """`masks` are those with which it does replay, if there are any."""

    trial: Trial
    why: str
    masks: Sequence[str] = ()


def unsteadiness(trial: Trial, recorded: Trace, replay: Callable[[Trial], Recorded[Trace]]) -> Unsteady | None:
    """What varies in one request may hide what varies in a later one, so each mask is tried."""
    config, found = trial.variant.config, None
    masks = config.mask
    for _ in range(_MOST_REPLAYS):
        trying = config.model_copy(update={"mask": masks, "isolation": "case"})
        try:
            again = replay(replace(trial, variant=replace(trial.variant, config=trying))).value
        except (IncompleteError, CaseError) as error:
            why = joined("\n", [str(error), CACHE_HINT]) if isinstance(error, EndedEarlyError) else str(error)
            found = found or Unsteady(trial, why)
            if not (more := [m for m in error.masks if m not in masks] if isinstance(error, OtherRequestError) else []):
                return found
            masks = [*masks, *more]
        else:
            return replace(found, masks=masks) if found else _other_answer(trial, recorded, again)
    return found


def _other_answer(trial: Trial, recorded: Trace, again: Trace) -> Unsteady | None:
    for was, now in zip(recorded.of(Message), again.of(Message), strict=False):
        if was.text != now.text:
            change = describe_change(was.text, now.text)
            return Unsteady(trial, msg("the agent's own code gives another answer: {change}", change=change))
    return None


def warnings_of(found: Sequence[Unsteady]) -> Iterator[str]:
    """One for each variant."""
    for label in sorted({one.trial.variant.label for one in found}):
        own = sorted((one for one in found if one.trial.variant.label == label), key=lambda one: one.trial.case.id)
        warning = plural(
            "Warning: {n} new recording of {label} does not replay as it was made. {case}: {why}",
            "Warning: {n} new recordings of {label} do not replay as they were made. {case}: {why}",
            len(own),
            label=label,
            case=own[0].trial.case.id,
            why=own[0].why,
        )
        if masks := list(dict.fromkeys(mask for one in own for mask in one.masks)):
            cure = msg(
                "Put this in agent.toml, with no need to record again: mask = {masks}", masks=jsontext.inline(masks)
            )
            warning = joined("\n", [warning, cure])
        yield warning
