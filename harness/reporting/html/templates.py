"""Fills in a page's template, with its style and script inside it."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import jinja2
from markupsafe import Markup

from harness import __version__
from harness.reporting import display
from harness.reporting.chinese import in_both
from harness.reporting.html.labels import LABELS
from harness.results.findings import FindingKind
from harness.scoring.registry import score_labels
from harness.shell import command
from harness.text import jsontext
from harness.text.redaction import PageRedactor

_HERE = Path(__file__).parent


def script_json(value: Any) -> Markup:
    """Nothing in it can close the script element that holds it."""
    return Markup(jsontext.dumps(value).decode().replace("<", "\\u003c"))


def render(
    template: str, scripts: Sequence[str], language: str, redactor: PageRedactor | None = None, **context: Any
) -> str:
    """A `redactor` sees each text as it is put in, so it misses a value that was split or cut short before."""
    redacted = redactor.text if redactor else str
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.finalize = lambda value: display.inert(redacted(value)) if type(value) is str else value
    script = "".join((_HERE / name).read_text(encoding="utf-8") for name in ("page.js", *scripts))
    kinds = {f"kind:{kind}": in_both(kind.replace("_", " ")) for kind in get_args(FindingKind)}
    environment.globals |= {"labels": LABELS | score_labels() | kinds, "display": display}
    environment.globals["in_both"] = lambda message: in_both(redacted(message))
    return environment.get_template(template).render(
        language=language,
        style=Markup((_HERE / "report.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        json=script_json,
        command=command,
        version=__version__,
        **context,
    )
