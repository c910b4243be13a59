"""What a worker process is told."""

from typing import TypedDict

READY = "harness: ready"
"""The line with which a worker says that it can take another trial."""
SERVING, SETTLED = "harness: serving", "harness: settled"
"""A service takes orders; a turn's work is done. A JSON list of the work that is left follows the second."""
LONGEST_NAP_S = 2.7
"""How long work in the background may sleep. It is not round, so that no usual delay ends just as it does."""
LONGEST_SILENCE_S = 10
"""How long it may run without a call. harness.mjs repeats both."""


class Clock(TypedDict):
    """The C library is told the `zone` as an offset, which needs no database. Python's libraries want its `name`."""

    now: str
    zone: str
    name: str


class Job(TypedDict):
    """One trial of an `entry`. It comes with the trial's first turn.

    `safe` lists the tools that may run for real, and `acting` the mocked ones that have a side effect.
    `hosts` are those of `record_hosts`, and `services` the base URLs of providers.
    `model_calls` is a regex for the path of a request that is a provider's at any address.
    It is `offline` if it has no safe host. With `stays`, more trials may follow.
    `outer_variables` are for its child processes.
    """

    entry: str
    folder: str
    address: str
    replaying: bool
    offline: bool
    stays: bool
    tells_libraries: bool
    outer_variables: dict[str, str]
    safe: list[str]
    acting: list[str]
    clock: Clock
    hosts: list[str]
    services: list[str]
    model_calls: str


class ForkOrder(TypedDict):
    """`libraries` are imported before the fork, so that later trials find them loaded."""

    folder: str
    env: dict[str, str]
    libraries: list[str]
