"""The events by which code acts on the world. It keeps a tool that acts from doing so before it can be swapped."""

import contextlib
import os
import sys
import traceback
from typing import Any

from harness.runners.worker import audit, link

EFFECTS = (
    *("open", "os.remove", "os.rename", "os.rmdir", "os.truncate", "sqlite3.connect"),
    *("subprocess.Popen", "os.system", "os.posix_spawn", "socket.getaddrinfo", "socket.connect", "socket.sendto"),
)
not_yet_swapped: set[str] = set()
"""Emptied once the agent has started. A process that it forked before then keeps them, as it keeps the real tools."""


def is_harmless(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open":
        writes = arguments[2] & (os.O_WRONLY | os.O_RDWR)
        return not writes or isinstance(arguments[0], int) or "__pycache__" in str(arguments[0])
    return event.startswith("socket.") and link.is_ours(arguments if event == "socket.getaddrinfo" else arguments[1])


def guard_start(acting: list[str]) -> None:
    not_yet_swapped.update(acting)
    audit.listen(EFFECTS, _heard)


def _heard(event: str, arguments: tuple[Any, ...]) -> None:
    if not_yet_swapped and not is_harmless(event, arguments):
        for code in (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe())):
            if code.co_name in not_yet_swapped and link.is_own_file(code.co_filename):
                place = {"file": code.co_filename, "line": code.co_firstlineno}
                with contextlib.suppress(RuntimeError):  # That ends the case.
                    link.send("/swapped/stray", {"name": code.co_name, "early": True, **place})
                raise PermissionError(f"{code.co_name} was not swapped")
