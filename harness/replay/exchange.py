"""One request to a model and its response: the seam that the loop, the judge and the recorder share."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol
from urllib.parse import parse_qsl, urlencode

from harness.project.config import ModelSettings
from harness.providers import aws_events, registry, sse
from harness.providers.shapes import STAND_IN_KEY, Access, Reply
from harness.results.result import Status
from harness.text import credentials, jsontext, secrets
from harness.trace import ModelCall


@dataclass
class Exchange:
    """`response` is the provider's JSON, or the list of its stream's events. `path` is kept if it says more
    than the API does, as where it names the model. `seller` is as in `Billing`. With `any_path`, the path is not known.
    `after` is as a SideCall's. `cuts` are the places in its body at which the network split an event.
    """

    api: str
    request: dict[str, Any]
    response: Any
    at: str | None = None
    latency_s: float | None = None
    path: str | None = None
    seller: str | None = None
    any_path: bool = False
    after: int | None = None
    region: str | None = None
    cuts: Sequence[int] = ()

    @cached_property
    def reply(self) -> Reply:
        return registry.read_reply(self.api, self.response, self.model, self.seller)

    @property
    def model(self) -> str | None:
        """The one that was asked for."""
        name = self.request.get("model") or registry.model_in(self.path or "")
        return name if name and isinstance(name, str) else None

    def step(self, index: int) -> ModelCall:
        return ModelCall(exchange=index, at=self.at, latency_s=self.latency_s)

    @property
    def status(self) -> int:
        return 400 if self.reply.rejected and isinstance(self.response, dict) and "error" in self.response else 200

    def body(self) -> tuple[str, bytes]:
        """The response's content type and bytes."""
        if isinstance(self.response, list):
            return sse.encode_as_sent(self.response)
        return "application/json", jsontext.dumps(self.response)


def parse_body(body: bytes | str) -> Any:
    """A response as an exchange keeps it. Raises ValueError if it is neither a JSON object nor a stream."""
    if isinstance(body, bytes) and aws_events.is_stream(body):
        return aws_events.decode(body)
    text = body.decode("utf-8", "replace") if isinstance(body, bytes) else body
    if sse.is_stream(text):
        return sse.decode(text)
    with contextlib.suppress(ValueError):
        if isinstance(value := jsontext.loads(text), dict):
            return value
    return sse.decode_json(text)


@dataclass(frozen=True)
class Route:
    """How a request was addressed. `path` follows the service's base URL, with any query.

    `service` is None for a host in `record_hosts`. `fixed` is the whole address, where the client had its own.
    """

    service: Access | None
    path: str
    headers: Mapping[str, str] = field(default_factory=dict)
    fixed: str | None = None

    @property
    def public_path(self) -> str:
        """Without its user and password, the fields of its query that may hold a credential, and any known key."""
        path, _, query = re.sub(r"^(\w+://)[^/?]*@", r"\1", self.path).partition("?")
        kept = [
            (name, value)
            for name, value in parse_qsl(query, keep_blank_values=True)
            if not (credentials.is_field(name, in_query=True) or credentials.may_be_field(name))
            if not credentials.is_signature(name, value)
        ]
        return secrets.without_keys(f"{path}?{urlencode(kept)}" if kept else path)

    @property
    def region(self) -> str | None:
        cloud = self.service.cloud if self.service else None
        return cloud.region_in(self.fixed or self.path, self.headers) if cloud else None

    def learn_keys(self, body: bytes = b"") -> None:
        """Those that a request to it carries."""
        found = [key for name, value in self.headers.items() for key in credentials.in_header(name, value)]
        found += credentials.in_value([self.fixed or self.path, body.decode("utf-8", "replace")])
        found += secrets.from_variables(" ".join([self.fixed or self.path, *self.headers.values()]))
        secrets.learn(key for key in found if key != STAND_IN_KEY)

    def kept_path(self, api: str) -> str | None:
        provider, path = registry.PROVIDERS[api], self.public_path
        path = provider.ACCESS.cloud.without_account(path) if provider.ACCESS.cloud else path
        return None if path == provider.PATH else path


class Model(Protocol):
    """A cassette being replayed, or a provider being recorded."""

    def send(self, api: str, request: dict[str, Any], route: Route) -> Exchange: ...


def ask_model(model: Model, settings: ModelSettings, request: dict[str, Any]) -> Exchange:
    """Send a request that is written for Chat Completions, in the API that the settings name."""
    provider = registry.provider_named(settings.provider)
    path, body = provider.build_request(request)
    return model.send(provider.API, body, Route(provider.ACCESS, path))


class IncompleteError(Exception):
    """The case cannot be scored. `status` is the result's status and the message is its reason."""

    status: Status = "error"


class StaleError(IncompleteError):
    """With `from_the_start`, not even its first call is the one that was recorded."""

    status = "stale"
    from_the_start = False
