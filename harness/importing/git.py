"""Reads a project as it was at another commit, leaving the working tree and the index alone."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.messages import deferred, msg


def _git(folder: Path, *arguments: str, env: dict[str, str] | None = None, stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            capture_output=True,
            input=stdin,
            env={**os.environ, **(env or {})},
            check=False,
        )
    except FileNotFoundError:
        raise HarnessError(msg("--base and history need git, which is not installed")) from None
    if done.returncode:
        raise HarnessError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def resolve(root: Path, ref: str) -> str:
    """The commit that `ref` names."""
    shallow = is_shallow(root)
    try:
        return _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
    except HarnessError:
        remote, _, branch = ref.partition("/")
        fetch = f"git fetch --depth=1 {remote} {branch}:refs/remotes/{ref}" if branch else f"git fetch origin {ref}"
        if "~" in ref or "^" in ref:
            fetch = "git fetch --unshallow"
        unknown = (
            deferred('git knows no commit "{ref}". This is a shallow clone, so fetch it: {command}')
            if shallow
            else deferred('git knows no commit "{ref}". Check the name, or fetch it: {command}')
        )
        raise HarnessError(unknown(ref=ref, command=fetch)) from None


@contextmanager
def checked_out(root: Path, commit: str, *, runnable: bool = False) -> Iterator[Path]:
    """The project's root in a temporary copy of the commit: its agents and cases, or if `runnable` every file."""
    top = Path(os.fsdecode(_git(root, "rev-parse", "--show-toplevel").rstrip(b"\r\n")))
    prefix = os.fsdecode(_git(root, "rev-parse", "--show-prefix").rstrip(b"\r\n"))
    with tempfile.TemporaryDirectory(prefix="harness-base-") as temporary:
        tree, env = Path(temporary).resolve() / "tree", {"GIT_INDEX_FILE": str(Path(temporary) / "index")}
        _git(top, "read-tree", "--no-sparse-checkout", commit, env=env)
        files = _git(top, "ls-files", "-z", "--stage", env=env).split(b"\0")
        wanted = tuple(os.fsencode(f"{prefix}{name}/") for name in ("agents", "cases"))
        # A link may point anywhere in the repository.
        whole = runnable or any(line.startswith(b"120000") for line in files)
        paths = (line.partition(b"\t")[2] for line in files if line)
        chosen = b"".join(path + b"\0" for path in paths if whole or path.startswith(wanted))
        _git(top, "checkout-index", "-z", "--stdin", f"--prefix={tree}{os.sep}", env=env, stdin=chosen)
        (tree / prefix).mkdir(parents=True, exist_ok=True)
        if runnable:
            _link_env_files(top, tree)
        yield tree / prefix


def changed_files(root: Path, commit: str) -> set[Path]:
    """In the whole repository: those that were edited, deleted or added, less those that git ignores."""
    top, index = os.fsdecode(_git(root, "rev-parse", "--show-toplevel", "--git-path", "index")).splitlines()
    with tempfile.TemporaryDirectory() as temporary:
        env = {"GIT_INDEX_FILE": os.path.join(temporary, "index")}  # git diff may rewrite the index.
        if (root / index).exists():
            shutil.copy2(root / index, env["GIT_INDEX_FILE"])
        names = _git(Path(top), "diff", "--name-only", "--no-renames", "-z", commit, "--", env=env)
        names += _git(Path(top), "ls-files", "--others", "--exclude-standard", "-z", env=env)
    return {Path(top, os.fsdecode(name)) for name in names.split(b"\0") if name}


def _link_env_files(top: Path, tree: Path) -> None:
    """An agent may need the `.env` that git ignores. It is linked and not copied, since it holds keys."""
    for folder, _, _ in os.walk(tree):
        for source in (top / Path(folder).relative_to(tree)).glob(".env*"):
            if source.is_file() and not os.path.lexists(target := Path(folder, source.name)):
                with contextlib.suppress(OSError):  # Windows lets few users make links.
                    target.symlink_to(source)


class Commit(NamedTuple):
    commit: str
    parents: int
    date: str
    subject: str


def commits_touching(root: Path, ref: str, paths: list[str], last: int | None) -> list[Commit]:
    """Along first parents, oldest first."""
    options = [
        "--first-parent",
        "--no-show-signature",
        "--format=%H %cI %P%x09%s",
        "-z",
        *([f"-{last}"] if last else []),
    ]
    found = []
    for entry in filter(None, _git(root, "log", *options, ref, "--", *paths).decode(errors="replace").split("\0")):
        head, _, subject = entry.partition("\t")
        commit, date, *parents = head.split()
        found.append(Commit(commit, len(parents), date, subject))
    return found[::-1]


def files_at(root: Path, commit: str, paths: list[str]) -> dict[str, str]:
    """The id of each plain file's content, by its path from `root`."""
    entries = (
        entry.partition("\t") for entry in os.fsdecode(_git(root, "ls-tree", "-rz", commit, "--", *paths)).split("\0")
    )
    return {path: about.rpartition(" ")[2] for about, _, path in entries if about.startswith("100")}


def renamed_from(root: Path, commit: str, path: str) -> str | None:
    """`path` is from `root`, and the answer from the repository's top."""
    prefix = os.fsdecode(_git(root, "rev-parse", "--show-prefix").rstrip(b"\r\n"))
    renames = ("--no-relative", "--format=", "--name-status", "-z", "--diff-filter=R", "-M")
    words = os.fsdecode(_git(root, "show", "--first-parent", "-m", *renames, commit)).split("\0")
    return next((old for old, new in zip(words[1::3], words[2::3], strict=False) if new == prefix + path), None)


def is_shallow(root: Path) -> bool:
    return _git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"


@contextmanager
def content_reader(root: Path) -> Iterator[Callable[[str], bytes]]:
    """Reads contents by their ids, all through one process."""
    with subprocess.Popen(
        ["git", "cat-file", "--batch"], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:

        def read(name: str) -> bytes:
            assert process.stdin and process.stdout
            process.stdin.write(f"{name}\n".encode())
            process.stdin.flush()
            size = process.stdout.readline().rpartition(b" ")[2].strip()
            if not size.isdigit():
                raise HarnessError(msg("git does not have the object {name}. Fetch the whole repository.", name=name))
            return process.stdout.read(int(size) + 1)[:-1]

        yield read


def file_at(root: Path, commit: str, path: str) -> bytes | None:
    """`path` is relative to `root`."""
    try:
        return _git(root, "cat-file", "blob", f"{commit}:./{path}")
    except HarnessError:
        return None


def once_mentioned(folder: Path, text: str) -> bool:
    """Whether some commit added the text to a file in the folder. False outside a repository."""
    try:
        return folder.is_dir() and bool(_git(folder, "log", "-1", "--format=%h", f"-S{text}", "--", ".", ":!cassettes"))
    except HarnessError:
        return False
