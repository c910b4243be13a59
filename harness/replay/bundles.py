"""Several cassettes in one file, one a line. "FILE.jsonl#NAME" is the path of one of them."""

import contextlib
import os
import threading
from typing import Any

from harness.files.reading import read_bytes
from harness.files.writing import write_atomic
from harness.replay.migration import loose_repeats
from harness.text import jsontext

SUFFIX = ".jsonl"
_writing = threading.Lock()


def split(path: str) -> tuple[str, str] | None:
    file, found, name = path.rpartition(f"{SUFFIX}#")
    return (file + SUFFIX, name) if found and os.sep not in name else None


def entries(file: str) -> dict[str, Any]:
    """A line that is damaged costs only its own cassette."""
    found = {}
    for name, path in loose_repeats(file.removesuffix(SUFFIX)).items():
        with contextlib.suppress(ValueError):
            found[name] = jsontext.loads(read_bytes(path))
    for line in read_bytes(file).splitlines() if os.path.isfile(file) else ():
        with contextlib.suppress(ValueError, KeyError, TypeError):
            data = jsontext.loads(line)
            found[data["name"]] = data["cassette"]
    return found


def is_damaged(file: str) -> bool:
    return os.path.isfile(file) and len(entries(file)) < sum(map(bool, read_bytes(file).split(b"\n")))


def paths_in(file: str) -> list[str]:
    """Of its cassettes. Any other file is one cassette."""
    return [f"{file}#{name}" for name in entries(file)] if file.endswith(SUFFIX) else [file]


def add(file: str, name: str, cassette: Any) -> None:
    """Those that were made for another state of the new side are dropped."""
    head = cassette["made_from"].get("head")
    with _writing:
        kept = {
            key: old for key, old in entries(file).items() if head and head in jsontext.inline(old.get("made_from"))
        }
        lines = ({"name": key, "cassette": data} for key, data in sorted((kept | {name: cassette}).items()))
        write_atomic(file, [jsontext.dumps(line) + b"\n" for line in lines])
