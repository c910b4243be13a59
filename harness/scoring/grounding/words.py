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
_DENIED_AFTER = lazy.pattern(
    r"\W{0,3}(?:\w+ ){0,3}?(?:(?:is|are|was|were)(?: not|n't| absent"
    r"| un\w+)|cannot|can't|not\b|no\b|none|false|unavailable)"
)
_YET_TO_COME = lazy.pattern(r"\b(?:will|to|can|may|be|until|when|after|before|being) (?:\w+ )?\Z|[将会待]|预计")
_NOT_WEATHER = lazy.pattern(
    r"雨[伞具衣]|防[雨雪]|雪[山糕]|滑雪|rain ?(?:coat|jacket|gear)|(?:will|to"
    r"|ally) clear\b(?! sk)|clear up|(?:will|to) (?:subside|stop|ease|end)"
)
_MOSTLY = lazy.pattern(r"\b(?:mostly|mainly|predominantly|generally|largely) \Z")
_FREE = lazy.pattern(r"\b(?:is|are) free\b(?! (?:of|from|for|with|on))|(?<=[是票])免费|免费(?=开放|参观)")
_LACKS_WORDS = r"\b(?:lacks?|lacking|without|(?:does not|doesn't) (?:have|support|include|offer|feature))\b"
_LACKS = lazy.pattern(_LACKS_WORDS)
_LACKS_NEXT = lazy.pattern(rf"(?:{_LACKS_WORDS}|\bn?or)(?: an?)?\Z")
_FEATURE = lazy.pattern(r"\b[A-Z][A-Za-z]{2,}\b(?! \d)")
_IS_NOW = lazy.pattern(r"(?:\bis|it's|\bhas) (?:\w+ ){0,2}\w\Z|今天|现在|目前|已")
_EVERYDAY = (
    "available",
    "valid",
    "open",
    "active",
    "successful",
    "failed",
    "processing",
    "online",
    "running",
    "clear",
    "成功",
    "失败",
)
_YES, _NO = ("yes", "true", "是", "有", "支持"), ("no", "false", "否", "无", "不支持")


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
            if not clause.supposes() and not _NOT_WEATHER.search(
                clause.low,
                max(0, start - (5 if clause.low.isascii() else 1)),
                end + (14 if clause.low.isascii() else 2),
            ):
                yield clause, clause.start + start, clause.start + end, states


def check_words(review: Review, table: Opposites) -> None:
    stated = list(stated_states(review, table))
    seen: dict[int, list[tuple[Fact, frozenset[State]]]] = defaultdict(list)
    for fact in [*review.evidence.facts["text"], *review.evidence.facts["flag"]] if stated else ():
        if fact.kind == "flag":
            states = table.in_value(" ".join(key_words(fact.column.key)), fact.value)
        else:
            states = table.in_value(fact.value, True) if len(fact.value) < 2000 else frozenset()
        for group in {group for group, _ in states}:
            seen[group].append((fact, states))
    for clause, start, end, named in stated:
        _check_state(review, clause, (start, end), named, seen, table)
    _check_denials(review)
    _check_free(review)
    _check_flags(review, {(start, end) for _, start, end, _ in stated})


def check_unlooked_states(review: Review, table: Opposites) -> None:
    """For an agent that has tools and has called none: "your order has shipped" can only be a guess."""
    for clause, start, end, named in stated_states(review, table):
        told = any(not table.in_value(text, True).isdisjoint(named) for text in review.evidence.said)
        word = review.text[start:end].lower()
        if clause.asserts() and not (
            told or word in _EVERYDAY or clause.negated(start) or review.evidence.holds_text(word)
        ):
            about_one_thing = _IS_NOW.search(clause.before(start + 1)) and not _YET_TO_COME.search(
                clause.before(start).replace("being ", "")
            )
            review.object(
                start, end, "unsupported_value", "is stated, and no tool was called", sure=bool(about_one_thing)
            )
            return


