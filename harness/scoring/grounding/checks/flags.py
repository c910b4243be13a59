"""Fields that are true, false or null, against a message that says a thing has them or lacks them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from harness.messages import deferred, msg
from harness.scoring.grounding import lexicon
from harness.scoring.grounding.claims import Absent, Checked, Claim, Contradicted, Copied, Support, unless
from harness.scoring.grounding.evidence.facts import Column, Fact
from harness.scoring.grounding.evidence.store import Evidence
from harness.scoring.grounding.lexicon import COMMON, cue, key_words, stem
from harness.scoring.grounding.reading.clauses import Clause
from harness.scoring.grounding.review import Review

_HAS, _NEGATION, _CONTRAST, _UNSAID = map(cue, ("has", "negation", "contrast", "unsaid"))
_PRESENT = cue("present", r" (?:\w+ ){0,4}?{}|:")
_DENIED_AFTER = cue("denied_after", r"(?: (?!and |but |with |which |that )[\w-]+){0,5}?(?::| ?\||) ?{}")
_LIST_DENIED = cue("is_not", r"(?: [\w-]+)?(?:(?:,| and| or|, and|, or) [\w-]+(?: [\w-]+){0,2})+ {}")
_NOT_HAD, _NEEDS = cue("not_had"), cue("needs")
_BEFORE_A_VERB = cue("before_a_verb", r"{} \Z")
_MARKERS = frozenset(lexicon.listed("flag_words"))
_LACKS, _LACKS_JUST, _SPEAKER = cue("lacks"), cue("lacks", r"{} (?:an? |any |the )?\Z"), cue("about_itself")
_IN_A_LIST, _THE_THING_ITSELF = cue("joins", r"(?:^|{}) (?:an? )?\Z"), cue("thing_itself", r"\W*$| {}")
_MAX_WORDS = 4
_MAX_FIELDS = 300

ByName = dict[str, list[Fact]]


def check_flags(review: Review) -> Iterator[Checked]:
    lacking = {sentence for sentence in review.sentences if _LACKS.search(sentence.low)}
    flags, present = _flags_by_name(review.evidence), _present_by_name(review.evidence) if lacking else {}
    either = flags | present
    openings = {name[:2] for name in either}
    for clause in review.clauses if either else ():
        for claim, name in _named(clause, either if clause.sentence in lacking else flags, openings):
            denied = _is_denied(claim) if _is_an_attribute(claim) else None
            if denied is not None:
                support = _against(review, claim, flags[name], denied) if name in flags else None
                if name not in flags and denied:
                    support = _though_present(review, claim, present[name])
                if support:
                    yield replace(claim, kind="denial") if denied else claim, support


def _flags_by_name(evidence: Evidence) -> ByName:
    by_name: ByName = defaultdict(list)
    for column in evidence.columns if evidence.of_kind["flag"] else ():
        if column.parent and _holds_flags(column) and (name := _spelling(column.key, tuple(column.parent.children))):
            by_name[name] += [fact for fact in column.facts if fact.text != "empty"]
    return by_name


def _present_by_name(evidence: Evidence) -> ByName:
    """What a single record has: its fields that hold something, and the items that it lists."""
    by_name: ByName = defaultdict(list)
    for fact in evidence.results("text")[:_MAX_FIELDS]:
        column, names = fact.column, []
        if _NEGATION.search(fact.value.lower()) or _NOT_HAD.search(" ".join(key_words(column.key))):
            continue
        if fact.path and isinstance(fact.path[1], int):
            lists = {other.path[0] for other in column.facts[:_MAX_FIELDS] if other.path}
            names = [fact.value] if len(lists) == 1 and column.parent else []
        elif len(column.facts) <= 1 and fact.value.count(" ") < 12:
            names = [column.key, *(item for item in fact.value.split(", ") if item.isupper() and item.isalpha())]
        for name in filter(None, [_spelling(name, ()) for name in names]):
            by_name[name].append(fact)
    return by_name


def _named(clause: Clause, names: ByName, openings: set[str]) -> Iterator[tuple[Claim, str]]:
    words, reached = clause.words, 0
    for index, (start, _, word) in enumerate(words):
        for length in range(_MAX_WORDS, 0, -1) if word[:2] in openings and index >= reached else ():
            run = words[index : index + length]
            if (name := stem.__wrapped__("".join([part[2] for part in run]))) in names:
                reached = index + len(run)
                yield Claim("state", start, run[-1][1], clause), name
                break


def _holds_flags(column: Column) -> bool:
    """A field that is only null is a flag if it stands among flags."""
    if column.facts[0].kind not in ("flag", "null"):
        return False
    kinds = {fact.kind for fact in column.facts[:20]}
    if kinds == {"null"}:
        return not column.children and len(_flags_beside(column)) >= 2
    return kinds <= {"flag", "null"}


def _flags_beside(column: Column) -> list[Fact]:
    beside = column.parent.children.values() if column.parent else ()
    return [other.facts[0] for other in beside if other.facts and other.facts[0].kind == "flag"]


@lru_cache(maxsize=2048)
def _spelling(key: str, siblings: tuple[str, ...]) -> str | None:
    """A key's words run together, without those that only mark it as a flag or that open its neighbours too."""
    words = [word for word in key_words(key) if word not in _MARKERS]
    if len(words) > 1 and sum(key_words(other)[:1] == (words[0],) for other in siblings) > 1:
        words = words[1:]
    joined = "".join(words)
    return stem(joined) if len(joined) > 2 and joined.isascii() and joined not in COMMON else None


