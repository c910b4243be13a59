"""Show variants or run files side by side, each against the first. It exits 0 whichever is better."""

from argparse import ArgumentParser, Namespace

from harness.api.compare import compare_all, judged
from harness.cli import options
from harness.cli.outputs import default_report, write_report
from harness.comparing.comparison import comparisons_to_dict
from harness.errors import HarnessError
from harness.evaluation.baseline import against_commit
from harness.evaluation.sides import is_file
from harness.files.writing import write_json
from harness.messages import msg
from harness.project import wording
from harness.reporting.screen import Screen
from harness.reporting.terminal_compare import show_comparisons


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="SIDE", help=f"{options.SOURCE_HELP}; travel@* is every variant")
    options.add_base(parser)
    options.add_models(parser)
    parser.add_argument(
        "--prefer",
        nargs="?",
        const=wording.PREFERENCE_CRITERION,
        type=options.words,
        metavar="CRITERION",
        help="ask the judge which side answers better, in both orders",
    )
    options.add_selection(parser)
    options.add_live(parser)
    options.add_json(parser)
    options.add_html(parser)


def execute(args: Namespace) -> int:
    with options.request_of(args) as request:
        if args.base:
            if args.model:
                raise HarnessError(msg("--base compares a commit with today, and does not go with --model"))
            with against_commit(args.base, args.sources, request) as pairs:
                comparisons = judged(pairs, request, args.prefer)
        elif args.sources:
            comparisons = compare_all(args.sources, request, args.model, args.prefer)
        else:
            raise HarnessError(msg("compare takes variants or run files, or --base REF"))
    show_comparisons(Screen(), comparisons)
    if args.json:
        write_json(args.json, comparisons_to_dict(comparisons))
    if args.html or args.base or not all(map(is_file, args.sources)):
        from harness.reporting.html import comparison_page

        write_report(
            args.html or default_report(*filter(None, [args.base]), *args.sources),
            comparison_page(comparisons, args.lang, redact=args.redact),
        )
    runs = (run for comparison in comparisons for run in (comparison.a, comparison.b)[bool(args.base) :] if run.results)
    gaps = any(c.unsent or (c.preference and c.preference.unasked) for c in comparisons)
    return 3 if gaps or any(run.exit_code == 3 for run in runs) else 0
