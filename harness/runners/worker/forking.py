"""Runs each trial in a fork of a process that has imported the agent, so that none sees what another left."""

import contextlib
import gc
import importlib
import json
import os
import random
import sys
import threading
from collections.abc import Callable, Iterable

# Slow to import, and with no state that depends on a case. The user's own packages are never preloaded.
_PRELOADED = frozenset(
    [
        "agents",
        "anthropic",
        "langchain",
        "langchain_anthropic",
        "langchain_core",
        "langchain_openai",
        "langgraph",
        "llama_index",
        "numpy",
        "openai",
        "pandas",
        "pydantic_ai",
    ]
)


def libraries(names: Iterable[str]) -> list[str]:
    """Those of the modules that may be imported ahead of a trial."""
    known = (name for name in names if name.partition(".")[0] in _PRELOADED)
    return [name for name in known if "-packages" in (vars(sys.modules.get(name) or object).get("__file__") or "")]


def preload(names: Iterable[str]) -> None:
    for name in names:
        with contextlib.suppress(Exception):  # The case will import it again, and report what is wrong.
            importlib.import_module(name)


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def can_be_copied() -> bool:
    """A fork would lack this process's threads, and share its children."""
    if not hasattr(os, "fork") or threading.active_count() > 1 or _has_children():
        return False
    # Some libraries, such as NumPy's, stop their threads at a fork. Those that are left are the ones that count.
    os.waitpid(os.fork() or os._exit(0), 0)
    return not os.path.isdir("/proc/self/task") or len(os.listdir("/proc/self/task")) == 1


def in_a_fork(trial: Callable[[], bool]) -> int | None:
    """None if another trial may follow, or else the code to exit with. `trial` says whether there was one."""
    (news, told), seeded, known = os.pipe(), random.getstate(), set(sys.modules)
    gc.freeze()  # The collector would touch, and so copy, every page.
    if (pid := os.fork()) == 0:
        random.setstate(seeded)
        with open(told, "w", encoding="utf-8") as file:
            if trial() and not _has_children():
                print(json.dumps(libraries(name for name in list(sys.modules) if name not in known)), file=file)
        os._exit(0)
    os.close(told)
    with open(news, "rb") as file:
        line = file.readline()
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    preload(json.loads(line or "[]"))
    return None if line else code
