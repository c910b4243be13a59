"""Records and replays what an agent's code sends beside its model calls.

Responses are kept compressed in one folder for the whole agent. Embeddings, and all that is sent while the agent is
imported, are found by their request alone, so they are paid for and stored once. Any other response belongs to the
trial that got it, since a search may give something else tomorrow.
"""

import contextlib
import gzip
import hashlib
import re
import threading
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qsl

from harness.errors import HarnessError
from harness.files.writing import write_atomic
from harness.messages import msg
from harness.project.variants import Variant
from harness.providers import rates
from harness.providers.shapes import count
from harness.replay.exchange import IncompleteError, Route, StaleError
from harness.replay.live import Answer, Live
from harness.text import jsontext, patterns, secrets
from harness.trace import ModelCall, SideCall

SHARED_FOLDER = "@shared"
AT_IMPORT = "import-"
_EMBEDS = re.compile(r"(?i)(?:/(?:text-)?embed(?:dings?)?|embedContents?)(?:$|\?)")
_BILLED = re.compile(rf"{_EMBEDS.pattern}|/(?:text-)?rerank$")
_one_at_a_time: dict[str, threading.Lock] = defaultdict(threading.Lock)


class SideCalls:
    """Those of one trial. With no `live`, they are answered from `recorded` and the shared folder."""

    def __init__(self, variant: Variant, live: Live | None, recorded: Sequence[SideCall] = ()) -> None:
        self._folder, self._masks = variant.cassettes.parent / SHARED_FOLDER, variant.config.mask
        self._live, self._recorded = live, list(recorded)
        self._lock = threading.Lock()

    def send(self, method: str, body: bytes, route: Route, *, importing: bool) -> tuple[Answer, SideCall]:
        call = SideCall(target=f"{method} {route.public_path}", key=self._key(method, body, route))
        if importing or _EMBEDS.search(route.path):
            call.file = f"{AT_IMPORT * importing}{call.key}.gz"
            with _one_at_a_time[call.key]:
                answer = self._shared(call, method, body, route)
        elif self._live:
            answer = self._fetch(call, method, body, route)
        else:
            call.file = self._next_file(call)
            answer = _unpacked(self._read(call, body))
        call.input_tokens, call.cost_usd = self._price(body, route, answer) if self._live else (None, None)
        return answer, next((replace(was) for was in self._recorded if was.key == call.key), call)

    def _key(self, method: str, body: bytes, route: Route) -> str:
        """Of the request without its credentials, which a replay does not have, and without what `mask` hides."""
        text = body.decode("utf-8", "backslashreplace")
        content_type = next((value for name, value in route.headers.items() if name.lower() == "content-type"), "")
        if boundary := re.search(r'boundary="?([^";]+)', content_type):
            text = text.replace(boundary[1], "")
        fields = jsontext.as_value(text)
        fields = dict(parse_qsl(text)) if isinstance(fields, str) and "urlencoded" in content_type else fields
        if isinstance(fields, dict):
            kept = {k: v for k, v in fields.items() if not secrets.is_credential(k) and k not in self._masks}
            text = jsontext.dumps(kept, sort=True).decode()
        text = secrets.without_keys(f"{method} {route.public_path} {text}")
        for mask in self._masks:
            text = patterns.replace(mask, "<masked>", text)
        return jsontext.digest(text)

    def _shared(self, call: SideCall, method: str, body: bytes, route: Route) -> Answer:
        if self._live is None:
            return _unpacked(self._read(call, body))
        spending = self._live.spending
        if packed := spending.fetched.get(str(self._folder / call.file)):
            return _unpacked(packed)
        if not spending.afresh:
            with contextlib.suppress(StaleError):
                return _unpacked(self._read(call, body))
        return self._fetch(call, method, body, route)

    def _fetch(self, call: SideCall, method: str, body: bytes, route: Route) -> Answer:
        assert self._live
        answer, spending = self._live.fetch(method, body, route), self._live.spending
        tokens, cost = self._price(body, route, answer)
        if tokens is not None or cost is None:
            spending.charge(cost)
        content = jsontext.dumps([answer.status, answer.headers]) + b"\n" + answer.body
        for key in secrets.known():
            content = content.replace(key.encode(), secrets.HIDDEN.encode())
        call.file = call.file or f"{call.key}-{hashlib.sha256(content).hexdigest()[:16]}.gz"
        packed = spending.fetched[str(self._folder / call.file)] = gzip.compress(content, 6, mtime=0)
        try:
            if spending.saves:
                write_atomic(self._folder / call.file, [packed])
        except HarnessError as error:
            raise IncompleteError(msg("recording stopped: {error}", error=error)) from None
        return _unpacked(packed)

    def _next_file(self, call: SideCall) -> str:
        """Responses to one request come in the order recorded, and the last of them from then on."""
        with self._lock:
            same = [was for was in self._recorded if was.key == call.key]
            if len(same) > 1:
                self._recorded.remove(same[0])
        return same[0].file if same else ""

    def _read(self, call: SideCall, body: bytes) -> bytes:
        try:
            packed = (self._folder / Path(call.file).name).read_bytes()
            gzip.decompress(packed)
        except (OSError, EOFError, zlib.error):
            if not body:
                raise StaleError(msg("there is no recording of {target}", target=call.target)) from None
            sent = jsontext.brief(secrets.without_keys(body[:2000].decode("utf-8", "replace")), 120)
            raise StaleError(
                msg("there is no recording of {target} with {body}", target=call.target, body=sent)
            ) from None
        return packed

    def _price(self, body: bytes, route: Route, answer: Answer) -> tuple[int | None, float | None]:
        """The tokens and their cost: at the list price, or else at [price]. What bills no tokens is free."""
        assert self._live
        request, response = (jsontext.as_value(data.decode("utf-8", "replace")) for data in (body, answer.body))
        if (
            not (route.service or _BILLED.search(route.path))
            or not isinstance(request, dict)
            or not isinstance(response, dict)
        ):
            return None, 0.0
        usage = response.get("usage") or response.get("usageMetadata") or {}
        tokens = count(usage, "prompt_tokens", "input_tokens", "total_tokens", "promptTokenCount")
        tokens = count(response, "prompt_eval_count") if tokens is None else tokens
        if tokens is None:
            return None, None if _BILLED.search(route.path) else 0.0
        written = count(usage, "completion_tokens", "output_tokens") or 0
        rate = rates.listed_rate(str(request.get("model")), None, self._live.seller(route)) or (
            self._live.price.rate if self._live.price else None
        )
        return tokens, rates.cost(rate, ModelCall(input_tokens=tokens, output_tokens=written))


def _unpacked(packed: bytes) -> Answer:
    head, _, body = gzip.decompress(packed).partition(b"\n")
    status, headers = jsontext.loads(head)
    return Answer(status, headers, body)
