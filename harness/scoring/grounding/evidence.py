"""What the agent has seen, kept as structure: each value with its field and the rows that it sits in."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any

from harness.results.findings import Source
from harness.scoring.grounding import tables
from harness.scoring.grounding.layouts import structured
from harness.scoring.grounding.mentions import Mention, narrow, scan, scan_short
from harness.text import jsontext, lazy

Rows = tuple[tuple[int, int], ...]
"""(table, row) for every list that a value lies inside. The calls of one tool count as a table too."""
Scope = dict[int, set[int]]
"""For some tables, the rows that are being talked about."""

SHORT = 60
_WORD = lazy.pattern(r"[A-Za-z][A-Za-z\d]*")
_KEY_WORD = lazy.pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\x00-\u2fff]+")
_ACCENTED = lazy.pattern("[\xc0-\u024f\u1e00-\u1eff]")
_EPOCH_RANGE = (10**9, 2.2 * 10**9)


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    word = word.lower()
    word = word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word
    for ending in ("ing", "ure", "ed", "or", "er", "al", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= 4:
            return word[: -len(ending)]
    return word


@lru_cache(maxsize=4096)
def key_words(key: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _KEY_WORD.findall(key))


def unaccented(text: str) -> str:
    """Latin letters without their marks, one character for one."""
    return text if text.isascii() else _ACCENTED.sub(lambda found: unicodedata.normalize("NFD", found[0])[0], text)


@dataclass(slots=True, eq=False)
class Column:
    """One field across all the rows that have it. `parts` are values read out of its longer texts."""

    key: str
    own_words: frozenset[str]
    words: frozenset[str]
    unit: str | None
    dimension: str | None
    facts: list["Fact"] = field(default_factory=list)
    parts: list["Fact"] = field(default_factory=list)
    children: dict[str, "Column"] = field(default_factory=dict)

    def child(self, key: str) -> "Column":
        if key not in self.children:
            own, unit, dimension = _describe_key(key)
            if dimension is None and self.dimension in ("money", "temperature"):
                unit, dimension = self.unit, self.dimension
            self.children[key] = Column(key, own, own | self.words, unit, dimension)
        return self.children[key]


@lru_cache(maxsize=4096)
def _describe_key(key: str) -> tuple[frozenset[str], str | None, str | None]:
    words = key_words(key)
    unit = tables.KEY_UNITS.get(words[-1]) if words and (len(words) > 1 or len(words[0]) > 1) else None
    hint = next(filter(None, (tables.KEY_DIMENSIONS.get(w.removesuffix("s")) for w in reversed(words))), None)
    if unit == "ms" and hint == "speed":
        unit = "m/s"
    named = frozenset(stem(word) for word in words if word not in tables.KEY_UNITS and (len(word) > 2 or word > "z"))
    return named, unit, tables.DIMENSIONS[unit] if unit else hint


@dataclass(slots=True, eq=False)
class Fact:
    """One value. `whole` means that it is all of a field, and not something read out of a longer text."""

    kind: str
    value: Any
    text: str
    event: int
    path: str
    column: Column
    rows: Rows
    whole: bool = True
    unit: str | None = None

    @property
    def dimension(self) -> str | None:
        return tables.DIMENSIONS[self.unit] if self.unit else self.column.dimension if self.whole else None

    def source(self) -> Source:
        return Source(self.event, self.path.lstrip("."), self.text[:120])

    def where(self) -> str:
        return f"{self.path.lstrip('.')} is {self.text[:60]}" if self.path else f'"{self.text[:60]}"'

    def within(self, scope: Scope) -> bool:
        for table, row in self.rows:  # noqa: SIM110 (hot, and a loop is faster than a generator)
            if table in scope and row not in scope[table]:
                return False
        return True


class Evidence:
    def __init__(self, now: str | None) -> None:
        self.today = date.fromisoformat(now[:10]) if now else None
        self.facts: dict[str, list[Fact]] = defaultdict(list)
        self.ids: dict[str, Fact] = {}
        self.columns: list[Column] = []
        self.table_sizes: list[int] = []
        self.lists: list[Fact] = []
        self.texts: list[str] = []
        self.said: list[str] = []
        self.user_events: set[int] = set()
        self._prose = Column("", frozenset(), frozenset(), None, None)
        self._tools: dict[str, tuple[int, Column]] = {}
        self._sorted: list[Fact] = []
        self._values: list[float] = []
        self._vocabulary: set[str] = set()
        self._texts_read = 0
        self._excluded: frozenset[str] = frozenset()

    def add_prose(self, event: int, text: str, *, from_user: bool) -> None:
        self.texts.append(text)
        if from_user:
            self.said.append(text)
            self.user_events.add(event)
        for mention in _scan_prose(text):
            self._add_mention(mention, text, event, "", self._prose, (), whole=False)

    def add_result(self, event: int, tool: str, args: dict[str, Any], value: Any, made_up: frozenset[str]) -> None:
        """`made_up` holds arguments that had no source. A tool that echoes one does not make it true."""
        if tool not in self._tools:
            self._tools[tool] = self._new_table(0), Column(tool, frozenset(), frozenset(), None, None)
        table, column = self._tools[tool]
        rows = ((table, self.table_sizes[table]),)
        self.table_sizes[table] += 1
        self._excluded = made_up
        for name, argument in args.items():
            if isinstance(argument, str) and len(argument) <= SHORT:
                self.facts["asked"].append(Fact("asked", argument, argument, event, name, column, rows))
        self._walk(structured(value) if isinstance(value, str) else value, event, "", column, rows, None)
        self._excluded = frozenset()

    def _new_table(self, size: int) -> int:
        self.table_sizes.append(size)
        return len(self.table_sizes) - 1

    def _walk(self, value: Any, event: int, path: str, column: Column, rows: Rows, unit: str | None) -> None:
        kind = type(value)
        if kind is str:
            self._add_string(value, event, path, column, rows, unit)
        elif kind is dict:
            self._add_record(value, event, path, column, rows, unit)
        elif kind is list:
            table = self._new_table(len(value)) if len(value) > 1 else -1
            self.lists.append(Fact("list", value, f"{len(value)} items", event, path, column, rows))
            for index, item in enumerate(value):
                inner = (*rows, (table, index)) if table >= 0 else rows
                self._walk(item, event, f"{path}[{index}]", column, inner, unit)
        elif kind is bool:
            self._keep(Fact("flag", value, "true" if value else "false", event, path, column, rows))
        elif value is not None and abs(value) < 1e100 and (text := str(value)) not in self._excluded:
            # A record's currency or unit belongs only to its fields of that dimension.
            unit = column.unit or (unit if unit and column.dimension == tables.DIMENSIONS[unit] else None)
            self._keep(Fact("number", value, text, event, path, column, rows, True, unit))
            if value >= _EPOCH_RANGE[0]:
                self._add_long_number(value, event, path, column, rows)

    def _add_record(
        self, record: dict[str, Any], event: int, path: str, column: Column, rows: Rows, unit: str | None
    ) -> None:
        stated = record.get("currency") or record.get("unit")
        if isinstance(stated, str):
            unit = tables.KEY_UNITS.get(stated.lower(), unit)
        label = record.get("name") if len(record) == 2 and "value" in record else None
        keyed = len(record) > 1 and _is_keyed(record)
        table = self._new_table(len(record)) if keyed else -1
        for index, (key, item) in enumerate(record.items()):
            inner = (*rows, (table, index)) if keyed else rows
            if keyed or not (key.isalpha() or key.replace("_", "").isalpha()):
                self._add_string(key, event, f"{path}.{key}", column.child("#key"), inner, None)
            if item is not None:
                name = "*" if keyed else label.strip() if key == "value" and isinstance(label, str) else key
                self._walk(item, event, f"{path}.{key}", column.children.get(name) or column.child(name), inner, unit)

    def _add_string(self, text: str, event: int, path: str, column: Column, rows: Rows, unit: str | None) -> None:
        if text in self._excluded:
            return
        if text[:2] in ('{"', "[{") and not isinstance(inner := jsontext.as_value(text), str):
            self._walk(inner, event, path, column, rows, unit)
            return
        self.texts.append(text)
        self._keep(Fact("text", text, text, event, path, column, rows, len(text) <= SHORT))
        if text.startswith("http") and " " not in text:
            self.facts["address"].append(Fact("address", text, text, event, path, column, rows))
        else:
            for mention in scan_short(text) if len(text) <= 200 else scan(narrow(text)):
                whole = mention.end - mention.start >= len(text) - 2 or (mention.kind != "number" and len(text) <= 32)
                self._add_mention(mention, text, event, path, column, rows, whole=whole)

    def _add_mention(
        self, mention: Mention, text: str, event: int, path: str, column: Column, rows: Rows, *, whole: bool
    ) -> None:
        quoted = text[mention.start : mention.end]
        if self._excluded and quoted in self._excluded:
            return
        unit = mention.unit or (column.unit if whole else None)
        fact = Fact(mention.kind, mention.value, quoted, event, path, column, rows, whole, unit)
        self._keep(fact)
        if mention.kind == "id":
            self.ids.setdefault(mention.value, fact)

    def _add_long_number(self, value: float, event: int, path: str, column: Column, rows: Rows) -> None:
        self.ids.setdefault(str(value), Fact("id", str(value), str(value), event, path, column, rows))
        seconds = value / 1000 if value > _EPOCH_RANGE[1] else value
        if _EPOCH_RANGE[0] <= seconds <= _EPOCH_RANGE[1] and "id" not in key_words(column.key):
            moment = datetime.fromtimestamp(seconds, UTC)
            for kind, read in (("date", moment.timetuple()[:3]), ("time", (moment.hour * 60 + moment.minute,))):
                self.facts[kind].append(Fact(kind, read, str(value), event, path, column, rows, False, "sec"))

    def _keep(self, fact: Fact) -> None:
        self.facts[fact.kind].append(fact)
        if fact.whole:
            if not fact.column.facts:
                self.columns.append(fact.column)
            fact.column.facts.append(fact)
        elif fact.unit:
            fact.column.parts.append(fact)

    def numbers_between(self, low: float, high: float) -> list[Fact]:
        numbers = self.facts["number"]
        if len(self._sorted) != len(numbers):
            self._sorted = sorted([*self._sorted, *numbers[len(self._sorted) :]], key=lambda fact: fact.value)
            self._values = [fact.value for fact in self._sorted]
        return self._sorted[bisect_left(self._values, low) : bisect_right(self._values, high)]

    def vocabulary(self) -> set[str]:
        """Every Latin word seen, in lower case and without accents."""
        if self._texts_read != len(self.texts):
            fresh = {*self.texts[self._texts_read :], *(column.key for column in self.columns)}
            self._vocabulary.update(_WORD.findall(" ".join(map(unaccented, fresh)).lower()))
            self._texts_read = len(self.texts)
        return self._vocabulary

    def holds_text(self, text: str) -> bool:
        return any(text in seen for seen in self.texts)

    def from_tools(self, kind: str) -> Iterator[Fact]:
        return (fact for fact in self.facts[kind] if fact.rows)


@lru_cache(maxsize=64)
def _scan_prose(text: str) -> list[Mention]:
    return scan(narrow(text))


def _is_keyed(record: dict[str, Any]) -> bool:
    """Whether the keys are data, as in {"Paris": {...}, "Rome": {...}} or {"2026-03-02": 14, "2026-03-03": 9}."""
    first = next(iter(record.values()))
    if type(first) is dict:
        return bool(first) and all(type(item) is dict and item.keys() == first.keys() for item in record.values())
    return not next(iter(record))[:1].islower() and all(
        key[:1].isdigit() or key.lower() in tables.WEEKDAYS for key in record
    )
