"""The verb `init`. It overwrites nothing."""

import re
from pathlib import Path

from harness.errors import HarnessError
from harness.files.writing import write_atomic
from harness.messages import msg

STARTER = Path(__file__).parent.parent / "starter"
CI_FILES = {
    "github": {"gate.yml": ".github/workflows/agent-gate.yml", "drift.yml": ".github/workflows/agent-drift.yml"},
    "gitlab": {"gitlab-ci.yml": ".gitlab/agent-gate.yml"},
}


def init(folder: Path, *, entry: str | None = None, ci: tuple[str, ...] = ()) -> tuple[list[Path], list[Path]]:
    """The files written, and those left alone because they exist. `entry` is the name for the user's own agent."""
    if entry is not None and not re.fullmatch(r"\w[\w-]*", entry):
        raise HarnessError(msg('"{name}" names a folder, so keep to letters, digits, - and _', name=entry))
    sources: dict[str, Path] = {
        ".gitattributes": STARTER / "gitattributes",
        "reports/.gitignore": STARTER / "reports-gitignore",
    }
    if entry:
        sources |= {f"agents/{entry}/{name}": STARTER / "entry" / name for name in ("agent.toml", "glue.py")}
        sources[f"cases/{entry}/first.json"] = STARTER / "entry/first.json"
    elif not (ci and any(folder.glob("agents/*/agent.toml"))):
        project = STARTER / "project"
        sources |= {path.relative_to(project).as_posix(): path for path in sorted(project.rglob("*")) if path.is_file()}
    for system in ci:
        sources |= {target: STARTER / "ci" / name for name, target in CI_FILES[system].items()}
    written, kept = [], []
    for name, source in sources.items():
        target = folder / name
        if target.exists() or target.is_symlink():
            kept.append(target)
        else:
            write_atomic(target, source.read_text(encoding="utf-8").replace("AGENT_NAME", entry or ""))
            written.append(target)
    return written, kept
