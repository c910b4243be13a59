"""Tells a credential by where it stands: in a variable, a header, a URL or a field."""

import base64
import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from harness.text.lazy import pattern

KEY_SHAPES = r"\b(?:sk|pk|gsk|xai|ghp|gho|hf)[-_](?=[\w*-]*[\d*])[\w*-]{12,}|\bAIza[\w-]{20,}|\bAKIA[A-Z0-9]{16}"
# Shorter words are placeholders such as "ollama" or "EMPTY", and removing them would damage ordinary text.
SHORTEST = 12
_SHORTEST_MIXED, _SHORTEST_RANDOM = 8, 16

# Names are matched as `_words` gives them.
_ALWAYS = (
    r"(?:secret|password|passwd|passphrase|_pwd|_pat|_jwt"
    r"|(?:api|_app|access|secret|subscription|auth|private|signing|encryption|master|account|consumer)_?key"
    r"|(?:access|refresh|_id|auth|api|bearer|private|session|security|_bot|personal|_sas|jwt)_?token"
    r"|client_assertion|authorization)$"
)
_IN_FIELD = pattern(_ALWAYS)
_IN_QUERY = pattern(rf"{_ALWAYS}|(?:_sig|signature|_hmac|amz_credential|_auth|^_appid|^_ak)$")
_IN_HEADER = pattern(rf"{_ALWAYS}|(?:token|_auth|cookie|signature|^_x_(?!.*(?:idempotency|cache)).*key)$")
_IN_VARIABLE = pattern(rf"{_ALWAYS}|(?:_token|_pass|_appid|_ak|_sk)$")
_MAYBE = pattern(r"^_(?:key|token)$")
_SIGNATURE = pattern(r"_(?:sign|sig|signature|hmac|assertion)$")
_SESSION = pattern(r"_(?:session|sessionid|sid|auth|login)(?:_|$)|^_ticket$")
_LOGIN_PATH = pattern(r"(?i)/(?:log[io]n|sign-?in|auth|authenticate|token|sso)/?$|/secrets?/")
_PASSWORD_ELEMENT = pattern(r"(?i)<[\w:]*password[ >]")
_NAMES_A_RECORD = pattern(r"_(?:id|uuid|token|key)$")
_DIGEST = pattern(r"[A-Za-z\d+/=%._-]{20,}")
_MAYBE_IN_VARIABLE = pattern(r"(?:_|api)(?:key|secret|token|auth|cookie|credentials?)(?:_|$)")
_IDENTIFIES = pattern(r"_(?:id|model|deployment|sha|commit|revision|version)$")
_PAGING = pattern(r"_(?:page|paging|pagination|next|prev|previous|cursor|continuation|sync|link)(?:_|$)")

_USERINFO = pattern(r"://([^\s/:@\"'<>]*)(?::([^\s/\"<>]*))?@")
_PAIR = pattern(r"(?m)(?:^|[?&#;])([\w.\[\]%-]{1,64})=([^\s&;#\"'<>\\()]+)")
_SETTING = pattern(r"(?:^|[\s;,])(\w{1,64}) ?= ?(?:'([^']+)'|([^\s;']+))")  # As in a database's "host=… password=…".
_QUOTED = pattern(r"""["']([\w.-]{1,64})["']\s*:\s*["']([^"'\s]+)["']""")
_ELEMENT = pattern(r"<([\w:-]{1,64})>([^<\s]+)</")
_MULTIPART = pattern(r'; name="([\w.-]{1,64})"\r\n(?:[^\r\n]+\r\n)*\r\n(\S+)\r\n')
_PRIVATE_KEY = pattern(r"-----BEGIN [A-Z ]*PRIVATE KEY-----\s*+([A-Za-z0-9+/=\s]{32,}+)(?=-----END)")
_BOT = pattern(r"/bot(\d+(?::|%3A)[\w-]{16,})")
_RANDOM_AFTER = pattern(r"(?:hook[^\s\"'?#<>]{0,200}/|/(?:key|token)/|Bearer )([\w.~+=-]{16,}+)(?<!\.)")
_RUN = pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|.")
_WORD = pattern(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])|\d{4,}")
_UNSPEAKABLE = pattern(r"(?i)[^aeiouy\d]{4}|^[^aeiouy\d]+$|q(?!u)|[jxz][^aeiouy]")
_HEX = pattern(r"(?i)(?=\d{0,15}[a-f])[\da-f]{16}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")


