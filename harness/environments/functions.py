"""Calls one of the user's functions as a tool."""

import inspect
from collections.abc import Callable, Coroutine
from types import ModuleType
from typing import Any

from harness.errors import HarnessError
from harness.messages import joined, msg
from harness.project.code import load_module
from harness.project.resolved import Backdrop


def module_of(source: str, backdrop: Backdrop) -> ModuleType:
    try:
        return load_module(source, backdrop.folder)
    except HarnessError:
        raise
    except (Exception, SystemExit) as error:
        import traceback

        line = getattr(error, "lineno", None) or traceback.extract_tb(error.__traceback__)[-1].lineno
        place = msg("{path}, line {line}", path=f"agents/{backdrop.folder.name}/{source}", line=line)
        raise HarnessError(joined(": ", [place, f"{type(error).__name__}: {error}"])) from None


def outcome_of(function: Callable[..., Any], *values: Any, **named: Any) -> tuple[Any, str | None]:
    """What it returns, or the error that it raises, in the words that a model is shown."""
    try:
        value = function(*values, **named)
        return _awaited(value) if inspect.iscoroutine(value) else value, None
    except (Exception, SystemExit) as error:
        # These are raised with no sentence of the author's.
        bare = isinstance(error, KeyError | AttributeError | TypeError | NameError | SystemExit) or not str(error)
        return None, f"{type(error).__name__}: {error}" if bare else str(error)


def _awaited(coroutine: Coroutine[Any, Any, Any]) -> Any:
    import asyncio

    return asyncio.run(coroutine)
