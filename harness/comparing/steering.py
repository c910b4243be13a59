"""What the agent's code now does otherwise with a call, on its way from the model to the tool."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from harness.comparing.losses import Loss
from harness.comparing.pairing import Pair, errors_in
from harness.messages import msg
from harness.results.result import Result
from harness.scoring.deeds import without_prose
from harness.text import jsontext, lazy
from harness.trace import Arguments, ToolResult

# An id, a time or a nonce is longer, or has digits.
_WORDS = lazy.pattern(r"\D{1,30}")
_LARGEST_UNDECLARED = 1000


def steered_by_code(pair: Pair, marked: Mapping[str, Mapping[str, Any]]) -> list[Loss]:
    """A case seldom checks this, so calls that the model wrote alike are compared. `marked` define the side effects."""
    if not pair.compared or not (marked or any(got.passed_as for got in pair.b[0].trace.of(ToolResult))):
        return []
    was, now, mended = _received(pair.a), _received(pair.b), {finding.tool for finding in errors_in(pair.a)}
    for tool, written in (key for key in now if key in was and key[0] not in mended):
        for new in now[tool, written]:
            if all(whys := [_change(old, new, marked.get(tool)) for old in was[tool, written]]):
                return [Loss(pair.case, "unchecked", why=whys[0])]
    return []


def _received(side: list[Result]) -> dict[tuple[str, bytes], list[ToolResult]]:
    found: dict[tuple[str, bytes], list[ToolResult]] = {}
    for call, got in (pair for result in side for pair in result.trace.calls()):
        if got and not got.was_stopped:
            written = b"" if call.raw is None else jsontext.dumps(without_prose(call.args), sort=True)
            found.setdefault((call.tool, written), []).append(replace(got, args=got.args or call.args))
    return found


def _change(old: ToolResult, new: ToolResult, side_effect: Mapping[str, Any] | None) -> str | None:
    was, now = old.passed_as or {}, new.passed_as or {}
    if name := next((name for name in was if was.keys() == now.keys() and was[name] != now[name]), None):
        return msg(
            "the code now gives {tool} something else as {name}: {now} in place of {was}",
            tool=new.tool,
            name=name,
            now=now[name],
            was=was[name],
        )
    declared = ((side_effect or {}).get("parameters") or {}).get("properties") or ()
    if side_effect and _differ(old.args or {}, new.args or {}, declared):
        return msg(
            "for the same call by the model, the code now calls {call}, where it gave {old}",
            call=f"{new.tool}({jsontext.brief(new.args, 160)})",
            old=jsontext.brief(old.args, 160),
        )
    return None


def _differ(old: Arguments, new: Arguments, declared: Collection[str]) -> bool:
    """To add a label that the tool does not declare, such as source="bot", changes nothing."""
    was, now = (dict(_settings(without_prose(args), (), declared)) for args in (old, new))
    added = (path for path in now.keys() - was.keys() if path[0] in declared or not isinstance(now[path], str))
    return any(added) or any(now.get(path) != value for path, value in was.items())


def _settings(value: Any, path: tuple[str, ...], declared: Collection[str]) -> Iterator[tuple[tuple[str, ...], object]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _settings(item, (*path, key), declared)
    elif isinstance(value, str):
        yield from [(path, value)] if value != "…" and _WORDS.fullmatch(value) else ()
    elif isinstance(value, int | float):
        if path[0] in declared or (abs(value) <= _LARGEST_UNDECLARED and round(value, 2) == value):
            yield path, value
