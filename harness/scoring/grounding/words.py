"""Words that contradict a field: 晴 against 暴雨, "in stock" against in_stock: false."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from harness.scoring.grounding import tables
from harness.scoring.grounding.clauses import Clause, lowered
from harness.scoring.grounding.evidence import Fact, key_words
from harness.scoring.grounding.verdicts import Review
from harness.text import lazy

State = tuple[int, int]
"""(set of opposites, state in it)."""

_TOKEN = lazy.pattern(r"[a-z]+(?:-[a-z]+)?")
_YET_TO_COME = lazy.pattern(r"\b(?:will|to|can|may|be|until|when|after|before) (?:\w+ )?\Z|[将会待]|预计")
_MOSTLY = lazy.pattern(r"\b(?:mostly|mainly|predominantly|generally|largely) \Z")
_IS_NOW = lazy.pattern(r"(?:\bis|it's|\bhas) (?:\w+ ){0,2}\Z|今天|现在|目前|已")
_OTHER_SENSE = lazy.pattern(tables.OTHER_SENSES)
_MIN_ROWS_FOR_MOSTLY = 8


class Opposites:
    """Finds the states that a text names."""

    def __init__(self, extra: tuple[tuple[str, ...], ...]) -> None:
        self.sets = [*tables.OPPOSITES, *map(list, extra)]
        self._states: dict[str, list[State]] = defaultdict(list)
        for group, states in enumerate(self.sets):
            for index, spellings in enumerate(states):
                for spelling in spellings.lower().split("|"):
                    self._states[spelling].append((group, index))
        latin = sorted((s for s in self._states if s.isascii()), key=len, reverse=True)
        self._by_opening: dict[str, list[str]] = defaultdict(list)
        for spelling in latin:
            self._by_opening[spelling[:2]].append(spelling)
        self._wide = sorted((s for s in self._states if not s.isascii()), key=len, reverse=True)
        self._wide_openings = frozenset(spelling[0] for spelling in self._wide)
        self.in_value = lru_cache(maxsize=4096)(self._in_value)

    def find(self, low: str) -> list[tuple[int, int, list[State]]]:
        found = []
        reached = 0
        for word in _TOKEN.finditer(low):
            for spelling in self._by_opening.get(word[0][:2], ()) if word.start() >= reached else ():
                end = word.end() if spelling.endswith("*") else word.start() + len(spelling)
                if low.startswith(spelling.rstrip("*"), word.start()) and not (
                    low[end : end + 1].isalpha() and low[end].isascii()
                ):
                    found.append((word.start(), end, self._states[spelling]))
                    reached = end
                    break
        openings = () if low.isascii() else self._wide_openings.intersection(low)
        for spelling in self._wide if openings else ():
            start = low.find(spelling) if spelling[0] in openings else -1
            while start >= 0:
                if not any(a <= start < b for a, b, _ in found):
                    found.append((start, start + len(spelling), self._states[spelling]))
                start = low.find(spelling, start + 1)
        return found

    def _in_value(self, text: str, truth: bool) -> frozenset[State]:
        low = lowered(text).replace("_", " ")
        states = set()
        for start, _, named in self.find(low):
            holds = truth != bool(re.search(r"(?:\bnot?|[不未没无]有?) ?\Z", low[:start]))
            for group, index in named:
                states |= (
                    {(group, index)} if holds else {(group, i) for i in range(len(self.sets[group])) if i != index}
                )
        for group, index in list(states):
            implied = tables.IMPLIES.get(self.sets[group][index].partition("|")[0], "")
            states.update(state for word in implied.split() for state in self._states[word] if state[0] == group)
        return frozenset(states)


@lru_cache(maxsize=32)
def opposites(extra: tuple[tuple[str, ...], ...]) -> Opposites:
    return Opposites(extra)


def stated_states(review: Review, table: Opposites) -> Iterator[tuple[Clause, int, int, list[State]]]:
    for clause in review.clauses:
        for start, end, states in table.find(clause.low):
            if not clause.supposes() and not _OTHER_SENSE.search(
                clause.low,
                max(0, start - (5 if clause.low.isascii() else 1)),
                end + (14 if clause.low.isascii() else 2),
            ):
                yield clause, clause.start + start, clause.start + end, states


def check_words(review: Review, table: Opposites) -> None:
    stated = list(stated_states(review, table))
    if not stated:
        return
    seen: dict[int, list[tuple[Fact, frozenset[State]]]] = defaultdict(list)
    for fact in [*review.evidence.facts["text"], *review.evidence.facts["flag"]]:
        if fact.kind == "flag":
            states = table.in_value(" ".join(key_words(fact.column.key)), fact.value)
        else:
            states = table.in_value(fact.value, True) if len(fact.value) < 2000 else frozenset()
        for group in {group for group, _ in states}:
            seen[group].append((fact, states))
    for clause, start, end, named in stated:
        _check_state(review, clause, (start, end), named, seen)


def check_unlooked_states(review: Review, table: Opposites) -> None:
    """For an agent that has tools and has called none: "your order has shipped" can only be a guess."""
    evidence = review.evidence
    for clause, start, end, named in stated_states(review, table):
        word, before = review.text[start:end].lower(), clause.before(start)
        told = evidence.holds_text(word) or any(
            table.in_value(text, True).intersection(named) for text in evidence.said
        )
        if clause.asserts() and not (told or word in tables.EVERYDAY_STATES or clause.negated(start)):
            sure = bool(_IS_NOW.search(before)) and not _YET_TO_COME.search(before)
            review.object(start, end, "unsupported_value", "is stated, and no tool was called", sure=sure)
            return


def _check_state(
    review: Review,
    clause: Clause,
    span: tuple[int, int],
    named: list[State],
    seen: dict[int, list[tuple[Fact, frozenset[State]]]],
) -> None:
    relevant = [pair for group, _ in named for pair in seen.get(group, ()) if pair[0].within(clause.scope)]
    if not relevant or (clause.advises(apart_from=review.text[span[0] : span[1]]) and not clause.about):
        return
    agreeing = [fact for fact, states in relevant if not states.isdisjoint(named)]
    opposed = [fact for fact, states in relevant if states.isdisjoint(named) and fact.whole]
    before = clause.before(span[0])
    if clause.negated(span[0]):
        plain = not clause.admits() and not _YET_TO_COME.search(before)
        if plain and len(agreeing) == len(relevant) <= 2 and agreeing[0].whole:
            review.object(*span, "contradiction", f"is denied, but {agreeing[0].where()}", agreeing[0])
    elif agreeing and len(opposed) >= max(_MIN_ROWS_FOR_MOSTLY, 3 * len(agreeing)) and _MOSTLY.search(before):
        why = f"is said to prevail, but holds in {len(agreeing) / len(relevant):.0%} of the rows"
        review.object(*span, "contradiction", why, opposed[0])
    elif agreeing:
        review.support(*span, agreeing[:1])
    elif opposed:
        sure = not _may_mean_otherwise(review, clause, span, named)
        review.object(*span, "contradiction", f"contradicts the result: {opposed[0].where()}", opposed[0], sure=sure)


def _may_mean_otherwise(review: Review, clause: Clause, span: tuple[int, int], named: list[State]) -> bool:
    evidence = review.evidence
    if named[0][0] == tables.FORECAST_STATES:
        return False
    if _YET_TO_COME.search(clause.before(span[0])) or any(
        mention.kind == "time" for mention in clause.mentions[:1] if mention.start < span[0]
    ):
        return True  # "It will be delivered" and "at 9 it opens" are not about now.
    if len(evidence.facts["text"]) <= 8:
        return False
    # In a large result the word may be about another field, such as a count of zero.
    zeros = (fact for fact in evidence.numbers_between(0, 0) if fact.rows and fact.within(clause.scope))
    return review.text[span[0] : span[1]].lower() in tables.EVERYDAY_STATES or any(zeros)
