"""Keeps keys out of everything that we write or print.

Where a value stands shows that it is a key. From then on `without_keys` removes it from any text, in any spelling.
"""

import os
import re
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import Any

from harness.messages import rewritten
from harness.text import credentials, streams
from harness.text.spellings import Spelling, spellings

HIDDEN = "[key removed]"
# For text that an agent is given in replay, and may put into a URL or a header.
STAND_IN = "key-removed-by-harness"
_IN_ERRORS = (
    rf"{credentials.KEY_SHAPES}|(?<=://)[^/\s@]+(?=@)|(?<=[Bb]earer )[\w.~+/=-]{{8,}}"
    r"|(?:(?<=[Kk]ey=)|(?<=[Tt]oken=)|(?<=sig=))(?!\[key removed)[^&\s\"']+"
)
Keys = Sequence[str]


class _Memory:
    """`ordinary` is test data, as text. `unread` is more of it, put into words only when a key is in doubt.

    `said` are the cases' user turns and expectations.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.keys: set[str] = set()
        self.ordinary: set[str] = set()
        self.unread: list[object] = []
        self.said: list[object] = []
        self.guessed: set[str] = set()
        self.variables: object = None
        self.in_order: Keys = ()


_memory = _Memory()


def forget() -> None:
    global _memory
    _memory = _Memory()


def remember(keys: Iterable[str]) -> None:
    found = set(keys)
    with _memory.lock:
        if not found <= _memory.keys:
            _memory.keys |= found
            _memory.variables = None


def remember_variable(name: str | None) -> None:
    remember(filter(credentials.is_distinct, [os.environ.get(name or "", "").strip()]))


def learn(suspects: Iterable[str]) -> None:
    """Remembers values that stand where a credential does, unless they are test data."""
    found = {value for value in set(suspects).difference(known()) if not is_ordinary(value)}
    _memory.guessed |= found.difference(os.environ.values())
    remember(found)


def is_a_guess(key: str) -> bool:
    """Whether only the place where it stood made it one."""
    return key in _memory.guessed


def from_variables(sent: str) -> list[str]:
    """A random value that goes from the environment into an address or a header is a key, whatever its name."""
    used = ((name, value) for name, value in os.environ.copy().items() if len(value) > 15 and value in sent)
    return [key for name, value in used for key in credentials.in_variable(name, value, private=True)]


def spare(data: object) -> None:
    """Marks text, or all that an object's repr shows, as test data."""
    if isinstance(data, str):
        _memory.ordinary.add(data)
    else:
        _memory.unread.append(data)


def publish(parts: Iterable[object]) -> None:
    """What a case says or expects is test data, such as a demo account's password, even if a variable holds it too."""
    with _memory.lock:
        _memory.said += parts
        _memory.variables = None


def _is_published(key: str) -> bool:
    if re.search(credentials.KEY_SHAPES, key):
        return False
    _memory.said = list(dict.fromkeys(map(str, _memory.said)))  # Put into words only when a key is in doubt.
    return any(key in str(part) for part in _memory.said)


def is_ordinary(value: str) -> bool:
    with _memory.lock:
        while _memory.unread:
            _memory.ordinary.add(repr(_memory.unread.pop()))
    spelt = Spelling(value)
    return any(spelt.anchor in text and spelt.pattern.search(text) for text in _memory.ordinary.copy())


def known() -> Keys:
    """Keys in use and keys in the environment, longest first."""
    variables = getattr(os.environ, "_data", os.environ)  # Comparing these is a hundred times as fast as decoding them.
    with _memory.lock:
        if variables != _memory.variables:
            _memory.variables = dict(variables)
            found = (key for name, value in os.environ.copy().items() for key in _in_variable(name, value))
            _memory.in_order = tuple(
                sorted(filterfalse(_is_published, {*_memory.keys, *found}), key=lambda key: (-len(key), key))
            )
        return _memory.in_order


@lru_cache(maxsize=1024)
def _in_variable(name: str, value: str) -> Keys:
    return tuple(credentials.in_variable(name, value))


_spellings_of = lru_cache(maxsize=None)(spellings)


def _patterns(text: str, keys: Keys | None) -> list[re.Pattern[str]]:
    """For the keys that `text` may hold."""
    keys = known() if keys is None else keys
    return [spelt.pattern for key in keys for spelt in _spellings_of(key) if spelt.anchor in text]


def without_keys(text: str, keys: Keys | None = None, mark: str = HIDDEN) -> str:
    """The one way in which a key is removed. All else here brings text to it."""
    if not (patterns := _patterns(text, keys)):
        return text

    def removed(part: str) -> str:
        for pattern in patterns:
            part = pattern.sub(mark, part)
        return part

    return rewritten(text, removed)


def scrubbed(value: Any, keys: Keys | None = None, mark: str = HIDDEN) -> Any:
    """Text, bytes or a JSON value with no key in it."""
    keys = known() if keys is None else keys
    if not keys:
        return value
    if isinstance(value, dict):
        return {scrubbed(name, keys, mark): scrubbed(item, keys, mark) for name, item in value.items()}
    if isinstance(value, list):
        return [scrubbed(item, keys, mark) for item in value]
    if isinstance(value, bytes):
        return without_keys(value.decode("utf-8", "surrogateescape"), keys, mark).encode("utf-8", "surrogateescape")
    return without_keys(value, keys, mark) if isinstance(value, str) else value


def scrubbed_response(response: Any, keys: Keys | None = None, mark: str = HIDDEN) -> Any:
    """The same for a body that may be a list of events, and spread a key over several."""
    keys = known() if keys is None else keys
    response = scrubbed(response, keys, mark)
    if keys and isinstance(response, list):
        for pattern in _patterns("\n".join(streams.spread_texts(response)), keys):
            streams.replace_across(response, pattern, mark)
    return response


def fills_in(recorded: str, today: str) -> bool:
    """Whether today's text is the recorded one with its keys put back. They are then known, if they were not."""
    found = _with_gaps(recorded, rf"[\w.~+/=%:-]{{{credentials.SHORTEST},}}?", today)
    remember(set(found.groups()) - {HIDDEN} if found else ())
    return found is not None


def fits(recorded: str, today: str) -> bool:
    """Whether they differ only where a key was. With the key unset, an agent puts a word there, or nothing."""
    return recorded == today or _with_gaps(recorded, r"[\w.~+=%:-]*?", today) is not None


def _with_gaps(recorded: str, filling: str, today: str) -> re.Match[str] | None:
    first, *rest = recorded.split(HIDDEN)
    if not rest or not today.startswith(first):
        return None
    gap = f"({re.escape(HIDDEN)}|{filling})"
    return re.fullmatch("".join(gap + re.escape(part) for part in rest), today[len(first) :], re.ASCII)


def scrub_error(text: str, key: str = "") -> str:
    """For error text and stderr: also removes whatever has the shape of a credential."""
    return rewritten(text, lambda part: _without_credentials(part, key))


def _without_credentials(text: str, key: str) -> str:
    text = without_keys(text, [*known(), *credentials.in_value(text), *[key] * (len(key) >= 6)])
    for secret in filter(credentials.looks_random, known()):  # Providers quote a key's start, or its end after stars.
        text = re.sub(
            rf"{re.escape(secret[:8])}[\w*.-]*|[\w-]*\*{{3,}}{re.escape(secret[-4:])}", HIDDEN, text, flags=re.ASCII
        )
    return re.sub(_IN_ERRORS, HIDDEN, text, flags=re.ASCII)
