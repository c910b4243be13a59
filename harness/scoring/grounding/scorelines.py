"""Two numbers that face each other, such as a score or a vote."""

from collections import defaultdict

from harness.scoring.grounding import tables
from harness.scoring.grounding.clauses import Clause
from harness.scoring.grounding.evidence import Fact, key_words
from harness.scoring.grounding.verdicts import Review
from harness.text import lazy

_AHEAD = lazy.pattern(tables.AHEAD)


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
            _check_leader(review, clause, exact)
        else:
            on_the_way = any(min(f.value for f in p) >= low and max(f.value for f in p) >= high for p in pairs)
            why = "is not a pair in the results; they have " + ", ".join(
                dict.fromkeys(f"{a.text}-{b.text}" for a, b in pairs[:8])
            )
            review.object(one.start, other.end, "unsupported_value", why, pairs[0][0], sure=not on_the_way)
        settled |= {one.start, other.start}
    return settled


def _check_leader(review: Review, clause: Clause, pairs: list[list[Fact]]) -> None:
    """In "A beat B 3-1", A must be the name on the side that has the 3."""
    verb = _AHEAD.search(clause.low)
    subject = clause.low[: verb.start()] if verb and not clause.low.startswith(" by", verb.end()) else ""
    if verb and subject and all(_names_the_lower_side(subject, pair, review) for pair in pairs):
        lower = min(pairs[0], key=lambda fact: fact.value)
        span = (clause.start + verb.start(), clause.start + verb.end())
        review.object(*span, "contradiction", f"is said of the side that is behind: {lower.where()}", lower)


def _names_the_lower_side(subject: str, pair: list[Fact], review: Review) -> bool:
    low, high = sorted(pair, key=lambda fact: fact.value)
    named = []
    for own, other in ((low, high), (high, low)):
        # The words that tell the two paths apart, such as home and away, also mark each side's name.
        side = set(key_words(own.path)) - set(key_words(other.path))
        names = (
            fact
            for fact in review.evidence.facts["text"]
            if fact.whole and fact.rows[:1] == own.rows[:1] and "[" not in fact.path
        )
        named.append(
            any(len(f.value) > 1 and f.value.lower() in subject and side & set(key_words(f.path)) for f in names)
        )
    return low.value < high.value and named == [True, False]


def _pairs(review: Review) -> list[list[Fact]]:
    """Whole numbers that face each other: the two of one record, or the same key in two records side by side."""
    groups: dict[tuple[int, str, str], list[Fact]] = defaultdict(list)
    for fact in review.evidence.from_tools("number"):
        if fact.whole and type(fact.value) is int and not fact.dimension and fact.value < 1000:
            parent, _, key = fact.path.rpartition(".")
            groups[fact.event, parent, ""].append(fact)
            if parent and not parent.endswith("]"):
                groups[fact.event, parent.rpartition(".")[0], key].append(fact)
            elif "_" in key:
                for shared in key.split("_"):
                    groups[fact.event, parent, shared].append(fact)
    return [facts for facts in groups.values() if len(facts) == 2]
