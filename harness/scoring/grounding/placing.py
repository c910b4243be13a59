"""Works out which rows of the evidence each clause talks about: Rome's, Tuesday's, train G11's."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import Any

from harness.scoring.grounding import tables
from harness.scoring.grounding.clauses import Anchor, Clause, Sentence
from harness.scoring.grounding.evidence import Evidence, Fact, Rows, Scope, unaccented
from harness.scoring.grounding.mentions import Mention, scan_short
from harness.text import lazy
from harness.text.folding import is_cjk

_WORD = lazy.pattern(r"[A-Za-z]{3,}")
_THROUGH = lazy.pattern(r"(?: [a-z]+)? ?(?:-|~|to|into|through(?:out)?|thru|until|到|至) ?(?:[a-z]+ ){0,2}")
_FROM_THEN_ON = lazy.pattern(r"\b(?:after|until|since|starting|beginning|before|except)(?: on| from)? \Z")
_RELATIVE_DAYS = {"today": 0, "tomorrow": 1, "yesterday": -1, "今天": 0, "明天": 1, "后天": 2, "昨天": -1}
_PAIRED = lazy.pattern(r"respectively|分别|\bboth\b|\bthan\b|compared|\bvs\b|versus|比")
_WHOLE = lazy.pattern(
    r"\b(?:overall|total|all|altogether|the (?:week|period|rest|next)|other|remaining)\b|总|共|合计|其[余他]"
)
_COMMON = frozenset(["the", "and", "for", "with", "from", "new", "this", "that", "one", "two", "not", "all", "normal"])


class Places:
    """An index from a name, a day or an id to the rows that hold it. It grows with the evidence."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._holders: dict[Any, list[Rows]] = defaultdict(list)
        self._scopes: dict[Any, Scope] = {}
        self._chinese: dict[str, set[str]] = defaultdict(set)
        self._read: dict[str, int] = defaultdict(int)

    def mark(self, text: str, sentences: list[Sentence]) -> None:
        """Set the scope of every clause."""
        if max(self._evidence.table_sizes, default=0) < 2:
            return
        self._catch_up()
        plain = unaccented(text)
        headings: list[tuple[int, Scope, str]] = []
        line: tuple[int, Scope, str] = (0, {}, "")
        for sentence in sentences:
            if sentence.opens_line:
                depth = sentence.indent + sentence.low.lstrip().startswith(("- ", "* ", "•"))
                headings = [heading for heading in [*headings, line] if heading[0] < depth]
                line = (depth, {}, "")
            own = [self._anchors(plain, clause) for clause in sentence.clauses]
            self._spread(text, sentence, own, headings[-1][1:] if headings else ({}, ""))
            if not line[1]:
                line = (line[0], sentence.clauses[-1].scope, sentence.clauses[-1].about)

    def _spread(self, text: str, sentence: Sentence, own: list[list[Anchor]], above: tuple[Scope, str]) -> None:
        clauses = sentence.clauses
        paired = _PAIRED.search(sentence.low)
        if paired:
            own = [[anchor for anchors in own for anchor in anchors]] * len(own)
        for index in range(1, len(own)):
            # "Monday, Tuesday and Friday will be wet": a clause that is only a name belongs to the next.
            if (
                own[index]
                and own[index - 1]
                and own[index] is not own[index - 1]
                and _ends_on(clauses[index - 1], own[index - 1], own[index], clauses[index])
            ):
                own[index][:0] = own[index - 1]
                own[index - 1] = own[index]
        scope, about = above
        for index, (clause, anchors) in enumerate(zip(clauses, own, strict=True)):
            if anchors:
                scope = scope | _union(anchors)
                about = ", ".join(dict.fromkeys(text[anchor.start : anchor.end] for anchor in anchors))
            elif _WHOLE.search(clause.low):
                scope, about = {}, ""
            clause.scope, clause.about, clause.anchors = scope, about, [] if paired else anchors
            if not anchors and scope and index + 1 < len(own) and not clauses[index + 1].mentions:
                ahead = _union(own[index + 1])
                clause.scope = {table: rows | ahead.get(table, set()) for table, rows in scope.items()}

    def _catch_up(self) -> None:
        for kind in ("text", "asked", "date", "weekday", "id", "number"):
            facts = self._evidence.facts[kind]
            for fact in facts[self._read[kind] :]:
                if fact.rows and (fact.whole or kind == "date"):
                    for key in self._keys(fact):
                        self._holders[key].append(fact.rows)
            self._read[kind] = len(facts)
        self._scopes.clear()

    def _keys(self, fact: Fact) -> Sequence[Any]:
        column = fact.column
        if fact.kind == "number":
            return (
                [("number", fact.value)] if column.dimension == "label" or column.key == "#key" or is_year(fact) else ()
            )
        if fact.kind not in ("text", "asked"):
            return _keys_of(fact.kind, fact.value)
        text = fact.value
        if text and is_cjk(text[0]) and 2 <= len(text) <= 16:
            name = text[:-1] if len(text) > 2 and text[-1] in "市省县区站" else text
            self._chinese[name[:2]].add(name)
            keys = [name]
        else:
            keys = _name_words(text, fact.kind == "asked" or column.key in tables.NAMING_KEYS or column.key == "#key")
        return (
            [*keys, *(k for m in scan_short(text) for k in _keys_of(m.kind, m.value))] if fact.kind == "asked" else keys
        )

    def _rows_of(self, key: Any) -> Scope | None:
        if key in self._holders and key not in self._scopes:
            scope: Scope = defaultdict(set)
            for rows in self._holders[key]:
                for table, row in rows:
                    scope[table].add(row)
            self._scopes[key] = dict(scope)
        return self._scopes.get(key)

    def _anchors(self, text: str, clause: Clause) -> list[Anchor]:
        anchors: list[Anchor] = []
        for word in _WORD.finditer(text, clause.start, clause.end):
            proper = word[0][0].isupper() and word[0] in self._holders
            scope = self._rows_of(word[0] if proper else word[0].lower())
            if scope is None or word[0].lower() in tables.WEEKDAYS:
                continue
            if proper and anchors and anchors[-1].proper and anchors[-1].end + 1 == word.start():
                last = anchors[-1]
                last.end = word.end()
                last.scope = last.scope | {
                    t: rows & last.scope.get(t, rows) or rows | last.scope[t] for t, rows in scope.items()
                }
            else:
                anchors.append(Anchor(word.start(), word.end(), scope, proper))
        for position in range(clause.start, clause.end - 1) if self._chinese else ():
            names = [
                name for name in self._chinese.get(text[position : position + 2], ()) if text.startswith(name, position)
            ]
            if names:
                name = max(names, key=len)
                anchors.append(Anchor(position, position + len(name), self._rows_of(name) or {}))
        return [*anchors, *self._dated(text, clause)]

    def _dated(self, text: str, clause: Clause) -> list[Anchor]:
        anchors: list[Anchor] = []
        last: Mention | None = None
        for mention in clause.mentions:
            if _FROM_THEN_ON.search(clause.before(mention.start)) and mention.kind in ("date", "weekday"):
                continue
            if mention.kind == "time" or (mention.kind == "number" and (mention.unit or mention.value < 1000)):
                continue
            scope = self._rows_of(_key_of(mention))
            if scope is None:
                continue
            if last and last.kind == mention.kind != "id" and _runs_through(text, clause, last, mention):
                scope = anchors[-1].scope = _spanning(anchors[-1].scope, scope)
            anchors.append(Anchor(mention.start, mention.end, scope))
            last = mention
        today = self._evidence.today
        for word, offset in _RELATIVE_DAYS.items():
            if today and (at := clause.low.find(word)) >= 0:
                day = today + timedelta(offset)
                if scope := self._rows_of(("date", day.month, day.day)):
                    anchors.append(Anchor(clause.start + at, clause.start + at + len(word), scope))
        return anchors


