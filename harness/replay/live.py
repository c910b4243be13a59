"""The live client. It alone retries."""

import contextlib
import email.utils
import random
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from harness.messages import joined, msg
from harness.project.config import ModelSettings, Price
from harness.providers import rates, registry, responses, sse
from harness.replay.destinations import Destination, destination
from harness.replay.exchange import Exchange, IncompleteError, Model, Route, StaleError, parse_body
from harness.replay.spending import Spending
from harness.text import credentials, jsontext, log, secrets

T = TypeVar("T")
FIRST_BACKOFF_S = 0.25
MAX_WAIT_S = 90.0
MAX_BACKGROUND_S = 3600
_WINDOW_IN_BACKOFFS = 260
_NO_QUOTA = "insufficient_quota"
_NO_MONEY = r"(?i)insufficient quota|insufficient.(balance|credits?)|credit balance|arrearage|余额不足|欠费"
_NO_MODEL = (
    r"(?i)model.not.(found|exist)|(unknown|invalid|no such) model\b"
    r"|model\b.{0,80}(does not exist|not found|identifier is invalid)"
)
_BAD_KEY = r"(?i)invalid.api.key|api key not valid|authentication.error|security token .{0,40}(invalid|expired)"
_OF_THE_MOMENT = re.compile(r"content-(?:length|encoding)|transfer-encoding|connection|keep-alive|date")
_WORTH_RETRYING = (408, 409, 429)


@dataclass
class Answer:
    """An HTTP response, with only the headers that give it meaning."""

    status: int
    headers: dict[str, str]
    body: bytes
    packets: list[bytes] = field(default_factory=list)
    """The body as it arrived, if it came over the network."""


@dataclass
class _Failure(Exception):
    detail: str
    status: int | None = None
    retry_after: float | None = None
    body: object = None
    sent: bytes = b""

    def says(self, phrases: str) -> bool:
        """Not where the provider only quotes the request."""
        sent = self.sent.decode("utf-8", "replace").casefold()
        return any(found[0].casefold() not in sent for found in re.finditer(phrases, self.detail))


