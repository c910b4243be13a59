"""Run the agent live on bare inputs, and write each as a recorded case with draft expectations."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from harness.api.draft import draft, inputs_in
from harness.cli import options
from harness.files.reading import shown
from harness.messages import plural
from harness.project.agents import Project
from harness.reporting.screen import Screen
from harness.reporting.terminal_run import show_run


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("variant", metavar="VARIANT", help="agent or agent@variant")
    parser.add_argument("inputs", type=Path, metavar="FILE", help="an input a line, or a JSON list of them")
    parser.add_argument("--out", type=Path, metavar="FILE", help="the case file (default: cases/AGENT/drafts.json)")
    options.add_live(parser, record=False)
    parser.set_defaults(record="missing")


def execute(args: Namespace) -> int:
    project, inputs = Project.find(), inputs_in(args.inputs)
    with options.options_of(args) as how:
        run, path = draft(project, args.variant, inputs, args.out, how)
    show_run(Screen(), run, everything=False)
    if path.exists():
        Screen().line(
            plural(
                "Wrote {n:,} draft case to {path}. Review their expectations.",
                "Wrote {n:,} draft cases to {path}. Review their expectations.",
                len(run.results),
                path=shown(path),
            )
        )
    return options.reading_exit_code(run)
