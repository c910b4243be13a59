"""Reads CSV, TSV and XLSX files as rows of text, as Excel shows them."""

import csv
import datetime
import io
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from harness.errors import HarnessError
from harness.files.reading import read_bytes, read_text, refuse_conflict_markers, shown
from harness.messages import msg

_SEPARATORS = ",\t;|"
_LINES_ABOVE_A_HEADER = 30
IsHeader = Callable[[list[str]], bool]


class Unusable(str):
    """In place of a cell's text, why it has none."""

    def __init__(self, why: str) -> None:
        self.why = why


class Table(NamedTuple):
    """`place` names the file and the sheet. `rows` are those under the header, by their number in a spreadsheet."""

    place: str
    header_row: int
    header: list[str]
    rows: dict[int, list[str]]


def read_tables(path: Path, is_header: IsHeader) -> list[Table]:
    """One for each sheet that has such a header near its top."""
    sheets = _workbook(path) if path.suffix.lower() == ".xlsx" else _delimited(path, is_header)
    tables = []
    for place, rows in sheets.items():
        top = next((n for n, row in enumerate(rows[:_LINES_ABOVE_A_HEADER], 1) if is_header(row)), None)
        if top:
            tables.append(Table(place, top, rows[top - 1], dict(enumerate(rows[top:], top + 1))))
    return tables


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def unheaded(place: str) -> HarnessError:
    return HarnessError(
        msg("{place}: this cell has no heading. If it belongs to the one before, quote that cell", place=place)
    )


def _delimited(path: Path, is_header: IsHeader) -> dict[str, list[list[str]]]:
    """The separator is the one under which some line is a header."""
    text = read_text(path)
    top = [line[:10_000] for line in text.split("\n", _LINES_ABOVE_A_HEADER)[:_LINES_ABOVE_A_HEADER]]
    fits = (mark for line in top for mark in _SEPARATORS if is_header(next(csv.reader([line], delimiter=mark), [])))
    if not (separator := next(fits, None)):
        return {}
    refuse_conflict_markers(text, path)
    _refuse_stray_quotes(text, separator, path)
    import pandas

    # With no header, pandas needs to be told how wide a row can be, and a row may span lines.
    width = 2 * max(line.count(separator) for line in text.split("\n")) + 2
    keep_all: dict[str, Any] = {"dtype": str, "na_filter": False, "skip_blank_lines": False, "index_col": False}
    try:
        frame = pandas.read_csv(io.StringIO(text), sep=separator, names=range(width), skipinitialspace=True, **keep_all)
    except pandas.errors.ParserError as error:
        raise HarnessError(
            msg("{path}: not a table: {detail}", path=shown(path), detail=str(error).rpartition("error: ")[2].strip())
        ) from None
    return {shown(path): frame.fillna("").to_numpy().tolist()}


def _refuse_stray_quotes(text: str, separator: str, path: Path) -> None:
    """pandas would let a quotation mark that is never closed swallow the rows up to the next one."""
    records, read = (
        csv.reader(
            io.StringIO(re.sub('" +(?=[,;|\\t\\n])', '"', text)),
            delimiter=separator,
            skipinitialspace=True,
            strict=True,
        ),
        0,
    )
    try:
        for _ in records:
            read += 1
    except csv.Error as error:
        if "field limit" not in str(error):
            raise HarnessError(
                msg("{path}, row {n}: a quotation mark is never closed, or not doubled", path=shown(path), n=read + 1)
            ) from None


def _workbook(path: Path) -> dict[str, list[list[str]]]:
    import pandas

    data = read_bytes(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            # Read by cell, since only its format tells 007 from 7. Formulas and their values are read apart.
            values, formulas = (
                pandas.ExcelFile(
                    io.BytesIO(data), "openpyxl", engine_kwargs={"read_only": False, "data_only": saved}
                ).book
                for saved in (True, False)
            )
    except Exception as error:  # openpyxl raises whatever its zip and XML readers do.
        raise HarnessError(
            msg(
                "{path}: not a workbook that can be read ({detail}). Save it again as .xlsx.",
                path=shown(path),
                detail=error,
            )
        ) from None
    return {
        msg('{path}, sheet "{sheet}"', path=shown(path), sheet=sheet.title): _rows(sheet, formulas[sheet.title])
        for sheet in values.worksheets
    }


def _rows(sheet: Any, formulas: Any) -> list[list[str]]:
    rows = [list(map(_as_shown, row)) for row in sheet.iter_rows(min_row=1, min_col=1)]
    for cell in (cell for row in formulas.rows for cell in row if cell.data_type == "f"):
        # A formula that came to empty text is saved with the type of text.
        if (saved := sheet[cell.coordinate]).value is None and saved.data_type == "n":
            rows[cell.row - 1][cell.column - 1] = Unusable(
                msg("its formula has no saved value. Open the workbook and save it")
            )
    for merged in sheet.merged_cells.ranges:
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def _as_shown(cell: Any) -> str:
    value, form = cell.value, cell.number_format or ""
    if cell.data_type == "e":
        return Unusable(msg("it holds the error {value}", value=value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        if "%" in form:
            return f"{value * 100:.15g}%"
        return f"{int(value):0{len(form) if set(form) == {'0'} else 1}}" if value % 1 == 0 else f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, datetime.time):
        return value.isoformat("seconds" if value.second else "minutes")
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n")
