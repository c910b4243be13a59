"""Cuts a message into lines, sentences and clauses, and tells what each clause does: assert, ask, advise or admit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from harness.scoring.grounding.lexicon import cue
from harness.scoring.grounding.reading.mentions import Mention, list_marks, scan
from harness.text import lazy
from harness.text.folding import unaccented
from harness.text.outcomes import ADMITS, ASKS, COURTESY

Stance = Literal["asserted", "supposed", "advised", "guessed", "admitted", "example"]

_BREAK = lazy.pattern(
    r"(?a)(?=[ .,;!?~。，、但不而然])"  # Lets the engine skip ahead.
    # A tilde ends a chatty Chinese sentence, unless it spans a range.
    r"(?:(?P<sentence>[。!?]+|(?<=[\u3400-\u9fff])~++(?! ?[\d¥$周星礼上下晚次零一二三四五六七八九十-])"
    r"|\.(?=\s|$)(?<![ (.][A-Z]\.)(?<!^[A-Z]\.)(?<!e\.g\.|i\.e\.|[ap]\.m\.)"
    r"(?<! (?:vs|St|Mr|Dr|No|Ms|al)\.)(?<!approx\.))"
    r"|[;，、]|,(?!\d{3}\b)(?! \d{4}\b)| (?=(?:and|but|while|whereas|though|although|so|then|before|followed by) )"
    r"|(?=但|不过|而且|然而))"
)
_LINE_OPENING = lazy.pattern(
    r"(?P<indent>[ \t]*)(?:(?P<heading>#{1,6} )|(?P<bullet>[-*•·+] )|(?P<number>\d\d?[.)、](?!\d)))?"
)
_WORD = lazy.pattern(r"[a-z\d]+")
_SUPPOSES, _ADVISES, _GUESSES, _EXAMPLE = map(cue, ("supposes", "advises", "guesses", "example"))
_IMPERATIVE = cue("imperative", r"\W*(?:(?:and|so|then) )?{}(?!:)")
_NEGATION, _CONTRAST, _FINITE = cue("negation"), cue("contrast", r"\s*{}"), cue("has")
# A model that runs away writes without punctuation. Cutting it up keeps the checks linear.
_MAX_CLAUSE_CHARS = 500
_MAX_CLAUSES = 30
_MAX_SENTENCES = 40


@dataclass(slots=True, eq=False)
class Line:
    """`parent` is the heading or the item that it stands under. A blank line or a shallower one ends a `block`."""

    start: int
    low: str
    depth: int
    parent: "Line | None"
    block: list["Line"]
    listed: bool
    code: bool
    sentences: list["Sentence"] = field(default_factory=list)

    def clauses(self) -> list["Clause"]:
        return [clause for sentence in self.sentences for clause in sentence.clauses]

    def headings(self) -> Iterator["Line"]:
        line = self.parent
        while line:
            yield line
            line = line.parent


@dataclass(slots=True, eq=False)
class Sentence:
    start: int
    line: Line
    low: str = ""
    question: bool = False
    clauses: list["Clause"] = field(default_factory=list)

    def mentions(self) -> list[Mention]:
        return [mention for clause in self.clauses for mention in clause.mentions]


@dataclass(slots=True, eq=False)
class Clause:
    """`low` is the clause in lower case. `words` are its Latin ones, without accents, each with its place."""

    start: int
    end: int
    low: str
    sentence: Sentence
    mentions: list[Mention] = field(default_factory=list)
    _words: list[tuple[int, int, str]] | None = None

    @property
    def plain_words(self) -> list[str]:
        return _WORD.findall(unaccented(self.low))

    @property
    def words(self) -> list[tuple[int, int, str]]:
        """With their places, which few checks need."""
        if self._words is None:
            found = _WORD.finditer(unaccented(self.low))
            self._words = [(self.start + word.start(), self.start + word.end(), word[0]) for word in found]
        return self._words

    def trimmed(self) -> tuple[int, int]:
        return self.end - len(self.low.lstrip()), self.start + len(self.low.rstrip())

    def before(self, position: int) -> str:
        return self.low[: max(0, position - self.start)]

    def after(self, position: int) -> str:
        return self.low[position - self.start :]

    def stance(self, position: int) -> Stance:
        """How the words at a position are put forward. An item of a list takes the stance of what introduces it."""
        sentence = self.sentence
        lead = sentence.low[: position - sentence.start]
        above = (
            [line.low.rstrip().rpartition(". ")[2] for line in sentence.line.headings()] if sentence.line.listed else []
        )
        introduction = above[0] if above else ""
        if sentence.line.code or _EXAMPLE.search(lead) or _EXAMPLE.search(introduction):
            return "example"
        if _GUESSES.search(sentence.low, 0, self.end - sentence.start) or _GUESSES.search(introduction):
            return "guessed"
        if sentence.question or _SUPPOSES.search(lead) or _SUPPOSES.search(introduction):
            return "supposed"
        if ADMITS.search(self.before(position)):
            return "admitted"
        if (
            _IMPERATIVE.match(self.low)
            or _ADVISES.search(self.before(position))
            or ASKS.search(lead)
            or any(map(_ADVISES.search, above))
        ):
            return "advised"
        return "asserted"

    def negated(self, position: int) -> bool:
        """A negation reaches on through a list, as in "lacks A, B and C"."""
        before = self.before(position)
        if _NEGATION.search(before[-70 if before[-5:].isascii() else -5 :]):
            return True
        clauses, text = self.sentence.clauses, before
        for earlier in reversed(clauses[: clauses.index(self)]):
            goes_on = text.lstrip().startswith(("or ", "nor "))
            if (
                len(text.split()) > 4
                or not text.isascii()
                or _CONTRAST.match(text)
                or (_FINITE.search(text) and not goes_on)
            ):
                break
            if _NEGATION.search(earlier.low):
                return True
            text = earlier.low
        return False


def lowered(text: str) -> str:
    low = text.lower()
    return low if len(low) == len(text) else "".join(char.lower()[0] for char in text)


def split(text: str) -> list[Line]:
    """`text` must have been through `narrow`."""
    mentions = scan(text)
    if "\n" in text or "[" in text or text[:1].isdigit():
        numbering = list_marks(text)
        mentions = [mention for mention in mentions if mention.start not in numbering or mention.kind != "number"]
    inside = {position for mention in mentions for position in range(mention.start + 1, mention.end)}
    waiting = mentions[::-1]
    lines = []
    for line, opening in _lines(lowered(text)):
        lines.append(line)
        sentence, start = Sentence(opening, line), opening
        for end, after, ends_sentence in _breaks(text, opening, line.start + len(line.low)):
            low = line.low[start - line.start : end - line.start]
            if end in inside or (not ends_sentence and _continues_range(low, text, end)):
                continue
            if low.strip():
                sentence.clauses.append(clause := Clause(start, end, low, sentence))
                while waiting and waiting[-1].start < end:
                    clause.mentions.append(waiting.pop())
            start = after
            if sentence.clauses and (ends_sentence or len(sentence.clauses) >= _MAX_CLAUSES):
                sentence.low = line.low[sentence.start - line.start : end - line.start]
                sentence.question = "?" in text[end:start] or sentence.low.endswith(("吗", "呢"))
                if len(lines[-1].sentences) >= _MAX_SENTENCES:
                    lines.append(Line(start, "", line.depth, line.parent, [], line.listed, line.code))
                sentence.line = lines[-1]
                lines[-1].sentences.append(sentence)
                sentence = Sentence(start, line)
    return lines


def _lines(low: str) -> Iterator[tuple[Line, int]]:
    """Each line that has words, with where they start."""
    open_lines: list[Line] = []
    start, code, after_blank = 0, False, False
    for text in low.split("\n"):
        if text.lstrip().startswith("```"):
            code = not code
        elif text.strip():
            opening = _LINE_OPENING.match(text)
            assert opening
            depth = len(opening["indent"]) + (2 if opening["bullet"] else 1 if opening["number"] else 0)
            depth = len(opening["heading"]) - 10 if opening["heading"] else depth
            previous = None
            while open_lines and open_lines[-1].depth >= depth:
                previous = open_lines.pop()
            continues = previous and previous.depth == depth and not after_blank and len(previous.block) < _MAX_CLAUSES
            block = previous.block if previous and continues else []
            listed = bool(opening["bullet"] or opening["number"])
            block.append(Line(start, text, depth, open_lines[-1] if open_lines else None, block, listed, code))
            open_lines.append(block[-1])
            yield block[-1], start + opening.end()
        after_blank = not text.strip()
        start += len(text) + 1


def _breaks(text: str, start: int, stop: int) -> Iterator[tuple[int, int, bool]]:
    """Where a clause ends, where the next begins, and whether a sentence ends there too."""
    marks = ((*found.span(), bool(found["sentence"])) for found in _BREAK.finditer(text, start, stop))
    for (end, after, final), (following, _, _) in pairwise([*marks, (stop, stop, True), (stop, stop, True)]):
        for forced in range(start + _MAX_CLAUSE_CHARS, end, _MAX_CLAUSE_CHARS):
            space = text.rfind(" ", forced - 40, forced)
            yield (space, space, True) if space >= 0 else (forced, forced, True)
        # A closing offer of help does not make a question of what stands before it.
        offer = after > end and COURTESY.search(text[after:following].lower())
        yield end, after, final or bool(offer)
        start = after


def _continues_range(low: str, text: str, end: int) -> bool:
    return text.startswith(" and ", end) and "between " in low and " and " not in low.rpartition("between ")[2]
