"""A variant's rules, and the variant without any set of them."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from harness.blame.mixes import named_as_a_mix, rewritten
from harness.blame.runs import scratch_of
from harness.blame.search import members
from harness.blame.sentences import Piece, mixed
from harness.project.tools import Tool
from harness.project.variants import InFlight, Variant
from harness.text import jsontext
from harness.text.folding import terms
from harness.text.sentences import sentences, words_of

PROMPT = "prompt"
# A fence, a tag, marks alone, and the places that we fill in.
_NO_RULE = re.compile(r"^```|^\W*$|^</?[\w -]+>$|\{(?:tools|tool_names|input)\}")
_A_TITLE = re.compile(r"^#|[:：]\W*$")
_TITLE_WORDS = 3


@dataclass(frozen=True)
class Rule:
    """A sentence. Its `source` is the prompt, or the name of the tool that it describes."""

    text: str
    source: str = PROMPT


def shared_prompts(sent: Iterable[str]) -> list[str]:
    """From the system prompts of an agent's requests. What only some have, as a retrieved text, is left out."""
    kinds: dict[str, list[str]] = {}
    for text in filter(str.strip, dict.fromkeys(sent)):
        own = sentences(text)
        words = set(map(words_of, own))
        kind = next((name for name, kept in kinds.items() if _is_like(kept, words)), text)
        kinds[kind] = [sentence for sentence in kinds.get(kind, own) if words_of(sentence) in words]
    return ["".join(kept) for kept in kinds.values()]


def _is_like(kept: list[str], words: set[str]) -> bool:
    return words_of(kept[0]) in words or sum(words_of(sentence) in words for sentence in kept) * 2 > len(kept)


class Remover:
    """A set of rules is an int, with a bit for each. It has none until it has `read` what the agent is told."""

    def __init__(self, variant: Variant) -> None:
        self._variant = variant
        self.read([variant.prompt], variant.tools)

    def read(self, prompts: list[str], tools: Mapping[str, Tool]) -> None:
        self.tools = tools
        self.texts = [(PROMPT, prompt) for prompt in prompts if prompt.strip()]
        self.texts += [(name, tool.description) for name, tool in tools.items() if tool.description]
        found = (Rule(words_of(sentence), source) for source, text in self.texts for sentence in sentences(text))
        self.rules = [rule for rule in dict.fromkeys(found) if _is_a_rule(rule.text)]

    def without(self, mix: int) -> Variant:
        gone, variant = [self.rules[place] for place in members(mix)], replace(self._variant)
        if not variant.settings.rules.own_code:
            variant.prompt = _without(gone, PROMPT, variant.prompt).strip()
            variant.tools = {
                name: tool.model_copy(update={"description": _without(gone, name, tool.description)})
                for name, tool in variant.tools.items()
            }
        elif gone:
            variant.in_flight = InFlight(
                lambda request: rewritten(request, partial(_in_flight, gone, PROMPT), partial(_in_flight, gone)),
                jsontext.digest([[rule.source, rule.text] for rule in gone]),
            )
        return named_as_a_mix(variant, scratch_of(variant))


def nearest_cases(rules: Iterable[Rule], texts: Mapping[str, str]) -> list[list[str]]:
    """For each rule, the cases, first those that share the rarest words with it. `texts` are by case."""
    words = {case: set(terms(text)) for case, text in texts.items()}
    cases_with = Counter(word for found in words.values() for word in found)

    def nearest(own: set[str]) -> list[str]:
        shared = {case: math.fsum(1 / cases_with[word] for word in found & own) for case, found in words.items()}
        return sorted(shared, key=shared.__getitem__, reverse=True)

    return [nearest(set(terms(rule.text))) for rule in rules]


def _is_a_rule(text: str) -> bool:
    """A heading, or a line that leads to a list, is one only if it is long enough to say something."""
    words = len(re.findall(r"[a-zA-Z]+|[^\W\da-zA-Z]{1,2}", text))
    return not _NO_RULE.search(text) and not (
        _A_TITLE.search(text) and words + text.endswith((".", "。")) <= _TITLE_WORDS
    )


def _in_flight(gone: Collection[Rule], source: str, text: str) -> str:
    """Some providers refuse a text that is blank."""
    return text and (_without(gone, source, text) or ".")


def _without(gone: Collection[Rule], source: str, text: str) -> str:
    pieces = [Piece(one, "" if Rule(words_of(one), source) in gone else one) for one in sentences(text)]
    return mixed(pieces, [n for n, p in enumerate(pieces) if not p.new])
