"""Write a run as a table, one row for each trial. It is safe to open in a spreadsheet."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from harness.cli import options
from harness.cli.outputs import default_report, spare_cases
from harness.evaluation.sides import run_of
from harness.files.reading import shown
from harness.files.writing import write_atomic
from harness.messages import msg
from harness.reporting.screen import Screen
from harness.reporting.spreadsheet import table_for


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="RUN", help=options.SOURCE_HELP)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="a .csv, .tsv, .xlsx, .json or .jsonl (default: CSV in reports/)"
    )
    options.add_selection(parser)


def execute(args: Namespace) -> int:
    run = run_of(args.source, options.replay_request(args))
    path = spare_cases(args.out or default_report(args.source).with_suffix(".csv"))
    write_atomic(path, [table_for(path, run)])
    Screen().line(msg("Wrote {path}", path=shown(path)))
    return options.reading_exit_code(run)
