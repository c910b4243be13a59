"""A gate's decision as Markdown that fits a pull-request comment."""

import re
from collections.abc import Iterator
from difflib import unified_diff
from itertools import starmap

from harness.comparing.comparison import Comparison
from harness.comparing.decision import Decision, GateResult
from harness.comparing.edits import variant_changes
from harness.comparing.pairing import Pair
from harness.messages import msg
from harness.reporting import rows
from harness.reporting.blocking import blocking_cases, culprit, what_it_did
from harness.reporting.display import at_step, inert, one_line, term
from harness.reporting.language import said
from harness.results.result import Result
from harness.text.secrets import without_keys
from harness.text.sentences import sentences
from harness.triage.root_cause import RootCause

MAX_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""
_LISTED = 20
_EDIT_LINES, _EDIT_WIDTH, _EDIT_CHARS = 40, 2000, 6000
_MARKS = {"pass": "✅", "regressed": "❌", "undecided": "❔", "incomplete": "⚠️"}


def text(value: str, limit: int = 240) -> str:
    """Inert: no markup, link, mention or table break survives."""
    escaped = re.sub(r"[\\`*\[\]|~#!$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])", r"\\\g<0>", one_line(value, limit))
    escaped = escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # Links and mentions are found after escapes are undone, so only an invisible break stops them.
    return re.sub(r"(?<![\w.])@|:(?=//)|(?<=www)\.", lambda found: found[0] + "&#8203;", escaped)


def ours(message: str, limit: int = 240) -> str:
    return text(said(message), limit)


def to_markdown(result: GateResult) -> str:
    mark = "🟡" if result.verdict == "pass" and (result.unconfirmed or result.risks) else _MARKS[result.verdict]
    title = msg("Agent gate: {verdict}", verdict=rows.headline(result))
    lines = [f"## {mark} {said(title)}", ""]
    size = 0
    for line in (line for decision in result.decisions for line in _section(decision)):
        size += len(line.encode()) + 1
        if size > MAX_BYTES:
            lines += ["", said(msg("Cut short. The HTML report has the rest."))]
            break
        lines.append(line)
    return "\n".join(lines) + "\n"


def _more(count: int) -> str:
    return " " + said(msg("and {n} more", n=count - _LISTED)) if count > _LISTED else ""


def _names(cases: list[str]) -> str:
    return ", ".join(text(case, 80) for case in cases[:_LISTED]) + _more(len(cases))


def _section(decision: Decision) -> Iterator[str]:
    comparison = decision.comparison
    headline = said(rows.headline(decision))
    yield f"### {ours(comparison.a_name)} → {ours(comparison.b_name)}: {headline}\n"
    yield from (f"⚠️ {ours(line, 600)}\n" for line in rows.risk_lines(decision)[:_LISTED])
    yield f"{said(rows.change_counts(comparison))}\n"
    for reason in decision.reasons:
        yield f"- **{said(term(reason.verdict))}**: {ours(reason.message, 500)}" + (
            f" ({_names(reason.cases)})" if reason.cases else ""
        )
    for lead, settle in decision.next_steps:
        yield f"\n{said(lead)}\n\n    {one_line(settle, 2000)}"
    pairs, blocking, notes = {p.case: p for p in comparison.pairs}, blocking_cases(decision), rows.case_notes(decision)
    steps = {
        case: found
        for case, reason in blocking.items()
        if case in pairs and (found := culprit(pairs[case], reason.kind))
    }
    yield from _cases(msg("Blocks the merge"), [(pairs[case], *found) for case, found in steps.items()], notes)
    yield from _with_cases(msg("Checks that were lost"), rows.lost_checks(decision.losses))
    yield from _with_cases(msg("Not checked"), comparison.unchecked)
    yield from _edits(comparison)
    if comparison.compared and not rows.any_moved(comparison):
        yield "\n" + ours(rows.nothing_moved(comparison))
    elif comparison.compared:
        head, *body = rows.score_rows(comparison)
        table = [list(map(ours, head)), ["---", "--:", "--:", "--:"], *(list(map(ours, row)) for row in body)]
        yield "\n" + "\n".join(f"| {' | '.join(row)} |" for row in table)
    for title, failing in rows.failing_groups(comparison).items():
        others = ((p, culprit(p, "" if p.change == "broke" else "worsened")) for p in failing if p.case not in steps)
        yield from _cases(title, [(pair, *found) for pair, found in others if found], notes)
    for change in ("fixed", "case_changed", "unpaired", "removed", "added"):
        if cases := comparison.cases(change):
            yield f"\n**{said(rows.CHANGE_TITLES[change])}**: {_names(cases)}"
    for waiver in decision.waivers[:_LISTED]:
        yield f"\n**{said(msg('Waived'))}** {text(waiver.name)}: {text(waiver.reason)}"
    for warning in comparison.warnings[:_LISTED]:
        yield f"\n> {said(msg('Note:'))} {ours(warning, 400)}"
    if len(comparison.warnings) > _LISTED:
        yield "\n> " + said(msg("And {n} more notes.", n=len(comparison.warnings) - _LISTED))
    yield f"\n{said(decision.sensitivity)}\n" * (decision.verdict == "pass")


def _with_cases(title: str, lines: dict[str, list[str]]) -> Iterator[str]:
    if lines:
        yield f"\n**{said(title)}**\n"
    yield from (f"- {ours(line)} ({_names(cases)})" for line, cases in list(lines.items())[:_LISTED])
    if len(lines) > _LISTED:
        yield f"-{_more(len(lines))}"


def _cases(title: str, found: list[tuple[Pair, Result, RootCause]], notes: dict[str, str]) -> Iterator[str]:
    if found:
        yield f"\n**{said(title)}**\n"
    for pair, result, cause in found[:_LISTED]:
        name = said(at_step(f"**{text(pair.case, 80)}**{rows.trial_counts(pair)}", cause.step))
        note = f" ({said(notes[pair.case])})" if pair.case in notes else ""
        yield f"- {name}: {ours(cause.message)}{note}"
        if (deed := what_it_did(result, cause)) and deed[2:-1][:60] not in cause.message:
            yield f"  - {text(deed)}"
    if len(found) > _LISTED:
        yield f"-{_more(len(found))}"


def _edits(comparison: Comparison) -> Iterator[str]:
    if not (comparison.a.results and comparison.b.results):
        return
    diffs = list(filter(None, starmap(_diff, comparison.prompts)))
    changes = variant_changes(comparison.a_variant, comparison.b_variant)
    if diffs or changes:
        yield f"\n**{said(msg('What was edited'))}**\n"
    for shown in diffs:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
        yield f"{fence}diff\n{shown}\n{fence}"
    yield from (f"- {ours(change, 600)}" for change in changes[:_LISTED])


def _diff(old: str, new: str) -> str:
    """A sentence to a line, since a prompt's own line may be a page long."""
    was, now = ([one.rstrip() for line in text.splitlines() for one in sentences(line) or [""]] for text in (old, new))
    lines = [inert(without_keys(line)) for line in list(unified_diff(was, now, n=1, lineterm=""))[3:]]
    shown = ["…" if line.startswith("@@") else line[:_EDIT_WIDTH] + "…" * (len(line) > _EDIT_WIDTH) for line in lines]
    return "\n".join(shown[:_EDIT_LINES] + ["…"] * (len(lines) > _EDIT_LINES))[:_EDIT_CHARS]
