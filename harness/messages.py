"""What we say to people, as data: a gettext id with arguments. A worker imports this, so Babel is loaded on use."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

LOCALES = Path(__file__).parent / "locale"


class Msg(str):
    """Reads as its English. `args` fill the holes of `id`, or if they are a list, are joined by it.

    Any operation on it gives a plain string, which is never translated.
    """

    id: str
    args: dict[str, Any] | list[Any]

    def __str__(self) -> "Msg":
        return self  # So that str(error) keeps it.


def _filled(template: str, args: dict[str, Any] | list[Any]) -> str:
    return template.join(args) if isinstance(args, list) else template.format_map(args)


def _made(template: str, args: dict[str, Any] | list[Any]) -> Msg:
    message = Msg(_filled(template, args))
    message.id, message.args = template, args
    return message


def msg(template: str, /, **args: object) -> Msg:
    """An argument is a number, another message, or text that stays as it is in every language."""
    return _made(template, {name: arg if isinstance(arg, int | float) else str(arg) for name, arg in args.items()})


def plural(one: str, many: str, n: int, /, **args: object) -> Msg:
    return msg(one if n == 1 else many, n=n, **args)


def joined(mark: str, parts: Iterable[str]) -> Msg:
    return _made(mark, list(parts))


@cache
def catalogue(language: str) -> dict[str, str]:
    """Retired messages are in it too, since stored runs may hold them."""
    from babel.messages.pofile import read_po

    with open(LOCALES / language / "LC_MESSAGES/harness.po", "rb") as file:
        read = read_po(file)
    found = {}
    for entry in (*read.obsolete.values(), *read):
        ids, texts = ([part] if isinstance(part, str) else part or [""] for part in (entry.id, entry.string))
        if texts[0] and not entry.fuzzy:
            found |= dict.fromkeys(ids, texts[0])
    return found


def translated(text: Any, language: str) -> Any:
    """All but a message is left as it is."""
    if not isinstance(text, Msg) or language == "en":
        return text
    template = catalogue(language).get(text.id, text.id)
    if isinstance(text.args, list):
        return _filled(template, [translated(part, language) for part in text.args])
    return _filled(template, {name: translated(arg, language) for name, arg in text.args.items()})


def to_data(text: Any) -> Any:
    """As JSON holds it."""
    if not isinstance(text, Msg):
        return text
    if isinstance(text.args, list):
        return {"id": text.id, "args": list(map(to_data, text.args))}
    return {"id": text.id, "args": {name: to_data(arg) for name, arg in text.args.items()}}


def from_data(data: Any) -> Any:
    if not isinstance(data, Mapping):
        return data
    if isinstance(args := data["args"], list):
        return _made(data["id"], list(map(from_data, args)))
    return _made(data["id"], {name: from_data(arg) for name, arg in args.items()})
