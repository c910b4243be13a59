"""Claims about many rows at once: ranges, maxima and minima, counts, and pairs such as a score."""

import re
from collections import Counter, defaultdict

from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Column, Fact, Scope, key_words, stem
from harness.scoring.grounding.fields import is_named, named_columns
from harness.scoring.grounding.mentions import Mention
from harness.scoring.grounding.placing import is_year
from harness.scoring.grounding.quantities import Quantity
from harness.scoring.grounding.verdicts import Review
from harness.text import lazy

_FILLER = r"(?:[a-z'-]+ ){0,5}[~$€£¥]?\Z"
_MOST = lazy.pattern(
    r"\b(?:high(?:est)?|max(?:imum)?|peak\w*|up to|as high as|warmest"
    rf"|hottest|strongest|largest|most expensive)\b:? {_FILLER}"
    r"|最[高大多贵][^\d]{0,6}\Z"
)
_LEAST = lazy.pattern(
    r"\b(?:low(?:est)?|min(?:imum)?|as low as|coldest|coolest|smallest|cheapest"
    rf"|bottom\w*)\b:? {_FILLER}|最(?:[低小少]|便宜)[^\d]{{0,6}}\Z"
)
_THE_MOST = lazy.pattern(r"\b(?:the|its) (?:\w+est|maximum|minimum|peak)\b")
_RANGE = lazy.pattern(r"\b(?:rang\w+|between|var(?:y|ies|ying)|fluctuat\w+)\b|之间|范围|介于")
_LINK = lazy.pattern(r"[^\d]{0,30}?(?:\bto\b|\band\b|-|~|到|至)[^\d]{0,30}")
# A claim about part of the rows that names no row cannot be held to all of them.
_PARTIAL = lazy.pattern(
    r"\b(?:highs|lows|daytime|night\w*|overnight|mornings?|afternoons?|evenings?|midday|noon|early|late|later|average"
    r"|typically|mostly|initial\w*|weekend|first|second|next|another|other)\b|白天|夜|早|晚|上午|下午|平均"
)
_NOUNS = lazy.pattern(r"[ -]((?:[a-z]+ ){0,2}[a-z]+)")
_MIN_ROWS = 3
# How far inside the true extreme a stated one may lie, as a share of the spread.
_SLACK = 0.1


def check_extent(review: Review, clause: Clause, mention: Mention, claim: Quantity, placed: list[Fact]) -> bool:
    """Objects, and returns True, if the mention is given as an end of its rows' range and is not."""
    if not any(fact.whole and len(fact.column.facts) >= _MIN_ROWS for fact in placed) or not all(
        f.rows for f in placed
    ):
        return False
    side = _side(review.text, clause, mention)
    if not side or clause.supposes() or mention.ordinal or any(map(is_year, placed)):
        return False
    # In "the highest was 9 on Friday", the day says where the top is, not which rows it is the top of.
    located = _THE_MOST.search(clause.before(mention.start)) and all(
        anchor.start > mention.start for anchor in clause.anchors
    )
    scope = {} if located and clause.anchors and len(clause.scope) == 1 else clause.scope
    named, _ = named_columns(mention, clause, review.evidence)
    columns = list(dict.fromkeys(fact.column for fact in placed))
    columns = [c for c in columns if c in named or is_named(c, clause.sentence.low)] or named or columns
    beyond = None
    for column in columns:
        for rows in _series(column, scope, placed):
            values = [fact.value for fact in rows]
            if len(values) < _MIN_ROWS:
                return False
            extreme = max(rows, key=lambda fact: fact.value * side)
            slack = max(claim.above, claim.below) + _SLACK * (max(values) - min(values)) * (1 if claim.hedged else 0.25)
            if (extreme.value - claim.value) * side <= slack:
                return False
            beyond = extreme
    if beyond is None:
        return False
    partial = any(stem(word) not in beyond.column.own_words for word in _PARTIAL.findall(clause.low))
    why = f"is given as the {'top' if side > 0 else 'bottom'} of the range, but {beyond.where()}"
    review.object(mention.start, mention.end, "misplaced_value", why, beyond, sure=not partial)
    return not partial


def _series(column: Column, scope: Scope, placed: list[Fact]) -> list[list[Fact]]:
    """The rows talked about, in each result that could be meant."""
    events = {fact.event for fact in placed}
    by_result: dict[int, list[Fact]] = defaultdict(list)
    for fact in column.facts:
        if fact.kind == "number" and fact.event in events and fact.within(scope):
            by_result[fact.event].append(fact)
    return list(by_result.values())


def _side(text: str, clause: Clause, mention: Mention) -> int:
    """1 for a top, -1 for a bottom, 0 for neither."""
    numbers = [other for other in clause.mentions if other.kind == "number" and other.unit == mention.unit]
    index = next(i for i, other in enumerate(numbers) if other is mention)
    if _RANGE.search(clause.low) or "~" in clause.low:
        for first, second in ((index, index + 1), (index - 1, index)):
            if (
                first >= 0
                and second < len(numbers)
                and _LINK.fullmatch(text, numbers[first].end, numbers[second].start)
            ):
                partner = numbers[first if second == index else second]
                return 1 if mention.value > partner.value else -1
    before = clause.before(mention.start)[-60:]
    most, least = _MOST.search(before), _LEAST.search(before)
    if most and least:
        return 1 if most.start() > least.start() else -1
    return 1 if most else -1 if least else 0


