"""Catches requests to a fixed address, through vcrpy's patching, and hands them to the recorder."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from vcr.cassette import Cassette

from harness.runners.worker import link, sockets
from harness.runners.worker.job import Job
from harness.text.addresses import FIXED_ADDRESS_HEADER, is_listed

_OF_THE_CONNECTION = ("host", "content-length", "transfer-encoding", "connection", "date", "server")


@contextmanager
def intercepting(job: Job) -> Iterator[None]:
    """Other requests pass, if the recorder admits them. It is asked here, as a proxy would hide their host."""

    def is_ours(request: Any) -> bool:
        if request.uri.startswith(link.address):
            return False
        listed = is_listed(request.host or "", request.port, job["hosts"])
        if listed or request.uri.startswith(tuple(job["services"])) or _is_model_call(request, job):
            return True
        if job["replaying"]:
            sockets.ask(request.host or "", request.port)
        return False

    class Relay(Cassette):  # type: ignore[misc]
        write_protected = False

        def _load(self) -> None:
            """There is no file: the recorder keeps the cassette."""

        def _save(self, force: bool = False) -> None:
            """As for `_load`."""

        def append(self, request: Any, response: Any) -> None:
            """What passed by is not kept."""

        def filter_request(self, request: Any) -> Any:
            return request if is_ours(request) else None

        def can_play_response_for(self, request: Any) -> bool:
            return is_ours(request)

        def play_response(self, request: Any) -> dict[str, Any]:
            return _relay(request)

    with Relay.use(path="relay"):
        for httpx in filter(None, map(sys.modules.get, ("httpx", "httpx2"))):
            _spare_the_recorder(httpx.HTTPTransport, "handle_request")
            _spare_the_recorder(httpx.AsyncHTTPTransport, "handle_async_request")
        yield


def _spare_the_recorder(transport: type, method: str) -> None:
    """vcrpy reads whole what it lets pass, and a stream must reach the agent in its packets."""
    patched = getattr(transport, method)
    real = getattr(patched, "__wrapped__", patched)

    def handle(self: Any, request: Any) -> Any:
        return (real if str(request.url).startswith(str(link.address)) else patched)(self, request)

    setattr(transport, method, handle)


def _is_model_call(request: Any, job: Job) -> bool:
    path = request.path.rstrip("/")
    if request.method != "POST" or not re.search(job["model_calls"], path):
        return False
    # Other services have a /v1/messages too.
    return b'"model"' in _body(request) or bool(re.search("/(?:models?|deployments)/", path))


def _body(request: Any) -> bytes:
    body = request.body.read() if hasattr(request.body, "read") else request.body or b""
    return body.encode() if isinstance(body, str) else bytes(body)


def _relay(request: Any) -> dict[str, Any]:
    sent = {name: str(value) for name, value in request.headers.items() if name.lower() not in _OF_THE_CONNECTION}
    sent[FIXED_ADDRESS_HEADER] = request.uri
    status, headers, body = link.request(request.method, "/fixed", _body(request), sent)
    return {
        "status": {"code": status, "message": "OK" if status == 200 else "Error"},
        "headers": {name: headers.get_all(name) for name in headers if name.lower() not in _OF_THE_CONNECTION},
        "body": {"string": body},
        "url": request.uri,
    }
