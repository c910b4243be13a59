"""The project's folder for what stays on this machine."""

from pathlib import Path

from harness.files.writing import write_atomic


def local_folder(root: Path) -> Path:
    """Made if need be, and hidden from git."""
    write_atomic(root / ".harness/.gitignore", "*\n")
    return root / ".harness"
