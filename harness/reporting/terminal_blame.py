"""What `harness blame` will do, or found, in the terminal."""

from harness.blame.findings import Blame, Cause
from harness.blame.mixes import Edit
from harness.reporting.display import brief_message, counted, money, one_line, some
from harness.reporting.language import said
from harness.reporting.screen import Screen


def heading(found: Blame) -> str:
    counts = f"{counted(len(found.mixer.edits), 'edit')}, {len(found.broken)} broke, {len(found.fixed)} fixed"
    return f"{found.a_name} → {found.b_name}: {counts}"


def spent(found: Blame) -> str:
    return f"Used {found.runs} of {found.budget} runs. New calls cost {money(found.cost_usd)}."


def show_plan(screen: Screen, found: Blame) -> None:
    screen.line(heading(found), "bold")
    for edit in found.mixer.edits:
        _show_edit(screen, edit)
    for title, cases in (("Broke", found.broken), ("Fixed", found.fixed)):
        if cases:
            screen.line(f"{title}: {some(list(map(one_line, cases)))}", indent=2)
    _show_unpaired(screen, found)
    runs = found.budget if found.mixer.edits and found.broken + found.fixed else 0
    cost = found.cost_of_a_run and found.cost_of_a_run * runs
    screen.line(f"Would make at most {runs} runs, costing at most about {money(cost)}.")


def show_blame(screen: Screen, found: Blame, save: str | None) -> None:
    screen.line(heading(found), "bold")
    for cause in found.causes:
        _show_cause(screen, "Broke", cause, "red")
    for cause in found.fixes:
        _show_cause(screen, "Fixed", cause, "green")
    if found.reasons:
        screen.line("Unexplained:", "yellow", 2)
    for case, reason in found.reasons.items():
        screen.line(
            f"{one_line(case)} ({said('broke' if case in found.broken else 'fixed')}): {brief_message(reason, 300)}",
            indent=4,
        )
    _show_unpaired(screen, found)
    screen.line(spent(found), "dim")
    if left := found.unmended:
        screen.line(f"The prompt without the guilty edits may not mend: {some(list(map(one_line, left)))}", "yellow")
    if save:
        screen.line(f"To save the prompt without the guilty edits: {save}", "cyan")


def _show_unpaired(screen: Screen, found: Blame) -> None:
    if found.unpaired:
        screen.line("Left out, with no verdict on one side:", "yellow", 2)
    for case, reason in list(found.unpaired.items())[:8]:
        screen.line(f"{one_line(case)}: {brief_message(reason, 300)}", indent=4)
    if more := list(found.unpaired)[8:]:
        screen.line(some(list(map(one_line, more))), indent=4)


def _show_cause(screen: Screen, title: str, cause: Cause, style: str) -> None:
    screen.line(f"{title}: {', '.join(map(one_line, cause.cases))}", style, 2)
    if len(cause.edits) > 1:
        screen.line("Only these edits together do it:", "dim", 4)
    for edit in cause.edits:
        _show_edit(screen, edit)


def _show_edit(screen: Screen, edit: Edit) -> None:
    about = "" if edit.about == "prompt" else f"{said(edit.about)}: "
    for mark, text in (("-", edit.removed), ("+", edit.added)):
        if text:
            screen.line(f"{mark} {about}{one_line(text, 400)}", indent=4)