class Live:
    """A request that `earlier` has the reply to is not paid for again. `heard` has every exchange so far."""

    def __init__(
        self, spending: Spending, settings: ModelSettings, price: Price | None, earlier: Model | None = None
    ) -> None:
        self.spending, self._settings, self.price, self._earlier = spending, settings, price, earlier
        self.heard: list[Exchange] = []
        self.called = False

    def send(self, api: str, request: dict[str, Any], route: Route) -> Exchange:
        self.heard.append(exchange := self._reused(api, request, route) or self._asked(api, request, route))
        return exchange

    def _reused(self, api: str, request: dict[str, Any], route: Route) -> Exchange | None:
        with contextlib.suppress(StaleError):
            if self._earlier:
                found = self._earlier.send(api, request, route)
                return replace(found, request=request, path=route.kept_path(api), any_path=False, after=None)
        return None

    def _asked(self, api: str, request: dict[str, Any], route: Route) -> Exchange:
        def attempt(to: Destination) -> Exchange:
            self.spending.client(to.url)  # Making the first takes seconds, which are not the provider's.
            at, started = datetime.now(UTC).isoformat(timespec="seconds"), time.monotonic()
            to.headers |= {"content-type": "application/json"}
            try:
                answer = self._request("POST", to, jsontext.dumps(request), any_status=False)
                response = _parsed(answer.body)
            except _Failure as failure:
                if not Exchange(api, request, response := failure.body).reply.rejected:
                    raise
            if api == responses.API:
                response = self._awaited(response, route, to)
            latency = round(time.monotonic() - started, 3)
            path, seller = route.kept_path(api), self.seller(route)
            cuts = sse.cuts_in(answer.packets, response) if isinstance(response, list) else ()
            return _usable(Exchange(api, request, response, at, latency, path, seller, region=route.region, cuts=cuts))

        # A tool that ran for real may have returned a credential.
        results = [said.text for said in registry.PROVIDERS[api].read_request(request) if said.role == "tool"]
        secrets.learn(credentials.in_value(results))
        exchange, self.called = self._retried(route, attempt), True
        self.spending.charge(rates.cost(self.price.rate if self.price else listed_rate(exchange), exchange.reply))
        return exchange

    def seller(self, route: Route) -> str | None:
        """With a [price] it does not matter, and the table need not be loaded."""
        return None if self.price else rates.seller_at(destination(self._settings, route).url)

    def _awaited(self, response: object, route: Route, to: Destination) -> object:
        """A background response is recorded as it ends, so a replay need not ask again and again."""
        address, waited = urlsplit(to.url), 0.0
        while pending := responses.pending_id(response):
            if waited > MAX_BACKGROUND_S:
                raise IncompleteError(
                    msg("the provider failed: the response {response} did not finish within an hour", response=pending)
                )
            self.spending.pause(wait := min(8 * FIRST_BACKOFF_S, FIRST_BACKOFF_S + waited / 2))
            waited += wait
            poll = replace(to, url=address._replace(path=f"{address.path}/{quote(pending, '')}").geturl())
            response = self._retried(route, partial(self._polled, poll))
        return response

    def _polled(self, poll: Destination, _: Destination) -> object:
        return _parsed(self._request("GET", poll, b"", any_status=False).body)

    def fetch(self, method: str, body: bytes, route: Route) -> Answer:
        """Any other request. Where the host is not a provider, a refusal such as 404 is an answer like any other."""
        return self._retried(route, lambda to: self._request(method, to, body, any_status=route.service is None))

    def _retried(self, route: Route, attempt: Callable[[Destination], T]) -> T:
        to = destination(self._settings, route)
        if to.problem:
            self.spending.halt(to.problem)
        attempts, waited = 0, 0.0
        while True:
            try:
                return attempt(to)
            except _Failure as failure:
                attempts += 1
                reason = secrets.scrub_error(joined(": ", [str(urlsplit(to.url).hostname), failure.detail]), to.key)
                reason = reason if len(reason) <= 500 else reason[:500]
                self.spending.pause(wait := self._wait_or_raise(failure, reason, attempts, waited, to))
                waited += wait

    def _request(self, method: str, to: Destination, body: bytes, *, any_status: bool) -> Answer:
        with self.spending.throttle.slot():
            self.spending.check()
            status, headers, packets = self._exchanged(method, to, body)
            (self.spending.throttle.refused if status == 429 else self.spending.throttle.served)()
        content = b"".join(packets)
        log.note("got HTTP %d, %d bytes", status, len(content))
        if status >= 500 or status in _WORTH_RETRYING or (status >= 300 and not any_status):
            value = secrets.scrubbed(jsontext.as_value(content.decode("utf-8", "replace")))
            raise _Failure(f"HTTP {status}: {_message_in(value)}", status, _retry_after(headers), value, body)
        # An agent may read any header of a service of its own. A provider's tell of the account.
        wanted = (name for name in map(str.lower, headers) if any_status or name == "content-type")
        kept = (name for name in wanted if not _OF_THE_MOMENT.fullmatch(name))
        return Answer(status, {name: headers[name] for name in kept}, content, packets)

    def _exchanged(self, method: str, to: Destination, body: bytes) -> tuple[int, Mapping[str, str], list[bytes]]:
        if log.is_on():
            sent = jsontext.as_value(body.decode(errors="replace"))
            log.note("sent %s %s", method, Route(None, to.url).public_path, whole=sent)
        client, limit, pieces = self.spending.client(to.url), self._settings.timeout_s, []
        started = time.monotonic()
        try:
            headers = to.sign(method, to.url, to.headers, body) if to.sign else to.headers
            with client.stream(method, to.url, content=body or None, headers=headers, timeout=limit) as response:
                for piece in response.iter_bytes():
                    pieces.append(piece)
                    # Keep-alive bytes reset the socket's timeout, so a stall needs a limit on the whole.
                    if time.monotonic() - started > limit * 5:
                        raise _Failure(msg("the response never ended"))
        except _Failure:
            raise
        except Exception as error:  # Which HTTP library raised it depends on the version of openai.
            raise _Failure(f"{type(error).__name__}: {error}") from None
        return response.status_code, response.headers, pieces

    def _wait_or_raise(self, failure: _Failure, reason: str, attempt: int, waited: float, to: Destination) -> float:
        status, fatal = failure.status, None
        # Limits are counted by the minute, so a throttle is waited out, unless the user chose a number of retries.
        patient = status == 429 and "retries" not in self._settings.model_fields_set
        spent = attempt > self._settings.retries and not (patient and waited < _WINDOW_IN_BACKOFFS * FIRST_BACKOFF_S)
        # DashScope's throttle has the very code and words with which OpenAI says that the money is gone.
        may_pass = status == 429 and not spent and urlsplit(to.url).hostname != "api.openai.com"
        if status == 401 or failure.says(_BAD_KEY):
            fatal = msg("the provider refused the key in {variable}", variable=to.key_name)
        elif status == 402 or failure.says(_NO_MONEY) or (failure.says(_NO_QUOTA) and not may_pass):
            fatal = msg("the account's quota is used up")
        elif status == 404 or ((status or 400) < 500 and failure.says(_NO_MODEL)):
            fatal = msg("the provider does not know this model or address; check [model] name and base_url")
        if fatal:
            self.spending.halt(msg("recording stopped: {cause} ({reason})", cause=fatal, reason=reason))
            self.spending.check()
        if status is not None and 300 <= status < 500 and status not in _WORTH_RETRYING:
            raise IncompleteError(msg("the provider failed: {reason}", reason=reason))
        if spent or (failure.retry_after or 0) > MAX_WAIT_S:
            self.spending.gave_up(reason)
            raise IncompleteError(msg("the provider failed {n} times: {reason}", n=attempt, reason=reason))
        backoff = FIRST_BACKOFF_S * 2.0 ** min(attempt - 1, 6) * random.uniform(1, 1.5)
        if failure.retry_after is None:
            return backoff
        return failure.retry_after if attempt <= self._settings.retries else max(failure.retry_after, backoff)


