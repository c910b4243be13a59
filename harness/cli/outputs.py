"""Writes what a command was asked to write, and says where it went."""

import os
import re
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from harness.errors import HarnessError
from harness.files.reading import shown
from harness.files.writing import write_atomic, write_json
from harness.messages import msg
from harness.reporting.screen import Screen

if TYPE_CHECKING:
    from harness.comparing.decision import GateResult
    from harness.results.run import Run


def write_report(path: Path, page: str) -> None:
    write_atomic(path, page)
    Screen().line(msg("Report: {path}", path=shown(path)), "cyan")


def spare_cases(path: Path) -> Path:
    """A table of results is easily taken for one of cases."""
    from harness.project.agents import Project

    project = Project.search()
    if project and path.exists() and path.resolve().is_relative_to(project.root / "cases"):
        raise HarnessError(msg("{path}: already exists. Choose another name with --out.", path=shown(path)))
    return path


def default_report(*names: str) -> Path:
    """In the project's reports/ folder, or here when there is no project."""
    from harness.project.agents import Project

    project = Project.search()
    name = "-vs-".join(
        re.sub(r"[^\w.+]+", "-", Path(name).name.removesuffix(".json").replace("*", "all")) for name in names
    )
    return (project.root / "reports" if project else Path()) / f"{name}.html"


def finish_run(run: "Run", args: Namespace) -> int:
    from harness.reporting.terminal_run import show_run

    written = run
    if args.redact:
        from harness.reporting.redacting import redacted_run
        from harness.text.redaction import Redactor

        written = redacted_run(run, Redactor())
    try:
        if args.out:
            written.save(spare_cases(args.out))
        if args.junit:
            from harness.reporting.junit import run_to_junit

            write_atomic(args.junit, run_to_junit(written))
    finally:  # The results are worth seeing even if they cannot be saved.
        show_run(Screen(), run, everything=args.verbose)
    if args.html:
        from harness.reporting.html import run_page

        write_report(args.html, run_page(written, args.lang))
    return run.exit_code


def finish_gate(
    result: "GateResult", args: Namespace, before_the_report: Callable[[Screen, "GateResult"], None] | None = None
) -> int:
    from harness.reporting.junit import gate_to_junit
    from harness.reporting.markdown import to_markdown
    from harness.reporting.terminal_compare import show_gate
    from harness.text.secrets import without_keys

    show_gate(Screen(), result)
    if before_the_report:
        before_the_report(Screen(), result)
    if args.redact:
        from harness.reporting.redacting import redacted_gate

        result = redacted_gate(result)
    if args.json:
        write_json(args.json, result.to_dict())
    if args.junit:
        write_atomic(args.junit, gate_to_junit(result))
    if args.markdown:
        write_atomic(args.markdown, to_markdown(result))
    if args.html:
        from harness.reporting.html import gate_page

        write_report(args.html, gate_page(result, args.lang))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(summary, "a", encoding="utf-8") as file:
                file.write(without_keys(to_markdown(result)))
        except OSError as error:
            raise HarnessError(
                msg("GITHUB_STEP_SUMMARY ({path}) cannot be written: {detail}", path=summary, detail=error.strerror)
            ) from None
    return result.exit_code
