"""Kinds of row, such as a list's "refund" and "charge" rows, and claims that give a row the wrong kind."""

from collections import defaultdict
from dataclasses import dataclass

from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Column, Evidence, Fact, key_words, stem
from harness.scoring.grounding.verdicts import Review
from harness.scoring.grounding.words import Opposites
from harness.text import lazy

_WORD = lazy.pattern(r"[a-z]+")
_MIN_ROWS = 4
_MAX_KINDS = 40


@dataclass
class Kind:
    """The rows in which a column has one value, as named at `start` in a message."""

    start: int
    end: int
    facts: list[Fact]

    @property
    def table(self) -> int:
        return self.facts[0].rows[-1][0]


def kinds_of(evidence: Evidence) -> dict[str, list[tuple[tuple[str, ...], list[Fact]]]]:
    """By last word: each value, as stems, of the columns whose few values repeat."""
    index = defaultdict(list)
    for column in evidence.columns:
        for value, facts in _values(column).items():
            words = tuple(map(stem, key_words(value)))
            if (
                0 < len(words) <= 3
                and value.isascii()
                and not any(map(str.isdigit, value))
                and "name" not in column.key
            ):
                index[words[-1][:5]].append((words, facts))
    return index


def _values(column: Column) -> dict[str, list[Fact]]:
    grouped = defaultdict(list)
    for fact in column.facts if len(column.facts) >= _MIN_ROWS else ():
        if fact.kind == "weekday":
            return {}
        if fact.kind == "text" and len(fact.rows) > 1:
            grouped[fact.value].append(fact)
    rows = sum(map(len, grouped.values()))
    return grouped if 1 < len(grouped) <= min(_MAX_KINDS, rows * 2 / 3) else {}


def named_kinds(clause: Clause, index: dict[str, list[tuple[tuple[str, ...], list[Fact]]]]) -> list[Kind]:
    """For each word, the most specific value that it ends: "red card" before "card"."""
    words = list(_WORD.finditer(clause.low))
    stems = [stem(word[0]) for word in words]
    found = []
    for position, root in enumerate(stems):
        fitting = [
            (len(value), facts)
            for value, facts in index.get(root[:5], ())
            if root.startswith(value[-1]) and tuple(stems[max(0, position + 1 - len(value)) : position]) == value[:-1]
        ]
        if fitting:
            size, facts = max(fitting, key=lambda item: (item[0], len(item[1])))
            found.append(
                Kind(clause.start + words[position + 1 - size].start(), clause.start + words[position].end(), facts)
            )
    return found


def check_kinds(review: Review, states: Opposites) -> None:
    """Each name or day that a clause ties to a kind must have a row of that kind."""
    index = kinds_of(review.evidence) if any(clause.anchors for clause in review.clauses) else {}
    for clause in review.clauses if index else ():
        # A lone word for a state has synonyms, which the check of opposites knows.
        kinds = [
            k for k in named_kinds(clause, index) if not clause.negated(k.start) and not _is_state(review, k, states)
        ]
        kinds = [kind for kind in kinds if review.text[kind.start : kind.end].islower()]  # Capitals make it a name.
        if kinds and not clause.supposes():
            _check_clause(review, clause, kinds)


def _is_state(review: Review, kind: Kind, states: Opposites) -> bool:
    words = review.text[kind.start : kind.end]
    return " " not in words and bool(states.find(words.lower()))


def _check_clause(review: Review, clause: Clause, kinds: list[Kind]) -> None:
    first = kinds[0]
    rows = {fact.rows[-1] for kind in kinds for fact in kind.facts}
    anchors = [
        a for a in clause.anchors if a.proper and first.table in a.scope and not first.start <= a.start < first.end
    ]
    # "A refund for Ana", or "Ana got a refund". Of several names before it, any may be meant.
    tied = [a for a in anchors if a.start > first.end] or (anchors if len(anchors) == 1 else [])
    for anchor in tied:
        own = {(first.table, row) for row in anchor.scope[first.table]}
        others = [fact for fact in first.facts[0].column.facts if fact.rows[-1] in own]
        if others and rows.isdisjoint(own):
            # Light against heavy, or one sort of a thing against another, is a matter of degree.
            shade = any(key_words(fact.text)[-1:] == key_words(first.facts[0].text)[-1:] for fact in others)
            why = f"is not what the rows for {review.quote(anchor.start, anchor.end)} say: {others[0].where()}"
            review.object(first.start, first.end, "misplaced_value", why, others[0], sure=not shade)
            return
