"""The state behind the tools: laying it over another, matching it, and telling what changed."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from harness.errors import HarnessError
from harness.files.reading import read_json, shown
from harness.messages import joined, msg
from harness.project.matchers import is_operator, matches, may_be_absent, pairing
from harness.text import jsontext
from harness.trace import Change

State = dict[str, Any]
DELETE = {"$delete": True}
MISSING: Any = object()


def why_not_json(value: Any, place: str) -> str | None:
    if isinstance(value, dict):
        if odd := [key for key in value if not isinstance(key, str)]:
            return msg("{place} has the key {key}, which is not text", place=place, key=repr(odd[0]))
        return next(filter(None, (why_not_json(item, f"{place}.{key}") for key, item in value.items())), None)
    if isinstance(value, list | tuple):
        return next(filter(None, (why_not_json(item, f"{place}[{n}]") for n, item in enumerate(value))), None)
    if isinstance(value, float) and value - value != 0:
        return msg("{place} is {value}", place=place, value=value)
    return (
        None
        if isinstance(value, str | int | float | None)
        else msg("{word} is a {word2}", word=place, word2=type(value).__name__)
    )


def _only_json(value: State) -> State:
    if why := why_not_json(value, "state"):
        raise ValueError(msg("should be JSON, but {problem}", problem=why))
    return value


def _state_or_file(value: Any) -> Any:
    if not isinstance(value, dict | str):
        raise ValueError(
            msg("should be an object, or the name of a JSON file, not {value}", value=jsontext.brief(value, 40))
        )
    return _only_json(value) if isinstance(value, dict) else value


WrittenState = Annotated[Any, AfterValidator(_state_or_file)]
"""An object, or the name of a file in the agent's folder that holds one."""


def copied(value: Any) -> Any:
    return jsontext.loads(jsontext.dumps(value))


class StartingState:
    """One layer of it. A file is read once, when it is first needed."""

    def __init__(self, written: State | str, folder: Path) -> None:
        self._written, self._folder = written, folder

    @cached_property
    def value(self) -> State:
        if isinstance(self._written, dict):
            return self._written
        data = read_json(path := self._folder / self._written)
        if not isinstance(data, dict):
            raise HarnessError(
                msg(
                    "{path}: a state should be an object, not {value}", path=shown(path), value=jsontext.brief(data, 40)
                )
            )
        return data

    @cached_property
    def digest(self) -> str:
        return jsontext.digest(self.value)


def laid_over(state: State, layer: State) -> State:
    """Key by key, at any depth. Neither is changed, and what the layer leaves alone is shared with `state`."""
    merged = dict(state)
    for key, value in layer.items():
        if value == DELETE:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = laid_over(under if isinstance(under := state.get(key), dict) else {}, value)
        else:
            merged[key] = value
    return merged


def changes_between(old: State, new: State, path: tuple[str, ...] = ()) -> Iterator[Change]:
    """A list is one value."""
    for key in {**old, **new}:
        was, now = old.get(key, MISSING), new.get(key, MISSING)
        if was is now or (was == now and isinstance(was, bool) == isinstance(now, bool)):
            continue
        if isinstance(was, dict) and isinstance(now, dict):
            yield from changes_between(was, now, (*path, key))
        else:
            change = Change(path=[*path, key], was=was, now=now)
            if was is MISSING:
                del change["was"]
            elif now is MISSING:
                del change["now"]
            yield change


def changed(state: State, changes: Iterable[Change]) -> State:
    """Like `laid_over`, it shares what it leaves alone."""
    for change in changes:
        state = holder = dict(state)
        for key in change["path"][:-1]:
            holder[key] = dict(holder[key]) if isinstance(holder.get(key), dict) else {}
            holder = holder[key]
        if "now" in change:
            holder[change["path"][-1]] = change["now"]
        else:
            holder.pop(change["path"][-1], None)
    return state


