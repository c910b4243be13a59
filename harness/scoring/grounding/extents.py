"""Ranges, maxima and minima, against the rows that they sum up."""

from collections import defaultdict

from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Column, Fact, Scope, stem
from harness.scoring.grounding.fields import is_named, named_columns
from harness.scoring.grounding.mentions import Mention
from harness.scoring.grounding.placing import is_year
from harness.scoring.grounding.quantities import Quantity
from harness.scoring.grounding.verdicts import Review
from harness.text import lazy

_FILLER = r"(?:[a-z][a-z\d'-]* ){0,5}[~$€£¥]?\Z"
_MOST = lazy.pattern(
    r"\b(?:high(?:est)?|max(?:imum)?|peak\w*|up to|as high as|warmest"
    rf"|hottest|strongest|largest|most expensive)\b:? {_FILLER}"
    r"|最[高大多贵](?:[a-z]\d+|\D){0,10}\Z"
)
_LEAST = lazy.pattern(
    r"\b(?:low(?:est)?|min(?:imum)?|as low as|coldest|coolest|smallest|cheapest"
    rf"|bottom\w*)\b:? {_FILLER}|最(?:[低小少]|便宜)(?:[a-z]\d+|\D){{0,10}}\Z"
)
_THE_MOST = lazy.pattern(r"\b(?:the|its) (?:\w+est|maximum|minimum|peak)\b|最.{1,2}的")
_RANGE = lazy.pattern(r"\b(?:rang\w+|between|var(?:y|ies|ying)|fluctuat\w+)\b|之间|范围|介于")
_LINK = lazy.pattern(r"[^\d]{0,30}?(?:\bto\b|\band\b|-|~|到|至)[^\d]{0,30}")
# A claim about part of the rows that names no row cannot be held to all of them.
PARTIAL = lazy.pattern(
    r"\b(?:highs|lows|daytime|night\w*|overnight|mornings?|afternoons?|evenings?|midday|noon|early|late|later|average"
    r"|typically|mostly|initial\w*|weekend|first|second|next|another|other)\b|白天|夜|早|晚|上午|下午|平均"
)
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
    superlative = _THE_MOST.search(_lead_in(clause, mention))
    parts = _clauses_up_to(clause)
    anchors = [anchor for part in parts for anchor in part.anchors]
    located = superlative and anchors and min(a.start for a in anchors) > parts[0].start + superlative.start()
    own_table = placed[0].rows[-1][0] if located and len(review.evidence.user_events) <= 2 else None
    scope = {table: rows for table, rows in clause.scope.items() if table != own_table}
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
    partial = any(stem(word) not in beyond.column.own_words for word in PARTIAL.findall(clause.low))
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


def _clauses_up_to(clause: Clause) -> list[Clause]:
    """The clause, and the one before it when this one is only a figure, as in 最便宜的是G11，553元."""
    clauses = clause.sentence.clauses
    index = clauses.index(clause)
    bare = (
        len(clause.mentions) == 1 and clause.end - clause.start <= clause.mentions[0].end - clause.mentions[0].start + 3
    )
    follows_no_figure = index and all(mention.kind != "number" for mention in clauses[index - 1].mentions)
    return clauses[index - 1 : index + 1] if bare and follows_no_figure else [clause]


def _lead_in(clause: Clause, mention: Mention) -> str:
    start = clause.sentence.start
    return clause.sentence.low[_clauses_up_to(clause)[0].start - start : mention.start - start]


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
    before = _lead_in(clause, mention)[-60:]
    most, least = _MOST.search(before), _LEAST.search(before)
    if most and least:
        return 1 if most.start() > least.start() else -1
    return 1 if most else -1 if least else 0
