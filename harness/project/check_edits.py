"""Which of a commit's checks have been edited since, in their code or in the data that they read, and which tools."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from itertools import product
from pathlib import Path

from harness.project.check_code import CheckCode, Read, code_of
from harness.project.check_data import reads_of
from harness.project.resolved import Backdrop, ResolvedCase
from harness.project.tool_code import entries_in, work_of
from harness.project.tool_search import asks_for_its_mock, definitions
from harness.project.variants import Variant

_ENTRY = r"""[{{,\n]\s*["']?{}["']?\s*:\s*([\w$.]+(?:\([^{{}}\n]*\))?)\s*[,}}\n]"""
"""What a table of JavaScript functions has under a name: another name, or a call that makes the function."""


class CheckEdits:
    """For one agent, whose checks have run today. `files` gathers the edited files, by their paths from the root."""

    def __init__(self, folder: Path, read_base: Read, changed: Callable[[], set[Path]]) -> None:
        self._folder, self._root, self._changed, self._read_base = folder, folder.parent.parent, changed, read_base
        self._code: Callable[[str], list[CheckCode]] = cache(
            lambda reference: [code_of(reference, folder.name, read) for read in (read_base, self._read_today)]
        )
        self._is_edited = cache(self._look_into)
        self.files: set[str] = set()

    def among(self, case: ResolvedCase, variant: Variant) -> frozenset[str]:
        checks = [part.answer.check for part in case.parts if part.answer and part.answer.check]
        checks += [scorer.use for scorer in variant.config.scorers.values() if scorer.use]
        return frozenset(filter(self._is_edited, checks))

    def code_files(self, reference: str) -> list[str]:
        """Those behind it that differ, whether or not the part that it uses does."""
        was, now = (code.files for code in self._code(reference))
        return sorted(name for name in was | now if was.get(name) != now.get(name))

    def tools(self, backdrop: Backdrop) -> list[tuple[str, str]]:
        """Each mocked tool whose own code differs, with the file in which it does. One with no file is looked for."""
        swapped, edited = backdrop.swapped, set(self._edited_in_scripts(backdrop.scripts))
        if not (swapped and self._changed_code):
            return sorted(edited)
        handed = [known for known in swapped if known[1]]
        found = list(definitions({tool for tool, file, _ in swapped if not file}, self._folder.resolve()))
        for tool, file, name in (*handed, *found):
            path, agent = _from(self._root, (self._root / file).resolve()), self._folder.name
            if "-packages/" not in path:
                was, now = (work_of(path, name, agent, read) for read in (self._read_before, self._read_today))
                if (tool, file, name) in handed or not asks_for_its_mock(now):
                    edited |= {(tool, part) for part in was.keys() & now.keys() if was[part] != now[part]}
        for tool, path in product({known[0] for known in handed}, self._changed_code):
            old, new = (entries_in(read(path), tool) for read in (self._read_base, self._read_today))
            edited |= {(tool, path)} if old and new - old else set()
        return sorted(edited)

    def _edited_in_scripts(self, sources: Collection[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        """Node gives a function's text. It was edited if a changed file holds it, and none did before.

        A tool was also edited if its table now has another function under its name.
        """
        changed = self._changed() if sources else ()
        paths = [_from(self._root, path) for path in changed if path.suffix in (".js", ".mjs", ".cjs", ".ts", ".mts")]
        files = [
            {path: (read(path) or b"").decode(errors="replace") for path in paths}
            for read in (self._read_base, self._read_today)
        ]
        was, now = ({path: _squeezed(text) for path, text in side.items()} for side in files)
        for tool, source in sources:
            if not any(_squeezed(source) in content for content in was.values()):
                yield from ((tool, path) for path, content in now.items() if _squeezed(source) in content)
        for tool, path in product(dict(sources), paths):
            old, new = ({*map(_squeezed, re.findall(_ENTRY.format(re.escape(tool)), side[path]))} for side in files)
            if old - new and new - old:
                yield tool, path

    @cached_property
    def _changed_code(self) -> set[str]:
        return {_from(self._root, path) for path in self._changed() if path.suffix == ".py"}

    def _read_before(self, name: str) -> bytes | None:
        """Most of the places where a module is looked for have no file, and git need not be asked about each."""
        return self._read_base(name) if name in self._changed_code else self._read_today(name)

    def _read_today(self, name: str) -> bytes | None:
        return path.read_bytes() if (path := self._root / name).is_file() else None

    @cached_property
    def _changed_data(self) -> list[Path]:
        """A check that reads the prompt or a recording is looking at the agent."""
        of_the_agent = {"prompts", "cassettes", "__pycache__", ".harness"}
        return [path for path in self._changed() if path.suffix != ".py" and of_the_agent.isdisjoint(path.parts[-4:])]

    def _look_into(self, reference: str) -> bool:
        (was, now), reads = self._code(reference), reads_of(reference, self._folder)
        opened, listed = ({Path(name).resolve() for name in names} for names in (reads.files, reads.folders))
        # A file may also be read unseen, as by a library in C, or on a branch that today's answers miss.
        named = {Path(text).name for code in was.used for text in re.findall(r"Constant\(value='([^']+)'", code)}
        data = [
            path
            for path in self._changed_data
            if path in opened or path.name in named or (path.parent in listed and not path.exists())
        ]
        self.files.update(self.code_files(reference), (_from(self._root, path) for path in data))
        return bool(data) or was.used != now.used


def _from(root: Path, path: Path) -> str:
    return Path(os.path.relpath(path, root.resolve())).as_posix()


def _squeezed(code: str) -> str:
    return "".join(code.split())
