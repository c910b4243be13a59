"""A run, a stress table and a triage in the terminal."""

from collections import defaultdict
from typing import TYPE_CHECKING

from harness.reporting.display import brief_message, counted, grade, money, number, one_line, percent, some
from harness.reporting.language import said
from harness.reporting.screen import Screen
from harness.results.findings import Finding
from harness.results.result import LOGS, STATUSES, Result
from harness.results.run import Run
from harness.scoring.registry import score_labels
from harness.shell import command, rerun

if TYPE_CHECKING:
    from harness.triage.groups import Triage

MAX_LISTED = 25
_FINDINGS_SHOWN = 4


def show_run(screen: Screen, run: Run, *, everything: bool = False) -> None:
    for label in run.labels:
        part = run.only(label)
        screen.line(label, "bold")
        _show_failures(screen, part.results, None if everything else MAX_LISTED)
        show_gaps(screen, part.results)
        _show_unchecked(screen, part.results)
        _show_summary(screen, part)
        screen.line()
    if any(result.stress for result in run.results):
        show_stress(screen, [(label, run.only(label).results) for label in run.labels])
    for note in run.notes:
        screen.line(note, "dim")
    for warning in run.warnings:
        screen.line(warning, "yellow")


def name_of(result: Result) -> str:
    return one_line(result.case) + (said(f" (trial {result.trial})") if result.trial else "")


def show_findings(screen: Screen, errors: list[Finding], indent: int, limit: int = _FINDINGS_SHOWN) -> None:
    for finding in errors[:limit]:
        about = said(f"step {finding.step}, {finding.score}" if finding.step else finding.score)
        screen.line(f"{about}: {brief_message(finding.message, 400)}", indent=indent)
    if len(errors) > limit:
        screen.line(f"and {counted(len(errors) - limit, 'more finding')}", "dim", indent)


def _show_failures(screen: Screen, results: list[Result], limit: int | None) -> None:
    failed = [result for result in results if result.status == "failed" and not result.waived]
    for result in failed[:limit]:
        screen.line(f"✗ {name_of(result)}", "red", 2)
        show_findings(screen, result.errors, 6)
    if limit and len(failed) > limit:
        screen.line(
            f"… and {len(failed) - limit} more failures. --verbose lists them, and `harness triage` groups them.",
            "dim",
            2,
        )
    waived: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.waived and result.scored:
            waived[result.case].append(result)
    for case, trials in waived.items():
        if all(result.status == "passed" for result in trials):
            screen.line(
                f"✓ {one_line(case)} now passes. Remove its waiver from waivers.json: {trials[0].waived}", "green", 2
            )
        else:
            screen.line(f"~ {one_line(case)} is an expected failure: {trials[0].waived}", "dim", 2)


def show_gaps(screen: Screen, results: list[Result]) -> None:
    """Stale and errored results, with those that share a reason listed once."""
    groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        if result.incomplete:
            groups[result.status, result.reason or ""].append(result)
    for (status, reason), members in list(groups.items())[:MAX_LISTED]:
        screen.line(f"! {status}: {some([name_of(result) for result in members])}", "yellow", 2)
        screen.line(reason, indent=6)
    if len(groups) > MAX_LISTED:
        screen.line(f"… and {len(groups) - MAX_LISTED} more reasons.", "dim", 2)
    if stale := [result for result in results if result.status == "stale"]:
        few = len({result.case for result in stale}) <= 12
        trials = max(result.trial for result in stale) + 1
        options = ("--record", "missing", *(("--trials", str(trials)) if trials > 1 else ()))
        whole = command("stress" if stale[0].stress else "run", stale[0].label, *options)
        screen.line(f"Record just these: {rerun(stale, '--record', 'missing') if few else whole}", "cyan", 2)


def _show_unchecked(screen: Screen, results: list[Result]) -> None:
    partly = [result for result in results if result.unchecked or result.status == "unchecked"]
    for result in partly[:8]:
        what = "; ".join(map(said, [*result.unchecked, *filter(None, [result.reason])]))
        screen.line(
            f"? {name_of(result)}: unchecked: {one_line(what)}",
            "yellow",
            2,
        )
    if len(partly) > 8:
        screen.line(f"… and {len(partly) - 8} more with something unchecked.", "dim", 2)


