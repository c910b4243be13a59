"""Decide whether B may replace A, or whether today's default variants may replace a commit's."""

import sys
from argparse import ArgumentParser, Namespace

from harness.api.gate import gate_on
from harness.cli import options
from harness.cli.outputs import finish_gate
from harness.errors import HarnessError
from harness.evaluation.deciding import Confirm
from harness.messages import msg
from harness.reporting.screen import Screen


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="*", metavar="SIDE", help=f"{options.SOURCE_HELP}; with --base, the agents to gate"
    )
    options.add_base(parser)
    parser.add_argument("--confirm", action="store_true", help="repeat the broken cases live, on both sides")
    parser.add_argument(
        "--budget", type=options.positive, metavar="RUNS", help="the most runs of a case that --confirm may make"
    )
    options.add_selection(parser)
    options.add_live(parser)
    options.add_gate_output(parser)


def execute(args: Namespace) -> int:
    if args.budget and not args.confirm:
        raise HarnessError(msg("--budget goes with --confirm"))
    confirm = Confirm(args.budget, Screen(sys.stderr).line) if args.confirm else None
    with options.request_of(args) as request:
        result = gate_on(args.sources, args.base, request, confirm)
    return finish_gate(result, args)
