"""Runs the user's own agent, an `entry` or a `command`, against one case."""

import contextlib
import os
import queue
import sys
import threading
import time
from datetime import datetime
from typing import Any

from harness.errors import HarnessError
from harness.files.writing import safe_name
from harness.project.cases import Scenario
from harness.project.code import source_file
from harness.project.variants import Variant
from harness.replay.exchange import Exchange, IncompleteError, Model
from harness.replay.player import Player
from harness.replay.recorder import Recorder
from harness.running.episode import Episode
from harness.running.processes import CAN_FORK, WORKER, ForkServer, Process, spawn
from harness.running.prompts import fill
from harness.text import jsontext, secrets
from harness.trace import Trace

STAND_IN_KEY = "harness-stand-in"
EXIT_GRACE_S = 5.0
_MAX_LINE = 16 * 2**20
_QUIET = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONUNBUFFERED": "1",
}


class OwnAgents:
    """The recorder and the worker processes that a run's cases share."""

    def __init__(self) -> None:
        self._recorder = Recorder()
        self._idle: list[ForkServer] = []
        self._servers: list[ForkServer] = []
        self._running: dict[int, Process] = {}
        self._libraries: list[str] = []
        self._lock = threading.Lock()

    def run(
        self, variant: Variant, scenario: Scenario, trial: int, model: Model, now: str
    ) -> tuple[Trace, list[Exchange]]:
        signals: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        episode = Episode(variant, scenario, model, now, lambda: signals.put(("ended", None)))
        with self._recorder.serving(episode) as address, contextlib.ExitStack() as cleanup:
            env = _environment(variant, address, now)
            if variant.settings.entry:
                env["HARNESS_JOB"] = _job(variant, scenario, trial, address, isinstance(model, Player))
            process = self._start(variant, env, cleanup)
            conversation = _Conversation(process, episode, signals, variant.config.timeout_s)
            self._running[process.pid] = process
            try:
                conversation.hold(variant, scenario, now)
            except IncompleteError as error:
                stderr = process.stderr_tail().replace(address, "<recorder>")
                episode.end(IncompleteError(secrets.scrub_error(f"{error}\n{stderr}".strip())))
            finally:
                episode.end()
                conversation.close()
                del self._running[process.pid]
            self._libraries = conversation.libraries or self._libraries
        if episode.failure:
            raise episode.failure
        if not episode.exchanges and not scenario.expect.no_model_call:
            raise IncompleteError(
                "the agent made no model call through the recorder. Point its client at OPENAI_BASE_URL or "
                'ANTHROPIC_BASE_URL, or give the case "expect": {"no_model_call": true}.'
            )
        return episode.tracer.trace, episode.exchanges

    def _start(self, variant: Variant, env: dict[str, str], cleanup: contextlib.ExitStack) -> Process:
        if variant.settings.command or not CAN_FORK:
            return spawn(
                variant.settings.command or WORKER, variant.folder if variant.settings.command else variant.root, env
            )
        with self._lock:
            self._idle = [server for server in self._idle if server.alive]
            if not self._idle:
                self._idle.append(ForkServer(_inherited()))
                self._servers.append(self._idle[0])
            server = self._idle.pop()
        cleanup.callback(lambda: self._idle.append(server))
        return server.fork(variant.root, env, self._libraries)

    def close(self) -> None:
        for process in list(self._running.values()):
            process.kill()
        for server in self._servers:
            server.close()
        self._recorder.close()


