"""Keeps keys out of everything that we write or print."""

import os
import re

HIDDEN = "[key removed]"
KEY_SHAPES = r"\b(?:sk|pk|gsk|xai|ghp|gho|hf)[-_](?=[\w*-]*[\d*])[\w*-]{12,}|\bAIza[\w-]{20,}|\bAKIA[A-Z0-9]{16}"
_IN_ERRORS = (
    rf"{KEY_SHAPES}|(?<=://)[^/\s@]+(?=@)|(?<=[Bb]earer )[\w.~+/=-]{{8,}}"
    r"|(?:(?<=[Kk]ey=)|(?<=[Tt]oken=)|(?<=sig=))[^&\s\"']+"
)
# Shorter values are placeholders such as "ollama" or "EMPTY", and removing them would damage ordinary text.
_SHORTEST = 12
_known: set[str] = set()


def remember(secret: str) -> None:
    if len(secret) >= _SHORTEST:
        _known.add(secret)


def known() -> list[str]:
    """Keys in use and keys in the environment, longest first."""
    named = (value for name, value in os.environ.items() if name.endswith("API_KEY") and len(value) >= _SHORTEST)
    return sorted({*_known, *named}, key=len, reverse=True)


def without_keys(text: str) -> str:
    for secret in known():
        text = text.replace(secret, HIDDEN)
    return text


def scrub_error(text: str, key: str = "") -> str:
    """For error text and stderr: also removes whatever has the shape of a credential."""
    if len(key) >= 6:
        text = text.replace(key, HIDDEN)
    return re.sub(_IN_ERRORS, HIDDEN, without_keys(text), flags=re.ASCII)