@lru_cache(maxsize=8192)
def _name_words(text: str, lower_case_too: bool) -> list[str]:
    if text.startswith("http") or text.count(" ") > 4:
        return []
    words = [word for word in _WORD.findall(unaccented(text)) if word.lower() not in _COMMON]
    return [word if word[0].isupper() else word.lower() for word in words if lower_case_too or word[0].isupper()]


def is_year(fact: Fact) -> bool:
    return 1500 <= fact.value <= 2200 and not fact.column.own_words.isdisjoint(("year", "date", "time", "年份"))


def weekday_of(value: tuple[Any, ...]) -> int | None:
    try:
        return date(*value).weekday()
    except (TypeError, ValueError):
        return None


def _keys_of(kind: str, value: Any) -> list[Any]:
    if kind != "date":
        return [(kind, value)] if kind in ("weekday", "id") else []
    year, month, day = value
    return [
        ("date", month, day),
        ("month", year, month),
        ("day", *value),
        ("weekday", weekday_of(value)),
        ("number", year),
    ]


def _key_of(mention: Mention) -> Any:
    if mention.kind != "date":
        return (mention.kind, mention.value)
    year, month, day = mention.value
    return (
        ("month", year, month) if day is None else ("date", month, day) if year is None else ("day", year, month, day)
    )


def _runs_through(text: str, clause: Clause, first: Mention, last: Mention) -> bool:
    between = clause.before(first.start).endswith("between ") and text[first.end : last.start] == " and "
    return between or _THROUGH.fullmatch(text, first.end, last.start) is not None


def _spanning(first: Scope, last: Scope) -> Scope:
    both = {table: first[table] | rows for table, rows in last.items() if table in first}
    return {table: set(range(min(rows), max(rows) + 1)) for table, rows in both.items()}


def _ends_on(clause: Clause, anchors: list[Anchor], following: list[Anchor], after: Clause) -> bool:
    last, first = max(anchor.end for anchor in anchors), min(anchor.start for anchor in following)
    if clause.end - last > 10 or first - after.start > 5:
        return False
    values = [m for c in (clause, after) for m in c.mentions if m.kind in ("number", "time")]
    return not (any(m.start < clause.end for m in values) and any(m.start > clause.end for m in values))


def _union(anchors: list[Anchor]) -> Scope:
    """A common word such as "adult" picks rows only in tables where no name does."""
    named = {table for anchor in anchors if anchor.proper for table in anchor.scope}
    scope: Scope = {}
    for anchor in anchors:
        for table, rows in anchor.scope.items():
            if anchor.proper or table not in named:
                scope[table] = scope[table] | rows if table in scope else rows
    return scope
