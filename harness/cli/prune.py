"""List cassettes whose case or variant is gone, and expired confirmations."""

from argparse import ArgumentParser, Namespace

from harness.api.prune import orphans, remove
from harness.files.reading import shown
from harness.project.agents import Project
from harness.reporting.display import counted
from harness.reporting.screen import Screen


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--delete", action="store_true", help="remove them")


def execute(args: Namespace) -> int:
    screen, found = Screen(), orphans(Project.find())
    for path, why in found:
        screen.line(f"{shown(path)}: {why}")
    if args.delete:
        remove([path for path, _ in found])
    files = counted(len(found), "file")
    screen.line(
        "Nothing to prune." if not found else f"Removed {files}." if args.delete else f"--delete removes these {files}."
    )
    return 0