def _words(name: str) -> str:
    """ "X-Api-Key" is "_x_api_key", and "accessToken" is "_access_token"."""
    return "_" + re.sub(r"[\W_]+|(?<=[a-z\d])(?=[A-Z])", "_", name).lower().strip("_")


def is_field(name: str, *, in_query: bool = False) -> bool:
    """Whether a field of this name is there to hold a credential."""
    return (_IN_QUERY if in_query else _IN_FIELD).search(_words(name)) is not None


def may_be_field(name: str) -> bool:
    """A bare `key` or `token` as often names a record or a page, so its value has to decide."""
    return _MAYBE.search(_words(name)) is not None


def is_signature(name: str, value: object) -> bool:
    """Whether a field of a request was worked out from a key, and so is another where that key is unset."""
    return bool(isinstance(value, str) and _DIGEST.fullmatch(value) and _SIGNATURE.search(_words(name)))


def is_header(name: str) -> bool:
    return _IN_HEADER.search(words := _words(name)) is not None and not _PAGING.search(words)


def looks_random(value: str) -> bool:
    """Unlike a model's name, a path or an order's number, which are made of words, dates and short pieces."""
    if len(value) < _SHORTEST_RANDOM or re.search(r"\s|://|[^\x00-\x7f]", value):
        return False
    jumbled = filter(_is_jumbled, re.split(r"[-_./:,]", value))
    return _HEX.search(value) is not None or sum(map(len, jumbled)) >= SHORTEST


def _is_jumbled(piece: str) -> bool:
    """It changes between capitals, small letters and digits too often for words, or is long and cannot be spoken."""
    if len(piece) < _SHORTEST_RANDOM:
        return len(piece) > 5 and len(piece) < 3.3 * len(_RUN.findall(piece))
    return sum(len(word) for word in _WORD.findall(piece) if not _UNSPEAKABLE.search(word)) < 0.65 * len(piece)


def is_distinct(value: str) -> bool:
    """Whether it can be removed wherever it stands, with no harm to other text."""
    mixed = len(value) >= _SHORTEST_MIXED and not value.isdigit() and re.search(r"[\d!@#$%^&*+]", value) is not None
    return (mixed or len(value) >= SHORTEST) and len(set(value)) > 3


def in_variable(name: str, value: str, *, private: bool = False) -> Iterator[str]:
    """With `private` it comes from a place that is kept for secrets, so its name need not give it away."""
    value, words = value.strip(), _words(name)
    if _IN_VARIABLE.search(words) and name != "PWD":
        yield from filter(is_distinct, [value])
    elif (_MAYBE_IN_VARIABLE.search(words) or private) and not _IDENTIFIES.search(words):
        yield from filter(looks_random, [] if re.match(r"[{\[]|[~.]?/[a-zA-Z.]+/", value) else [value])
    if "://" in value or "=" in value or value.startswith("{"):
        yield from in_value(value)
        for field, quoted, bare in _SETTING.findall(value):
            yield from _in_field(field, quoted or bare)


def in_header(name: str, value: str) -> Iterator[str]:
    if name.lower().endswith("cookie"):
        yield from filter(
            looks_random, (unquote(one) for one in re.findall(r'(?:^|[;,]) *[^=;, ]+="?([^";, ]+)', value))
        )
    elif is_header(name):
        scheme, _, given = value.strip().rpartition(" ")
        yield from filter(_is_token, [given])
        if scheme.lower() == "basic":
            with contextlib.suppress(ValueError):
                yield from _in_login(*base64.b64decode(given).decode().partition(":")[::2])
    yield from _in_text(value)


def in_value(value: Any) -> Iterator[str]:
    """Those in a URL, a body or a JSON value."""
    for name, text in _fields(value):
        yield from _in_field(name, text)
        yield from _in_text(text)


def is_login(path: str, body: str) -> bool:
    """Whether the reply to this request may give a credential under any name, as a store of secrets does too."""
    return bool(_LOGIN_PATH.search(path.partition("?")[0]) or _PASSWORD_ELEMENT.search(body))


