"""Cases in a spreadsheet: one a row, and a key or a dotted path for each column."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.errors import HarnessError, suggest
from harness.files.reading import parse_json
from harness.files.tables import Table, Unusable, column_letters, read_tables, unheaded
from harness.messages import joined, msg
from harness.project.cases import FREE_KEYS, SHORT_KEYS, TEXT_KEYS, Case
from harness.project.validation import cause_of, keys_at
from harness.text import jsontext

KeyPath = tuple[str, ...]
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "备注")
_LISTS_OF_NAMES = ("tags", "expected_tool", "forbid", "calls", "outcome")
_SEVERAL = r"[,;|\n，；、]|[\u3400-\u9fff]{2}[/ ][\u3400-\u9fff]{2}"
_THOUSANDS = r"\b[1-9]\d{0,2}(?:,\d{3})+\b"
_FLAGS = {"是": True, "否": False}
_SHORT_FOR = {
    "expected_tool": ("expect", "calls"),
    "expected_args": ("expect", "calls"),
    "expected_answer": ("expect", "answer"),
    "expected_behavior": ("expect", "rubric"),
    "mock_output": ("mocks",),
}


@dataclass
class Row:
    table: Table
    number: int
    cells: dict[int, str]

    def place(self, column: int | None = None) -> str:
        name = self.table.header[column].strip() if column is not None and column < len(self.table.header) else ""
        if column is None:
            return msg("{place}, row {n}", place=self.table.place, n=self.number)
        letters = column_letters(column) + f" ({name})" * bool(name)
        return msg("{place}, row {n}, column {column}", place=self.table.place, n=self.number, column=letters)

    def place_of(self, word: str) -> str:
        """Of the cell, or the column, that holds the word."""
        holders = (n for n, cell in self.cells.items() if word in cell or word in self.table.header[n])
        return self.place(next(holders, None))


def cases_in_sheet(path: Path, doubts: list[str]) -> Iterator[tuple[Case, Row]]:
    """A sheet with no header of cases holds data, and gives none. If it comes near to one, that goes into `doubts`."""
    for table in read_tables(path, _may_be_header):
        if not _is_header(table.header):
            doubts.append(
                msg(
                    '{place} looks like cases, but is not read: it needs an "id" and an "input" column.',
                    place=table.place,
                )
            )
            continue
        columns = _columns(table)
        if not any(text.strip() for texts in table.rows.values() for text in texts):
            doubts.append(msg("{place} holds no cases.", place=table.place))
        for number, texts in table.rows.items():
            row = Row(table, number, {n: text.strip() for n, text in enumerate(texts) if text.strip()})
            for index, text in enumerate(texts):
                if isinstance(text, Unusable):
                    raise HarnessError(joined(": ", [row.place(index), text.why]))
            if 0 not in columns and row.cells.get(0, "").isdecimal():  # The index that pandas writes.
                del row.cells[0]
            if row.cells and list(row.cells.values()) != [name.strip() for name in table.header if name.strip()]:
                yield _case(row, columns), row


def _path(heading: str) -> KeyPath:
    """Our own keys are read in any letter case. The names of tools, arguments and state are kept."""
    path: list[str] = []
    for part in unicodedata.normalize("NFKC", heading).strip().split("."):
        theirs = not FREE_KEYS.isdisjoint(path) or path[-1:] in (["mocks"], ["counts"], ["actions"])
        path.append(part.strip() if theirs else re.sub(r"[\s-]+", "_", part.strip().lower()))
    return ("metadata", *path) if len(path) == 1 and path[0] in _REMARKS else tuple(path)


def _may_be_header(cells: list[str]) -> bool:
    names = [_path(cell)[0] for cell in cells if cell.strip()]
    return _is_header(cells) or (len(names) > 1 and not SHORT_KEYS.isdisjoint(names))


def _is_header(cells: list[str]) -> bool:
    """One that lacks id or input, but has a column that only cases have, is a header with a mistake in it."""
    paths = [_path(cell) for cell in cells]
    only_ours = [
        path for path in paths if path[0] in ("expected_tool", "mock_output") or path[:1] == ("expect",) != path
    ]
    return {("id",), ("input",)} <= set(paths) or (bool(only_ours) and sum(map(any, paths)) > 2)


def _columns(table: Table) -> dict[int, KeyPath]:
    header = Row(table, table.header_row, {})
    columns = {index: _path(heading) for index, heading in enumerate(table.header) if heading.strip()}
    for index, path in columns.items():
        if path[0] not in (known := [*keys_at(Case, []), *SHORT_KEYS]):
            hint = suggest(path[0], known) if len(path[0]) > 2 else ""
            raise HarnessError(
                msg(
                    '{place}: unknown column.{hint} To carry it along unscored, name it "metadata.{name}".',
                    place=header.place(index),
                    hint=hint,
                    name=table.header[index].strip(),
                )
            )
        if list(columns.values()).index(path) != list(columns).index(index):
            raise HarnessError(msg("{place}: this column is there twice. Keep one of them", place=header.place(index)))
    for name in ("id", "input"):
        if (name,) not in columns.values():
            raise HarnessError(msg('{place}: the header has no "{name}" column', place=header.place(), name=name))
    return columns


def _case(row: Row, columns: dict[int, KeyPath]) -> Case:
    data: dict[str, Any] = {}
    for index in (index for index in row.cells if index not in columns):
        raise unheaded(row.place(index))
    for index in sorted(row.cells, key=lambda index: len(columns[index])):
        holder = data
        for key in columns[index][:-1]:
            if not isinstance(holder := holder.setdefault(key, {}), dict):
                raise HarnessError(
                    msg('{place}: another column already gives "{key}" as a whole', place=row.place(index), key=key)
                )
        holder[columns[index][-1]] = _value(row.cells[index], columns[index], row.place(index))
    try:
        return Case.model_validate(data)
    except ValidationError as error:
        problem = dict(error.errors()[0])
        cause = cause_of(Case, problem)[0]
        raise HarnessError(joined(": ", [row.place(_column_of(problem["loc"], cause, row, columns)), cause])) from None


def _column_of(location: Any, cause: str, row: Row, columns: dict[int, KeyPath]) -> int | None:
    keys = [key for key in location if isinstance(key, str)]

    def nearness(index: int) -> tuple[int, bool]:
        path = _SHORT_FOR.get(columns[index][0], columns[index])
        shared = next(
            (n for n, (a, b) in enumerate(zip(path, keys, strict=False)) if a != b), min(len(path), len(keys))
        )
        return shared or int(f'"{columns[index][0]}' in cause), index in row.cells

    best = max(columns, key=nearness)
    return best if nearness(best)[0] else None


def _value(text: str, path: KeyPath, place: str) -> Any:
    key, theirs = path[-1], not FREE_KEYS.isdisjoint(path)
    is_text = key in TEXT_KEYS and not theirs
    opens_as_json = re.match(r"""\[\s*["“'‘{]""", text) or (re.match(r"""\{\s*["“'‘]""", text) and not is_text)
    if opens_as_json and key not in ("id", "description", "regex", "equals"):
        try:
            return parse_json(text, msg("the cell"))
        except HarnessError as error:
            raise HarnessError(joined(": ", [place, str(error)])) from None
    try:
        value = jsontext.loads(text)
    except ValueError:
        value = text
    if (
        isinstance(value, list)
        and key not in ("id", "description", "equals")
        and (theirs or key != "regex" or '"' in text)
    ):
        return value
    if key in _LISTS_OF_NAMES and not theirs:
        return [name.strip() for name in re.split(r"[,;|\n，；、]", text) if name.strip()]
    if is_text and key in ("excludes", "any_of") and re.search(_SEVERAL, re.sub(_THOUSANDS, "0", text)):
        raise HarnessError(
            msg('{place}: this could be one text or several. Write a JSON list, such as ["one", "two"]', place=place)
        )
    if is_text:
        return value if key == "input" and isinstance(value, dict) and "say" in value else text
    if re.fullmatch(rf"-?{_THOUSANDS}(\.\d+)?", text):
        return jsontext.loads(text.replace(",", ""))
    return _FLAGS.get(text, value) if not theirs else value
