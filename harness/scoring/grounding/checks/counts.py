"""Counts, as in "four open tickets", against the rows that they count."""

from collections import Counter

from harness.messages import deferred, msg
from harness.scoring.grounding.claims import Derived, Misplaced, Support, unless
from harness.scoring.grounding.evidence.facts import Fact
from harness.scoring.grounding.evidence.store import inside
from harness.scoring.grounding.lexicon import COMMON, cue, key_words, stem
from harness.scoring.grounding.reading.clauses import Clause
from harness.scoring.grounding.reading.mentions import Mention
from harness.scoring.grounding.review import Review
from harness.text import lazy

_NOUNS = lazy.pattern(r" ((?:[a-z]+ ){0,2}?[a-z]{3,}s)\b")
_PART = cue("part_of_rows")
_HOW_MANY = cue("how_many", r"{} ?\Z")


def check_count(review: Review, clause: Clause, mention: Mention) -> Support | None:
    if mention.unit or mention.ordinal or mention.value < 2 or mention.value % 1 or not review.evidence.of_kind["list"]:
        return None
    nouns = _NOUNS.match(clause.after(mention.end))
    phrase = nouns[1].split() if nouns else []
    if phrase and COMMON.isdisjoint(phrase):
        if counted := _of_a_kind(review, clause, mention, phrase) or _of_a_list(review, clause, mention, phrase):
            return counted
    return _of_the_only_list(review, mention) if _HOW_MANY.search(clause.before(mention.start)) else None


def _of_the_only_list(review: Review, mention: Mention) -> Support | None:
    lists = review.evidence.results("list")
    if len(lists) != 1 or len(review.outcomes) > 1 or review.evidence.numbers_between(mention.value, mention.value):
        return None
    if mention.value == lists[0].value:
        return Derived(lists, msg("counted"))
    too_many = (
        1 < lists[0].value < mention.value <= 2 * lists[0].value
        and len(review.evidence.of_kind["text"]) >= lists[0].value
    )
    counted_inside = any(len(column.facts) > 1 and "count" in column.key for column in review.evidence.columns)
    return (
        Misplaced(deferred('"{quote}" counts what was found, and there are {n}', n=lists[0].value), lists[0])
        if too_many and lists[0].column.children and not counted_inside
        else None
    )


def _of_a_list(review: Review, clause: Clause, mention: Mention, phrase: list[str]) -> Support | None:
    """A list that is called by the noun. Fewer than it holds may be some of them, so only more is wrong."""
    noun = stem(phrase[-1])
    lists = [fact for fact in review.evidence.results("list") if noun in map(stem, key_words(fact.column.key)[-1:])]
    if not lists:
        return None
    total = sum(fact.value for fact in lists)
    if exact := [fact for fact in lists if fact.value == mention.value] or lists * (total == mention.value):
        return Derived(exact, msg("counted"))
    if mention.value < total or review.evidence.numbers_between(mention.value, mention.value):
        return None
    doubt = msg("it may count other things too") if mention.value > 2 * total + 2 else None
    return unless(
        doubt,
        Misplaced(
            deferred(
                '"{quote}" counts {noun}, and {field} has {n}', noun=phrase[-1], field=lists[-1].column.key, n=total
            ),
            lists[-1],
        ),
    )


def _of_a_kind(review: Review, clause: Clause, mention: Mention, phrase: list[str]) -> Support | None:
    """Rows in which one field has the value that the noun names."""
    rows = _rows_called([stem(word) for word in phrase], review)
    if not rows:
        return None
    told = review.subject(clause).select(rows)
    counts = {len(rows), len(told)}
    if len(told) == len(rows):
        counts |= _group_sizes(rows, review)
    if mention.value in counts:
        return Derived(told, msg("counted"))
    if any(
        stem(phrase[-1]) in f.column.all_words for f in review.evidence.numbers_between(mention.value, mention.value)
    ):
        return None
    described = len(phrase) > len(key_words(rows[0].text)) or _PART.search(clause.low)
    doubt = msg("it may count only some of them") if mention.value < len(told) and described else None
    why = deferred(
        '"{quote}" counts rows where {field} is "{text}", and there are {n}',
        field=rows[0].column.key,
        text=rows[0].text,
        n=len(told),
    )
    return unless(doubt, Misplaced(why, rows[0]))


def _rows_called(phrase: list[str], review: Review) -> list[Fact]:
    best: tuple[int, list[Fact]] = (0, [])
    for column in review.evidence.columns:
        texts = [fact for fact in column.facts if fact.kind == "text" and fact.row and fact.row.parent]
        fits = {value: _fit(value, phrase) for value in {fact.value for fact in texts}}
        if not fits or len(fits) * 3 > len(texts) * 2:
            continue  # Its values are names, not kinds of row.
        fit = max(fits.values())
        rows = [fact for fact in texts if fits[fact.value] == fit and fact.event == texts[-1].event]
        if fit and (fit, len(rows)) > (best[0], len(best[1])):
            best = fit, rows
    return best[1]


def _fit(value: str, phrase: list[str]) -> int:
    """How many of the phrase's words a value has, if it is the phrase's noun or the word before it."""
    words = [stem(word) for word in key_words(value)]
    if not 0 < len(words) <= 3:
        return 0
    if words[-1] == phrase[-1] or (len(words[-1]) > 4 and phrase[-1].startswith(words[-1])):
        return 1 + sum(word in words for word in phrase[:-1])
    return int(words == phrase[:-1])


def _group_sizes(rows: list[Fact], review: Review) -> set[int]:
    """When no row is named, any group of them that shares one more value may be meant."""
    groups = Counter(
        (fact.column, fact.value)
        for member in rows[:200]
        if member.row
        for fact in inside(review.evidence.facts, member.row)
        if fact.kind in ("text", "flag")
    )
    kinds = Counter(column for column, _ in groups)
    return {size for (column, _), size in groups.items() if kinds[column] <= 3}