class _Conversation:
    """The line protocol with one process. Its output, its exit and the episode's end arrive on one queue."""

    def __init__(
        self, process: Process, episode: Episode, signals: queue.SimpleQueue[tuple[str, Any]], limit: float
    ) -> None:
        self._process, self._episode, self._signals = process, episode, signals
        self._limit = self._time_left = limit
        self._exit_code: int | None = None
        self.libraries: list[str] = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._waiter = threading.Thread(target=self._wait, daemon=True)
        self._reader.start()
        self._waiter.start()

    def _read(self) -> None:
        with contextlib.suppress(OSError, ValueError), self._process.stdout:
            while line := self._process.stdout.readline(_MAX_LINE):
                self._signals.put(("line", line.decode("utf-8", "replace")))

    def _wait(self) -> None:
        code = self._process.wait()
        self._process.kill()  # Its children may hold the pipe open.
        self._reader.join(EXIT_GRACE_S)
        self._signals.put(("exit", code))

    def _write(self, line: bytes, last: bool) -> None:
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(line)
            self._process.stdin.flush()
            if last:
                self._process.stdin.close()

    def hold(self, variant: Variant, scenario: Scenario, now: str) -> None:
        turns, tools = scenario.case.input, self._episode.offered
        constant = {
            "prompt": fill(variant.prompt, tools, turns[0].say, now),
            "tools": [tool.definition() for tool in tools],
            "model": variant.settings.model.name,
            "params": variant.settings.params,
        }
        for number, turn in enumerate(turns, 1):
            self._episode.user(turn.say)
            line = jsontext.dumps({**constant, "input": turn.say}) + b"\n"
            # On a thread, since a program that never reads would block the write.
            threading.Thread(target=self._write, args=(line, number == len(turns)), daemon=True).start()
            answer = self._answer(number)
            if answer is None:
                return
            self._episode.answer(answer)
        self._time_left = min(self._time_left, EXIT_GRACE_S)
        while self._exit_code is None and not self._episode.over and self._next():
            pass

    def _answer(self, turn: int) -> str | None:
        printed: list[str] = []
        while not self._episode.over:
            if self._exit_code is not None:
                if text := "".join(printed).strip():
                    return text
                raise IncompleteError(f"the agent exited without answering turn {turn}")
            signal = self._next()
            if signal is None:
                raise IncompleteError(f"the agent timed out: it did not answer within {self._limit:g} s (timeout_s)")
            if signal[0] == "line":
                value = jsontext.as_value(signal[1])
                if isinstance(value, dict) and "bad_entry" in value:
                    raise HarnessError(value["bad_entry"])
                if isinstance(value, dict) and "answer" in value:
                    self.libraries = value.get("harness_libraries") or []
                    return "" if value["answer"] is None else jsontext.as_text(value["answer"])
                printed.append(signal[1])
        return None

    def _next(self) -> tuple[str, Any] | None:
        """The next signal, or None when the agent's own time is up. Waiting for a provider is not its time."""
        while self._time_left > 0:
            started = time.monotonic()
            try:
                signal = self._signals.get(timeout=min(0.1, self._time_left))
            except queue.Empty:
                signal = None
            self._time_left -= 0 if self._episode.waiting_for_model else time.monotonic() - started
            if signal and signal[0] == "exit":
                self._exit_code = signal[1]
                if signal[1] and not self._episode.over:
                    raise IncompleteError(f"the agent exited with code {signal[1]}")
            if signal:
                return signal
        return None

    def close(self) -> None:
        if self._exit_code is None:
            self._process.kill()
        self._waiter.join()
        for stream in (self._process.stdin, self._process.stderr):
            with contextlib.suppress(OSError):
                stream.close()


def _inherited() -> dict[str, str]:
    env = {**os.environ, **_QUIET}
    env |= {name: STAND_IN_KEY for name in env if name in ("ANTHROPIC_AUTH_TOKEN", "AZURE_OPENAI_API_KEY")}
    env |= {"OPENAI_API_KEY": STAND_IN_KEY, "ANTHROPIC_API_KEY": STAND_IN_KEY}
    # So that "python" is the one that has the project's packages, activated or not.
    env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), env.get("PATH", os.defpath)])
    for name in ("NO_PROXY", "no_proxy"):
        env[name] = ",".join(filter(None, (env.get(name), "127.0.0.1")))
    return env


def _environment(variant: Variant, address: str, now: str) -> dict[str, str]:
    offset = datetime.fromisoformat(now).strftime("%z")
    key_name = variant.settings.model.api_key_env or "OPENAI_API_KEY"
    return {
        **_inherited(),
        # The clock's own zone, in POSIX spelling, so that "today" is the same on every machine.
        "TZ": f"<{offset}>{'-' if offset[0] == '+' else '+'}{offset[1:3]}:{offset[3:5]}",
        **variant.settings.env,
        key_name: STAND_IN_KEY,
        "OPENAI_BASE_URL": f"{address}/v1",
        "OPENAI_API_BASE": f"{address}/v1",
        "ANTHROPIC_BASE_URL": address,
        "HARNESS_TOOLS_URL": f"{address}/tools",
        "HARNESS_MCP_URL": f"{address}/mcp",
        "HARNESS_NOW": now,
    }


def _job(variant: Variant, scenario: Scenario, trial: int, address: str, replaying: bool) -> str:
    entry = variant.settings.entry or ""
    if (source := entry.rpartition(":")[0]).endswith(".py"):
        source_file(source, variant.folder)
    job = {"entry": entry, "folder": str(variant.folder), "address": address, "replaying": replaying}
    return jsontext.dumps(
        {**job, "safe": variant.config.safe_tools, "id": f"{safe_name(scenario.id)}-{trial}"}
    ).decode()
