"""Waits for work that a turn has left running, such as a mail that is sent after the answer is ready.

Whether a sleeper is waited for depends on how long it asked to sleep, so a busy machine gives the same result.
"""

import asyncio
import json
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from harness.runners.worker import link, naps
from harness.runners.worker.forking import has_children
from harness.runners.worker.job import LONGEST_NAP_S, LONGEST_SILENCE_S, SETTLED
from harness.runners.worker.naps import Look, Place

_TO_WAKE_S, _BETWEEN_LOOKS_S = 0.1, 0.005


@dataclass
class _Wait:
    """After one turn. `ends` has when each nap that was seen will end, and `rested` who has gone round once."""

    begun: float = field(default_factory=time.monotonic)
    ends: dict[object, float] = field(default_factory=dict)
    first_naps: dict[object, object] = field(default_factory=dict)
    rested: set[object] = field(default_factory=set)

    def lasted(self, seconds: float) -> bool:
        return time.monotonic() > self.begun + seconds

    def outlasts(self, look: Look) -> bool:
        end = self.ends.setdefault(look.nap, time.monotonic() + (look.seconds or 0))
        return bool(look.seconds) and end > self.begun + LONGEST_NAP_S


class Background:
    """Made when the agent has started up. Its threads and tasks of that time are residents, which never end.

    Only the user's own code is waited for, since a library's idle threads and tasks never end either.
    """

    _threads_of_ours = 1

    def __init__(self, loop: asyncio.AbstractEventLoop | None) -> None:
        self._loop = loop
        self._timers: dict[asyncio.TimerHandle, Look] = {}
        self._ignored: set[object] = {threading.current_thread(), loop and asyncio.current_task(loop)}
        self._given_up: set[object] = set()
        if any(isinstance(who, threading.Thread) and not look.nap for who, look in self._looks().items()):
            time.sleep(_TO_WAKE_S)  # One that was just started is on its way to its place.
        self._residents = self._looks()
        self._beds: dict[object, Place] = {who: look.place for who, look in self._residents.items() if look.nap}
        for name, origin in (("call_later", lambda: 0.0), ("call_at", loop.time)) if loop else ():
            setattr(loop, name, partial(self._schedule, getattr(loop, name), origin))

    def _schedule(
        self,
        schedule: Callable[..., asyncio.TimerHandle],
        origin: Callable[[], float],
        when: float,
        callback: Callable[..., Any],
        *values: Any,
        **named: Any,
    ) -> asyncio.TimerHandle:
        if not (code := naps.own_code_of(callback)):
            return schedule(when, callback, *values, **named)

        def call() -> None:
            try:
                callback(*values)
            finally:
                self._timers.pop(handle, None)

        handle = schedule(when, call, **named)
        self._timers[handle] = Look([(code, -1)], call, max(when - origin(), _BETWEEN_LOOKS_S))
        return handle

    def _looks(self) -> dict[object, Look]:
        timers = {handle: look for handle, look in list(self._timers.items()) if not handle.cancelled()}
        return {
            who: look for who, look in (*timers.items(), *naps.looks(self._loop).items()) if who not in self._ignored
        }

    def settle(self, pause: Callable[[float], object] = time.sleep) -> str:
        """Returns the line that says so, with the work that is left."""
        wait, was_quiet, heard_from = _Wait(), threading.active_count() <= self._threads_of_ours, time.monotonic()
        while True:
            looks = self._looks()
            going = {who for who in looks.keys() - wait.rested if not self._is_at_rest(who, looks[who], wait)}
            left = {who for who in going if who in self._given_up or wait.outlasts(looks[who])}
            busy = going - left
            if time.monotonic() > heard_from + LONGEST_SILENCE_S:
                heard_from = time.monotonic()
                self._given_up |= set() if link.send("/lively", {}) else busy
            is_quiet = not busy and (wait.lasted(LONGEST_NAP_S) or not self._may_be_busy(bool(left)))
            # A job may be on its way from one thread to another, so it takes two looks.
            if is_quiet and was_quiet:
                self._given_up |= left - self._residents.keys()
                names = {_name(looks[who].place) for who in left}
                return f"{SETTLED} {json.dumps(sorted(names) + self._unseen())}"
            was_quiet = is_quiet
            pause(_BETWEEN_LOOKS_S)

    def _is_at_rest(self, who: object, look: Look, wait: _Wait) -> bool:
        """A resident that polls for jobs has to go round once. One that is blocked has to stay where it was."""
        if look.nap and look.seconds is None:
            return True
        if who not in self._residents:
            return False
        if not look.nap:
            was = self._residents[who]
            return not was.nap and look.place == was.place and wait.lasted(_TO_WAKE_S)
        first = wait.first_naps.setdefault(who, look.nap)
        if look.place == self._beds.setdefault(who, look.place) and look.nap is not first:
            wait.rested.add(who)
        return who in wait.rested

    def _may_be_busy(self, has_work_left: bool) -> bool:
        return False

    def _unseen(self) -> list[str]:
        return []


class ServiceBackground(Background):
    """Made as a service opens its port, and settled from a thread of ours."""

    _threads_of_ours = 2

    def __init__(self, loop: asyncio.AbstractEventLoop | None) -> None:
        super().__init__(loop)
        self._tasks = asyncio.all_tasks(loop) if loop else set()

    def _may_be_busy(self, has_work_left: bool) -> bool:
        """The task of a request goes on to the work that it queued. A child process may be doing anything."""
        serving = self._loop and not has_work_left and asyncio.all_tasks(self._loop) - self._tasks
        return bool(serving) or has_children()

    def _unseen(self) -> list[str]:
        return ["subprocess"] * has_children()


def _name(place: Place) -> str:
    """With no line number, which any edit would change."""
    code = place[0][0]
    return f"{code.co_name} ({os.path.basename(code.co_filename)})"
