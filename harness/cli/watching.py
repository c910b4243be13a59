"""`harness run --watch`."""

import subprocess
import sys
from argparse import Namespace
from pathlib import Path

from watchfiles import Change, DefaultFilter
from watchfiles import watch as changes

from harness.messages import msg
from harness.reporting.screen import Screen


def watch(root: Path, args: Namespace) -> int:
    """Each run is a new process, so that edits to the user's Python count too."""
    command = [sys.executable, "-m", "harness", *(word for word in sys.argv[1:] if word != "--watch")]
    outputs = {path.resolve() for path in (args.out, args.junit, args.html) if path}
    ours = {".harness", "reports", *(["cassettes"] if args.record != "none" else [])}
    worth_a_look = DefaultFilter()

    def matters(change: Change, name: str) -> bool:
        path = Path(name)
        parts = path.relative_to(root).parts
        is_input = parts[0] in ("agents", "cases") or path.suffix in (
            ".py",
            ".js",
            ".mjs",
            ".ts",
            ".md",
            ".txt",
            ".toml",
        )
        return (
            is_input
            and worth_a_look(change, name)
            and path not in outputs
            and ours.isdisjoint(parts)
            and path.name[0] != "."
        )

    started = False
    # The first, empty batch arrives once the watcher is up, so an edit during the first run is not missed.
    for batch in changes(root, watch_filter=matters, yield_on_timeout=True, rust_timeout=200):
        if batch or not started:
            started = True
            subprocess.run(command, check=False)
            Screen().line(msg("Watching for changes. Ctrl-C stops."), "dim")
            sys.stdout.flush()
    return 0
