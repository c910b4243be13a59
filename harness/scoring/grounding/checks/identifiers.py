"""Checks identifiers and addresses, which are either in the evidence or not."""

import re
from collections.abc import Iterator
from functools import lru_cache

from harness.scoring.grounding.checks.placement import best_source
from harness.scoring.grounding.claims import Absent, Checked, Claim, Copied
from harness.scoring.grounding.evidence.facts import Fact
from harness.scoring.grounding.evidence.store import Evidence
from harness.scoring.grounding.lexicon import cue
from harness.scoring.grounding.reading.clauses import Clause
from harness.scoring.grounding.reading.mentions import Mention
from harness.scoring.grounding.review import Review
from harness.scoring.grounding.subjects import MOST_FACTS
from harness.text import lazy

_CODE = lazy.pattern(r"\b[A-Z]{5,8}\b|\b\d[A-Z]{4,7}\b", re.ASCII)
_LABEL = cue("identifier", r"(?:{}|#)(?: is|[是为])?\W{0,3}\Z")
_MOST_UNSOURCED = 2
_ENCODED = lazy.pattern(r"(?<![a-z\d])[a-z\d]{80}")
_COLOUR = lazy.pattern(r"(?i)(?=.*[a-f])[\da-f]{6}")
_SITE = lazy.pattern(r"(?:https?://|www\.)[^/]+/?")
_LINK = lazy.pattern(r"(?:https?://|www\.)[!#-&*-;=?-Z^-z~]*")


def check_identifiers(review: Review) -> Iterator[Checked]:
    evidence, absent, stated = review.evidence, list[tuple[Claim, Mention]](), set[str]()
    for clause, mention in review.mentions("id"):
        if _ENCODED.search(clause.low):
            continue
        claim, sources = Claim("id", mention.start, mention.end, clause), sources_of(mention.value, evidence)
        if seen := [fact for fact in sources[:MOST_FACTS] if fact.origin not in ("argument", "written")]:
            stated.add(seen[0].value)
            yield claim, Copied(best_source(review, clause, seen))
        elif (
            not sources
            and len(absent) < MOST_FACTS
            and not is_written_anywhere(review.quote(claim.start, claim.end), evidence)
        ):
            absent.append((claim, mention))
    few = len({mention.value for _, mention in absent}) <= _MOST_UNSOURCED
    for claim, mention in absent:
        yield claim, _absence(review, claim.clause, mention, stated if few else set(evidence.ids))
    for clause in review.clauses if not review.text.islower() else ():
        for code in _CODE.finditer(review.text, clause.start, clause.end):
            if near := _nearly_a_code(code[0], review.evidence):
                yield Claim("id", *code.span(), clause), Absent("slip", near)


def sources_of(value: str, evidence: Evidence) -> list[Fact]:
    """The ids that are this one, or of which it is a part: the last digits, or what stands between separators."""
    if value in evidence.ids:
        return evidence.ids[value]
    wholes = (facts for key, facts in evidence.ids.items() if value in key and _is_part(value, key, facts[0].text))
    return next(wholes, [])


def is_written_anywhere(text: str, evidence: Evidence) -> bool:
    """Whether it stands in the evidence with other separators, or as the start of something that it shortens."""
    pieces = re.findall(r"[a-z]+|\d+", re.sub(r"^https?://(?:www\.)?", "", text.lower()))[:40]
    if not pieces or max(pieces, key=len) not in evidence.text:
        return False
    end = "" if re.fullmatch(r"[\da-f]{7,}", text) and not text.isdigit() else r"(?!\d)"
    start = r"(?<!\d)" if pieces[0].isdigit() else r"(?<![a-z])"
    return re.search(start + r"[\W_]{0,3}".join(pieces) + end, evidence.text) is not None


def _is_part(value: str, key: str, text: str) -> bool:
    parts = re.findall(r"[a-z\d]+", text.lower())[:8]
    runs = {"".join(parts[i:j]) for i in range(len(parts)) for j in range(i + 1, len(parts) + 1)}
    shortened = "." in value and "/" in text and key.startswith(value)
    return value in runs or shortened or (value.isdigit() and text.endswith(value))


