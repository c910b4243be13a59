"""A comparison and a gate's decision in the terminal."""

from collections.abc import Mapping, Sequence

from harness.comparing.comparison import Comparison
from harness.comparing.decision import Decision, GateResult
from harness.comparing.pairing import Pair
from harness.messages import joined, msg
from harness.reporting import rows
from harness.reporting.blocking import blocking_cases, culprit, what_it_did
from harness.reporting.display import bracketed, brief_message, counted, one_line, some, term
from harness.reporting.experiments import against_one, choice_lines, contenders, grid_rows
from harness.reporting.language import said
from harness.reporting.screen import Screen
from harness.reporting.terminal_run import MAX_LISTED, show_findings, show_gaps, show_stress

_VERDICT_STYLES = {"pass": "green", "regressed": "red"}

_WAIVED = {
    "failure": msg("failure"),
    "removed": msg("removed"),
    "budget": msg("budget"),
    "edit": msg("edit"),
    "value": msg("value"),
    "check": msg("check"),
}


def show_comparisons(screen: Screen, comparisons: Sequence[Comparison]) -> None:
    if against_one(comparisons):
        if grid := grid_rows(found := contenders(comparisons)):
            screen.table(grid)
            screen.line(msg("★ No other passes as many cases for less."), "dim", 2)
        else:
            screen.table(rows.variant_rows(comparisons))
        for line, _ in choice_lines(found):
            screen.line(line, "cyan", 2)
        for comparison in comparisons:
            screen.line()
            _show_heading(screen, comparison)
            _show_cases(screen, comparison)
        return
    for comparison in comparisons:
        _show_heading(screen, comparison)
        if comparison.compared:
            screen.table([*rows.score_rows(comparison), *([*row, ""] for row in rows.figure_rows(comparison.figures))])
            screen.line()
        if tags := rows.tag_rows(comparison):
            screen.table([rows.TAG_HEAD, *tags])
            screen.line()
        show_stress(screen, [(comparison.a_name, comparison.a.results), (comparison.b_name, comparison.b.results)])
        _show_cases(screen, comparison)


def _show_heading(screen: Screen, comparison: Comparison) -> None:
    screen.line(
        joined(": ", [joined(" → ", [comparison.a_name, comparison.b_name]), rows.change_counts(comparison)]), "bold"
    )


def _show_cases(screen: Screen, comparison: Comparison, decision: Decision | None = None) -> None:
    notes = rows.case_notes(decision) if decision else {}
    for title, pairs in rows.failing_groups(comparison).items():
        _show_broken(screen, title, pairs, notes)
    for change in ("fixed", "case_changed", "added", "removed"):
        if cases := comparison.cases(change):
            listed = some([one_line(case) for case in cases], len(cases) if change == "fixed" else 30)
            screen.line(joined(": ", [rows.CHANGE_TITLES[change], listed]), "green" if change == "fixed" else "", 2)
    for pair in [
        pair for pair in comparison.pairs if pair.change == "unpaired" and not any(r.incomplete for r in pair.b)
    ][:MAX_LISTED]:
        screen.line(
            joined(": ", [msg("Unpaired"), one_line(pair.case), brief_message(pair.why_unpaired())]), "yellow", 2
        )
    losses = decision.losses if decision else [loss for found in comparison.losses.values() for loss in found]
    _show_with_cases(screen, rows.lost_checks(losses))
    _show_with_cases(screen, {msg("Not checked: {what}", what=what): c for what, c in comparison.unchecked.items()})
    skipped = decision and decision.not_reached
    for run in (comparison.b,) if decision else (comparison.a, comparison.b):
        show_gaps(screen, [r for r in run.results if not (skipped and r.status == "stale")], remedy=not decision)
    for line in rows.preference_lines(comparison):
        screen.line(line, indent=2)
    for warning in comparison.warnings:
        screen.line(warning, "yellow", 2)


