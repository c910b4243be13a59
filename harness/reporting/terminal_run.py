"""A run, a stress table and a triage in the terminal."""

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

from harness.messages import deferred, joined, msg, plural
from harness.reporting.display import (
    at_step,
    bracketed,
    brief_message,
    counted,
    money,
    number,
    one_line,
    over,
    percent,
    some,
    term,
    trial_name,
)
from harness.reporting.language import said
from harness.reporting.screen import Screen
from harness.results.figures import grade
from harness.results.findings import Finding
from harness.results.result import LOGS, STATUSES, Result, by_rules_only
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
    return said(trial_name(one_line(result.case), result.trial))


def show_findings(screen: Screen, errors: list[Finding], indent: int, limit: int = _FINDINGS_SHOWN) -> None:
    for finding in errors[:limit]:
        score = term(finding.score)
        about = joined(", ", [msg("step {n}", n=finding.step), score]) if finding.step else score
        screen.line(joined(": ", [about, brief_message(finding.message, 400)]), indent=indent)
    if len(errors) > limit:
        screen.line(plural("and {n:,} more finding", "and {n:,} more findings", len(errors) - limit), "dim", indent)


def _show_failures(screen: Screen, results: list[Result], limit: int | None) -> None:
    failed = [result for result in results if result.status == "failed" and not result.waived]
    for result in failed[:limit]:
        screen.line(f"✗ {name_of(result)}", "red", 2)
        show_findings(screen, result.errors, 6)
        # Such a warning says that the case ended at the call, and how to let the real tool run.
        unmocked = {error.event for error in result.errors if error.kind == "fixture_missing"}
        show_findings(screen, [f for f in result.findings if f.kind == "real_tool" and f.event in unmocked], 6)
    if limit and len(failed) > limit:
        screen.line(
            msg(
                "… and {n} more failures. --verbose lists them, and `harness triage` groups them.",
                n=len(failed) - limit,
            ),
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
                msg(
                    "✓ {case} now passes. Remove its waiver from waivers.json: {reason}",
                    case=one_line(case),
                    reason=trials[0].waived,
                ),
                "green",
                2,
            )
        else:
            screen.line(
                msg("~ {case} is an expected failure: {text}", case=one_line(case), text=trials[0].waived), "dim", 2
            )


def show_gaps(screen: Screen, results: list[Result], *, remedy: bool = True) -> None:
    """Stale and errored results, with those that share a reason listed once."""
    groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        if result.incomplete:
            groups[result.status, result.reason or ""].append(result)
    for (status, reason), members in list(groups.items())[:MAX_LISTED]:
        screen.line(msg("! {title}: {text}", title=term(status), text=some(list(map(name_of, members)))), "yellow", 2)
        screen.line(reason, indent=6)
    if len(groups) > MAX_LISTED:
        screen.line(msg("… and {n} more reasons.", n=len(groups) - MAX_LISTED), "dim", 2)
    if remedy and (stale := [result for result in results if result.status == "stale"]):
        few = len({result.case for result in stale}) <= 12
        trials = max(result.trial for result in stale) + 1
        options = ("--record", "missing", *(("--trials", str(trials)) if trials > 1 else ()))
        whole = command("stress" if stale[0].stress else "run", stale[0].label, *options)
        screen.line(
            msg("Record just these: {command}", command=rerun(stale, "--record", "missing") if few else whole),
            "cyan",
            2,
        )


def _show_unchecked(screen: Screen, results: list[Result]) -> None:
    """Those that share a reason are listed once."""
    groups: dict[str, list[str]] = defaultdict(list)
    for result in (result for result in results if result.unchecked or result.status == "unchecked"):
        groups[joined("; ", [*result.unchecked, *filter(None, [result.reason])])].append(name_of(result))
    for what, names in list(groups.items())[:8]:
        screen.line(msg("? {case}: unchecked: {reason}", case=some(names), reason=brief_message(what)), "yellow", 2)
    if more := sum(map(len, list(groups.values())[8:])):
        screen.line(msg("… and {n} more with something unchecked.", n=more), "dim", 2)


