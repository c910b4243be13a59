"""Export passing traces as few-shot examples, for `examples` under [guards]."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from harness.api.examples import export_examples
from harness.cli import options
from harness.evaluation.sides import run_of
from harness.files.reading import shown
from harness.messages import msg
from harness.reporting.screen import Screen


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="RUN", help=options.SOURCE_HELP)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a file in the agent's folder")
    parser.add_argument("--count", type=options.positive, default=3, metavar="N", help="how many (default 3)")
    options.add_selection(parser)


def execute(args: Namespace) -> int:
    cases = export_examples(run_of(args.source, options.replay_request(args)), args.count, args.out)
    Screen().line(
        msg(
            'Wrote {cases} to {path}. Use them with guards = {{ examples = "{name}" }}.',
            cases=", ".join(cases),
            path=shown(args.out),
            name=args.out.name,
        )
    )
    return 0
