"""A side call's response as its file holds it: a line of JSON with the status and headers, and then the body."""

import contextlib
import gzip
import re
import zlib
from pathlib import Path

from harness.files.writing import compressed
from harness.providers import sse
from harness.replay.live import Answer
from harness.replay.side_requests import Gaps
from harness.text import credentials, jsontext, secrets

_LONGEST_LOGIN = 4000


def learn_keys(answer: Answer, *, to_a_login: bool) -> None:
    """Those that a host hands out. In answer to a login, it may give one any name."""
    content = _events(answer.body) or answer.body.decode("utf-8", "replace")
    spare_names(answer, to_a_login=to_a_login)
    secrets.learn(credentials.in_value(content))
    if to_a_login and len(answer.body) < _LONGEST_LOGIN:
        secrets.learn(credentials.random_values(answer.body.decode("utf-8", "replace")))
    secrets.learn(key for name, value in answer.headers.items() for key in credentials.in_header(name, value))


def spare_names(answer: Answer, *, to_a_login: bool) -> None:
    """Of the next page, and of the records that it lists."""
    body = answer.body.decode("utf-8", "replace")
    for name in credentials.page_marks([answer.headers, body]):
        secrets.spare(name)
    if not to_a_login and (ids := list(credentials.record_ids(jsontext.as_value(body)))):
        secrets.spare(" ".join(ids))


def packed(answer: Answer, gaps: Gaps) -> bytes:
    """In place of each key it has a stand-in, which the agent can send on as it did the key."""
    headers, body = {name: _kept(name, value) for name, value in answer.headers.items()}, answer.body
    if (events := _events(body)) and (clean := secrets.scrubbed_response(events, mark=secrets.STAND_IN)) != events:
        body = sse.encode_as_sent(clean)[1]
    head = jsontext.dumps([answer.status, headers, secrets.scrubbed(gaps)])
    return compressed(head + b"\n" + body, secrets.STAND_IN)


def read(path: Path) -> tuple[Answer, Gaps | None] | None:
    """None if it is missing or damaged."""
    try:
        head, _, body = gzip.decompress(path.read_bytes()).partition(b"\n")
        status, headers, *gaps = jsontext.loads(head)
    except (OSError, EOFError, zlib.error, ValueError):
        return None
    return Answer(status, headers, body), next(iter(gaps), None)


def had_keys(answer: Answer) -> bool:
    return secrets.STAND_IN.encode() in answer.body or secrets.STAND_IN in str(answer.headers)


def _kept(name: str, value: str) -> str:
    """A credential's header is not kept even where its value is too plain to be known as a key."""
    if name == "set-cookie":
        return re.sub(r"((?:^|, *)[^=;, ]+=)[^;,]*", rf"\g<1>{secrets.STAND_IN}", value)
    return re.sub(r"\S+$", secrets.STAND_IN, value) if credentials.is_header(name) else value


def _events(body: bytes) -> list[dict[str, object]]:
    with contextlib.suppress(ValueError):
        if sse.is_stream(text := body.decode()):
            return sse.decode(text)
        if re.match(r"\{.*\}\r?\n\{", text):
            return sse.decode_json(text)
    return []
