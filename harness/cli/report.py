"""Write the HTML report of one run, or of today against a commit."""

from argparse import ArgumentParser, Namespace

from harness.cli import options
from harness.cli.outputs import default_report, write_report
from harness.errors import HarnessError
from harness.evaluation.baseline import against_commit
from harness.evaluation.sides import comparisons_of, run_of
from harness.messages import msg
from harness.reporting.html import comparison_page, run_page


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", metavar="RUN", help=options.SOURCE_HELP)
    options.add_base(parser)
    options.add_selection(parser)
    options.add_html(parser)


def execute(args: Namespace) -> int:
    if args.base:
        with against_commit(args.base, list(filter(None, [args.source])), options.replay_request(args)) as pairs:
            page = comparison_page(comparisons_of(pairs), args.lang, redact=args.redact)
        write_report(args.html or default_report(*filter(None, [args.base, args.source])), page)
        return max(options.reading_exit_code(new.run) for _, new in pairs)
    if not args.source:
        raise HarnessError(msg("report takes a variant or a run file, or --base REF"))
    run = run_of(args.source, options.replay_request(args))
    write_report(args.html or default_report(args.source), run_page(run, args.lang, redact=args.redact))
    return options.reading_exit_code(run)
