"""The live client. It alone owns retries, spending and cancellation."""

import email.utils
import os
import random
import re
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from harness.project.config import ModelSettings, Price
from harness.replay.exchange import Exchange, IncompleteError, parse_body
from harness.results import rates
from harness.text import jsontext, secrets
from harness.wire.apis import APIS

FORWARDED_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
FIRST_BACKOFF_S = 0.25
MAX_WAIT_S = 60.0
# With this many calls in a row out of retries, the provider is down and the other cases need not wait for it too.
_OUTAGE_AFTER = 8
_NO_QUOTA = r"(?i)insufficient.(quota|balance|credits?)|credit balance|arrearage|余额不足|欠费"
_NO_MODEL = r"(?i)model.not.(found|exist)|(unknown|invalid|no such) model\b|model\b.{0,80}(does not exist|not found)"
_BAD_KEY = r"(?i)invalid.api.key|api key not valid|authentication.error"


class Spending:
    """What all the live calls of one command share: connections, the spend, and a reason to stop."""

    def __init__(self, max_cost_usd: float | None = None) -> None:
        self.max_cost_usd = max_cost_usd
        self.spent_usd = 0.0
        self.calls = 0
        self.unpriced_calls = 0
        self.halted: str | None = None
        self._halt = threading.Event()
        self._lock = threading.Lock()
        self._clients: dict[tuple[str, str], Any] = {}
        self._failures_in_a_row = 0

    def halt(self, reason: str) -> None:
        with self._lock:
            self.halted = self.halted or reason
        self._halt.set()

    def check(self) -> None:
        if self.halted:
            raise IncompleteError(self.halted)

    def pause(self, seconds: float) -> None:
        self._halt.wait(seconds)

    def charge(self, cost: float | None) -> None:
        with self._lock:
            self.calls += 1
            self.unpriced_calls += cost is None
            self.spent_usd += cost or 0
            self._failures_in_a_row = 0
        if self.max_cost_usd is not None and cost is None:
            self.halt("recording stopped: the spending cap cannot be kept, as a call's price or usage is unknown")
        elif self.max_cost_usd is not None and self.spent_usd >= self.max_cost_usd:
            self.halt(f"recording stopped at the spending cap of ${self.max_cost_usd:g}")

    def gave_up(self, reason: str) -> None:
        with self._lock:
            self._failures_in_a_row += 1
        if self._failures_in_a_row >= _OUTAGE_AFTER:
            self.halt(f"recording stopped, as the provider keeps failing: {reason}")

    def client(self, url: str, key: str) -> Any:
        with self._lock:
            if (url, key) not in self._clients:
                import openai

                address = urlsplit(url)
                self._clients[url, key] = openai.OpenAI(
                    base_url=address._replace(query="").geturl(),
                    default_query=dict(parse_qsl(address.query)),
                    api_key=key,
                    max_retries=0,
                    # A redirect would carry the conversation to a host that nobody configured.
                    http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not is_loopback(url)),
                )
            return self._clients[url, key]

    def close(self) -> None:
        for client in self._clients.values():
            client.close()


def is_loopback(url: str) -> bool:
    return re.fullmatch(r"localhost|::1|127(\.\d+){3}", urlsplit(url).hostname or "") is not None


def configured_url(settings: ModelSettings, api: str) -> str | None:
    return settings.base_url or os.environ.get("ANTHROPIC_BASE_URL" if api == "anthropic" else "OPENAI_BASE_URL")


def provider_url(settings: ModelSettings, api: str) -> str:
    if api == "anthropic":
        return (configured_url(settings, api) or "https://api.anthropic.com").rstrip("/").removesuffix("/v1")
    return configured_url(settings, api) or "https://api.openai.com/v1"


@dataclass
class _Failure(Exception):
    detail: str
    status: int | None = None
    retry_after: float | None = None


