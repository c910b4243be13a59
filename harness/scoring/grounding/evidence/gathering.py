"""Turns what the agent was shown into facts. A value gives the same facts whichever notation it came in."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from harness.scoring.grounding import lexicon, units
from harness.scoring.grounding.evidence.facts import Column, Fact, Origin, Path, Row
from harness.scoring.grounding.evidence.rules import rule_at
from harness.scoring.grounding.evidence.store import IN_MEDIA, Evidence
from harness.scoring.grounding.reading.mentions import Mention, narrow, scan
from harness.text import lazy, shapes
from harness.text.layouts import read_layout
from harness.trace import ToolCall

SHORT = 60
KEYS = "#key"
"""The column that holds a record's keys, where those are data: {"Paris": ..., "Rome": ...}."""
_NUMERAL = lazy.pattern(r"-?(?:0|[1-9]\d{0,40})(?:\.\d+)?(?:e[+-]?\d\d?)?")
_FLAGS = dict.fromkeys(lexicon.listed("yes"), True) | dict.fromkeys(lexicon.listed("no"), False)
_NULLS = ("", "null", "None", "~")
_WEEKDAYS = frozenset(lexicon.listed("weekdays"))
_EPOCH_RANGE = (10**9, 2.2 * 10**9)
_MAX_DEPTH = 60


class Gatherer:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._tools: dict[str, tuple[Column, list[Row]]] = {}
        self._event = self._depth = 0
        self._origin: Origin = "result"

    def prose(self, event: int, text: str, origin: Origin) -> None:
        self._event, self._origin = event, origin
        self.evidence.add_text(text)
        if origin == "user":
            self.evidence.said.append((event, narrow(text).lower()))
        first = len(self.evidence.facts)
        self._mentions(text, _scan_prompt(text), None, Column(""), None, whole=False)
        for place, rule in _rules_in(text) if origin == "system" else ():
            self.evidence.rules[self.evidence.facts[first + place]] = rule

    def call(self, call: ToolCall, result: int, value: Any) -> Row:
        """A call's arguments and the value in its result, which is that event, are one row."""
        column, calls = self._tools.setdefault(call.tool, (Column(call.tool), []))
        row = self._open(None, calls)
        self._event, self._origin = call.id, "argument"
        self._walk(call.args, None, Column(call.tool), row, None)
        self._event, self._origin = result, "result"
        self._walk(value, None, column, row, None)
        row.end = len(self.evidence.facts)
        self.evidence.has_rows |= len(self._tools) > 1
        return row

    def _open(self, parent: Row | None, table: list[Row]) -> Row:
        self.evidence.has_rows |= bool(table)
        table.append(Row(parent, table, len(self.evidence.facts)))
        return table[-1]

    def _add(
        self,
        kind: str,
        value: Any,
        text: str,
        path: Path,
        column: Column,
        row: Row | None,
        whole: bool = True,
        unit: str | None = None,
    ) -> None:
        evidence = self.evidence
        position = len(evidence.facts)
        evidence.add(Fact(kind, value, text, self._event, self._origin, path, column, row, position, whole, unit))

    def _walk(self, value: Any, path: Path, column: Column, row: Row, unit: str | None) -> None:
        kind = type(value)
        if kind is str:
            self._string(value, path, column, row, unit)
        elif kind is int or kind is float:
            self._number(value, str(value), path, column, row, unit)
        elif value is None:
            self._add("null", None, "null", path, column, row)
        elif kind is bool:
            self._add("flag", value, "true" if value else "false", path, column, row)
        elif (kind is list or "content" in value) and (inner := shapes.opened(value)) is not value:
            self._walk(inner, path, column, row, unit)
        elif self._depth > _MAX_DEPTH or ("type" in value and shapes.is_media(value)):
            self.evidence.doubt = IN_MEDIA
        else:
            self._depth += 1
            (self._record if kind is dict else self._list)(value, path, column, row, unit)
            self._depth -= 1

    def _list(self, items: list[Any], path: Path, column: Column, row: Row, unit: str | None) -> None:
        self._add("list", len(items), f"{len(items)} items", path, column, row, False)
        table: list[Row] = []
        tuples = len(items) > 1 and _are_tuples(items)
        for index, item in enumerate(items):
            inner = self._open(row, table) if len(items) > 1 else row
            if tuples:
                for place, cell in enumerate(item):
                    self._walk(cell, ((path, index), place), column.child(str(place)), inner, unit)
            else:
                self._walk(item, (path, index), column, inner, unit)
            inner.end = len(self.evidence.facts)

    def _side_by_side(
        self, lists: dict[str, list[Any]], path: Path, column: Column, row: Row, unit: str | None
    ) -> None:
        """Lists of one length, as in {"day": [...], "high": [...]}, are the columns of a table."""
        table: list[Row] = []
        for index, cells in enumerate(zip(*lists.values(), strict=True)):
            inner = self._open(row, table)
            for key, cell in zip(lists, cells, strict=True):
                self._walk(cell, ((path, key), index), column.child(key), inner, unit)
            inner.end = len(self.evidence.facts)

    def _record(self, record: dict[str, Any], path: Path, column: Column, row: Row, unit: str | None) -> None:
        stated = record.get("currency") or record.get("unit")
        if isinstance(stated, str):
            unit = units.IN_KEYS.get(stated.lower(), unit)
        if len(record) > 1 and _is_keyed(record):
            self._add("list", len(record), f"{len(record)} items", path, column, row, False)
            table: list[Row] = []
            for key, item in record.items():
                inner = self._open(row, table)
                self._string(key, (path, key), column.child(KEYS), inner, None)
                self._walk(item, (path, key), column, inner, unit)
                inner.end = len(self.evidence.facts)
            return
        label = record.get("name") if len(record) == 2 and "value" in record else None
        lists = _parallel_lists(record) if list in map(type, record.values()) else {}
        if lists:
            self._side_by_side(lists, path, column, row, unit)
        for key, item in record.items():
            name = label.strip() if key == "value" and isinstance(label, str) else key
            child = column.children.get(name)
            if child is None or key in lists:
                child = column.child(name)
                if self._origin == "result":
                    self.evidence.add_text(f"{key} {' '.join(lexicon.key_words(key))}")
            if not key.isalpha() and (found := _scan_value(key)):
                self._mentions(key, found, (path, key), column.child(KEYS), row, whole=False)
            if key not in lists:
                self._walk(item, (path, key), child, row, unit)

    def _string(self, text: str, path: Path, column: Column, row: Row, unit: str | None) -> None:
        if text in _NULLS:
            self._add("null", None, "null" if text else "empty", path, column, row)
        elif len(text) <= 5 and text.lower() in _FLAGS:
            self._add("flag", _FLAGS[text.lower()], text, path, column, row)
        elif _NUMERAL.fullmatch(text):
            self._number(int(text) if text.lstrip("-").isdigit() else float(text), text, path, column, row, unit)
        elif len(text) > 20 and shapes.is_media(text):
            self.evidence.doubt = IN_MEDIA
        elif self._origin == "argument" and len(text) > SHORT:
            self._origin = "written"
            self._mentions(text, scan(narrow(text)), path, column, None, whole=False)
            self._origin = "argument"
        elif (inner := _structure_in(text)) != text:
            if path is None and not text.startswith(("{", "[")):
                self.evidence.add_text(text)
            self._walk(inner, path, column, row, unit)
        else:
            self._text(text, path, column, row)

    def _text(self, text: str, path: Path, column: Column, row: Row) -> None:
        if self._origin == "result":
            self.evidence.add_text(text)
        self._add("text", text, text, path, column, row, len(text) <= SHORT)
        if found := _scan_value(text) if len(text) <= 200 else scan(narrow(text)):
            lone = len(found) == 1 and found[0].end - found[0].start >= len(text) - 2
            self._mentions(text, found, path, column, row, whole=lone, short=len(text) <= 32)

    def _mentions(
        self,
        text: str,
        found: list[Mention],
        path: Path,
        column: Column,
        row: Row | None,
        *,
        whole: bool,
        short: bool = False,
    ) -> None:
        for mention in found:
            fills = whole or (short and mention.kind != "number")
            unit = mention.unit or (column.unit if fills else None)
            self._add(mention.kind, mention.value, text[mention.start : mention.end], path, column, row, fills, unit)

    def _number(self, value: float, text: str, path: Path, column: Column, row: Row, unit: str | None) -> None:
        if not abs(value) < 1e100:
            return
        # A record's currency or unit belongs only to its fields of that dimension.
        unit = column.unit or (unit if unit and column.dimension == units.DIMENSIONS[unit] else None)
        self._add("number", value, text, path, column, row, True, unit)
        if value < 10_000 or not text.isdigit():
            return
        self._add("id", text, text, path, column, row, False)
        seconds = value / 1000 if value > _EPOCH_RANGE[1] else value
        if _EPOCH_RANGE[0] <= seconds <= _EPOCH_RANGE[1] and "id" not in lexicon.key_words(column.key):
            moment = datetime.fromtimestamp(seconds, UTC)
            self._add("date", moment.timetuple()[:3], text, path, column, row, False, "sec")
            self._add("time", (moment.hour * 60 + moment.minute,), text, path, column, row, False, "sec")


