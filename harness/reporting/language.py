"""Which language a command speaks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from harness.messages import translated

LANGUAGES = ("auto", "en", "zh")
_chinese = False


def preferred() -> str:
    return os.environ.get("HARNESS_LANG") or "auto"


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """ "auto" follows the locale."""
    global _chinese
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    before, _chinese = _chinese, (locale if language == "auto" else language).startswith("zh")
    try:
        yield
    finally:
        _chinese = before


def said(text: str) -> str:
    """One of our own messages, in the command's language."""
    return str(translated(text, "zh")) if _chinese else text


def in_both(text: str) -> tuple[str, str]:
    """In English and in Chinese, for a page that holds both."""
    return text, translated(text, "zh")
