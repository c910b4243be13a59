"""What the agent's code now does otherwise with a call, on its way from the model to the tool."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from harness.comparing.losses import Loss
from harness.messages import msg
from harness.results.outcomes import Deed
from harness.results.result import Result
from harness.scoring.deeds import without_prose
from harness.text import jsontext, lazy
from harness.text.folding import terms
from harness.trace import Arguments, ToolCall, ToolResult

# An id, a time or a nonce is longer, or has digits.
_WORDS = lazy.pattern(r"\D{1,30}")
_MEASURED = lazy.pattern(r"(?i)elapsed|duration|latency|took|token|chars|length|seed|nonce|attempt|_ms$|_at$|time")
_LARGEST_UNDECLARED = 1000
Path = tuple[str, ...]
Marked = Mapping[str, Mapping[str, Any]]
"""The definitions of the tools that have a side effect."""


class _Passed(NamedTuple):
    """One call as its tool got it. `written` is what the model wrote, and empty if code made the call."""

    args: Arguments
    passed_as: dict[str, str]
    written: Arguments

    def agrees_with(self, other: "_Passed") -> bool:
        """In every argument that the model wrote for both, prose aside."""
        ours, theirs = without_prose(self.written), without_prose(other.written)
        return all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())

    def copies(self, name: str) -> bool:
        """Whether the code made this argument out of another's words."""
        texts = (text for key, text in self.written.items() if key != name and isinstance(text, str) and text)
        return isinstance(value := self.args.get(name), str) and any(text in value for text in texts)

    def drops(self, name: str) -> bool:
        """Whether most of the words that the model wrote for this argument are in none that the tool got."""
        words = set(terms(text)) if isinstance(text := self.written.get(name), str) else set()
        return 2 * len(words.intersection(terms(" ".join(map(str, self.args.values()))))) < len(words)


def steered_by_code(case: str, old: Sequence[Result], new: Sequence[Result], marked: Marked) -> list[Loss]:
    """A case seldom checks this, so calls that the model wrote alike are compared."""
    if not (marked or any(got.passed_as for result in new for got in result.trace.of(ToolResult))):
        return []
    was, now, drawn = _received(old), _received(new), {name for result in new for name in result.drawn}
    mended = {f.tool for result in old for f in result.errors if f.kind in ("wrong_arguments", "invalid_arguments")}
    for (tool, _), news in now.items():
        olds = [one for key, calls in was.items() if key[0] == tool for one in calls if one.agrees_with(news[0])]
        if not olds or tool in mended:
            continue
        declared = (marked.get(tool, {}).get("parameters") or {}).get("properties") or ()
        if name := _retyped(olds, news):
            why = msg(
                "the code now gives {tool} something else as {name}: {now} in place of {was}",
                tool=tool,
                name=name,
                now=news[0].passed_as[name],
                was=olds[0].passed_as[name],
            )
        elif tool in marked and {*_dropped(olds, news), *(path[0] for path in _changed(olds, news, declared))} - drawn:
            why = msg(
                "for the same call by the model, the code now calls {call}, where it gave {old}",
                call=f"{tool}({jsontext.brief(news[0].args, 160)})",
                old=jsontext.brief(olds[0].args, 160),
            )
        else:
            continue
        return [Loss(case, "unchecked", why=why)]
    return []


def given_by_code(result: Result) -> set[tuple[str, bytes]]:
    """Each argument that a tool got otherwise than the model wrote it, with its value."""
    return {
        (name, jsontext.dumps(value, sort=True))
        for call, got in result.trace.calls()
        for name, value in ((got and got.args) or (call.args if call.raw is None else {})).items()
        if call.raw is None or call.args.get(name) != value
    }


def forget_lots(results: Iterable[Result], drawn: Collection[str]) -> None:
    """Takes the arguments that the code draws out of the names of side effects, which would never recur."""
    for result in results if drawn else ():
        result.drawn, seen, kept = sorted(drawn), Counter[str](), []
        for outcome in result.outcomes:
            if deed := Deed.of(outcome.name):
                args = {name: value for name, value in deed.args.items() if name not in drawn}
                if deed.is_listed and not args:
                    continue
                name = f"{outcome.name.partition('(')[0]}({jsontext.dumps(args, sort=True).decode() if args else ''})"
                seen[name] += 1
                outcome = replace(outcome, name=name + f" ×{seen[name]}" * (seen[name] > 1))
            kept.append(outcome)
        result.outcomes = kept


def _received(side: Sequence[Result]) -> dict[tuple[str, bytes], list[_Passed]]:
    found: dict[tuple[str, bytes], list[_Passed]] = {}
    for call, got in (pair for result in side for pair in result.trace.calls()):
        if got and not got.was_stopped:
            written = {} if call.raw is None else call.args
            found.setdefault(_as_written(call), []).append(_Passed(got.args or call.args, got.passed_as or {}, written))
    return found


def _as_written(call: ToolCall) -> tuple[str, bytes]:
    return call.tool, b"" if call.raw is None else jsontext.dumps(without_prose(call.args), sort=True)


def _retyped(olds: list[_Passed], news: list[_Passed]) -> str | None:
    """A parameter that gets another sort of value, in a function that has the same ones."""
    was, now = olds[0].passed_as, news[0].passed_as
    return next((name for name in was if was.keys() == now.keys() and was[name] != now[name]), None)


def _dropped(olds: list[_Passed], news: list[_Passed]) -> Iterator[str]:
    """The prose that used to reach the tool. Code may add to it or mark it up, as with a signature."""
    prose = (name for name, value in without_prose(news[0].written).items() if value == "…")
    for name in (name for name in prose if all(one.drops(name) for one in news)):
        if any(name in one.written and not one.drops(name) for one in olds):
            yield name


def _changed(olds: list[_Passed], news: list[_Passed], declared: Collection[str]) -> Iterator[Path]:
    """The settings that are steady on each side, and differ between them.

    To add a label that the tool does not declare, such as source="bot", changes nothing. Nor does the model's prose.
    """
    was, now = ([dict(_settings(without_prose(one.args), (), declared)) for one in side] for side in (olds, news))
    for path in {path for settings in (*was, *now) for path in settings}:
        before, after = ({settings.get(path) for settings in side} for side in (was, now))
        is_a_label = before == {None} and path[0] not in declared and all(isinstance(v, str | frozenset) for v in after)
        is_the_models = len({path[0] in one.written for one in (*olds, *news)}) > 1
        is_the_models |= all(one.copies(path[0]) for one in (*olds, *news))
        if len(before) == len(after) == 1 and before != after and not (is_a_label or is_the_models):
            yield path


def _settings(value: Any, path: Path, declared: Collection[str]) -> Iterator[tuple[Path, object]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _settings(item, (*path, key), declared)
    elif isinstance(value, list):  # In any order.
        inside = [setting for item in value for setting in _settings(item, path, declared)]
        for place in dict(inside):
            yield place, frozenset(setting for at, setting in inside if at == place)
    elif isinstance(value, str):
        yield from [(path, value)] if value != "…" and _WORDS.fullmatch(value) else ()
    elif isinstance(value, int | float):
        is_small = abs(value) <= _LARGEST_UNDECLARED and round(value, 2) == value
        if path[0] in declared or (is_small and not _MEASURED.search(path[-1])):
            yield path, value