def unmet(pattern: Any, value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Each (path, pattern, value) that does not match. An object's pattern lists only what matters, in a list too."""
    if isinstance(pattern, dict) and pattern and not is_operator(pattern):
        for key, inner in pattern.items():
            yield from unmet(inner, value.get(key, MISSING) if isinstance(value, dict) else MISSING, (*path, key))
    elif not _fits(pattern, value):
        yield path, pattern, value


def holds(pattern: Any, value: Any) -> bool:
    return next(unmet(pattern, value), None) is None


def never_there(pattern: Any, states: list[Any], path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Objects that are in none of the states, and so meet the pattern only because it asks for absences in them."""
    for key, inner in pattern.items():
        if isinstance(inner, dict) and inner and not is_operator(inner):
            if held := [state[key] for state in states if isinstance(state, dict) and key in state]:
                yield from never_there(inner, held, (*path, key))
            elif holds(inner, MISSING):
                yield (*path, key)


def _fits(pattern: Any, value: Any) -> bool:
    if value is MISSING:
        return may_be_absent(pattern)
    if isinstance(pattern, list):
        return isinstance(value, list) and len(value) == len(pattern) and all(map(holds, pattern, value))
    if isinstance(pattern, dict) and pattern.keys() == {"$one_of"}:
        return any(holds(option, value) for option in pattern["$one_of"])
    if isinstance(pattern, dict) and pattern.keys() == {"$unordered"} and isinstance(value, list):
        return len(value) == len(pattern["$unordered"]) == len(pairing(pattern["$unordered"], value, holds))
    return matches(pattern, value)


def leaves(pattern: State, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The path of each value that it speaks of."""
    for key, inner in pattern.items():
        deeper = isinstance(inner, dict) and inner and not is_operator(inner)
        yield from leaves(inner, (*path, key)) if deeper else [(*path, key)]


def other_changes(pattern: Any, was: Any, now: Any, path: tuple[str, ...] = ()) -> Iterator[Change]:
    """Those that the pattern does not speak of. To speak of a record's field is not to allow its deletion."""
    if isinstance(pattern, dict) and "$one_of" in pattern:
        options = (list(other_changes(option, was, now, path)) for option in pattern["$one_of"] if holds(option, now))
        yield from min(options, key=len, default=[])
    elif isinstance(now, list) and isinstance(was, list):
        spoken = _patterns_for(pattern, now)
        origins = _origins(was, now) if spoken and was != now else {}
        for index, inner in spoken.items():
            if index in origins:
                yield from other_changes(inner, was[origins[index]], now[index], (*path, str(index)))
    elif not isinstance(pattern, dict) or is_operator(pattern) or was is MISSING:
        return
    elif isinstance(was, dict) and isinstance(now, dict):
        for key in {**was, **now}:
            old, new = ({key: side[key]} if key in side else {} for side in (was, now))
            if key not in pattern:
                yield from changes_between(old, new, path)
            else:
                yield from other_changes(pattern[key], old.get(key, MISSING), new.get(key, MISSING), (*path, key))
    elif now is MISSING:
        yield Change(path=list(path), was=was)


def _patterns_for(pattern: Any, items: list[Any]) -> dict[int, Any]:
    if isinstance(pattern, dict) and "$unordered" in pattern:
        return {index: pattern["$unordered"][n] for index, n in pairing(pattern["$unordered"], items, holds).items()}
    return dict(enumerate(pattern[: len(items)])) if isinstance(pattern, list) else {}


def _origins(was: list[Any], now: list[Any]) -> dict[int, int]:
    """For each item of a list, the one that it used to be: the most alike, and of those the nearest."""

    def likeness(old: Any, new: Any) -> float:
        records = isinstance(old, dict) and isinstance(new, dict)
        return math.inf if old == new else sum(old.get(k, MISSING) == v for k, v in new.items()) if records else 0

    ranked = sorted((-likeness(a, b), abs(i - j), j, i) for i, a in enumerate(was) for j, b in enumerate(now))
    origins: dict[int, int] = {}
    taken: set[int] = set()
    for _, _, new, old in ranked:
        if new not in origins and old not in taken:
            origins[new] = old
            taken.add(old)
    return origins


def net_changes(changes: list[Change]) -> list[Change]:
    """From the start to the end, worked out from the changes alone."""
    undone = [Change(path=c["path"], now=c["was"]) if "was" in c else Change(path=c["path"]) for c in reversed(changes)]
    end = changed({}, changes)
    return list(changes_between(changed(end, undone), end))


def described(change: Change) -> str:
    was, now = (jsontext.brief(change.get(side), 160) if side in change else msg("(none)") for side in ("was", "now"))
    return joined(": ", [".".join(change["path"]), joined(" → ", [was, now])])
