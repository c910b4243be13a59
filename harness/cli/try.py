"""Run a variant live on a few cases, and leave the committed cassettes alone. It compares with what you had."""

from argparse import ArgumentParser, Namespace

from harness.api.trying import try_variant
from harness.cli import options
from harness.cli.outputs import write_report
from harness.messages import msg, plural
from harness.reporting.html import comparison_page, run_page
from harness.reporting.screen import Screen
from harness.reporting.terminal_compare import show_comparisons
from harness.reporting.terminal_run import show_run
from harness.shell import command, run_command


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("variant", nargs="?", metavar="VARIANT", help="agent or agent@variant")
    parser.add_argument("--keep", action="store_true", help="make what was tried the variant's cassettes")
    options.add_selection(parser)
    options.add_live(parser, record=False)
    options.add_html(parser)
    parser.set_defaults(record="missing")


def execute(args: Namespace) -> int:
    with options.request_of(args) as request:
        tried = try_variant(args.variant, request, keep=args.keep)
    screen, run, label = Screen(), tried.run, tried.run.labels[0]
    show_run(screen, run, everything=True)
    if tried.comparison:
        show_comparisons(screen, [tried.comparison])
    if args.html and tried.comparison:
        write_report(args.html, comparison_page([tried.comparison], args.lang, redact=args.redact))
    elif args.html:
        write_report(args.html, run_page(run, args.lang, redact=args.redact))
    if args.keep:
        rest = run_command(label, [], 1, "--record", "missing")
        screen.line(
            plural(
                "Kept {n:,} recording. Record the rest: {command}",
                "Kept {n:,} recordings. Record the rest: {command}",
                tried.kept,
                command=rest,
            ),
            "cyan",
        )
    else:
        cases, trials = dict.fromkeys(r.case for r in run.results), ["--trials", str(args.trials)] * bool(args.trials)
        screen.line(
            msg(
                "To keep these, at no further cost: {command}",
                command=command("try", label, "--keep", *trials, cases=cases),
            ),
            "cyan",
        )
    return options.reading_exit_code(run)
