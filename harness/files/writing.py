"""Writes files whole or not at all, and never with a key in them."""

import contextlib
import gzip
import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.files.reading import read_bytes, shown
from harness.messages import msg
from harness.text import jsontext, secrets

PARTIAL_SUFFIX = ".partial"
_GZIP = b"\x1f\x8b"
_unfinished: set[Path] = set()
_UNSAFE = re.compile(r"[^a-z0-9_]+")


def write_atomic(path: Path | str, content: str | Iterable[bytes]) -> None:
    """After a crash or a full disk, `path` holds the old content or the new."""
    path = Path(path)
    pieces = [content.encode("utf-8", "backslashreplace")] if isinstance(content, str) else content
    # A device or a pipe, such as /dev/stdout, is written to and never replaced.
    direct = path.exists() and not path.is_file() and not path.is_dir()
    if path.is_symlink() and not direct:
        path = path.resolve()
    target = path if direct else path.parent / f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}"
    _unfinished.update(() if direct else [target])
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(target, "wb") as file:
            for piece in pieces:
                file.write(piece if piece.startswith(_GZIP) else secrets.scrubbed(piece))
            if not direct:
                file.flush()
                os.fsync(file.fileno())
        if not direct:
            os.replace(target, path)
    except OSError as error:
        raise HarnessError(
            msg("{path}: cannot be written: {detail}", path=shown(path), detail=error.strerror)
        ) from None
    finally:
        if not direct:
            with contextlib.suppress(OSError):
                target.unlink()
            _unfinished.discard(target)


def compressed(content: bytes, mark: str = secrets.HIDDEN) -> bytes:
    """For a file, or a part of one. A key could not be found in it afterwards, so it is removed here."""
    return gzip.compress(secrets.scrubbed(content, mark=mark), 6, mtime=0)


def abandon_writes() -> None:
    """For an exit that does not wait for other threads: removes their temporary files."""
    for target in list(_unfinished):
        with contextlib.suppress(OSError):
            target.unlink()


def copy_missing(source: Path, target: Path) -> None:
    """The files in one folder and below that the other lacks."""
    for path in source.rglob("*"):
        if path.is_file() and not (copy := target / path.relative_to(source)).exists():
            write_atomic(copy, [read_bytes(path)])


def write_json(path: Path | str, value: Any) -> None:
    write_atomic(path, jsontext.pretty(value) + "\n")


def safe_name(text: str) -> str:
    """A file name that is legal everywhere, and distinct for distinct text even where case is ignored."""
    slug = _UNSAFE.sub("-", text.lower())[:48].strip("-") or "case"
    return f"{slug}-{hashlib.sha256(text.encode('utf-8', 'backslashreplace')).hexdigest()[:10]}"
