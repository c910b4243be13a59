"""The loopback server that stands between a user's own agent and its provider."""

import asyncio
import re
import secrets
import socket
import ssl
import threading
from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Protocol

from aiohttp import web

from harness.text import jsontext
from harness.text.addresses import FIXED_ADDRESS_HEADER

MAX_REQUEST_BYTES = 128 * 2**20
_WAITING_CALLS = 512
_BETWEEN_PACKETS_S = 0.004  # Or the client would read two as one.
# Repeated headers are kept joined by commas, which HTTP allows for all but this one. A cookie's date has a comma too.
_NEXT_COOKIE = re.compile(r", (?=[^=;, ]+=)")


@dataclass
class Response:
    body: bytes
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=lambda: {"content-type": "application/json"})
    cuts: Sequence[int] = ()
    """Where one packet is to end, and the next to begin."""

    @classmethod
    def json(cls, value: Any, status: int = 200) -> "Response":
        return cls(jsontext.dumps(value), status)

    @classmethod
    def error(cls, status: int, message: str) -> "Response":
        """In a shape that both providers' SDKs can show."""
        return cls.json({"type": "error", "error": {"type": "harness_error", "message": message}}, status)


class Endpoint(Protocol):
    """What one running case serves. `path` is what follows its address, with any query."""

    def handle(self, method: str, path: str, body: bytes, headers: Mapping[str, str]) -> Response: ...


class Recorder:
    """One server for a whole run. Each case gets an unguessable address that dies with it."""

    def __init__(self) -> None:
        self._endpoints: dict[str, Endpoint] = {}
        self._threads = ThreadPoolExecutor(_WAITING_CALLS)
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_route("*", "/{token}/{path:.*}", self._serve)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.port = asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    async def _start(self) -> int:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return int(self._runner.addresses[0][1])

    @contextmanager
    def serving(self, endpoint: Endpoint) -> Iterator[str]:
        token = secrets.token_hex(16)
        self._endpoints[token] = endpoint
        try:
            yield f"http://127.0.0.1:{self.port}/{token}"
        finally:
            del self._endpoints[token]

    def wait_for(self, work: Coroutine[Any, Any, object]) -> None:
        with suppress(CancelledError):
            asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def adopt(self, connection: socket.socket, tls: ssl.SSLContext | None, endpoint: Endpoint) -> None:
        """Answers a connection that was meant for another host."""

        async def serve(request: web.BaseRequest) -> web.Response:
            origin = f"{request.scheme}://{request.host}" * request.raw_path.startswith("/")
            address, roomy = {FIXED_ADDRESS_HEADER: origin + request.raw_path}, MAX_REQUEST_BYTES
            response = await self._answer(request.clone(client_max_size=roomy), endpoint, "/fixed", address)
            response.force_close()  # The next request may be for another host.
            return response

        server = web.Server(serve, access_log=None, loop=self._loop)
        self.wait_for(self._loop.connect_accepted_socket(server, connection, ssl=tls))

    async def _serve(self, request: web.Request) -> web.Response:
        return await self._answer(
            request, self._endpoints.get(request.match_info["token"]), "/" + request.raw_path.split("/", 2)[2], {}
        )

    async def _answer(
        self, request: web.BaseRequest, endpoint: Endpoint | None, path: str, more: Mapping[str, str]
    ) -> web.Response:
        response = await self._respond(request, endpoint, path, more)
        headers = {**response.headers, **({"x-should-retry": "false"} if response.status >= 400 else {})}
        cookies = [("set-cookie", one) for one in _NEXT_COOKIE.split(headers.pop("set-cookie", "")) if one]
        body = _packets(response) if response.cuts else response.body
        return web.Response(body=body, status=response.status, headers=[*headers.items(), *cookies])

    async def _respond(
        self, request: web.BaseRequest, endpoint: Endpoint | None, path: str, more: Mapping[str, str]
    ) -> Response:
        if endpoint is None:
            return Response.error(404, "no case is running at this address")
        try:
            body = await request.read()
        except ConnectionError as error:
            return Response.error(400, f"the request broke off: {error}")
        arguments = request.method, path, body, {**request.headers, **more}
        return await self._loop.run_in_executor(self._threads, endpoint.handle, *arguments)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self.wait_for(_cancel_the_rest())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._threads.shutdown(wait=False, cancel_futures=True)


async def _packets(response: Response) -> AsyncIterator[bytes]:
    for start, end in pairwise([0, *response.cuts, None]):
        yield response.body[start:end]
        await asyncio.sleep(_BETWEEN_PACKETS_S)


async def _cancel_the_rest() -> None:
    for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)