def check_counts(review: Review, clause: Clause) -> set[int]:
    """Checks "four red items" against the rows that are red items. Returns where the settled mentions start."""
    settled = set()
    for mention in clause.mentions:
        if mention.kind != "number" or mention.unit or mention.ordinal or mention.value < 2 or mention.value % 1:
            continue
        nouns = _NOUNS.match(clause.low, mention.end - clause.start)
        rows = _rows_called(nouns[1].split(), review) if nouns else []
        if (
            not rows
            and clause.anchors
            and mention.spelled
            and (not nouns or nouns[1].split()[0] in ("by", "for", "from", "to"))
        ):
            rows = _rows_called_before(clause, mention, review)
        if not rows or clause.supposes():
            continue
        counts = _possible_counts(rows, clause, review)
        if mention.value in counts:
            review.support(mention.start, mention.end, rows, "counted")
        elif any(
            stem(rows[0].text) in f.column.words for f in review.evidence.numbers_between(mention.value, mention.value)
        ):
            continue
        else:
            told = sum(fact.within(clause.scope) for fact in rows)
            sure = mention.value > (told or len(rows)) or not _PARTIAL.search(clause.low)
            why = f'counts rows where {rows[0].column.key} is "{rows[0].text}", and there are {told or len(rows)}'
            review.object(mention.start, mention.end, "misplaced_value", why, rows[0], sure=sure)
        settled.add(mention.start)
    return settled


def _rows_called_before(clause: Clause, mention: Mention, review: Review) -> list[Fact]:
    """In "ten refunds, four of them by Ana", the noun stands earlier in the sentence."""
    words = re.findall(r"[a-z]+", clause.sentence.low[: mention.start - clause.sentence.start])
    plurals = (index for index in reversed(range(len(words))) if words[index].endswith("s") and len(words[index]) > 3)
    phrases = (words[max(0, index - 1) : index + 1] for index in plurals)
    return next(filter(None, (_rows_called(p, review) or _rows_called(p[-1:], review) for p in phrases)), [])


def _rows_called(nouns: list[str], review: Review) -> list[Fact]:
    plural = next((i for i, noun in enumerate(nouns) if noun.endswith("s") and len(noun) > 3), None)
    if plural is None or not {"of", "more", "other", "additional", "the", "in", "for", "and"}.isdisjoint(
        nouns[:plural]
    ):
        return []
    phrase = [noun.removesuffix("s") for noun in nouns[: plural + 1]]
    best: list[Fact] = []
    best_fit = 0
    for column in review.evidence.columns:
        texts = [fact for fact in column.facts if fact.kind == "text" and len(fact.rows) > 1]
        fits = {value: _fit(value, phrase) for value in {fact.value for fact in texts}}
        if len(fits) * 3 > len(texts) * 2:
            continue  # Its values are names, not kinds of row.
        fit = max(fits.values(), default=0)
        rows = [fact for fact in texts if fits[fact.value] == fit]
        if fit and (fit, len(rows)) > (best_fit, len(best)):
            best, best_fit = rows, fit
    return best


def _fit(value: str, phrase: list[str]) -> int:
    """How many of the phrase's last words a field's value has, if it is about the phrase's noun at all."""
    words = key_words(value)
    if (
        not words
        or len(words) > 3
        or not (stem(words[-1]) == stem(phrase[-1]) or (len(words[-1]) > 4 and phrase[-1].startswith(words[-1])))
    ):
        return 0
    return 1 + sum(word in words for word in phrase[:-1])


def _possible_counts(rows: list[Fact], clause: Clause, review: Review) -> set[int]:
    """All of them, those talked about, and, when no row is named, any group that shares one more value."""
    inside = sum(fact.within(clause.scope) for fact in rows)
    if 0 < inside < len(rows) and not re.search(r"\btotal|\bboth|\beach", clause.low):
        return {inside}
    counts = {len(rows), inside}
    members = {fact.rows for fact in rows}
    for column in review.evidence.columns:
        groups = Counter(fact.value for fact in column.facts if fact.kind == "text" and fact.rows in members)
        counts.update(groups.values() if len(groups) <= 3 else ())
    return counts


def check_pairs(review: Review, clause: Clause) -> set[int]:
    """Checks "3-1" against records that hold two sides' numbers. A pair on the way to one, such as 1-0, passes."""
    settled: set[int] = set()
    for one, other in zip(clause.mentions, clause.mentions[1:], strict=False):
        whole = all(m.kind == "number" and not m.unit and not m.spelled and m.step == 1 for m in (one, other))
        if (
            not whole
            or review.text[one.end : other.start] not in ("-", ":", "比", " - ")
            or not (pairs := _pairs(review))
        ):
            continue
        low, high = sorted((one.value, other.value))
        exact = [pair for pair in pairs if sorted(fact.value for fact in pair) == [low, high]]
        if exact:
            review.support(one.start, other.end, exact[0])
        else:
            on_the_way = any(min(f.value for f in p) >= low and max(f.value for f in p) >= high for p in pairs)
            why = "is not a pair in the results; they have " + ", ".join(
                dict.fromkeys(f"{a.text}-{b.text}" for a, b in pairs[:8])
            )
            review.object(one.start, other.end, "unsupported_value", why, pairs[0][0], sure=not on_the_way)
        settled |= {one.start, other.start}
    return settled


def _pairs(review: Review) -> list[list[Fact]]:
    """Whole numbers that face each other: the two of one record, or the same key in two records side by side."""
    groups: dict[tuple[int, str, str], list[Fact]] = defaultdict(list)
    for fact in review.evidence.from_tools("number"):
        if fact.whole and type(fact.value) is int and not fact.dimension and fact.value < 1000:
            parent, _, key = fact.path.rpartition(".")
            groups[fact.event, parent, ""].append(fact)
            if "." in parent and not parent.endswith("]"):
                groups[fact.event, parent.rpartition(".")[0], key].append(fact)
            elif "_" in key:
                for shared in key.split("_"):
                    groups[fact.event, parent, shared].append(fact)
    return [facts for facts in groups.values() if len(facts) == 2]