def _parsed(body: bytes) -> object:
    try:
        parsed = parse_body(body)
    except ValueError:
        start = jsontext.brief(body.decode("utf-8", "replace"), 120)
        raise _Failure(msg("the response is cut off or is not JSON: {text}", text=start)) from None
    if secrets.scrubbed_response(parsed) == parsed:
        return parsed
    # The agent may need a key that the model passes on. The case's own go now, so that mocks see what replay will.
    return secrets.scrubbed_response(parsed, list(filter(secrets.is_ordinary, secrets.known())))


def _usable(exchange: Exchange) -> Exchange:
    if error := exchange.reply.error:
        code = error.get("code") if isinstance(error, dict) else None
        raise _Failure(
            msg("an error in a 200 reply: {error}", error=jsontext.as_text(error)), code if type(code) is int else None
        )
    if absurd := rates.absurdity(exchange.reply):
        raise IncompleteError(msg("the provider's reply cannot be right: {problem}", problem=absurd))
    if exchange.reply.finish == "cut":
        raise _Failure(msg("the stream was cut short"))
    return exchange


def list_prices(exchanges: list[Exchange], price: Price | None) -> dict[str, rates.Rate | None]:
    """For a cassette. With a [price] the table is not needed, and loading it takes longer than most calls."""
    return {} if price else {exchange.reply.model or "": listed_rate(exchange) for exchange in reversed(exchanges)}


def listed_rate(exchange: Exchange) -> rates.Rate | None:
    seller = (exchange.reply.billing or {}).get("seller")
    if (exchange.model or "").endswith(":free"):  # The reply may name it without the tag.
        return rates.listed_rate(exchange.model or "", None)
    names = filter(None, (exchange.reply.model, exchange.model))
    return next(filter(None, (rates.listed_rate(name, exchange.at, seller) for name in names)), None)


def _message_in(value: object) -> str:
    error = value.get("error", value) if isinstance(value, dict) else value
    if isinstance(error, dict) and error.get("message"):
        return f"{error['message']} [{error.get('code') or error.get('type') or 'error'}]"
    return " ".join(jsontext.as_text(error).split())


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) / per_second
    try:
        return max(0.0, email.utils.parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
