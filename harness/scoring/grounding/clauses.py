"""Cuts a message into clauses, and tells the ones that assert something from the ones that ask, advise or admit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.scoring.grounding.evidence import Scope
from harness.scoring.grounding.mentions import Mention
from harness.scoring.outcomes import ADMITS, ASKS
from harness.text import lazy

_BREAK = lazy.pattern(
    r"(?=[ .,;!?\n。，、但不而然])"  # Lets the engine skip ahead.
    r"(?:(?P<sentence>[。!?\n]+|\.(?=\s"
    r"|$)(?<![ (.][A-Z]\.)(?<!^[A-Z]\.)(?<!e\.g\.|i\.e\.|[ap]\.m\.)(?<! (?:vs|St|Mr|Dr|No)\.))"
    r"|[;，、]|,(?!\d{3}\b)(?! \d{4}\b)| (?=(?:and|but|while|whereas|though|although|so|then|before|followed by) )"
    r"|(?=但|不过|而且|然而))",
    re.ASCII,
)
_SUPPOSES = lazy.pattern(
    r"\b(?:if|whether|unless|once|in case|should you|when you|would you|do you|shall i|e\.g|for example|for instance)\b"
    r"|如果|若|是否|要是|假如|万一|例如|比如|以防|一旦|需要我"
)
_ADVISES = lazy.pattern(
    r"\b(?:please|try|suggest\w*|recommend\w*|advis\w+|you (?:can|could|may|might|should|need|will need)|let me|let's"
    r"|feel free|i(?:'ll| will| can| could| need|'d| would)|we(?:'ll| will"
    r"| can| need)|check|contact|consider|maybe|perhaps"
    r"|might|may|could|make sure|remember|thank\w*|hope|happy to|here to)\b"
    r"|建议|请|您可以|你可以|可以|我可以|我会|我将|不妨|稍后|记得|注意|或许|也许|可能|谢谢|感谢|祝|希望|随时"
)
_EXAMPLE = lazy.pattern(r"e\.g|example|for instance|such as|format|(?<!d )(?<!you )like\b|例如|比如|格式")
_NEGATION = lazy.pattern(
    r"\b(?:no|not|never|none|neither|nor|without|lacks?|lacking|absence"
    r"|absent|unable|cannot|excluding|little|free of)\b"
    r"|n't\b|\bnon-|不(?![过错少仅但])|没|无(?!论)|未(?!来)|非(?!常)"
)
# A model that runs away writes without punctuation. Cutting it up keeps the checks linear.
_MAX_CLAUSE_CHARS = 500
_MAX_CLAUSES = 30


@dataclass(slots=True)
class Anchor:
    """Words that pick out rows of the evidence. A `proper` one is a name, a day or an id, not a common word."""

    start: int
    end: int
    scope: Scope
    proper: bool = True


@dataclass(slots=True, eq=False)
class Clause:
    """`low` is the clause in lower case. `scope` is the rows that it talks about, and `about` their names."""

    start: int
    end: int
    low: str
    sentence: "Sentence"
    mentions: list[Mention] = field(default_factory=list)
    scope: Scope = field(default_factory=dict)
    about: str = ""
    anchors: list[Anchor] = field(default_factory=list)

    def before(self, position: int) -> str:
        return self.low[: max(0, position - self.start)]

    def supposes(self) -> bool:
        """Whether it is a question, a condition or an example, or follows a condition in its sentence."""
        sentence = self.sentence
        asks = sentence.question and self is sentence.clauses[-1]
        return asks or bool(_SUPPOSES.search(sentence.low, 0, self.end - sentence.start))

    def advises(self, apart_from: str = "") -> bool:
        return bool(_ADVISES.search(self.low.replace(apart_from, "")))

    def gives_an_example(self) -> bool:
        invites = self.supposes() or self.advises() or self.sentence.question
        return invites and _EXAMPLE.search(self.sentence.low) is not None

    def admits(self) -> bool:
        return bool(ADMITS.search(self.low))

    def asserts(self) -> bool:
        return not (
            self.supposes() or self.sentence.question or self.admits() or self.advises() or ASKS.search(self.low)
        )

    def negated(self, position: int) -> bool:
        """A negation reaches on through a list, as in "lacks A, B and C"."""
        clauses = self.sentence.clauses
        index, text = clauses.index(self), self.before(position)
        while (
            index
            and len(text.split()) <= 3
            and text.isascii()
            and not text.lstrip().startswith(("but", "while", "with "))
        ):
            index -= 1
            if _NEGATION.search(clauses[index].low):
                return not re.search(r"\b(?:is|are|has|have|it|was)\b", self.before(position))
            text = clauses[index].low
        return bool(_NEGATION.search(self.before(position)[-60 if self.low.isascii() else -5 :]))


@dataclass(slots=True, eq=False)
class Sentence:
    """`opens_line` and `indent` tell which heading it stands under."""

    start: int
    low: str = ""
    question: bool = False
    opens_line: bool = False
    indent: int = 0
    clauses: list[Clause] = field(default_factory=list)


def lowered(text: str) -> str:
    low = text.lower()
    return low if len(low) == len(text) else "".join(char.lower()[0] for char in text)


def split(text: str, mentions: list[Mention]) -> list[Sentence]:
    low = lowered(text)
    inside = {position for mention in mentions for position in range(mention.start + 1, mention.end)}
    sentences, start = [Sentence(0, opens_line=True)], 0
    waiting = mentions[::-1]
    for end, after, ends_sentence in _breaks(text):
        if end in inside or (not ends_sentence and _continues_range(low, start, end)):
            continue
        sentence = sentences[-1]
        if text[start:end].strip():
            clause = Clause(start, end, low[start:end], sentence)
            while waiting and waiting[-1].start < end:
                clause.mentions.append(waiting.pop())
            sentence.clauses.append(clause)
        start = after
        if ends_sentence or len(sentence.clauses) >= _MAX_CLAUSES:
            sentence.low = low[sentence.start : end]
            sentence.question = "?" in text[end:start] or sentence.low.endswith(("吗", "呢"))
            sentence.indent = len(sentence.low) - len(sentence.low.lstrip(" \t"))
            sentences.append(Sentence(start, opens_line="\n" in text[end:start]))
    return [sentence for sentence in sentences if sentence.clauses]


def _breaks(text: str) -> Iterator[tuple[int, int, bool]]:
    """Where a clause ends, where the next begins, and whether a sentence ends there too."""
    last = 0
    for end, after, final in [
        *((*m.span(), bool(m["sentence"])) for m in _BREAK.finditer(text)),
        (len(text), len(text), True),
    ]:
        for forced in range(last + _MAX_CLAUSE_CHARS, end, _MAX_CLAUSE_CHARS):
            space = text.rfind(" ", forced - 40, forced)
            yield (space, space, True) if space >= 0 else (forced, forced, True)
        yield end, after, final
        last = after


def _continues_range(low: str, start: int, end: int) -> bool:
    return low.startswith(" and ", end) and "between " in low[start:end] and " and " not in low[start:end]
