"""Turn logged conversations into cases, with phone and ID numbers, e-mail addresses and keys replaced."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from harness.api.capture import capture, conversations_in, save_draft
from harness.cli import options
from harness.files.reading import shown
from harness.files.writing import safe_name
from harness.messages import plural
from harness.project.agents import Project
from harness.reporting.screen import Screen
from harness.text import jsontext


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("log", type=Path, metavar="LOG", help="anything that `harness score` reads, or a run file")
    parser.add_argument(
        "--case",
        action="append",
        default=[],
        type=options.words,
        metavar="ID",
        help="which conversation (default: all)",
    )
    parser.add_argument("--trial", type=int, metavar="N", help="which of its trials (default: one that failed)")
    parser.add_argument("--id", type=options.words, help="the new case's id")
    parser.add_argument("--agent", metavar="NAME", help="add it to this agent's cases")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write it here (default: print it)")


def execute(args: Namespace) -> int:
    agent = Project.find().agent(args.agent) if args.agent else None
    draft = capture(conversations_in(args.log), args.case, args.trial, agent, args.id)
    path = args.out or (agent and agent.cases_folder / f"{safe_name(draft['cases'][0]['id'])}.json")
    if not path:
        Screen().json(jsontext.pretty(draft))
        return 0
    save_draft(draft, path, agent)
    Screen().line(
        plural(
            "Wrote {n:,} draft case to {path}. Review it, then record with --record missing.",
            "Wrote {n:,} draft cases to {path}. Review it, then record with --record missing.",
            len(draft["cases"]),
            path=shown(path),
        )
    )
    return 0