def _show_summary(screen: Screen, run: Run) -> None:
    summary = run.summary
    statuses = [f"{summary[s]} {s}" for s in STATUSES if summary[s] or s == "passed"]
    trials = f" ({summary['trials']:,} trials)" if summary["trials"] != summary["cases"] else ""
    style = {0: "green", 1: "red"}.get(run.exit_code, "yellow")
    screen.line(
        f"{counted(summary['cases'], 'case')}{trials}: "
        f"{', '.join(statuses)}. Pass rate {percent(summary['pass_rate'])}.",
        style,
        2,
    )
    if summary["pass_rate"] is None:
        return
    labels = score_labels()
    means = summary.get("values", {})
    rates = {name: rate for name, rate in summary["scores"].items() if rate is not None or name not in means}
    screen.line(
        " · ".join(f"{said(labels[name]) if name in labels else name} {percent(rate)}" for name, rate in rates.items()),
        indent=2,
    )
    if means:
        screen.line("Means: " + " · ".join(f"{name} {grade(value)}" for name, value in means.items()), indent=2)
    if len(summary["pass_hat_k"]) > 1:
        screen.line(" · ".join(f"pass^{k} {rate:.3f}" for k, rate in summary["pass_hat_k"].items()), indent=2)
    spent = [counted(summary["steps"] or 0, "step"), counted(summary["tool_calls"] or 0, "tool call")]
    if summary["input_tokens"] is not None:
        spent.append(f"{number(summary['input_tokens'])} tokens in, {number(summary['output_tokens'])} out")
    spent.append(f"cost {money(summary['cost_usd'])}")
    spent += [f"judge {money(summary['judge_cost_usd'])}"] if "judge_cost_usd" in summary else []
    spent += [f"simulated user {money(summary['user_cost_usd'])}"] if "user_cost_usd" in summary else []
    screen.line(" · ".join(map(said, spent)), "dim", 2)


def show_stress(screen: Screen, sides: list[tuple[str, list[Result]]]) -> None:
    from harness.stress.outcomes import describe, table_of

    tables = [table_of(results) for _, results in sides]
    keys = dict.fromkeys(key for table in tables for key in table)
    if keys:
        rows = [[tool, fault, *(describe(table.get((tool, fault))) for table in tables)] for tool, fault in keys]
        screen.table([["Tool", "Fault", *(name for name, _ in sides)], *rows], left=len(sides) + 2)
        screen.line()


def show_triage(screen: Screen, triage: "Triage") -> None:
    total = sum(len(group.members) for group in triage.groups)
    screen.line(f"{counted(total, 'failure')} in {counted(len(triage.groups), 'group')}", "bold")
    for group in triage.groups:
        result, cause = group.example
        grew = (
            ""
            if group.before is None
            else f", was {group.before}" + (", grew" if len(group.members) > group.before else "")
        )
        screen.line()
        screen.line(
            f"{group.name} ({len(group.members)}{said(grew)}): {said(group.about.title)} [{said(group.about.family)}]",
            "red" if group.new else "bold",
        )
        if group.new:
            screen.line(f"new:     {some(group.new)}", indent=2)
        screen.line(f"cases:   {some(group.cases)}", indent=2)
        step = said(f", step {cause.step}") if cause.step else ""
        screen.line(
            f"example: {name_of(result)}{step}: {brief_message(cause.message, 300)}",
            indent=2,
        )
        screen.line(
            f"fix:     {group.about.fix}" + (f" Guard: {group.about.guard}." if group.about.guard else ""), indent=2
        )
        if result.agent != LOGS and not result.stress:
            screen.line(f"rerun:   {command('run', result.label, '--group', group.name)}", "cyan", 2)
    if triage.lucky:
        screen.line()
        screen.line(f"Lucky passes: the right answer with no evidence behind it ({len(triage.lucky)})", "yellow")
        for result, why in triage.lucky[:MAX_LISTED]:
            screen.line(f"{name_of(result)}: {brief_message(why)}", indent=2)
