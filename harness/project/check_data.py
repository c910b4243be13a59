"""Notes which files the user's checks read, since an edit to a list of banned words is an edit to the check."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any


@dataclass
class Reads:
    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)


# By module, since one check may use what another has read and kept.
_reads: dict[tuple[Path, str], Reads] = defaultdict(Reads)
_noting: ContextVar[Reads | None] = ContextVar("noting", default=None)


def reads_of(reference: str, folder: Path) -> Reads:
    return _reads[folder, reference.rpartition(":")[0]]


@contextmanager
def noting_reads(reference: str, folder: Path) -> Iterator[None]:
    _listen()
    token = _noting.set(reads_of(reference, folder))
    try:
        yield
    finally:
        _noting.reset(token)


@cache
def _listen() -> None:
    sys.addaudithook(_note)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "sqlite3.connect", "os.listdir", "os.scandir") or not (reads := _noting.get()):
        return
    if not isinstance(arguments[0], str | bytes | os.PathLike):
        return
    path = os.path.abspath(os.fsdecode(arguments[0]))
    if event.startswith("os."):
        reads.folders.update([] if "importlib" in sys._getframe(1).f_code.co_filename else [path])
    elif event != "open" or not arguments[2] & os.O_WRONLY:
        reads.files.add(path)
