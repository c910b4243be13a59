"""Decides which connections an agent's process may open. All that watches the process asks here."""

import contextlib
import os
import socket
import sys
from collections.abc import Callable, Iterable
from functools import cache
from urllib.parse import urlsplit

from harness.messages import msg
from harness.project.config import AgentConfig
from harness.replay.exchange import IncompleteError
from harness.text import jsontext
from harness.text.addresses import is_ip, is_listed, is_local, spelt

# The C library asks these for names and users, and logs to them.
_SYSTEM_SOCKETS = ("*/run/nscd/*", "*/run/systemd/*", "*/run/dbus/*", "/var/lib/sss/*", "/dev/log")
_DNS = 53


class Boundary:
    """`ours` are the ports that we serve to the process, and `family` gives its pids.

    While recording, all may be, except where `deed` names a side effect whose call has yet to reach its mock.
    """

    def __init__(
        self, config: AgentConfig, replaying: bool, family: Callable[[], Iterable[int]], deed: Callable[[], str | None]
    ) -> None:
        self._config, self._family, self._deed = config, family, deed
        self.sealed = replaying and "*" not in config.safe_hosts
        self.ours: set[int] = set()
        self.upstreams: list[str] = []
        """The user's own proxies, through which a safe host may have to be reached."""
        self._admitted: set[tuple[str, int | None]] = set()
        self._refused: dict[object, tuple[str, int | None, str | None]] = {}
        self._dropped: dict[str, None] = {}

    def records(self, host: str, port: int | None) -> bool:
        return is_listed(host, port, self._config.record_hosts) and not (is_local(host) and port in self.ours)

    def admits(self, host: str, port: int | None, ip: str | None = None, datagram: bool = False) -> bool:
        """`ip` is what the name stands for. A refusal on this machine may be of a service still starting."""
        if (port in self.ours and is_local(host)) or (host, port) in self._admitted:
            return True
        deed = self._deed()
        if not (self.sealed or (deed and "*" not in self._config.safe_hosts)):
            return True
        if port is None and host.startswith("/") and not os.path.exists(host):
            return True  # It fails by itself. Tools such as tsx look for a parent's socket.
        place = port if is_local(host) else spelt(host, port)
        if self._is_safe(host, port) or ((port is None or is_local(host)) and self._is_the_agents(host, port)):
            self._admitted.add((ip or host, port))
            self._refused.pop(place, None)
            return True
        if datagram:  # Nothing waits for an answer to one, and the C library connects them only to choose a route.
            self._dropped[msg("a name server") if port == _DNS else spelt(host, port)] = None
        else:
            self._refused.setdefault(place, (host, port, deed))
        return False

    def _is_safe(self, host: str, port: int | None) -> bool:
        safe = self._config.safe_hosts
        if safe and port == _DNS:
            return True
        patterns = [
            *safe,
            *_SYSTEM_SOCKETS,
            *(urlsplit(url).netloc.rpartition("@")[2] for url in self.upstreams if safe),
        ]
        if port is None and not host.startswith("/"):  # A name is being looked up.
            patterns += [pattern.rpartition(":")[0] for pattern in patterns]
        names = [name for pattern in patterns if is_ip(host) and host in _ips_of(name := pattern.partition(":")[0])]
        return any(is_listed(name, port, patterns) for name in (host, *names))

    def _is_the_agents(self, host: str, port: int | None) -> bool:
        import psutil

        for pid in self._family():
            with contextlib.suppress(psutil.Error):
                for served in psutil.Process(pid).net_connections("all" if sys.platform != "win32" else "inet"):
                    if not served.raddr and (served.laddr[1:] == (port,) if port else _same_path(served.laddr, host)):
                        return True
        return False

    @property
    def is_breached(self) -> bool:
        """Whether something was refused that cannot turn out to be the agent's own."""
        return any(port and not is_local(host) for host, port, _ in list(self._refused.values()))

    def refusal(self, *, went_wrong: bool) -> IncompleteError | None:
        """For the trial that is ending. A datagram that was dropped is named only as a likely cause."""
        (refused, self._refused), (dropped, self._dropped) = (self._refused, {}), (self._dropped, {})
        if not refused:
            said = msg("Replay sent nothing to {address}. See safe_hosts.", address=next(iter(dropped), ""))
            return Hint(said) if dropped and went_wrong else None
        host, port, deed = next(iter(refused.values()))
        if self.records(host, port):
            template = msg(
                "{address} is in record_hosts, but the agent's client goes round the proxy or does not speak HTTP, so "
                "it cannot be recorded. Mock what calls it, or move it to safe_hosts if replay may use it.",
                address=spelt(host, port),
            )
            return IncompleteError(template)
        name = host if port in (80, 443) else spelt(host, port)
        if deed:
            return IncompleteError(
                msg(
                    "the call of {tool} had not reached its mock when the agent tried to reach {address}, so that was "
                    "stopped. Pass the function that your agent really calls to swap(). If it is only a look-up, mock "
                    "it, or list {name} in record_hosts or safe_hosts.",
                    tool=deed,
                    address=spelt(host, port),
                    name=jsontext.inline(name),
                )
            )
        return IncompleteError(
            msg(
                "the agent tried to reach {address} during replay. Mock what calls it, or put one of these in "
                "agent.toml:\n  record_hosts = {recorded}  # its HTTP is recorded; then record again\n"
                "  safe_hosts = {safe}  # replay may use it",
                address=spelt(host, port),
                recorded=jsontext.inline([*self._config.record_hosts, name]),
                safe=jsontext.inline([*self._config.safe_hosts, name]),
            )
        )


class Hint(IncompleteError):
    """Goes after another error, and does not replace it."""


def _same_path(bound: object, path: str) -> bool:
    return bound in (path, path.replace("\0", "@"))


@cache
def _ips_of(name: str) -> set[str]:
    with contextlib.suppress(OSError, UnicodeError):
        return set() if set(name) & set("*/?[") else {str(found[4][0]) for found in socket.getaddrinfo(name, None)}
    return set()
