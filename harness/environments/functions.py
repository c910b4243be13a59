"""Calls one of the user's functions as a tool."""

import inspect
import queue
import threading
from collections.abc import Callable, Coroutine
from types import ModuleType
from typing import Any

from harness.environments.copies import Copies
from harness.errors import CaseError, HarnessError
from harness.messages import joined, msg
from harness.project.code import load_module
from harness.project.resolved import Backdrop


def module_of(source: str, backdrop: Backdrop, copies: Copies | None = None) -> ModuleType:
    try:
        module = load_module(source, backdrop.folder)
        return copies.of(module) if copies else module
    except HarnessError:
        raise
    except (Exception, SystemExit) as error:
        import traceback

        line = getattr(error, "lineno", None) or traceback.extract_tb(error.__traceback__)[-1].lineno
        place = msg("{path}, line {line}", path=f"agents/{backdrop.folder.name}/{source}", line=line)
        raise HarnessError(joined(": ", [place, f"{type(error).__name__}: {error}"])) from None


def outcome_of(tool: str, call: Callable[[], Any], seconds: float) -> tuple[Any, BaseException | None]:
    """What it returns, or raises. It has a thread of its own, which is left behind if it hangs."""
    outcomes: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()

    def run() -> None:
        try:
            value = call()
            outcomes.put((_awaited(value) if inspect.iscoroutine(value) else value, None))
        except BaseException as error:
            outcomes.put((None, error))

    (thread := threading.Thread(target=run, daemon=True)).start()
    thread.join(seconds)
    if outcomes.empty():
        raise CaseError(msg("{tool} did not return within {seconds:g} s (timeout_s)", tool=tool, seconds=seconds))
    value, error = outcomes.get()
    if isinstance(error, KeyboardInterrupt):
        raise error
    return value, error


def words_for(error: BaseException) -> str:
    """As a model is shown it."""
    # These are raised with no sentence of the author's.
    bare = isinstance(error, KeyError | AttributeError | TypeError | NameError | SystemExit) or not str(error)
    return f"{type(error).__name__}: {error}" if bare else str(error)


def _awaited(coroutine: Coroutine[Any, Any, Any]) -> Any:
    import asyncio

    return asyncio.run(coroutine)
