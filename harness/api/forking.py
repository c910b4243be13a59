"""Spreads work that only computes over the machine's cores. A fork starts in a millisecond, with the project loaded."""

import contextlib
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from typing import IO, NoReturn, TypeVar

A = TypeVar("A")
B = TypeVar("B")
_ITEMS_WORTH_A_PROCESS = 100
_MAX_PROCESSES = 8


def forked_map(work: Callable[[A], B], items: Sequence[A]) -> list[B]:
    """As `map`. Forking is safe only on Linux and with no other thread, so elsewhere it is `map`."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return list(map(work, items))
    count = max(1, min(len(os.sched_getaffinity(0)), len(items) // _ITEMS_WORTH_A_PROCESS, _MAX_PROCESSES))
    size = -(-len(items) // count)
    children: list[tuple[int, IO[bytes]]] = []
    try:
        for number in range(1, count):
            reading, writing = os.pipe()
            if (pid := os.fork()) == 0:
                os.close(reading)
                _serve(work, items[number * size : (number + 1) * size], writing)
            os.close(writing)
            children.append((pid, os.fdopen(reading, "rb")))
        done = list(map(work, items[:size]))
        for _, pipe in children:
            part = pickle.load(pipe)
            if isinstance(part, BaseException):
                raise part
            done += part
        return done
    finally:
        for pid, pipe in children:
            pipe.close()
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _serve(work: Callable[[A], B], items: Sequence[A], descriptor: int) -> NoReturn:
    try:
        part: list[B] | Exception
        try:
            part = list(map(work, items))
        except Exception as error:
            part = error
        with os.fdopen(descriptor, "wb") as pipe:
            pipe.write(pickle.dumps(part))
    finally:
        os._exit(0)