class Live:
    def __init__(self, spending: Spending, settings: ModelSettings, price: Price | None) -> None:
        self._spending, self._settings, self._price = spending, settings, price

    def send(self, api: str, request: dict[str, Any], headers: Mapping[str, str] | None = None) -> Exchange:
        url, key, key_name = self._address(api)
        sent = {name: value for name, value in (headers or {}).items() if name.lower() in FORWARDED_HEADERS}
        if api == "anthropic":
            sent = {"anthropic-version": "2023-06-01", **{k.lower(): v for k, v in sent.items()}, "x-api-key": key}
        attempt = 0
        while True:
            self._spending.check()
            try:
                exchange = self._attempt(self._spending.client(url, key), api, request, sent)
            except _Failure as failure:
                attempt += 1
                reason = secrets.scrub_error(f"{urlsplit(url).hostname}: {failure.detail}", key)[:500]
                self._spending.pause(self._wait_or_raise(failure, reason, attempt, key_name))
                continue
            self._spending.charge(rates.cost(self._rate(exchange), exchange.reply))
            return exchange

    def _rate(self, exchange: Exchange) -> rates.Rate | None:
        return self._price.model_dump() if self._price else listed_rate(exchange)

    def _address(self, api: str) -> tuple[str, str, str]:
        url = provider_url(self._settings, api)
        name = self._settings.api_key_env or ("ANTHROPIC_API_KEY" if api == "anthropic" else "OPENAI_API_KEY")
        key = os.environ.get(name, "").strip()
        if not key and not configured_url(self._settings, api):
            self._spending.halt(f"recording needs a key: set {name}, or point [model] base_url at your own server")
        if not key.isascii() or not key.isprintable():
            self._spending.halt(f"{name} holds characters that a key cannot have")
        address = urlsplit(url)
        in_query = (value for field, value in parse_qsl(address.query) if re.search("(?i)key|token|sig|secret", field))
        for secret in (key, address.password or "", *in_query):
            secrets.remember(secret)
        return url, key or "unset", name

    def _attempt(self, client: Any, api: str, request: dict[str, Any], headers: dict[str, str]) -> Exchange:
        import httpx2
        import openai

        at, started = datetime.now(UTC).isoformat(timespec="seconds"), time.monotonic()
        options = {"headers": {**headers, "Content-Type": "application/json"}, "timeout": self._settings.timeout_s}
        try:
            response = client.post(
                APIS[api].PATH, content=jsontext.dumps(request), cast_to=httpx2.Response, options=options, stream=True
            )
            body = self._read(response, started)
        except openai.APIStatusError as error:
            status, text = error.status_code, _message_in(error.response.text)
            raise _Failure(f"HTTP {status}: {text}", status, _retry_after(error.response.headers)) from None
        except (openai.APIError, httpx2.HTTPError) as error:
            raise _Failure(f"{error} {error.__cause__ or ''}".strip() or type(error).__name__) from None
        try:
            parsed = parse_body(secrets.without_keys(body.decode("utf-8", "replace")))
        except ValueError:
            raise _Failure(f"the response is cut off or is not JSON: {body[:120]!r}") from None
        exchange = Exchange(api, request, parsed, at, round(time.monotonic() - started, 3))
        if error_inside := exchange.reply.error:
            code = error_inside.get("code") if isinstance(error_inside, dict) else None
            raise _Failure(
                f"an error in a 200 reply: {jsontext.as_text(error_inside)}", code if type(code) is int else None
            )
        if exchange.reply.finish == "cut":
            raise _Failure("the stream was cut short")
        return exchange

    def _read(self, response: Any, started: float) -> bytes:
        pieces = []
        try:
            for piece in response.iter_bytes():
                pieces.append(piece)
                # Keep-alive bytes reset the socket's timeout, so a stall needs a limit on the whole.
                if time.monotonic() - started > self._settings.timeout_s * 5:
                    raise _Failure("the response never ended")
        finally:
            response.close()
        return b"".join(pieces)

    def _wait_or_raise(self, failure: _Failure, reason: str, attempt: int, key_name: str) -> float:
        status, fatal = failure.status, None
        if status == 401 or re.search(_BAD_KEY, failure.detail):
            fatal = f"the provider refused the key in {key_name}"
        elif status == 402 or re.search(_NO_QUOTA, failure.detail):
            fatal = "the account's quota is used up"
        elif status == 404 or ((status or 400) < 500 and re.search(_NO_MODEL, failure.detail)):
            fatal = "the provider does not know this model or address; check [model] name and base_url"
        if fatal:
            self._spending.halt(f"recording stopped: {fatal} ({reason})")
            self._spending.check()
        if status is not None and 300 <= status < 500 and status not in (408, 409, 429):
            raise IncompleteError(f"the provider failed: {reason}")
        if attempt > self._settings.retries or (failure.retry_after or 0) > MAX_WAIT_S:
            self._spending.gave_up(reason)
            raise IncompleteError(f"the provider failed {attempt} times: {reason}")
        backoff = min(MAX_WAIT_S, FIRST_BACKOFF_S * 2.0 ** (attempt - 1)) * random.uniform(1, 1.5)
        return backoff if failure.retry_after is None else failure.retry_after


def listed_rate(exchange: Exchange) -> rates.Rate | None:
    names = (exchange.reply.model, exchange.request.get("model"))
    return next(filter(None, (rates.listed_rate(name, exchange.at) for name in names if isinstance(name, str))), None)


def _message_in(body: str) -> str:
    value = jsontext.as_value(body)
    error = value.get("error", value) if isinstance(value, dict) else value
    if isinstance(error, dict) and error.get("message"):
        return f"{error['message']} [{error.get('code') or error.get('type') or 'error'}]"
    return " ".join(jsontext.as_text(error).split())


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    date = email.utils.parsedate_tz(value)
    return max(0.0, email.utils.mktime_tz(date) - time.time()) if date else None
