"""How trials are to be run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from harness.errors import HarnessError
from harness.messages import msg
from harness.project.config import BUILT_IN_FIGURES
from harness.project.selection import Selection
from harness.scoring.standard import ScoreFunction

RecordMode = Literal["read", "none", "missing", "all", "live"]
"""With "read", none of the user's agent or world is run, and what the judge was never asked stays unchecked.
With "live", every trial is played and nothing is saved."""
RECORD_MODES: tuple[RecordMode, ...] = ("none", "missing", "all")
"""Those that a user can ask for."""

Progress = Callable[[int, int, float | None], None]
"""Told the trials done, the trials in all, and the dollars spent if that is known."""


@dataclass
class Options:
    """`own_process` lets a replay fork and pack its traces, which a host program may not expect.

    With `refresh`, a replay brings the traces in its cassettes up to date, as `--record missing` does.
    """

    record: RecordMode = "none"
    concurrency: int | None = None
    max_cost_usd: float | None = None
    progress: Progress | None = None
    scorers: Mapping[str, ScoreFunction] | None = None
    own_process: bool = False
    refresh: bool = False

    def __post_init__(self) -> None:
        if taken := [name for name in self.scorers or () if name in BUILT_IN_FIGURES]:
            raise HarnessError(
                msg("scorers.{name}: that name is taken by a built-in figure. Choose another", name=taken[0])
            )


def asked_mode(record: object) -> RecordMode:
    if record not in RECORD_MODES:
        modes = ", ".join(RECORD_MODES)
        raise HarnessError(msg("record must be one of {modes}, not {given}", modes=modes, given=repr(record)))
    return RECORD_MODES[RECORD_MODES.index(record)]


@dataclass
class Request:
    """Which cases of which project a comparison's variants are to be run on, and how."""

    root: Path | str | None = None
    selection: Selection = field(default_factory=Selection)
    trials: int | None = None
    options: Options = field(default_factory=Options)
