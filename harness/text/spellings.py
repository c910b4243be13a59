"""Finds a value in text however it is spelt: in a URL, a form, JSON, HTML or base64, or one of those inside another."""

import base64
import re
from functools import cached_property

_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos", "/": "sol", "+": "plus", "=": "equals"}
_OTHER_FORMS = {" ": r"\+|%2B", "\n": r"\\{1,8}n", "\r": r"\\{1,8}r", "\t": r"\\{1,8}t"}
_URL_SAFE = {"+": "-", "/": "_"}


class Spelling:
    """No encoder changes ASCII letters and digits, so a text without `anchor`, their longest run, needs no pattern."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.anchor: str = max(re.findall("[A-Za-z0-9]*", text), key=len)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self._source())

    def _source(self) -> str:
        return "".join(map(_forms, self._text))


class _InBase64(Spelling):
    """As it reads `offset` bytes into a group of three. A digit at either end may be shared with its neighbours."""

    def __init__(self, data: bytes, offset: int) -> None:
        bits = 8 * (offset + len(data))
        self._shares_start, self._shares_end = offset > 0, bits % 6 > 0
        super().__init__(base64.b64encode(bytes(offset) + data).decode()[offset + self._shares_start : bits // 6])

    def _source(self) -> str:
        digits = "".join(f"(?:{_forms(c)}|{_URL_SAFE[c]})" if c in _URL_SAFE else c for c in self._text)
        shared = "[A-Za-z0-9+/_-]?"
        return shared * self._shares_start + digits + f"{shared}{_forms('=')}{{0,2}}" * self._shares_end


def spellings(value: str) -> list[Spelling]:
    return [Spelling(value), *(_InBase64(value.encode("utf-8", "replace"), offset) for offset in range(3))]


def _forms(char: str) -> str:
    if char.isascii() and char.isalnum():
        return char
    percent = "".join(f"%(?:25)*{byte:02x}" for byte in char.encode("utf-8", "replace"))
    escaped = "".join(rf"\\{{1,8}}u{unit}" for unit in char.encode("utf-16-be", "replace").hex(" ", 2).split())
    names = "|".join(filter(None, (f"#0*{ord(char)}", f"#x0*{ord(char):x}", _ENTITIES.get(char))))
    encoded = rf"(?i:{percent}|{escaped}|(?:&|\\{{1,8}}u0026)(?:amp;)*(?:{names});)"
    return f"(?:{'|'.join(filter(None, (encoded, _OTHER_FORMS.get(char))))}|\\\\{{0,7}}{re.escape(char)})"