def _check_state(
    review: Review,
    clause: Clause,
    span: tuple[int, int],
    named: list[State],
    seen: dict[int, list[tuple[Fact, frozenset[State]]]],
    table: Opposites,
) -> None:
    relevant = [
        (fact, states) for group, _ in named for fact, states in seen.get(group, ()) if fact.within(clause.scope)
    ]
    if not relevant or (clause.advises() and not clause.about):
        return
    agreeing = [fact for fact, states in relevant if not states.isdisjoint(named)]
    fields = [fact for fact, _ in relevant if fact.whole]
    if clause.negated(span[0]):
        if len(agreeing) == len(relevant) and fields and not clause.admits() and len(relevant) <= 2:
            review.object(*span, "contradiction", f"is denied, but {fields[0].where()}", fields[0])
    elif (
        agreeing and _MOSTLY.search(clause.before(span[0])) and len(agreeing) * 4 <= len(relevant) and len(relevant) > 7
    ):
        other = next(fact for fact, states in relevant if states.isdisjoint(named))
        review.object(
            *span,
            "contradiction",
            f"is said to prevail, but holds in {len(agreeing) / len(relevant):.0%} of the rows",
            other,
        )
    elif agreeing:
        review.support(*span, agreeing[:1])
    elif fields:
        word = review.text[span[0] : span[1]].lower()
        # The word may be about something else when the user or the prompt brought it up in passing.
        about_later = named[0][0] > 0 and _YET_TO_COME.search(clause.before(span[0]))
        with_time = any(mention.kind == "time" for mention in clause.mentions) and word in (
            "open",
            "开门",
            "开放",
            "闭馆",
            "关闭",
            "closed",
        )
        sure = not about_later and not with_time and (word not in _EVERYDAY or len(review.evidence.facts["text"]) <= 8)
        review.object(*span, "contradiction", f"contradicts the result: {fields[0].where()}", fields[0], sure=sure)


def _check_denials(review: Review) -> None:
    """ "It lacks GPS", of a thing that the result lists."""
    for clause in review.clauses:
        if not _LACKS.search(clause.sentence.low, 0, clause.end - clause.sentence.start):
            continue
        for name in _FEATURE.finditer(review.text, clause.start, clause.end):
            lead = clause.before(name.start()).strip()
            if not clause.negated(name.start()) or not (lead in ("", "and", "or") or _LACKS_NEXT.search(lead)):
                continue
            holders = [
                f
                for f in review.evidence.facts["text"]
                if name[0] == f.column.key or (f.value.startswith(name[0]) and f.column.key != "name")
            ]
            if holders and not any(re.match(r"(?i)no\b|none|false|n/a|un", fact.value) for fact in holders):
                review.object(
                    name.start(), name.end(), "contradiction", f"is denied, but {holders[0].where()}", holders[0]
                )


def _check_free(review: Review) -> None:
    """A thing that is called free, though its row has a price."""
    for clause in review.clauses:
        found = _FREE.search(clause.low) if clause.anchors and not clause.supposes() else None
        if found and not clause.negated(clause.start + found.start()):
            prices = [
                f for f in review.evidence.from_tools("number") if f.dimension == "money" and f.within(clause.scope)
            ]
            if prices and all(fact.value > 0 for fact in prices):
                span = (clause.start + found.start(), clause.start + found.end())
                review.object(*span, "contradiction", f"contradicts the result: {prices[0].where()}", prices[0])


def _check_flags(review: Review, done: set[tuple[int, int]]) -> None:
    """A yes-or-no field whose own name stands in the answer."""
    flags: dict[str, list[tuple[Fact, bool]]] = defaultdict(list)
    for fact in review.evidence.facts["flag"]:
        flags[fact.column.key].append((fact, fact.value))
    for fact in review.evidence.facts["text"]:
        if len(fact.value) <= 6 and (word := fact.value.strip().lower()) in _YES + _NO:
            flags[fact.column.key].append((fact, word in _YES))
    for key, facts in flags.items():
        words = [
            w for w in key_words(key) if w not in ("is", "has", "can", "included", "allowed", "supported", "available")
        ]
        if not words or words[0] in ("ok", "success", "error", "found", "value") or len("".join(words)) < 2:
            continue
        for clause in review.clauses:
            if words[0] not in clause.low:
                continue
            found = re.search(r"(?<![a-z])" + r"[ -]?".join(map(re.escape, words)) + r"s?(?![a-z])", clause.low)
            relevant = [(fact, truth) for fact, truth in facts if fact.within(clause.scope)]
            if (
                not found
                or not relevant
                or (not clause.asserts() and not clause.negated(clause.start + found.start()))
                or clause.supposes()
            ):
                continue
            span = (clause.start + found.start(), clause.start + found.end())
            if any(start < span[1] and span[0] < end for start, end in done):
                continue
            affirmed = not (clause.negated(span[0]) or _DENIED_AFTER.match(clause.low, found.end()))
            if agreeing := [fact for fact, truth in relevant if truth == affirmed]:
                review.support(*span, agreeing[:1])
            else:
                fact = relevant[0][0]
                why = f"is {'affirmed' if affirmed else 'denied'}, but {fact.where()}"
                review.object(*span, "contradiction", why, fact, sure=len(review.evidence.user_events) <= 2)
