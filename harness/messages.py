"""What we say to people, as data: a gettext id with arguments.

`harness --help` and the worker import this, so it keeps to the standard library until a translation is needed.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

HOLE = re.compile(r"\{\{|\}\}|\{([A-Za-z_]\w*)(?::(\+?,?(?:\.\d\d?)?[dfg%]?))?\}", re.ASCII)
"""A name and perhaps a number's format, or else a doubled brace. No other use of str.format is allowed."""
STORED = "stored"
"""The comment on a catalogue's entry whose English a file may hold."""
_GROWTH = 20


class Msg(str):
    """Reads as its English. `args` fill the holes of `id`, or if they are a list, are joined by it.

    Any operation on it gives a plain string, which is never translated.
    """

    id: str
    args: dict[str, Any] | list[Any]

    def __str__(self) -> "Msg":
        return self  # So that str(error) keeps it.


class Unparsed(Msg):
    """English that was stored with no id. It is stored again as it came, since finding the id loads the catalogue."""


Deferred = Callable[..., Msg]


def _filled(template: str, args: dict[str, Any] | list[Any]) -> str:
    return template.join(args) if isinstance(args, list) else template.format_map(args)


def _made(template: str, args: dict[str, Any] | list[Any]) -> Msg:
    message = Msg(_filled(template, args))
    message.id, message.args = template, args
    return message


@lru_cache(maxsize=4096)
def _names(template: str) -> list[str]:
    return [name for name, _ in HOLE.findall(template) if name]


def msg(template: str, /, **args: object) -> Msg:
    """An argument is a number, another message, or text that stays as it is in every language.

    One that has no hole is dropped: the English does not show it, so it would escape scrubbing.
    """
    shown = {name: args[name] for name in _names(template)}
    return _made(template, {name: arg if isinstance(arg, (int, float)) else str(arg) for name, arg in shown.items()})


def plural(one: str, many: str, n: int, /, **args: object) -> Msg:
    return msg(one if n == 1 else many, n=n, **args)


def joined(mark: str, parts: Iterable[str]) -> Msg:
    return _made(mark, list(parts))


def deferred(template: str, /, **args: object) -> Deferred:
    """A message that is made when it is called, with the rest of its arguments."""
    return partial(msg, template, **args)


def rewritten(text: str, change: Callable[[str], str]) -> str:
    """`change(text)`. A message stays one if changing its arguments comes to the same."""
    changed = change(text)
    if not isinstance(text, Msg):
        return changed
    if changed == text:
        return text
    message = _made(text.id, _each(text.args, lambda arg: rewritten(arg, change) if isinstance(arg, str) else arg))
    return message if message == changed else changed


def _each(args: dict[str, Any] | list[Any], change: Callable[[Any], Any]) -> dict[str, Any] | list[Any]:
    return list(map(change, args)) if isinstance(args, list) else {name: change(arg) for name, arg in args.items()}


class Entry(NamedTuple):
    translation: str
    stored: bool


def catalogue_path(language: str) -> str:
    return os.path.join(os.path.dirname(__file__), "locale", language, "LC_MESSAGES", "harness.po")


@cache
def catalogue(language: str) -> dict[str, Entry]:
    """Retired messages are in it too, since stored runs may hold them."""
    from babel.messages.pofile import read_po

    with open(catalogue_path(language), "rb") as file:
        read = read_po(file)
    found: dict[str, Entry] = {}
    for entry in (*read.obsolete.values(), *read):
        ids, texts = ([part] if isinstance(part, str) else part or [""] for part in (entry.id, entry.string))
        if entry.id and texts[0] and not entry.fuzzy:  # The header has the empty id.
            found |= dict.fromkeys(ids, Entry(texts[0], STORED in entry.user_comments))
    return found


def translated(text: Any, language: str) -> Any:
    """All but a message is left as it is, and so is a message whose arguments do not fit its translation."""
    if not isinstance(text, Msg) or language == "en":
        return text
    entry = catalogue(language).get(text.id)
    try:
        return _filled(
            entry.translation if entry else text.id, _each(text.args, partial(translated, language=language))
        )
    except (LookupError, TypeError, ValueError):
        return text[:]


def to_data(text: Any) -> Any:
    """As JSON holds it."""
    if isinstance(text, Unparsed):
        return {"english": text[:]}
    return {"id": text.id, "args": _each(text.args, to_data)} if isinstance(text, Msg) else text


def from_data(data: Any, recognise: Callable[[str], str] = str) -> Any:
    """Undoes `to_data`. Anyone may have written the file, so a damaged message becomes one that says so.

    `recognise` is given the English that has no id: pass `stored_english.recognised` to have it translated.
    """
    if not isinstance(data, Mapping):
        return data
    try:
        return _read(data, _GROWTH * len(repr(data)), recognise)
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
        return msg("(a damaged message)")


def _read(data: Any, longest: int, recognise: Callable[[str], str]) -> Any:
    """Holes that repeat could double the text at each level, so no part may be longer than `longest`."""
    if isinstance(data, (str, int, float)):
        return data
    if data is None:
        return float("nan")  # JSON's null for a number that it cannot hold.
    if "id" not in data and isinstance(data["english"], str):
        return recognise(data["english"])
    template, given = data["id"], data["args"]
    if not isinstance(template, str) or not isinstance(given, (dict, list)):
        raise TypeError
    args = _each(given, lambda arg: _read(arg, longest, recognise))
    if isinstance(args, list):
        size = len(template) * len(args) + sum(map(len, args))
    else:
        if re.search("[{}]", HOLE.sub("", template)):
            raise ValueError
        args = {name: args[name] for name in _names(template)}
        size = sum(len(str(args[name])) for name in _names(template))
    if size > longest:
        raise ValueError
    return _made(template, args)
