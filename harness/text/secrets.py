"""Keeps keys out of everything that we write or print."""

import os
import re
from collections.abc import Iterator
from operator import methodcaller
from typing import Any

from harness.messages import rewritten

HIDDEN = "[key removed]"
KEY_SHAPES = r"\b(?:sk|pk|gsk|xai|ghp|gho|hf)[-_](?=[\w*-]*[\d*])[\w*-]{12,}|\bAIza[\w-]{20,}|\bAKIA[A-Z0-9]{16}"
_IN_ERRORS = (
    rf"{KEY_SHAPES}|(?<=://)[^/\s@]+(?=@)|(?<=[Bb]earer )[\w.~+/=-]{{8,}}"
    r"|(?:(?<=[Kk]ey=)|(?<=[Tt]oken=)|(?<=sig=))[^&\s\"']+"
)
_CREDENTIAL = (
    r"(?i)(?:^|api|app|access|secret|subscription|auth)[-_]?key$|^(?:(?:access|auth|api|id|bearer)[-_]?)?token$"
    r"|^x-.*(?:key|token|auth)$|secret|password|authorization|^cookie$|^sig(?:nature)?$|^appid$|-auth$"
)
# Shorter values are placeholders such as "ollama" or "EMPTY", and removing them would damage ordinary text.
_SHORTEST = 12
_known: set[str] = set()


def remember(secret: str) -> None:
    if len(secret) >= _SHORTEST:
        _known.add(secret)


def is_credential(name: str) -> bool:
    """Whether a header, a query's field or a body's holds one, going by its name."""
    return re.search(_CREDENTIAL, name) is not None


def remember_variable(name: str | None) -> None:
    remember(os.environ.get(name or "", "").strip())


def known() -> list[str]:
    """Keys in use and keys in the environment, longest first."""
    named = (
        os.environ[name].strip() for name in os.environ if name.endswith(("API_KEY", "_TOKEN", "_SECRET", "_PASSWORD"))
    )
    return sorted({*_known, *(key for key in named if len(key) >= _SHORTEST)}, key=len, reverse=True)


def without_keys(text: str, keys: list[str] | None = None) -> str:
    for key in known() if keys is None else keys:
        if key in text:
            text = rewritten(text, methodcaller("replace", key, HIDDEN))
    return text


def scrubbed(value: Any, keys: list[str] | None = None) -> Any:
    """A JSON value with no key in any of its strings."""
    keys = known() if keys is None else keys
    if not keys:
        return value
    if isinstance(value, dict):
        return {scrubbed(name, keys): scrubbed(item, keys) for name, item in value.items()}
    if isinstance(value, list):
        return [scrubbed(item, keys) for item in value]
    return without_keys(value, keys) if isinstance(value, str) else value


def scrub_stream(events: list[Any]) -> None:
    """Removes a key that is spread over several events, whose pieces stand at one place in each."""
    pieces: dict[tuple[Any, ...], list[tuple[Any, Any]]] = {}
    for event in events:
        for place, holder, name in _strings(event, ()):
            pieces.setdefault(place, []).append((holder, name))
    for key in known():
        for slots in pieces.values():
            while (start := "".join(holder[name] for holder, name in slots).find(key)) >= 0:
                for holder, name in slots:
                    text, end = holder[name], start + len(key)
                    if start < len(text) and end > 0:
                        holder[name] = text[: max(0, start)] + HIDDEN * (start >= 0) + text[end:]
                    start -= len(text)


def _strings(value: Any, place: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any, Any]]:
    if isinstance(value, dict):
        place = (*place, str(value.get("index")))  # Parallel calls are streamed side by side.
    for name, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if isinstance(item, str):
            yield (*place, name), value, name
        else:
            yield from _strings(item, (*place, name))


def fills_in(recorded: str, today: str) -> bool:
    """Whether today's text is the recorded one with its keys put back. They are then known, if they were not."""
    gap = rf"([\w.~+/=-]{{{_SHORTEST},}}?|{re.escape(HIDDEN)})"
    found = HIDDEN in recorded and re.fullmatch(gap.join(map(re.escape, recorded.split(HIDDEN))), today, re.ASCII)
    for key in set(found.groups()) - {HIDDEN} if found else ():
        remember(key)
    return bool(found)


def scrub_error(text: str, key: str = "") -> str:
    """For error text and stderr: also removes whatever has the shape of a credential."""
    return rewritten(text, lambda part: _without_credentials(part, key))


def _without_credentials(text: str, key: str) -> str:
    if len(key) >= 6:
        text = text.replace(key, HIDDEN)
    for secret in known():  # Providers quote a key's start, or its end after stars.
        text = re.sub(
            rf"{re.escape(secret[:8])}[\w*.-]*|[\w-]*\*{{3,}}{re.escape(secret[-4:])}", HIDDEN, text, flags=re.ASCII
        )
    return re.sub(_IN_ERRORS, HIDDEN, without_keys(text), flags=re.ASCII)
