"""The progress bar of a recording, with what it has cost so far."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from harness.messages import msg
from harness.reporting.display import money
from harness.reporting.language import said

_LOG_EVERY_S = 10


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int, float | None], None]]:
    """On standard error: a bar in a terminal, and an occasional line in a log."""
    bar: Any = None
    logged = time.monotonic()

    def update(done: int, total: int, spent: float | None) -> None:
        nonlocal bar, logged
        if sys.stderr.isatty():
            bar = bar or cleanup.enter_context(_bar())
            bar.update(bar.task_ids[0], completed=done, total=total, spent=_spent(spent))
        elif time.monotonic() - logged > _LOG_EVERY_S:
            logged = time.monotonic()
            print(
                said(msg("recording: {done}/{total}, spent {cost}", done=done, total=total, cost=money(spent))),
                file=sys.stderr,
            )

    with ExitStack() as cleanup:
        yield update


def _spent(usd: float | None) -> str:
    return said(msg("spent {cost}", cost=money(usd)))


def _bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (said(msg("Recording")), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.fields[spent]}")
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    bar.add_task("", spent=_spent(0))
    return bar