def _is_an_attribute(claim: Claim) -> bool:
    """Whether the words say what a thing has or is, and are not grammar, as in "a lot of" or "like to read"."""
    clause, sentence = claim.clause, claim.clause.sentence
    before, after = clause.before(claim.start), clause.after(claim.end)
    if _BEFORE_A_VERB.search(before) or after.startswith((" of ", "-")) or before.endswith("-"):
        return False
    if _NEEDS.search(clause.low):
        return False
    lead = sentence.low[: claim.start - sentence.start]
    return bool(_HAS.search(lead) or _PRESENT.match(after) or (sentence.line.listed and not lead.strip()))


def _is_denied(claim: Claim) -> bool | None:
    """None where a negation follows that may or may not be about it."""
    clause, sentence = claim.clause, claim.clause.sentence
    after = clause.after(claim.end)
    if clause.negated(claim.start) or _DENIED_AFTER.match(after):
        return True
    lead = _CONTRAST.split(sentence.low[: claim.start - sentence.start])[-1]
    if not _HAS.search(lead) and _LIST_DENIED.match(sentence.low, claim.end - sentence.start):
        return True
    return None if _NEGATION.search(after.partition(" with ")[0]) else False


def _though_present(review: Review, claim: Claim, facts: list[Fact]) -> Support | None:
    """Only for the thing itself: "lacks GPS", and not "has no detailed status" or "no price change"."""
    clause, fact = claim.clause, facts[-1]
    before, after = clause.before(claim.start), clause.after(claim.end)
    bare = _LACKS_JUST.search(before) or _IN_A_LIST.search(before)
    if not bare or not _THE_THING_ITSELF.match(after) or not review.subject(clause).allows(fact):
        return None
    tied = any(anchor.proper and anchor.covers(fact.row) for anchor in review.subject(clause).own)
    speaks = _SPEAKER.search(clause.sentence.low, 0, claim.start - clause.sentence.start)
    doubt = msg("it may be about something else") if speaks or (len(review.outcomes) > 1 and not tied) else None
    return unless(doubt, Contradicted(deferred('"{quote}" is denied, but {fact}', fact=fact.where()), fact))


def _against(review: Review, claim: Claim, facts: list[Fact], denied: bool) -> Support | None:
    facts = review.subject(claim.clause).select(facts)
    if not facts:
        return None
    if agreeing := [fact for fact in facts if fact.value is not denied and fact.kind == "flag"]:
        return Copied(agreeing[-1:])
    if _UNSAID.search(claim.clause.sentence.low) or _SPEAKER.search(claim.clause.before(claim.start)):
        return None
    fact, doubt = facts[-1], None
    if review.may_have_changed(fact):
        doubt = msg("a later call may have changed it")
    elif _is_spoken_of(review, review.quote(claim.start, claim.end), fact):
        doubt = msg("a text that the agent saw speaks of it too")
    elif fact.kind == "null" and denied and all(other.value for other in _flags_beside(fact.column)):
        doubt = msg("null may mean no")  # It does not where the record says no in so many words elsewhere.
    if denied:
        why = deferred('"{quote}" is denied, but {fact}', fact=fact.where())
    else:
        why = deferred('"{quote}" is affirmed, but {fact}', fact=fact.where())
    return unless(doubt, Contradicted(why, fact) if fact.kind == "flag" else Absent("place", fact, why))


def _is_spoken_of(review: Review, words: str, fact: Fact) -> bool:
    evidence, start = review.evidence, re.compile(rf"(?i)\b{re.escape(words)}")
    since = [text for event, text in evidence.said if event > fact.event]
    return any(map(start.search, since + [other.value for other in evidence.of_kind["text"] if not other.whole]))
