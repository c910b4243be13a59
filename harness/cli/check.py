"""Did this edit break anything? Records what is stale, repeats what may have broken, and gives the gate's verdict."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from harness.api.check import Check, checking
from harness.cli import options
from harness.cli.outputs import default_report, finish_gate
from harness.cli.run import dry_run
from harness.comparing.decision import GateResult
from harness.evaluation.settling import Settler
from harness.files.writing import write_atomic
from harness.importing import git
from harness.messages import msg
from harness.reporting.screen import Screen
from harness.reporting.terminal_compare import show_culprit
from harness.shell import command


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("agents", nargs="*", metavar="AGENT", help="default: every agent")
    parser.add_argument("--base", metavar="REF", help="default: where this branch left the default branch")
    parser.add_argument("--all", action="store_true", help="go on after the first confirmed break")
    parser.add_argument("--budget", type=options.positive, metavar="RUNS", help="the most live runs of a case in all")
    options.add_live(parser, record=False)
    parser.add_argument("--dry-run", action="store_true", help="say what would be recorded, and roughly at what cost")
    options.add_gate_output(parser)
    parser.set_defaults(case=[], tag=[], trials=None)


def execute(args: Namespace) -> int:
    with options.request_of(args) as request, checking(args.agents, args.base, request) as check:
        if check.base:
            Screen().line(msg("Checking against {ref}.", ref=check.base.ref), "dim")
        if args.dry_run:
            in_order = [trial for variant in check.planned.variants for trial in check.in_order(variant)]
            dry_run(replace(check.planned, trials=in_order), "missing")
            Screen().line(msg("A case that may have got worse is also repeated, at two runs a round."))
            return 0
        result = check.run(settler := Settler(request.options, args.budget, args.all, options.announce))
    if not args.html:
        args.html = default_report("check")
        if not args.html.parent.exists():
            write_atomic(args.html.parent / ".gitignore", "*\n")
    code = finish_gate(result, args, before_the_report=show_culprit)
    Screen().line(_next_step(check, result, ran_out=settler.ran_out or settler.spending.capped), "cyan")
    return code


def _next_step(check: Check, result: GateResult, *, ran_out: bool) -> str:
    if result.verdict == "pass":
        if check.base and not git.changed_files(check.project.root, "HEAD"):
            return msg("Nothing is left to commit.")
        return msg("Next: {command}", command="git add -A && git commit")
    reasons = [(d, r) for d in result.decisions for r in d.reasons if r.verdict == result.verdict]
    decision, reason = reasons[0]
    if result.verdict == "regressed" and reason.cases and decision.comparison.b.results:
        base = ("--base", check.base.ref) if check.base else ()
        look = command("show", decision.comparison.b_name, *base, cases=reason.cases[:1])
        return msg("Next: see it step by step with {look}. Mend it, then run {again}", look=look, again=check.again)
    if reason.settle and (reason.kind != "missing_results" or ran_out):
        if "accept" in reason.settle.split():
            return msg("Next: mend it, or if it is meant: {command}", command=reason.settle)
        return msg("Next: {command}", command=reason.settle)
    return msg("Next: deal with the reason above, then run {command}", command=check.again)
