"""Regular expressions that users write, run under a time limit."""

from functools import lru_cache
from typing import Any

from harness.errors import HarnessError
from harness.messages import msg

TIME_LIMIT_S = 1.0


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> Any:
    """Raises ValueError on a bad pattern, so that validation can say where it stands."""
    import regex

    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(
            msg("{pattern} is not a regular expression: {detail}", pattern=repr(pattern), detail=error)
        ) from None


def search(pattern: str, text: str) -> bool:
    try:
        return compiled(pattern).search(text, timeout=TIME_LIMIT_S) is not None
    except TimeoutError:
        raise _too_slow(pattern) from None


def replace(pattern: str, replacement: str, text: str) -> str:
    try:
        return str(compiled(pattern).sub(replacement, text, timeout=TIME_LIMIT_S))
    except TimeoutError:
        raise _too_slow(pattern) from None


def _too_slow(pattern: str) -> HarnessError:
    return HarnessError(
        msg(
            "the regex {pattern} took more than {seconds:g} s. Remove its nested repetition.",
            pattern=repr(pattern),
            seconds=TIME_LIMIT_S,
        )
    )
