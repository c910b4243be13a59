"""What `harness cover` will do, or found, in the terminal."""

from harness.cover.findings import Coverage, Covered, Status
from harness.cover.rules import PROMPT
from harness.files.reading import shown
from harness.messages import joined, msg, plural
from harness.reporting.display import brief_message, most_spent, one_line, some
from harness.reporting.screen import Screen
from harness.reporting.terminal_blame import spent
from harness.shell import command
from harness.text import jsontext

TITLES: dict[Status, str] = {"guarded": msg("Guarded"), "unguarded": msg("Unguarded"), "unsettled": msg("Unsettled")}
MEANINGS: dict[Status, str] = {
    "guarded": msg("A case breaks without it."),
    "unguarded": msg("No case was seen to break without it. Either no case needs it, or the model keeps it unasked."),
    "unsettled": msg("The runs did not reach it, or could not tell."),
}
KEPT_UNASKED = msg("the model kept it unasked")
SUSPECTS = msg("These written cases fail with their rule in place. Each may be a real fault, or a wrong case:")
LEFT_OUT = msg("These cases can guard nothing:")
_STYLES = {"guarded": "green", "unguarded": "red", "unsettled": "yellow"}


def heading(found: Coverage) -> str:
    return plural(
        "{name}: cases guard {guarded} of {n} rule",
        "{name}: cases guard {guarded} of {n} rules",
        len(found.rules),
        name=found.name,
        guarded=len(found.having("guarded")),
    )


def wrote(found: Coverage) -> str | None:
    if not found.path:
        return None
    return plural(
        "Wrote {n} proven case to {path}. Review it, then record it: {command}",
        "Wrote {n} proven cases to {path}. Review them, then record them: {command}",
        len(found.written),
        path=shown(found.path),
        command=command("check", found.name),
    )


def show_plan(screen: Screen, found: Coverage) -> None:
    screen.line(
        msg("{name}: rules: {rules}, cases: {cases}", name=found.name, rules=len(found.rules), cases=found.cases),
        "bold",
    )
    for covered in found.rules:
        screen.line(_rule(covered), indent=4)
    if not (found.rules and found.cases):
        screen.line(
            msg("A prompt that is in your code is read from a recording, or from the first live run."), indent=2
        )
    screen.line(most_spent(found.budget, found.cost_of_a_run))


def show_coverage(screen: Screen, found: Coverage, write: str | None) -> None:
    screen.line(heading(found), "bold")
    for status, title in TITLES.items():
        if rules := found.having(status):
            screen.line(joined(": ", [title, MEANINGS[status]]), _STYLES[status], 2)
        for covered in rules:
            screen.line(_rule(covered), indent=4)
            if covered.cases or covered.kept_unasked:
                screen.line(some(list(map(one_line, covered.cases))) if covered.cases else KEPT_UNASKED, "dim", 6)
    if found.left_out:
        screen.line(LEFT_OUT, "yellow", 2)
    for case, reason in found.left_out.items():
        screen.line(joined(": ", [one_line(case), brief_message(reason, 300)]), indent=4)
    if found.suspects:
        screen.line(SUSPECTS, "yellow", 2)
    for suspect in found.suspects:
        screen.line(one_line(suspect.rule.text, 200), indent=4)
        for line in (jsontext.brief(suspect.case["input"], 300), *suspect.findings[:2]):
            screen.line(brief_message(line, 300), "dim", 6)
    for note in dict.fromkeys(found.notes):
        screen.line(note, "yellow")
    screen.line(spent(found), "dim")
    if said := wrote(found):
        screen.line(said, "cyan")
    elif write and found.having("unguarded"):
        screen.line(msg("To have cases written for the unguarded rules: {command}", command=write), "cyan")


def _rule(covered: Covered) -> str:
    source = "" if covered.rule.source == PROMPT else f"{one_line(covered.rule.source)}: "
    return source + one_line(covered.rule.text, 400)
