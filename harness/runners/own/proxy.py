"""The proxy of one agent's process: it hands a recorded host's HTTP to the recorder, and lets the rest pass or not."""

import asyncio
import base64
import contextlib
import os
import re
import socket
import ssl
import sys
import tempfile
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from harness.replay.recorder import Endpoint, Recorder
from harness.runners.own.boundary import Boundary

if TYPE_CHECKING:
    import trustme

_TLS_HELLO = b"\x16"
_PROXIES = ("http", "https", "all")
_BUNDLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_REFUSED = b"HTTP/1.1 403 Replay opens no such connection\r\nContent-Length: 0\r\n\r\n"
_OPENED = b"HTTP/1.1 200 Connection established\r\n\r\n"


class Proxy:
    """`env` is the user's own, whose proxies are used in their turn."""

    def __init__(self, recorder: Recorder, endpoint: Endpoint, boundary: Boundary, env: Mapping[str, str]) -> None:
        self._recorder, self._endpoint, self._boundary, self._env = recorder, endpoint, boundary, env
        self._upstreams = {
            name[:-6].lower(): url for name, url in env.items() if name.lower().endswith("_proxy") and url
        }
        self._socket, self._cleanup = socket.create_server(("127.0.0.1", 0)), contextlib.ExitStack()
        self.port: int = self._socket.getsockname()[1]
        self.expected = ""
        """The host that a client with no proxy was last sent here for. Its hello does not name an IP address."""
        boundary.ours.add(self.port)
        boundary.upstreams = [_whole(url) for scheme, url in self._upstreams.items() if scheme in _PROXIES]
        threading.Thread(target=self._accept, daemon=True).start()

    def variables(self, *, seals: bool, records: bool) -> dict[str, str]:
        """Node's fetch reads none of the proxy's, so Node is given a module that asks the recorder."""
        preload = Path(__file__).with_name("preload.cjs").as_posix()
        found = {"NODE_OPTIONS": f'{self._env.get("NODE_OPTIONS", "")} --require "{preload}"'.strip()}
        if seals or records or sys.platform == "win32":
            proxies = {f"{scheme}_proxy": f"http://127.0.0.1:{self.port}" for scheme in _PROXIES}
            proxies["no_proxy"] = f"127.0.0.1:{self._recorder.port}"
            found |= proxies | {name.upper(): value for name, value in proxies.items()}
        return found | (dict.fromkeys(_BUNDLES, self._bundle()) if records else {})

    @cached_property
    def _authority(self) -> "trustme.CA":
        """Made for this process, and trusted by nothing else."""
        import trustme

        return trustme.CA()

    def _bundle(self) -> str:
        files = {ssl.get_default_verify_paths().cafile, *map(self._env.get, _BUNDLES)}
        trusted = [Path(file).read_bytes() for file in files if file and os.path.isfile(file)]
        path = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()), "authorities.pem")
        path.write_bytes(b"\n".join([*trusted, self._authority.cert_pem.bytes()]))
        return str(path)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while client := self._socket.accept()[0]:
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError, ValueError, IndexError, RuntimeError), client:
            # What is only peeked at is still there for whoever gets the socket.
            head = client.recv(2**16, socket.MSG_PEEK)
            if head[:1] == _TLS_HELLO or head.split()[1].startswith(b"/"):
                return self._record(client, self.expected)
            tunnel, target = head.startswith(b"CONNECT "), head.split()[1].decode()
            url = urlsplit(f"https://{target}" if tunnel else target)
            host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
            if self._boundary.records(host, port):
                if tunnel:
                    _head_of(client)
                    client.sendall(_OPENED)
                return self._record(client, host)
            head = _head_of(client)
            if not self._boundary.admits(host, port):
                return client.sendall(_REFUSED)
            return self._recorder.wait_for(self._pass_on(client.dup(), head, url, port))

    def _record(self, client: socket.socket, host: str) -> None:
        def certified(name: str) -> ssl.SSLContext:
            self._authority.issue_cert(name).configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
            return context

        context = certified(host) if client.recv(1, socket.MSG_PEEK) == _TLS_HELLO else None
        if context:
            context.sni_callback = lambda link, name, _: setattr(link, "context", certified(name or host))
        self._recorder.adopt(client.dup(), context, self._endpoint)

    async def _pass_on(self, client: socket.socket, head: bytes, url: SplitResult, port: int) -> None:
        near, tunnel = await asyncio.open_connection(sock=client), head.startswith(b"CONNECT ")
        if not tunnel:  # The next request may be for another host.
            head = re.sub(rb"(?im)^(proxy-)?connection:.*\n", b"", head)[:-2] + b"Connection: close\r\n\r\n"
        with contextlib.closing(near[1]):
            if upstream := self._upstream(url, port):
                far = await asyncio.open_connection(upstream.hostname, upstream.port or 80)
                user = base64.b64encode(unquote(upstream.netloc.rpartition("@")[0]).encode())
                far[1].write(head[:-2] + (b"Proxy-Authorization: Basic %s\r\n" % user) * bool(user) + b"\r\n")
            else:
                far = await asyncio.open_connection(url.hostname, port, ssl=url.scheme == "https" and not tunnel)
                origin = f"{url.scheme}://{url.netloc}".encode()
                near[1].write(_OPENED) if tunnel else far[1].write(head.replace(origin, b"" if url.path else b"/", 1))
            await asyncio.gather(_copy(near[0], far[1]), _copy(far[0], near[1]))

    def _upstream(self, url: SplitResult, port: int) -> SplitResult | None:
        given = _whole(self._upstreams.get(url.scheme) or self._upstreams.get("all") or "")
        direct = port in self._boundary.ours or proxy_bypass_environment(url.netloc, self._upstreams)
        return urlsplit(given) if given.startswith("http://") and not direct else None

    def close(self) -> None:
        with contextlib.suppress(OSError), self._socket, self._cleanup:
            self._socket.shutdown(socket.SHUT_RDWR)


def _whole(url: str) -> str:
    return url if "://" in url or not url else f"http://{url}"


def _head_of(client: socket.socket) -> bytes:
    """Reads no further than the end of the headers."""
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := client.recv(1)):
        head += byte
    return head


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    with contextlib.closing(target), contextlib.suppress(OSError):
        while data := await source.read(2**16):
            target.write(data)
            await target.drain()
