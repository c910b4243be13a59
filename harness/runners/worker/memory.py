"""Notices the files that an agent both reads and changes. Through those, one case can help another."""

import contextlib
import os
import tempfile
from typing import Any

from harness.runners.worker import audit, link

_uses: dict[str, set[bool]] = {}


def watch() -> None:
    audit.listen(["open"], _opened)


def _opened(event: str, arguments: tuple[Any, ...]) -> None:
    path, _, flags = arguments
    if not isinstance(path, int):
        if not flags & os.O_WRONLY:
            note(path, writes=False)
        if flags & (os.O_WRONLY | os.O_RDWR):
            note(path, writes=True)


def note(path: Any, *, writes: bool) -> None:
    if writes not in (uses := _uses.setdefault(path := os.fsdecode(path), set())):
        uses.add(writes)
        if len(uses) == 2 and os.path.isfile(path) and _outlasts_the_case(real := os.path.realpath(path)):
            with contextlib.suppress(RuntimeError):  # No case is running.
                link.send("/swapped/rewritten", {"path": real})


def _outlasts_the_case(path: str) -> bool:
    """A library's cache of downloads does too, and helps no case to pass."""
    own = os.path.realpath(tempfile.gettempdir()) + os.sep
    return not path.startswith(own) and {".cache", "Caches"}.isdisjoint(path.split(os.sep))
