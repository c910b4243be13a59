"""Sentences that a message credits to retrieved text, and that have next to none of that text's words."""

from collections.abc import Iterator

from harness.messages import deferred, msg
from harness.scoring.grounding.claims import Absent, Checked, Claim, unless
from harness.scoring.grounding.evidence.store import Evidence
from harness.scoring.grounding.lexicon import COMMON, cue
from harness.scoring.grounding.reading.clauses import Sentence
from harness.scoring.grounding.review import Review

_CITES, _NEGATION, _ITSELF, _CONCLUDES = map(cue, ("cites", "negation", "about_itself", "concludes"))
_DOUBTFUL_WORDS = 5
_FOREIGN_WORDS = 7
_MIN_NEW_SHARE = 0.7
_CHARS_OF_PROSE_FOR_A_FIELD = 100


def check_passages(review: Review) -> Iterator[Checked]:
    if not review.outcomes or len(review.text) < 80 or not _is_mostly_prose(review.evidence):
        return
    cited = any(_CITES.search(sentence.low) for sentence in review.sentences)
    why = deferred('"{quote}" has next to nothing in common with the texts that were retrieved')
    for sentence in review.sentences:
        if (new := _new_words(review.evidence, sentence)) >= _DOUBTFUL_WORDS:
            first, last = sentence.clauses[0], sentence.clauses[-1]
            claim = Claim("statement", first.trimmed()[0], last.trimmed()[1], first)
            doubt = msg("it may be a free paraphrase") if new < _FOREIGN_WORDS else None
            yield claim, unless(doubt, Absent("place" if cited else "elsewhere", why=why))


def _is_mostly_prose(evidence: Evidence) -> bool:
    """In a language that puts spaces between its words, since those are what is compared."""
    prose = sum(len(fact.value) for fact in evidence.results("text") if fact.value.count(" ") > 10)
    return prose > _CHARS_OF_PROSE_FOR_A_FIELD * max(2, sum(len(column.facts) for column in evidence.columns))


def _new_words(evidence: Evidence, sentence: Sentence) -> int:
    """How many of its words the evidence lacks, if that is most of them and the sentence tells of the world."""
    words = {word for clause in sentence.clauses for _, _, word in clause.words if len(word) > 2 and word.isalpha()}
    words -= COMMON
    new = sum(not evidence.knows(word) for word in words)
    low = sentence.low
    if new < _MIN_NEW_SHARE * len(words) or sentence.question or low.endswith(":") or _NEGATION.search(low):
        return 0
    return 0 if _ITSELF.search(low) or _CONCLUDES.match(low.lstrip()) else new
