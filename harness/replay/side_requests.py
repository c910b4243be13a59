"""Names a side call by a digest of its request, which is the same whatever its keys are."""

import re
from collections.abc import Sequence
from typing import Any, TypedDict
from urllib.parse import parse_qsl, urlencode

from harness.replay.exchange import Route
from harness.text import credentials, jsontext, patterns, secrets

_SHORTEST_TEST_DATA = 4
# What the digests of responses with no `Gaps` leave out. Recordings depend on these.
_UNGAPPED_FIELDS = (
    r"(?i)(?:^|api|app|access|secret|subscription|auth)[-_]?key$|^(?:(?:access|auth|api|id|bearer)[-_]?)?token$"
    r"|^x-.*(?:key|token|auth)$|secret|password|authorization|^cookie$|^sig(?:nature)?$|^appid$|-auth$"
)


class Gaps(TypedDict, total=False):
    """Where a request had keys: the `fields` that held one, and its `text` if one stood anywhere else.

    A bare `key` or `token` may as well name a document. So `guesses` has a digest of each that no variable held.
    """

    fields: list[str]
    guesses: dict[str, str]
    text: str


class SideRequest:
    def __init__(self, method: str, body: bytes, route: Route, masks: Sequence[str]) -> None:
        self.method, self.body, self.route, self._masks = method, body, route, masks
        self._content = self._parsed()
        self._key_fields: list[str] = []
        self._other_fields: dict[str, str] = {}
        self._guesses: dict[str, str] = {}
        for name, value in parse_qsl(route.path.partition("?")[2]):
            self._sets_aside(f"?{name}", name, value, in_query=True)
        self._text = self._spelt(self._address(), self._without_credentials(self._content, ""), secrets.known())
        self.key = self._digest(self._text, (), self._guesses)

    @property
    def gaps(self) -> Gaps:
        gaps = Gaps(fields=self._key_fields) if self._key_fields else Gaps()
        gaps |= Gaps(guesses=self._guesses) if self._guesses else Gaps()
        return {**gaps, "text": self._text} if secrets.HIDDEN in self._text else gaps

    @property
    def is_login(self) -> bool:
        has_a_password = any(re.search(r"(?i)passw(?:or)?d$|pwd$", place) for place in self._key_fields)
        return has_a_password or credentials.is_login(self.route.path, self.body.decode("utf-8", "replace"))

    def is_recorded_as(self, key: str, gaps: Gaps | None) -> bool:
        if gaps is None:
            return key in (self.key, *self.ungapped_keys())
        fits = "text" in gaps and (secrets.fits(gaps["text"], self._text) or _unsent(gaps["text"]) == self._text)
        text = gaps["text"] if fits else self._text
        guesses = gaps.get("guesses", {})
        is_another = any(self._guesses.get(place, was) != was for place, was in guesses.items())
        return not is_another and key == self._digest(text, gaps.get("fields", ()), guesses)

    def ungapped_keys(self) -> list[str]:
        """With the keys that a variable's suffix or a header gave away removed, and with none."""
        path, _, query = self.route.path.partition("?")
        pairs = [pair for pair in parse_qsl(query, keep_blank_values=True) if not re.search(_UNGAPPED_FIELDS, pair[0])]
        path, content = f"{path}?{urlencode(pairs)}" if pairs else path, self._content
        if isinstance(content, dict):
            content = {name: value for name, value in content.items() if not re.search(_UNGAPPED_FIELDS, name)}
        text = self._spelt(path, content, ())
        held = [key for key in secrets.known() if key in text]
        return [jsontext.digest(self._spelt(path, content, keys)) for keys in ((), held, *([key] for key in held))]

    def _address(self) -> str:
        """Less the fields of its query that `mask` names."""
        path, _, query = self.route.public_path.partition("?")
        kept = [field for field in query.split("&") if field and field.partition("=")[0] not in self._masks]
        return f"{path}?{'&'.join(kept)}" if kept else path

    def _parsed(self) -> Any:
        """An object's or a form's fields, less those that `mask` names, or else the text."""
        text = self.body.decode("utf-8", "backslashreplace")
        content_type = next((value for name, value in self.route.headers.items() if name.lower() == "content-type"), "")
        if boundary := re.search(r'boundary="?([^";]+)', content_type):
            text = text.replace(boundary[1], "")
        fields = jsontext.as_value(text)
        fields = dict(parse_qsl(text)) if isinstance(fields, str) and "urlencoded" in content_type else fields
        return {k: v for k, v in fields.items() if k not in self._masks} if isinstance(fields, dict) else text

    def _without_credentials(self, value: Any, place: str) -> Any:
        if isinstance(value, list):
            return [self._without_credentials(item, f"{place}/{index}") for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        return {
            name: self._without_credentials(item, f"{place}/{name}")
            for name, item in value.items()
            if not self._sets_aside(f"{place}/{name}", name, item)
        }

    def _sets_aside(self, place: str, name: str, value: object, *, in_query: bool = False) -> bool:
        """A field with a credential's name counts only when it holds something else, such as a case's own password."""
        certain = credentials.is_field(name, in_query=in_query) or credentials.is_signature(name, value)
        if not (certain or credentials.may_be_field(name)) or not isinstance(value, str | None):
            return False
        if value and name not in self._masks:
            if not (certain or self.route.service) and secrets.is_a_guess(value):
                self._guesses[place] = jsontext.digest(value)
            ordinary = not certain or (len(value) >= _SHORTEST_TEST_DATA and secrets.is_ordinary(value))
            if ordinary and (value := secrets.without_keys(value)) != secrets.HIDDEN:
                self._other_fields[place] = self._masked(f"{name}={value}")
            else:
                self._key_fields.append(place)
        return True

    def _spelt(self, path: str, content: Any, keys: secrets.Keys) -> str:
        body = content if isinstance(content, str) else jsontext.dumps(content, sort=True).decode()
        return self._masked(secrets.without_keys(f"{self.method} {path} {body}", keys))

    def _masked(self, text: str) -> str:
        for mask in self._masks:
            text = patterns.replace(mask, "<masked>", text)
        return text

    def _digest(self, text: str, left_out: Sequence[str], guesses: dict[str, str]) -> str:
        fields = {place: value for place, value in self._other_fields.items() if place not in left_out} | guesses
        return jsontext.digest([text, fields] if fields else text, sort=True)


def _unsent(text: str) -> str:
    """Without the fields of its query that held a key. Clients leave out one whose value is unset."""
    field = rf"[^?&= ]+={re.escape(secrets.HIDDEN)}"
    return re.sub(rf"[?&]{field}(?= )", "", re.sub(rf"(?<=[?&]){field}&", "", text))
