"""Has Linux hold each connection of a process and its children until we have judged it.

So compiled clients, such as a database's, are sealed too. It is a seccomp filter with a listener, which needs no
privilege. libseccomp's bindings would need a compiler to install. It stops accidents, and is no defence against malice.
"""

import contextlib
import ctypes
import errno
import os
import platform
import select
import socket
import struct
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
Judge = Callable[[str, int | None, str | None, bool], bool]
"""As `Boundary.admits`."""

# The audit architecture, and the numbers of seccomp, connect and sendto.
_CALLS = {"x86_64": (0xC000003E, 317, 42, 44), "aarch64": (0xC00000B7, 277, 203, 206)}
_LOAD, _IF_EQUAL, _RETURN, _ALLOW, _NOTIFY = 0x20, 0x15, 0x06, 0x7FFF0000, 0x7FC00000
_NO_NEW_PRIVILEGES, _SET_FILTER, _NEW_LISTENER, _CONTINUE = 38, 1, 8, 1
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_NOTICE = struct.Struct("QIIiIQ6Q")
_FIRST_KERNEL = (5, 5)


class KernelWatch:
    """`judge` may change while the process lives. With none, and where Linux has no such filter, all is let through."""

    def __init__(self, judge: Judge | None = None) -> None:
        self.judge = judge

    def around(self, start: Callable[[], T]) -> T:
        """A filter holds for the thread that sets it and for what that starts, so it gets a thread of its own."""

        def filtered() -> T:
            if (listener := _listener()) >= 0:
                watched.append(listener)
            return start()

        watched: list[int] = []
        try:
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(filtered).result()
        finally:
            for listener in watched:
                threading.Thread(target=self._serve, args=(listener,), daemon=True).start()

    def _serve(self, listener: int) -> None:
        import fcntl

        with open(listener, "rb"):
            (waiting := select.poll()).register(listener, select.POLLIN)
            while waiting.poll()[0][1] & select.POLLIN:
                with contextlib.suppress(OSError):  # The caller was interrupted, or has died.
                    notice = fcntl.ioctl(listener, _RECEIVE, bytes(_NOTICE.size))
                    serial, pid, _, call, _, _, *arguments = _NOTICE.unpack(notice)
                    verdict = (0, _CONTINUE) if self._admits(pid, call, arguments) else (-errno.ECONNREFUSED, 0)
                    fcntl.ioctl(listener, _SEND, struct.pack("QqiI", serial, 0, *verdict))

    def _admits(self, pid: int, call: int, arguments: list[int]) -> bool:
        if not (judge := self.judge):
            return True
        start, length = arguments[1:3] if call == _CALLS[platform.machine()][2] else arguments[4:6]
        try:
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
                address = _address(os.pread(memory.fileno(), min(length & 0xFFFF, 128), start))
            datagram = os.getxattr(f"/proc/{pid}/fd/{arguments[0] & 0xFFFFFFFF}", "system.sockprotoname")[:3] == b"UDP"
        except (OSError, ValueError, OverflowError):
            return True
        return not address or judge(*address, None, datagram)


def _address(raw: bytes) -> tuple[str, int | None] | None:
    family, port = int.from_bytes(raw[:2], sys.byteorder), int.from_bytes(raw[2:4], "big")
    if family == socket.AF_UNIX:
        return os.fsdecode(raw[2:3] + raw[3:].partition(b"\0")[0]), None
    if family not in (socket.AF_INET, socket.AF_INET6):
        return None
    return socket.inet_ntop(family, raw[4:8] if family == socket.AF_INET else raw[8:24]).removeprefix("::ffff:"), port


def _listener() -> int:
    """Negative where there can be none."""
    if sys.platform != "linux" or platform.machine() not in _CALLS:
        return -1
    if tuple(int(part) for part in platform.release().replace("-", ".").split(".")[:2]) < _FIRST_KERNEL:
        return -1
    architecture, seccomp, connect, sendto = _CALLS[platform.machine()]
    # Each is an operation, how far to jump if true and if false, and a value. sendto counts only with an address.
    steps = [
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 0, 5, architecture),
        (_LOAD, 0, 0, 0),
        (_IF_EQUAL, 4, 0, connect),
        (_IF_EQUAL, 0, 2, sendto),
        (_LOAD, 0, 0, 56),
        (_IF_EQUAL, 0, 1, 0),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _NOTIFY),
    ]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc, header = ctypes.CDLL(None), struct.pack("HP", len(steps), ctypes.addressof(program))
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    return int(libc.syscall(*map(ctypes.c_long, (seccomp, _SET_FILTER, _NEW_LISTENER)), header))
