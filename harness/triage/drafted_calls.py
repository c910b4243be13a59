"""Mocks and expected calls, drafted from a conversation so that another correct agent fits them too."""

from collections import Counter
from typing import Any

from harness.project.matchers import literal
from harness.project.mocks import WrittenRule
from harness.scoring.grounding.lexicon import key_words
from harness.scoring.grounding.reading.mentions import narrow, scan
from harness.text import lazy
from harness.trace import Arguments, ToolCall, ToolResult

Pair = tuple[ToolCall, ToolResult]
_WORDED_FREELY = frozenset(
    {
        *("reason", "summary", "message", "text", "note", "notes", "comment", "description", "query", "question"),
        *("body", "subject", "content", "title", "thought", "expression", "keywords", "keyword", "q", "remark"),
    }
)
_ISO_DATE = lazy.pattern(r"\d{4}-\d\d-\d\d.*")


def pinned(args: Arguments, schema: Any = None) -> Arguments:
    """Without the arguments that another agent would word in another way."""
    properties = (schema or {}).get("properties") or {}
    fixed = {name for name, about in properties.items() if isinstance(about, dict) and "enum" in about}
    return {name: _pattern(name, value) for name, value in args.items() if name in fixed or not _is_free(name, value)}


def _pattern(name: str, value: Any) -> Any:
    if isinstance(value, dict) and literal(value) == value:
        return {key: {"$any": True} if _is_free(key, item) else _pattern(key, item) for key, item in value.items()}
    return [_pattern(name, item) for item in value] if isinstance(value, list) else literal(value)


def _is_free(name: str, value: Any) -> bool:
    if not isinstance(value, str) or _ISO_DATE.fullmatch(value):
        return False
    spelt_date = any(found.kind == "date" for found in scan(narrow(value)))
    long = len(value) > 60 or value.count(" ") > 2 or sum(not char.isascii() for char in value) > 10
    return long or spelt_date or not _WORDED_FREELY.isdisjoint(key_words(name)[-1:])


def mocks_for(pairs: list[Pair], deeds: list[ToolCall], schemas: dict[str, Any]) -> dict[str, list[WrittenRule]]:
    """A look-up whose result changed after a deed depends on that deed, and not on how often it was made."""
    mocks: dict[str, list[WrittenRule]] = {}
    answered: Counter[int] = Counter()
    rule_of: dict[int, WrittenRule] = {}
    for call, result in pairs:
        rules, when = mocks.setdefault(call.tool, []), pinned(call.args, schemas.get(call.tool))
        last = max(
            (n for n, rule in rule_of.items() if any(rule is r for r in rules) and rule.get("when", {}) == when),
            default=-1,
        )
        rule = rule_of.get(last)
        outcome = WrittenRule(raises=result.raised) if result.raised else WrittenRule(returns=result.value)
        if rule is None or not outcome.items() <= rule.items():
            new = WrittenRule(when=when) | outcome if when else outcome
            if rule and (since := [deed for deed in deeds if last < deed.id < call.id]):
                mark = f"{since[-1].tool}_{deeds.index(since[-1]) + 1}"
                rule_of[since[-1].id].setdefault("sets", {})[mark] = True
                new["given"] = {mark: True}
                rules.insert(0, new)
            elif rule:
                rule["times"] = answered[id(rule)]
                rules.insert(next(n for n, other in enumerate(rules) if other is rule) + 1, new)
                new |= {"given": rule["given"]} if "given" in rule else {}
            else:
                rules.append(new)
            rule = new
        rule_of[call.id] = rule
        answered[id(rule)] += 1
    # The first match answers, so a rule on more arguments goes before one on fewer.
    return {tool: sorted(rules, key=lambda rule: -len(rule.get("when", ()))) for tool, rules in mocks.items()}
