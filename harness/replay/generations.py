"""Shared responses are never overwritten, since other recordings rest on them. A newer one gets a higher number."""

import re
from pathlib import Path

SHARED_FOLDER = "@shared"
AT_IMPORT = "import-"


def newest(folder: Path) -> int:
    return max((split(path.name)[1] for path in folder.glob("*.*.gz")), default=0)


def split(file: str) -> tuple[str, int]:
    """A file's stem and its generation."""
    found = re.fullmatch(r"(.*)\.(\d+)\.gz", file)
    return (found[1], int(found[2])) if found else (file.removesuffix(".gz"), 0)


def named(stem: str, generation: int) -> str:
    return f"{stem}.{generation}.gz" if generation else f"{stem}.gz"


def names(stem: str, generation: int) -> list[str]:
    """The files that a recording of that generation may mean. It is the first that exists."""
    return [named(stem, number) for number in range(generation, -1, -1)]