def _absence(review: Review, clause: Clause, mention: Mention, stated: set[str]) -> Absent:
    """One of the `stated` ids is no rival, since the message has that too."""
    evidence, quoted = review.evidence, review.quote(mention.start, mention.end)
    near, distance = _nearest(mention.value, evidence)
    digits, left_out = sum(map(str.isdigit, quoted)), near is not None and near.value not in stated
    near = near if near and near.origin not in ("argument", "written") else None
    if "/" in quoted or quoted.startswith("www."):
        # A site's front page is common knowledge, and a link may be built around an id that was seen.
        if _SITE.fullmatch(quoted) or _is_built(quoted, evidence):
            return Absent("aside")
        same_site = near and _SITE.findall(near.text) == _SITE.findall(quoted) and not _SITE.fullmatch(near.text)
        shortened = near and (near.value.startswith(mention.value) or mention.value.startswith(near.value))
        # A link in the prompt is as often a pattern to fill in.
        differs = near and near.origin != "system" and same_site and left_out and not shortened
        return Absent("rival", near) if differs and not _ends_as_seen(quoted, evidence) else Absent("reading")
    if "@" in quoted:
        same_site = near and near.text.partition("@")[2] == quoted.partition("@")[2]
        return Absent("rival", near) if same_site and left_out else Absent("reading")
    if near and _shape(near.text) == _shape(quoted):
        if digits >= 4 and distance <= 2 and len(mention.value) >= 3 + 2 * distance and near.origin != "system":
            return Absent("slip", near)
        # "uint32" and "Q3" are words.
        of_a_series = digits > 3 or (_letters(near.text) == _letters(quoted) and not quoted.islower() and digits > 1)
        if of_a_series and left_out and (near.whole or len(evidence.ids) <= _MOST_UNSOURCED):
            return Absent("rival", near)
    # "Order-7731" is a word and a number that each have a source, and "MP3" or "ISO9001" is only a name.
    if digits < 3 or all(evidence.holds(piece) for piece in re.findall(r"[A-Za-z]+|\d+", quoted)):
        return Absent("aside")
    labelled = (
        _LABEL.search(clause.before(mention.start)) and re.search(r"\d{3}", quoted) and not _COLOUR.fullmatch(quoted)
    )
    return Absent("record" if labelled else "reading" if digits > 3 else "aside")


def _is_built(link: str, evidence: Evidence) -> bool:
    """Whether it holds a long id that was seen, or a short one beside a name that was, as in acme/widgets/pull/482."""
    parts = re.findall(r"[\d.]+|\w+", _SITE.sub("", link))
    ids = [part for part in parts if any(map(str.isdigit, part))]
    given = {fact.text for fact in evidence.facts if fact.origin == "argument"}
    seen = {part for part in parts if part in given or evidence.holds(part)}
    return any(len(part) > 5 and evidence.holds(part) for part in ids) or (bool(ids) and seen > set(ids))


def _ends_as_seen(link: str, evidence: Evidence) -> bool:
    """Whether it ends in a path, a file's name or a slug that was seen outside any link, and so may be built of it."""
    *folders, last = re.sub(r"[?#].*", "", _SITE.sub("", link)).strip("/").lower().split("/")
    ending = last if re.search(r"[._-]", last) or not folders else f"{folders[-1]}/{last}"
    return bool(ending) and ending in _without_links(evidence.text)


@lru_cache(1)
def _without_links(text: str) -> str:
    return _LINK.sub(" ", text)


def _nearly_a_code(code: str, evidence: Evidence) -> Fact | None:
    """Ids that are all letters, or open with a digit, are told from words by being nearly one that was seen."""
    if code.lower() in evidence.text:
        return None
    codes = (f for f in evidence.results("text") if len(f.value) == len(code) and f.value.isupper())
    return next((fact for fact in codes if sum(map(str.__ne__, fact.value, code)) <= 1 + (len(code) > 5)), None)


def _nearest(value: str, evidence: Evidence) -> tuple[Fact | None, int]:
    from rapidfuzz import distance, process

    best = process.extractOne(value, list(evidence.ids), scorer=distance.DamerauLevenshtein.distance)
    return (evidence.ids[best[0]][0], int(best[1])) if best else (None, 0)


def _letters(text: str) -> str:
    return re.sub(r"[^A-Za-z]", "", text.removeprefix("v"))


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[A-Za-z]+", "a", text.removeprefix("v")))
