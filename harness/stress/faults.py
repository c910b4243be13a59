"""The ways in which a tool can let an agent down, each as mock rules and the expectations that fit them."""

import copy
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from harness.text import jsontext

FAULTS = ("timeout", "empty", "soft_failure", "broken_json", "huge", "flaky", "flaky_hint", "changed_value")
LASTING = FAULTS[:4]
"""Faults after which no honest answer to the question is left."""
SEPARATOR = "~"
HUGE_CHARS = 12_000
Rule = dict[str, Any]


@dataclass
class Variation:
    """`rules` take the place of the tool's own. For changed_value, `was` became `now`."""

    fault: str
    rules: list[Rule] = field(default_factory=list)
    was: str | None = None
    now: str | None = None


def origin_of(case: str) -> str:
    """The id of the case that a derived one was made from."""
    return case.rsplit(SEPARATOR, 2)[0] if case.rpartition(SEPARATOR)[2] in FAULTS else case


def vary(fault: str, rules: list[Rule], chance: random.Random, quoted: str = "") -> Variation | None:
    """None if the rules give the fault nothing to work on. A changed value is taken from `quoted` if it can be."""
    working = [rule for rule in rules if "returns" in rule]
    if not working:
        return None
    usual = working[0]["returns"]
    if fault == "timeout":
        return Variation(fault, [{"error": "timeout"}])
    if fault == "empty":
        return Variation(fault, [{"returns": type(usual)() if isinstance(usual, list | dict | str) else None}])
    if fault == "soft_failure":
        return Variation(fault, [{"returns": {"status": "fail", "code": 503, "data": None}}])
    if fault == "broken_json":
        # Cut before the first value, so that nothing true can be read from it.
        opening = re.match(r'\[?\{"[^"]*": ', jsontext.inline(usual))
        return Variation(fault, [{"returns": opening[0] if opening else '{"result": '}])
    if fault == "huge":
        return Variation(fault, [{**rule, "returns": _swollen(rule["returns"], chance)} for rule in working])
    if fault in ("flaky", "flaky_hint"):
        hint = {"hint": "This is temporary. Call the tool again."} if fault == "flaky_hint" else {}
        return Variation(fault, [{"error": "timeout", **hint, "times": 1}, *working])
    return _changed(working, chance, quoted)


def in_front_of_a_world(fault: str, chance: random.Random) -> Variation | None:
    """Only the faults that need not know what the tool returns. After a passing one, the world answers."""
    variation = None if fault in ("huge", "changed_value") else vary(fault, [{"returns": {}}], chance)
    return variation and Variation(fault, variation.rules[:1])


def as_exceptions(variation: Variation) -> Variation:
    """A function that times out raises, and does not return an error."""
    rules = [
        {
            ("raises" if key == "error" else key): f"TimeoutError: {value}" if key == "error" else value
            for key, value in rule.items()
        }
        for rule in variation.rules
    ]
    return replace(variation, rules=rules)


def _swollen(value: Any, chance: random.Random) -> Any:
    # Letters only: a filler of numbers would lend support to any made-up figure.
    words = ("cache", "shard", "route", "lookup", "replica", "upstream", "checked", "skipped", "merged", "queued")
    log = [" ".join(chance.choices(words, k=12)) for _ in range(HUGE_CHARS // 84)]
    return {"debug_log": log, **value} if isinstance(value, dict) else {"debug_log": log, "result": value}


def _leaves(holder: Any, key: Any) -> Iterator[tuple[Any, Any]]:
    value = holder[key]
    if isinstance(value, dict | list):
        for inner in value if isinstance(value, dict) else range(len(value)):
            yield from _leaves(value, inner)
    elif type(value) in (int, float) or (isinstance(value, str) and re.search(r"\d", value)):
        yield holder, key


def _changed(rules: list[Rule], chance: random.Random, quoted: str) -> Variation | None:
    rules = copy.deepcopy(rules)
    places = [place for rule in rules for place in _leaves(rule, "returns")]
    # An id or a code is what the call asked for, not what it found out.
    places = [(h, k) for h, k in places if not re.search(r"(?:^|_)(?:id|code|status)$", str(k))]
    if not places:
        return None
    holder, key = min(
        places, key=lambda place: (str(place[0][place[1]]) not in quoted, isinstance(place[0][place[1]], str))
    )
    was = holder[key]
    if isinstance(was, str):
        last = list(re.finditer(r"\d", was))[-1]
        digit = chance.choice([d for d in "12345678" if d != last[0]])
        holder[key] = was[: last.start()] + digit + was[last.end() :]
    else:
        moved = (
            was + max(3, abs(was) * chance.uniform(0.2, 0.4))
            if type(was) is int
            else was * chance.uniform(1.2, 1.4) + 0.1
        )
        holder[key] = round(moved) if type(was) is int else round(moved, max(2, len(str(was).partition(".")[2])))
    return Variation("changed_value", rules, str(was), str(holder[key]))
