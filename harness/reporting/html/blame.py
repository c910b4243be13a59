"""The page of `harness blame`."""

from harness.blame.findings import Blame
from harness.reporting.html.templates import render
from harness.reporting.terminal_blame import heading, spent
from harness.text.redaction import PageRedactor


def blame_page(found: Blame, save: str | None, language: str = "auto", *, redact: bool = False) -> str:
    """`save` is the command that writes the mended prompt."""
    by_place = {place: edit for edit in found.mixer.edits if edit.kind == "prompt" for place in edit.place}
    return render(
        "blame.html",
        [],
        language,
        PageRedactor() if redact else None,
        found=found,
        by_place=by_place,
        heading=heading(found),
        spent=spent(found),
        save=save,
    )
