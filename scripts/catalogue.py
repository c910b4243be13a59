"""Brings the Chinese catalogue up to date with the code. `nox -s messages` runs it.

An id that the code no longer has is retired and never dropped, since stored runs may hold it.
"""

import ast
import io
from pathlib import Path

from babel.messages.catalog import Catalog, Message
from babel.messages.extract import extract
from babel.messages.pofile import read_po, write_po

from harness.messages import STORED, catalogue_path

PACKAGE = Path(__file__).parent.parent / "harness"
CATALOGUE = Path(catalogue_path("zh"))
KEYWORDS = {"msg": None, "deferred": None, "joined": None, "plural": (1, 2)}
# What these say is only shown, so it is no pattern for stored English, where a user's own words may look like it.
ONLY_SHOWN = ("api", "blame", "cli", "comparing", "history", "reporting", "stress", "triage")
MECHANISM = ("messages.py", "stored_english.py")
HEADER = r"""# The Chinese of react-harness. `nox -s messages` adds new ids and retires old ones, which must stay.
# An entry marked "stored" is also a pattern by which stored_english.py reads English that was kept with no id.
msgid ""
msgstr ""
"Language: zh\n"
"Content-Type: text/plain; charset=utf-8\n"
"Plural-Forms: nplurals=1; plural=0;\n"

"""


def calls_in_python(file, keywords, comment_tags, options):
    """An extractor for Babel, whose own misses a call inside another, and passes over an f-string in silence."""
    for node in ast.walk(ast.parse(file.read())):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in keywords:
            ids = node.args[: len(KEYWORDS[node.func.id] or (1,))]
            if all(isinstance(part, ast.Constant) for part in ids):
                yield node.lineno, node.func.id, tuple(part.value for part in ids), []
            elif Path(file.name).name not in MECHANISM:
                raise SystemExit(f"{file.name}, line {node.lineno}: an id must be written out")


def worded_calls(file, keywords, comment_tags, options):
    """Without the marks, such as a line break, that are the same in every language."""
    return (call for call in calls_in_python(file, keywords, comment_tags, options) if call[2][0].strip())


def extracted():
    """Each id in the code, or the two of a plural, and whether a file may come to hold it."""
    found = {}
    for pattern, method in (("*.py", worded_calls), ("*.html", "jinja2.ext:babel_extract")):
        for path in sorted(PACKAGE.rglob(pattern)):
            stored = path.relative_to(PACKAGE).parts[0] not in ONLY_SHOWN
            with path.open("rb") as file:
                for _, ids, *_ in extract(method, file, KEYWORDS, options={"silent": "false"}):
                    found[ids] = found.get(ids) or stored
    return found


def forms(ids):
    return (ids,) if isinstance(ids, str) else tuple(ids)


def read():
    with CATALOGUE.open("rb") as file:
        return read_po(file)


def updated(old):
    """The catalogue's new text. An id that comes back, or becomes one form of a plural, keeps its translation."""
    entries = [entry for entry in (*old.obsolete.values(), *old) if entry.id]
    known = {form: entry for entry in entries for form in forms(entry.id)}
    live = extracted()
    in_plurals = {form for ids in live if not isinstance(ids, str) for form in ids}
    live = {ids: stored for ids, stored in live.items() if ids not in in_plurals}
    in_code = {form for ids in live for form in forms(ids)}
    retired = [form for form in known if form not in in_code and forms(known[form].string)[0]]
    new = Catalog("zh")
    for ids in sorted([*live, *retired], key=forms):
        was = next((known[form] for form in forms(ids) if form in known), Message(ids, ""))
        text = forms(was.string)[0]
        comments = dict.fromkeys([*was.user_comments, *[STORED] * live.get(ids, False)])
        entry = Message(ids, text if isinstance(ids, str) else (text,), user_comments=list(comments))
        entry.flags = was.flags & {"fuzzy"}  # Which others Babel adds depends on its version.
        (new if ids in live else new.obsolete)[ids] = entry
    written = io.BytesIO()
    write_po(written, new, width=None, omit_header=True)
    return HEADER + written.getvalue().decode().strip() + "\n"


if __name__ == "__main__":
    CATALOGUE.write_text(updated(read()), encoding="utf-8", newline="\n")
    for entry in read():
        if entry.id and not forms(entry.string)[0]:
            print(f"To translate: {forms(entry.id)[0]}")