def _show_summary(screen: Screen, run: Run) -> None:
    summary = run.summary
    statuses = [msg("{n} {status}", n=summary[s], status=term(s)) for s in STATUSES if summary[s] or s == "passed"]
    trials = counted(summary["trials"], "trial") if summary["trials"] != summary["cases"] else ""
    style = {0: "green", 1: "red"}.get(run.exit_code, "yellow")
    line = deferred("{cases}: {counts}. Pass rate {rate}.")
    if (gaps := summary["stale"] + summary["error"]) and summary["pass_rate"] is not None:
        line = partial(deferred("{cases}: {counts}. Pass rate {rate}, not counting {n} with no result."), n=gaps)
    screen.line(
        line(
            cases=bracketed(counted(summary["cases"], "case"), trials),
            counts=joined(", ", statuses),
            rate=percent(summary["pass_rate"]),
        ),
        style,
        2,
    )
    if summary["pass_rate"] is None:
        return
    labels = score_labels()
    means = summary.get("values", {})
    rates = {name: rate for name, rate in summary["scores"].items() if rate is not None or name not in means}
    shown = {name: f"{said(labels[name]) if name in labels else name} {percent(rate)}" for name, rate in rates.items()}
    if by_rules_only(run.results):
        shown["grounded"] = said(msg("{score}, by rules only", score=shown["grounded"]))
    screen.line(" · ".join(shown.values()), indent=2)
    if means:
        cases = {name: len({result.case for result in run.results if name in result.values}) for name in means}
        each = (said(over(f"{name} {grade(value)}", cases[name], summary["cases"])) for name, value in means.items())
        screen.line(msg("Means: {means}", means=" · ".join(each)), indent=2)
    if len(summary["pass_hat_k"]) > 1:
        screen.line(" · ".join(f"pass^{k} {rate:.3f}" for k, rate in summary["pass_hat_k"].items()), indent=2)
    spent = [counted(summary["steps"] or 0, "step"), counted(summary["tool_calls"] or 0, "tool call")]
    if summary["input_tokens"] is not None:
        spent.append(
            msg(
                "{sent} tokens in, {received} out",
                sent=number(summary["input_tokens"]),
                received=number(summary["output_tokens"]),
            )
        )
    spent.append(msg("cost {cost}", cost=money(summary["cost_usd"])))
    spent += [msg("judge {cost}", cost=money(summary["judge_cost_usd"]))] if "judge_cost_usd" in summary else []
    spent += [msg("simulated user {cost}", cost=money(summary["user_cost_usd"]))] if "user_cost_usd" in summary else []
    screen.line(" · ".join(map(said, spent)), "dim", 2)


def show_stress(screen: Screen, sides: list[tuple[str, list[Result]]]) -> None:
    from harness.stress.outcomes import describe, table_of

    tables = [table_of(results) for _, results in sides]
    keys = dict.fromkeys(key for table in tables for key in table)
    if keys:
        rows = [[tool, fault, *(describe(table.get((tool, fault))) for table in tables)] for tool, fault in keys]
        screen.table([[msg("Tool"), msg("Fault"), *(name for name, _ in sides)], *rows], left=len(sides) + 2)
        screen.line()


def show_triage(screen: Screen, triage: "Triage") -> None:
    total = sum(len(group.members) for group in triage.groups)
    screen.line(
        msg("{failures} in {groups}", failures=counted(total, "failure"), groups=counted(len(triage.groups), "group")),
        "bold",
    )
    for group in triage.groups:
        result, cause = group.example
        size = [str(len(group.members))]
        if group.before is not None:
            size += [msg("was {n}", n=group.before), *[msg("grew")] * (len(group.members) > group.before)]
        title = f"{said(group.about.title)} [{said(group.about.family)}]"
        screen.line()
        screen.line(joined(": ", [bracketed(group.name, joined(", ", size)), title]), "red" if group.new else "bold")
        if group.new:
            screen.line(msg("new:     {cases}", cases=some(group.new)), indent=2)
        screen.line(msg("cases:   {cases}", cases=some(group.cases)), indent=2)
        example = joined(": ", [at_step(name_of(result), cause.step), brief_message(cause.message, 300)])
        screen.line(msg("example: {example}", example=example), indent=2)
        fix = deferred("fix:     {fix} Guard: {guard}.") if group.about.guard else deferred("fix:     {fix}")
        screen.line(fix(fix=group.about.fix, guard=group.about.guard), indent=2)
        if result.agent != LOGS and not result.stress:
            cases = [word for case in group.cases for word in ("--case", case)]
            rerun_it = command("run", result.label, *(cases if group.regrouped else ("--group", group.name)))
            screen.line(msg("rerun:   {command}", command=rerun_it), "cyan", 2)
    if triage.lucky:
        screen.line()
        screen.line(
            msg("Lucky passes: the right answer with no evidence behind it ({n})", n=len(triage.lucky)), "yellow"
        )
        for result, why in triage.lucky[:MAX_LISTED]:
            screen.line(joined(": ", [name_of(result), brief_message(why)]), indent=2)
