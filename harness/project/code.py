"""Loads a function that agent.toml or a case names. A worker imports this, so it keeps to the standard library."""

import importlib
import importlib.util
import os
import sys
import zlib
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.errors import HarnessError, suggest
from harness.messages import msg


def load_function(reference: str, folder: Path) -> Callable[..., Any]:
    """ "file.py:name" in the agent's folder or the project's root, or "package.module:name"."""
    source, _, name = reference.rpartition(":")
    module = load_module(source, folder)
    try:
        function: Callable[..., Any] = attrgetter(name)(module)
    except AttributeError:
        public = (key for key, value in vars(module).items() if callable(value) and not key.startswith("_"))
        raise HarnessError(
            msg('{source} has no function "{name}".{hint}', source=source, name=name, hint=suggest(name, public))
        ) from None
    return function


def source_file(source: str, folder: Path) -> Path:
    for path in (folder / source, folder.parent.parent / source):
        if path.is_file():
            return path
    raise HarnessError(msg("{path}: no such file", path=f"agents/{folder.name}/{source}"))


@cache
def load_module(source: str, folder: Path) -> ModuleType:
    root = folder.parent.parent
    sys.path[:0] = [str(path) for path in (folder, root, root / "src") if path.is_dir() and str(path) not in sys.path]
    if not source.endswith(".py"):
        return importlib.import_module(source)
    path = source_file(source, folder)
    # Every agent may have a checks.py of its own.
    spec = importlib.util.spec_from_file_location(f"{path.stem}_{zlib.crc32(os.fsencode(path))}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Not from cached bytecode, which misses an edit of the same length within a second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
