"""The process that runs an `entry`. It speaks the same line protocol as a `command`."""

import asyncio
import contextlib
import gc
import importlib
import inspect
import itertools
import json
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from harness.errors import HarnessError
from harness.messages import msg, to_data
from harness.project.code import load_function
from harness.runners.worker import clock, footprint, frameworks, link
from harness.runners.worker.interception import intercepting
from harness.runners.worker.job import ForkOrder, Job
from harness.runners.worker.session import Session

# Slow to import, and with no state that depends on a case. The user's own packages are never preloaded.
_PRELOADED = frozenset(
    [
        "agents",
        "anthropic",
        "langchain",
        "langchain_anthropic",
        "langchain_core",
        "langchain_openai",
        "langgraph",
        "llama_index",
        "numpy",
        "openai",
        "pandas",
        "pydantic_ai",
    ]
)
_MAX_JOB_BYTES = 2**21


def run_trials() -> int:
    """Serves turns until its input is closed. A turn with a job begins a trial."""
    # The protocol gets the real streams, so that the agent's own print() and input() cannot disturb it.
    with open(os.dup(0), "rb") as turns, open(os.dup(1), "w", encoding="utf-8") as answers:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        lines = map(json.loads, turns)
        if (first := next(lines, None)) is None:
            return 0
        job: Job = first["job"]
        link.address = job["address"]
        _set_clock(job)
        footprint.watch()
        try:
            with intercepting(job):
                link.send("/importing", {"now": True})
                entry = load_function(job["entry"], Path(job["folder"]))
                link.send("/importing", {"now": False})
                _converse(entry, itertools.chain([first], lines), answers)
        except HarnessError as error:
            problem = msg("entry {entry}: {error}", entry=job["entry"], error=error)
            print(json.dumps({"bad_entry": to_data(problem)}), file=answers, flush=True)
        except BaseException as error:
            traceback.print_exception(error)
            return 1
    return 0


def _set_clock(job: Job) -> None:
    os.environ.update(HARNESS_NOW=job["now"], TZ=job["zone"])
    if hasattr(time, "tzset"):
        time.tzset()
    clock.freeze(datetime.fromisoformat(job["now"]).timestamp())


def _converse(entry: Callable[[Session], Any], turns: Iterable[dict[str, Any]], answers: IO[str]) -> None:
    loop = asyncio.new_event_loop()  # One for all turns, since async clients are bound to theirs.
    reported: set[str] = set()
    for turn in turns:
        if "job" in turn:
            job: Job = turn["job"]
            _set_clock(job)
            session = Session(job["id"], safe_tools=job["safe"])
            session.state, session.history = turn.get("state", {}), turn.get("history", [])
        session.images = turn.get("images", [])
        session.input, session.prompt, session.model = turn["input"], turn["prompt"], turn["model"]
        session.params, session.tool_definitions = turn["params"], turn["tools"]
        frameworks.guard_code_tools()
        answer = entry(session)
        if inspect.isawaitable(answer):
            asyncio.set_event_loop(loop)
            answer = loop.run_until_complete(answer)
        if hasattr(answer, "model_dump"):
            answer = getattr(answer, "content", None) or answer.model_dump(mode="json")
        if answer is None:
            raise TypeError(f"{job['entry']} returned None. It must return the answer.")
        new = [] if len(reported) == len(sys.modules) else [name for name in list(sys.modules) if name not in reported]
        if not reported:
            gc.freeze()  # What was imported stays, so the collector need not look at it again.
        reported.update(new)
        used = footprint.news([sys.modules.get(name) for name in new])
        line = {"answer": answer, "harness_libraries": list(filter(_is_preloaded, new)), "harness_files": used}
        print(json.dumps(line, default=link.plain), file=answers, flush=True)


def _is_preloaded(name: str) -> bool:
    if name.partition(".")[0] not in _PRELOADED or name.count(".") > 3:
        return False
    return "-packages" in (getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or "")


def serve_forks(channel: socket.socket) -> None:
    clock.freeze(time.time())  # Before any library can keep the real functions.
    while True:
        message, streams, _, _ = socket.recv_fds(channel, _MAX_JOB_BYTES, 3)
        if not message:
            return
        job = json.loads(message)
        for name in job["libraries"]:
            with contextlib.suppress(Exception):  # The case will import it again, and report what is wrong.
                importlib.import_module(name)
        pid = os.fork()
        if pid == 0:
            _become_case(channel, streams, job)
        for stream in streams:
            os.close(stream)
        channel.send(b"%d" % pid)
        channel.send(b"%d" % _wait(pid))


def _become_case(channel: socket.socket, streams: list[int], job: ForkOrder) -> None:
    code = 1
    try:
        os.setsid()
        channel.close()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.environ.clear()
        os.environ.update(job["env"])
        os.chdir(job["folder"])
        code = run_trials()
    finally:
        os._exit(code)


def _wait(pid: int) -> int:
    """Wait for the case. If the harness dies first, the case goes with it."""
    done = threading.Event()
    parent = os.getppid()

    def watch() -> None:
        while not done.wait(0.2):
            if os.getppid() != parent:
                os.killpg(pid, signal.SIGKILL)
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    status = os.waitpid(pid, 0)[1]
    done.set()
    watcher.join()
    return os.waitstatus_to_exitcode(status)


def main() -> None:
    if len(sys.argv) > 1:
        serve_forks(socket.socket(fileno=int(sys.argv[1])))
    else:
        os._exit(run_trials())
