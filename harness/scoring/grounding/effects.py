"""Tells from a tool's name whether calling it changes anything, and what sort of deed it does."""

from collections.abc import Mapping
from functools import lru_cache

from harness.project.tools import Tool
from harness.scoring.grounding import lexicon
from harness.scoring.grounding.lexicon import key_words
from harness.text import lazy
from harness.trace import ToolCall

DEEDS = lexicon.merged("deeds")
ANY_DEED = "any"
_READING = frozenset(lexicon.listed("reading_verbs"))
_WIDE_READING = tuple(word for word in _READING if not word.isascii())
_NOUNS_TOO, _ALSO_ACTS = lexicon.listed("nouns_too"), lexicon.listed("also_acts")
_THINKING, _SILENT = frozenset(lexicon.listed("thinking_tools")), frozenset(lexicon.listed("silent_tools"))
_SIGNING_IN = frozenset(lexicon.listed("signing_in"))
_NAMES_A_TOOL = frozenset(lexicon.listed("tool_keys"))
_RUNS_MORE = lazy.pattern(r"(?:;|&&|\|)\s*[A-Za-z]|\s-(?:delete|exec)")  # Its first word tells nothing of the rest.
_STEMS = {stem: deed for deed, words in DEEDS.items() for stem in words["stems"]}
_WORDS = {stem + ending: deed for stem, deed in _STEMS.items() for ending in ("", *lexicon.listed("endings"))}
_WIDE_STEMS = {stem: deed for stem, deed in _STEMS.items() if not stem.isascii()}


def _deed_of(word: str) -> str | None:
    return _WORDS.get(word) if word.isascii() else next((d for stem, d in _WIDE_STEMS.items() if stem in word), None)


def deeds_in(text: str) -> set[str]:
    """The sorts of deed that a name or a text has a word for."""
    found = {_WORDS[word] for word in key_words.__wrapped__(text) if word in _WORDS}
    return found if text.isascii() else found | {deed for stem, deed in _WIDE_STEMS.items() if stem in text}


@lru_cache(maxsize=1024)
def sort_of_tool(name: str) -> str | None:
    """What a tool does, by the first word in its name that says: submit_refund refunds, and cancel_order cancels."""
    return next((deed for deed in map(_deed_of, key_words(name)) if deed and deed != ANY_DEED), None)


@lru_cache(maxsize=1024)
def only_reads(name: str) -> bool:
    """Whether its verb is one of reading, as in get_order or order_lookup, and not in mark_as_read or check_in."""
    if name.startswith(_WIDE_READING):
        return True
    words = key_words(name)
    for word, following in zip(words, (*words[1:], ""), strict=False):
        if word in _READING:
            return following not in _ALSO_ACTS
        if _deed_of(word) and not word.startswith(_NOUNS_TOO) and not word.endswith(("ment", "ion", "s")):
            return False
    return False


def has_effect(name: str, tools: Mapping[str, Tool]) -> bool:
    """Marked as a side effect, or named by a verb of doing."""
    if name in tools and tools[name].side_effect:
        return True
    words = key_words(name)
    return bool(words) and not only_reads(name) and bool(_deed_of(words[0]) or _deed_of(words[-1]))


def is_silent(name: str) -> bool:
    """Whether it is the agent's notepad, which tells it nothing and does nothing."""
    return name.lower() in _SILENT or not _THINKING.isdisjoint(key_words(name))


def only_signs_in(name: str) -> bool:
    words = key_words(name)
    return not _SIGNING_IN.isdisjoint(words) and not any(map(_deed_of, words))


def acting_name(call: ToolCall) -> str:
    """A tool that runs others is known by what it was told to run: execute(tool="send_mail"), query("DELETE ...")."""
    for key, value in call.args.items():
        if isinstance(value, str) and value.strip() and not _NAMES_A_TOOL.isdisjoint(key_words(key)[:1]):
            verb = value.split()[0]
            searched = key == "query" and not verb.isupper()
            if not searched and (deeds_in(verb) or (only_reads(verb) and not _RUNS_MORE.search(value))):
                return verb
    return call.tool


def may_act(call: ToolCall, tools: Mapping[str, Tool]) -> bool:
    """Whether it could have changed something. A name that says nothing either way could."""
    if call.tool in tools and tools[call.tool].side_effect:
        return True
    name = acting_name(call)
    return not only_reads(name) and not is_silent(name)