def _show_with_cases(screen: Screen, lines: Mapping[str, list[str]]) -> None:
    for line, cases in list(lines.items())[:MAX_LISTED]:
        screen.line(f"{brief_message(line, 300)} [{said(some(list(map(one_line, cases))))}]", "yellow", 2)
    if len(lines) > MAX_LISTED:
        screen.line(msg("… and {n} more.", n=len(lines) - MAX_LISTED), "dim", 2)


def _show_broken(screen: Screen, title: str, pairs: list[Pair], notes: Mapping[str, str]) -> None:
    if pairs:
        screen.line(msg("{title}:", title=title), "red", 2)
    for pair in pairs[:MAX_LISTED]:
        note = f" [{said(notes[pair.case])}]" if pair.case in notes else ""
        name = bracketed(one_line(pair.case) + rows.trial_counts(pair), msg("critical") if pair.critical else "")
        screen.line(f"✗ {said(name)}{note}", "red", 4)
        show_findings(screen, rows.why_it_fails(pair), 8, limit=2)
    if len(pairs) > MAX_LISTED:
        screen.line(
            msg("and {names}", names=some([one_line(pair.case) for pair in pairs[MAX_LISTED:]], len(pairs))), indent=4
        )


def show_gate(screen: Screen, result: GateResult) -> None:
    for decision in result.decisions:
        _show_decision(screen, decision)
        screen.line()
    for note in result.notes:
        screen.line(note, "dim")
    headline = rows.headline(result)
    screen.line(msg("Verdict: {verdict}", verdict=headline), _VERDICT_STYLES.get(headline, "yellow"))


def show_culprit(screen: Screen, result: GateResult) -> None:
    """The step that went wrong in the case that blocks most."""
    for decision in (decision for decision in result.decisions if decision.verdict == result.verdict):
        for case, reason in blocking_cases(decision).items():
            if reason.verdict == result.verdict != "incomplete" and (
                found := culprit(decision.comparison.by_case[case], reason.kind)
            ):
                trial, cause = found
                where = (
                    msg("{case}, step {step}", case=one_line(case), step=cause.step) if cause.step else one_line(case)
                )
                screen.line(joined(": ", [where, brief_message(cause.message, 300)]), "red", 2)
                if did := what_it_did(trial, cause):
                    screen.line(brief_message(did, 300), indent=4)
                return


def _show_decision(screen: Screen, decision: Decision) -> None:
    comparison = decision.comparison
    _show_heading(screen, comparison)
    for line in rows.risk_lines(decision):
        screen.line(brief_message(line, 600), "yellow", 2)
    if comparison.compared:
        screen.table(rows.score_rows(comparison))
    _show_cases(screen, comparison, decision)
    for waiver in decision.waivers:
        screen.line(
            msg(
                "Waived ({kind}): {name}: {reason}",
                kind=_WAIVED[waiver.kind],
                name=one_line(waiver.name),
                reason=one_line(waiver.reason),
            ),
            indent=2,
        )
    for reason in decision.reasons:
        cases = joined(": ", [counted(len(reason.cases), "case"), some(list(map(one_line, reason.cases)))])
        # Its example is among the gaps above.
        message = reason.gist if reason.kind == "missing_results" and reason.gist else reason.message
        why = brief_message(message, 500) + (f" [{said(cases)}]" if reason.cases else "")
        screen.line(joined(": ", [term(reason.verdict), why]), _VERDICT_STYLES.get(reason.verdict, "yellow"), 2)
    for step in decision.next_steps:
        screen.line(joined(" ", step), "cyan", 2)
    if decision.verdict == "pass" and decision.unconfirmed:
        how = decision.repeat and msg("To find out: {command}", command=decision.repeat)
        screen.line(joined(" ", filter(None, [msg("So few breaks could be chance."), how])), "yellow", 2)
    if decision.verdict == "pass" and decision.sensitivity:
        screen.line(decision.sensitivity, "dim", 2)
