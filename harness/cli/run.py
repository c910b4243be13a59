"""Run and score variants. Nothing calls a provider unless --record says so."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from harness.cli import options
from harness.cli.outputs import finish_run
from harness.evaluation import last_run
from harness.evaluation.plan import Plan, plan, run_shard
from harness.messages import joined, msg
from harness.project.agents import Project
from harness.reporting.display import counted, money, trial_name
from harness.reporting.language import said
from harness.reporting.screen import Screen


def _shard(word: str) -> tuple[int, int]:
    index, _, count = word.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise ArgumentTypeError(
            said(msg("should be i/n with i from 1 to n, such as 2/4, not {value}", value=repr(word)))
        )
    return int(index), int(count)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("variants", nargs="*", metavar="VARIANT", help="agent or agent@variant (default: every agent)")
    options.add_models(parser)
    options.add_selection(parser)
    parser.add_argument("--failed", action="store_true", help="only the cases that did not pass last time")
    parser.add_argument(
        "--group", type=options.words, metavar="NAME", help="only the cases of one `harness triage` group"
    )
    parser.add_argument("--shard", type=_shard, metavar="I/N", help="one part of the suite; `harness merge` joins them")
    options.add_live(parser)
    parser.add_argument("--dry-run", action="store_true", help="say what would be recorded, and roughly at what cost")
    parser.add_argument("--watch", action="store_true", help="run again whenever a file of the project changes")
    options.add_run_output(parser)


def execute(args: Namespace) -> int:
    project = Project.find()
    if args.watch:
        from harness.cli.watching import watch

        return watch(project.root, args)
    labels = project.labels(args.variants, args.model) if args.model else args.variants
    planned = plan(project, labels, options.selection_of(args), args.trials)
    if args.group:
        last_run.narrow_to_group(planned, project.root, args.group)
    if args.failed:
        last_run.narrow_to_failed(planned, project.root)
    if args.dry_run:
        return dry_run(planned, args.record)
    with options.options_of(args) as how:
        how.own_process = True
        run = run_shard(planned, args.shard, how) if args.shard else planned.run(how)
    last_run.remember(project.root, run)
    return finish_run(run, args)


def dry_run(planned: Plan, record: str) -> int:
    from harness.evaluation.estimate import estimate

    screen, due = Screen(), estimate(planned, record)
    for trial in due.trials:
        screen.line(joined(" ", [trial.variant.label, trial_name(trial.case.id, trial.number)]), indent=2)
    screen.line(
        msg(
            "Would record {cases}: about {calls}, cost roughly {cost}.",
            cases=counted(len(due.trials), "trial"),
            calls=counted(due.calls, "model call"),
            cost=money(due.cost_usd),
        )
    )
    return 0
