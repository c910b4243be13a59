"""The events by which code acts on the world. It keeps a tool that acts from doing so while it is not swapped."""

import fnmatch
import os
import sys
import traceback
from typing import Any

from harness.runners.worker import audit, link

EFFECTS = (
    *("open", "os.remove", "os.rename", "os.rmdir", "os.truncate", "sqlite3.connect"),
    *("subprocess.Popen", "os.system", "os.posix_spawn", "socket.getaddrinfo", "socket.connect", "socket.sendto"),
)
_unswapped: set[str] = set()
"""The tools that act, and have no mock in their place. A process that was forked before the swap keeps them."""


def is_harmless(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open":
        writes = arguments[2] & (os.O_WRONLY | os.O_RDWR)
        return not writes or isinstance(arguments[0], int) or "__pycache__" in str(arguments[0])
    return event.startswith("socket.") and link.is_ours(arguments if event == "socket.getaddrinfo" else arguments[1])


def guard(acting: list[str]) -> None:
    _unswapped.update(acting)
    audit.listen(EFFECTS, _heard)


def release(patterns: list[str]) -> None:
    _unswapped.difference_update([name for pattern in patterns for name in fnmatch.filter(_unswapped, pattern)])


def _heard(event: str, arguments: tuple[Any, ...]) -> None:
    if _unswapped and not is_harmless(event, arguments):
        for code in (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe())):
            if code.co_name in _unswapped and link.is_own_file(code.co_filename):
                place = {"file": code.co_filename, "line": code.co_firstlineno}
                try:
                    link.send("/swapped/unswapped", {"name": code.co_name, **place})
                except RuntimeError:  # The case has been ended.
                    raise PermissionError(f"{code.co_name} was not swapped") from None