def _structure_in(text: str) -> Any:
    if len(text) < 6 or not (
        "\n" in text or "=[" in text[:60] or "\\" in text or text[0] in "{[<" or text[-1] in "}])'"
    ):
        return text
    value = shapes.opened(text)
    if value != text:
        return value
    return read_layout(shapes.unescaped(text) if "\\n" in text or "\\u" in text else text)


@lru_cache(maxsize=64)
def _scan_prompt(text: str) -> list[Mention]:
    return scan(narrow(text))


@lru_cache(maxsize=64)
def _rules_in(text: str) -> list[tuple[int, frozenset[str]]]:
    found = ((place, rule_at(text, m)) for place, m in enumerate(_scan_prompt(text)) if m.kind == "number" and m.unit)
    return [(place, rule) for place, rule in found if rule is not None]


@lru_cache(maxsize=8192)
def _scan_value(text: str) -> list[Mention]:
    return scan(narrow(text))


def _is_flat(items: list[Any]) -> bool:
    return not any(isinstance(item, dict | list) for item in items)


def _parallel_lists(record: dict[str, Any]) -> dict[str, list[Any]]:
    lists = {key: item for key, item in record.items() if type(item) is list and len(item) > 3 and _is_flat(item)}
    return lists if len(lists) > 1 and len(set(map(len, lists.values()))) == 1 else {}


def _are_tuples(items: list[Any]) -> bool:
    """Whether each item is a row whose fields have places and no names, as a database returns them."""
    return all(type(item) is list and 1 < len(item) == len(items[0]) <= 30 and _is_flat(item) for item in items)


def _is_keyed(record: dict[str, Any]) -> bool:
    """Whether the keys are data, as in {"Paris": {...}, "Rome": {...}} or {"2026-03-02": 14, "2026-03-03": 9}."""
    first = next(iter(record.values()))
    if type(first) is dict and first:
        if all(type(item) is dict and item.keys() == first.keys() for item in record.values()):
            return True
    return all(map(_is_data, record))


@lru_cache(maxsize=4096)
def _is_data(key: str) -> bool:
    return key[:1].isdigit() or (key[-5:].isdigit() and len(key) > 5) or key.lower() in _WEEKDAYS
