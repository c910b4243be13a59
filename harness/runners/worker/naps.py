"""Reads from their stacks where the user's own threads and tasks are, and whether they are asleep."""

import asyncio
import multiprocessing
import queue
import sys
import threading
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from harness.runners.worker import clock, link

Place = list[tuple[CodeType, int]]
# Each way to wait, and its variable that says for how long.
_WAITS = {
    clock.sleep.__code__: "seconds",
    asyncio.sleep.__code__: "delay",
    threading.Condition.wait.__code__: "timeout",
    asyncio.Queue.get.__code__: "",
    asyncio.Event.wait.__code__: "",
}
_ON_THE_WAY = {threading.__file__, queue.__file__, clock.__file__, asyncio.tasks.__file__}
_limits: WeakKeyDictionary[object, list[tuple[Any, float]]] = WeakKeyDictionary()


class Look(NamedTuple):
    """`place` is its stack in the user's own code. A `nap` lasts `seconds`, or with None, until it is woken."""

    place: Place
    nap: object = None
    seconds: float | None = None


def looks(loop: asyncio.AbstractEventLoop | None) -> dict[object, Look]:
    """At each thread, task and process that is in the user's own code, or is about to be."""
    tops = sys._current_frames()
    found: dict[object, Look] = {child: _look([], child) for child in multiprocessing.active_children()}
    for thread in threading.enumerate():
        frames = traceback.walk_stack(tops[thread.ident]) if thread.ident in tops else ()
        found[thread] = _look([frame for frame, _ in frames], thread)
        if _has_jobs_in_a_pool(thread):
            found[thread] = Look([(type(thread).run.__code__, -1)])
    for task in asyncio.all_tasks(loop) if loop else ():
        found[task] = _look_at_task(task)
    return {who: look for who, look in found.items() if look.place}


def note_time_limits() -> None:
    """`asyncio.timeout()` keeps only when it ends, and not how long it was asked to last."""
    if not hasattr(asyncio, "Timeout"):
        return
    reschedule = asyncio.Timeout.reschedule

    def noting(limit: Any, when: float | None) -> None:
        reschedule(limit, when)
        noted = [] if when is None else [(limit, when - asyncio.get_running_loop().time())]
        _limits[limit._task] = [one for one in _limits_on(limit._task) if one[0] is not limit] + noted

    asyncio.Timeout.reschedule = noting  # type: ignore[method-assign, assignment]


def _limits_on(task: object) -> list[tuple[Any, float]]:
    return [(limit, seconds) for limit, seconds in _limits.get(task, ()) if limit._state.name == "ENTERED"]


def _look_at_task(task: Any) -> Look:
    """A wait that has a time limit is a sleep, since the task goes on when that is up."""
    frames, tasks = list(_awaiting(task.get_coro())), [task]
    limits = [seconds for _, seconds in _limits_on(task)]
    held = frames[-1].f_locals if frames and frames[-1].f_code is asyncio.wait_for.__code__ else {}
    if isinstance(inner := held.get("fut"), asyncio.Task):  # Before Python 3.12, it waits in a task of its own.
        frames += _awaiting(inner.get_coro())
        tasks.append(inner)
        limits += [held["timeout"]]
    look = _look(frames[::-1], task)
    if not look.nap or not all((awaited := one._fut_waiter) and not awaited.done() for one in tasks):
        return Look(look.place)
    return look._replace(seconds=min((one for one in (look.seconds, *limits) if one is not None), default=None))


def _has_jobs_in_a_pool(thread: Any) -> bool:
    """Whether it gathers the results of a pool of processes, and some are to come."""
    if getattr(getattr(thread, "_target", None), "__qualname__", "") == "Pool._handle_results":
        return bool(thread._args[-1])
    return bool(getattr(thread, "pending_work_items", None))


def _awaiting(coroutine: Any) -> Iterator[FrameType]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame
        coroutine = coroutine.cr_await


def _look(frames: list[FrameType], who: object) -> Look:
    """The innermost frame comes first. A library's sleep, as between retries, is a part of its work."""
    own = [frame for frame in frames if link.is_own_file(frame.f_code.co_filename)]
    place = [(frame.f_code, frame.f_lineno) for frame in own]
    if due := own_code_of(getattr(who, "function", None) or getattr(who, "_target", None)):
        place.append((due, -1))
    beyond = frames[: frames.index(own[0])] if own else frames
    if not (beyond and beyond[0].f_code in _WAITS) or {f.f_code.co_filename for f in beyond[1:]} - _ON_THE_WAY:
        return Look(place)
    held = beyond[0].f_locals
    if isinstance(condition := held.get("self"), threading.Condition):
        if held.get("waiter") not in vars(condition)["_waiters"]:  # It has been woken, and is yet to notice.
            return Look(place)
    return Look(place, beyond[0], held.get(_WAITS[beyond[0].f_code]))


def own_code_of(function: Any) -> CodeType | None:
    code = getattr(getattr(function, "func", function), "__code__", None)
    return code if code and link.is_own_file(code.co_filename) else None
