"""The runner of an `entry`: a Python function, called in a worker process."""

import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from harness.errors import HarnessError
from harness.files.reading import shown
from harness.messages import msg
from harness.project.code import source_file
from harness.project.variants import Variant
from harness.providers.registry import PROVIDERS
from harness.providers.shapes import Access
from harness.runners.own import processes
from harness.runners.own.addressing import OTHER_ENDPOINTS, known_bases
from harness.runners.own.conversation import Conversation
from harness.runners.own.processes import ForkServer, spawn, worker_command
from harness.runners.own.real_tools import acting_tools
from harness.runners.own.runner import OwnCodeRunner
from harness.runners.own.variables import as_at_its_commit, clock_at, inherited, trial_variables
from harness.runners.trial import Trial
from harness.runners.worker.job import Job

if TYPE_CHECKING:
    from harness.runners.own.hosting import Hosted


class EntryRunner(OwnCodeRunner):
    def __init__(self) -> None:
        super().__init__()
        self._servers: list[ForkServer] = []
        self._idle_servers: dict[object, list[ForkServer]] = defaultdict(list)
        self._libraries: dict[str, list[str]] = {}

    @contextmanager
    def start(self, trial: Trial, now: str, told: list[Access], hosted: "Hosted") -> Iterator[Conversation]:
        variant, python = trial.variant, _interpreter(trial.variant)
        if (source := (variant.settings.entry or "").rpartition(":")[0]).endswith(".py"):
            source_file(source, variant.folder)
        env = trial_variables(hosted, now, told, python)
        if not processes.CAN_FORK:
            with closing(Conversation(spawn(worker_command(python), variant.root, env, hosted.judge))) as conversation:
                yield conversation
            return
        watched, moved = "*" not in variant.config.safe_hosts, as_at_its_commit(variant)
        kind = python, watched, *moved.values()  # A base's imports are redirected as its Python starts.
        with self._lock:
            idle = self._idle_servers[kind] = [server for server in self._idle_servers[kind] if server.alive]
            if not idle:
                self._servers.append(ForkServer(python, inherited(python) | moved, watched=watched))
            server = idle.pop() if idle else self._servers[-1]
        try:
            process = server.fork(variant.root, env, self._libraries.get(python, []), hosted.judge)
            with closing(Conversation(process)) as conversation:
                yield conversation
        finally:
            with self._lock:
                self._idle_servers[kind].append(server)

    def opening(self, trial: Trial, hosted: "Hosted", now: str) -> Mapping[str, object]:
        variant = trial.variant
        paths = "|".join([*(provider.PATHS for provider in PROVIDERS.values()), OTHER_ENDPOINTS])
        job = Job(
            entry=variant.settings.entry or "",
            folder=str(variant.folder),
            address=hosted.address,
            replaying=hosted.boundary.sealed,
            offline=not variant.config.safe_hosts,
            stays=hosted.stays,
            tells_libraries=hosted.conversation is None,
            outer_variables=hosted.outer_variables,
            safe=variant.config.safe_tools,
            acting=acting_tools(trial),
            clock=clock_at(now, variant),
            hosts=variant.config.record_hosts,
            services=list(known_bases(variant.settings.model)),
            model_calls=f"(?:{paths})$",
        )
        return {"job": job}

    def learn_from(self, hosted: "Hosted") -> None:
        if hosted.conversation and hosted.conversation.libraries:
            self._libraries[_interpreter(hosted.variant)] = hosted.conversation.libraries

    def can_stay(self, trial: Trial) -> bool:
        return True

    def close(self) -> None:
        super().close()
        for server in self._servers:
            server.close()


def _interpreter(variant: Variant) -> str:
    """A path from the project's root or the agent's folder, to a Python or to a virtual environment; or a name."""
    if not (given := variant.settings.python):
        return sys.executable
    given = os.path.expanduser(os.path.expandvars(given))
    places = [folder / given for folder in (variant.root, variant.folder)]
    paths = [path / inner for path in places for inner in ("", "bin/python", "Scripts/python.exe")]
    if found := next(filter(None, map(shutil.which, [*map(str, paths), given])), None):
        return found
    raise HarnessError(
        msg('{path}: python: no interpreter at "{python}"', path=shown(variant.folder / "agent.toml"), python=given)
    )
