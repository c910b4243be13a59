"""Committed decisions that a break, a removed case or an overspent budget is intended."""

from pathlib import Path
from typing import Literal

from harness.files.reading import read_json, require_format
from harness.files.writing import write_json
from harness.project.validation import Filled, Strict, validate

WAIVER_FORMAT = 1
FILE_NAME = "waivers.json"


class Waiver(Strict):
    """`name` is a case's id or a budget's. A budget is waived only `up_to` the figure that was accepted."""

    kind: Literal["failure", "removed", "budget"]
    name: str
    reason: Filled
    variant: str | None = None
    up_to: float | None = None

    def covers(self, kind: str, name: str, variant: str) -> bool:
        return self.kind == kind and self.name == name and self.variant in (None, variant)


class WaiverFile(Strict):
    format: int = WAIVER_FORMAT
    waivers: list[Waiver]


def load_waivers(folder: Path) -> list[Waiver]:
    path = folder / FILE_NAME
    if not path.exists():
        return []
    data = read_json(path)
    if isinstance(data, dict):
        require_format(data, WAIVER_FORMAT, path)
    return validate(WaiverFile, data, path).waivers


def add_waivers(folder: Path, new: list[Waiver]) -> Path:
    merged = {(waiver.kind, waiver.name, waiver.variant or ""): waiver for waiver in [*load_waivers(folder), *new]}
    waivers = [merged[key].model_dump(exclude_none=True) for key in sorted(merged)]
    write_json(folder / FILE_NAME, {"format": WAIVER_FORMAT, "waivers": waivers})
    return folder / FILE_NAME