def random_values(body: str) -> Iterator[str]:
    return (value for _, value in _values_in(body) if looks_random(value))


def sessions(headers: Mapping[str, str], address: str, body: str) -> Iterator[str]:
    """The values by which a request names a session. One that a host handed out is as good as a password."""
    named = [*headers.items(), *_PAIR.findall(address), *_values_in(body)]
    return (value for name, value in named if _SESSION.search(_words(name)) and looks_random(value))


def _values_in(body: str) -> list[tuple[str, str]]:
    """Each with its name: of JSON, XML or a form, or the whole."""
    if body.lstrip()[:1] in ("{", "["):
        return list(_fields(body))
    return _ELEMENT.findall(body) or _PAIR.findall(body) or [("", body.strip().strip('"'))]


def record_ids(value: Any) -> Iterator[str]:
    """What names each of a list of records, such as a document's `node_token`. It too may be sent back as a `token`."""
    for records in _lists(value):
        for name, item in (pair for record in records if isinstance(record, dict) for pair in record.items()):
            names_one = _NAMES_A_RECORD.search(_words(name)) and not is_field(name)
            if names_one and isinstance(item, str) and (len(records) > 1 or not may_be_field(name)):
                yield from filter(looks_random, [item])


def _lists(value: Any) -> Iterator[list[Any]]:
    yield from [value] if isinstance(value, list) else ()
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _lists(item)


def page_marks(value: Any) -> Iterator[str]:
    """What leads to another page. It may be sent back under a credential's name."""
    for name, text in _fields(value):
        if _PAGING.search(_words(name)) and not is_field(name):
            yield from (unquote(mark) for field, mark in _PAIR.findall(text) if may_be_field(field))
            yield from [text] * ("?" not in text and "://" not in text)


def _fields(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict):
        for inner, item in value.items():
            keeps_name = inner == "value" or (inner in ("token", "key") and _PAGING.search(_words(name)))
            yield from _fields(item, f"{name}_{inner}".removesuffix("_value") if keeps_name else str(inner))
    elif isinstance(value, list):
        for item in value:
            yield from _fields(item, name) if isinstance(item, str | dict | list) else ()
    elif isinstance(value, str) and len(value) >= _SHORTEST_MIXED:
        yield name, value


def _in_field(name: str, value: str, *, in_query: bool = False) -> Iterator[str]:
    if is_field(name, in_query=in_query):
        yield from filter(_is_token, [value.removeprefix("Bearer ")])
    elif may_be_field(name) and (in_query or name.lower() != "key"):
        yield from filter(looks_random, [value])


def _in_text(text: str) -> Iterator[str]:
    text = re.sub(r"\\{1,8}u0026|&amp;", "&", re.sub(r"\\{1,8}([/\"])", r"\1", text))
    for user, password in _USERINFO.findall(text):
        yield from _in_login(unquote(user), unquote(password))
    for name, value in _PAIR.findall(text):
        yield from _in_field(unquote(name), plain := unquote(value), in_query=True)
        yield from _in_text(plain) if "://" in plain and len(plain) < 2000 else ()
    for name, value in (*_QUOTED.findall(text), *_ELEMENT.findall(text), *_MULTIPART.findall(text)):
        yield from _in_field(name, value)
    yield from map(unquote, _BOT.findall(text))
    yield from filter(looks_random, _RANDOM_AFTER.findall(text))
    yield from map(str.strip, _PRIVATE_KEY.findall(text))


def _in_login(user: str, password: str) -> Iterator[str]:
    """A password such as "postgres" is a secret only beside its user. A user with no password may be a token."""
    if _is_token(password):
        yield password
    elif password and len(pair := f"{user}:{password}") >= _SHORTEST_MIXED:
        yield pair
    if len(password) < _SHORTEST_MIXED and looks_random(user):
        yield user


def _is_token(value: str) -> bool:
    """Not a sentence, an address, or a blank to fill in such as YOUR_API_KEY or ${TOKEN}."""
    return is_distinct(value) and not re.search(r"\s|://|^[A-Z]+(?:_[A-Z]+)+$|^\$?[{<].*[}>]$", value)
