"""Write JSON Schemas of case files, agent.toml and tools.json, for editors."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from harness.files.reading import shown
from harness.files.writing import write_json
from harness.messages import msg
from harness.project.editor_schemas import editor_schemas
from harness.reporting.screen import Screen


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path("schemas"), metavar="DIR", help="default: schemas")


def execute(args: Namespace) -> int:
    for name, schema in editor_schemas().items():
        write_json(path := args.folder / f"{name}.schema.json", schema)
        Screen().line(msg("Wrote {path}", path=shown(path)))
    return 0
