"""Strict replay: a request gets the response recorded for exactly that request, or the case is stale."""

import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from os.path import commonprefix
from typing import Any

from harness.messages import joined, msg
from harness.replay.exchange import Exchange, Route, StaleError
from harness.text import jsontext, patterns, secrets

_ABSENT = object()
_SHOWN_DIFFERENCES = 3
_ROLES = {"system": msg(" (system prompt)"), "tool": msg(" (tool result)")}
_SEED_HINT = msg(
    'Some frameworks draw a new seed for each call. Put mask = ["seed"] in agent.toml, or fix it, as '
    'with generate_cfg={{"seed": 0}} in Qwen-Agent.'
)
CACHE_HINT = msg(
    "If its framework caches replies on disk, switch that off: cache=False in DSPy's LM, cache_seed=None in AutoGen."
)


class Player:
    def __init__(self, exchanges: list[Exchange], masks: Sequence[str] = ()) -> None:
        self._masks = masks
        self._unplayed = [(self._wanted(exchange.request, exchange.path), exchange) for exchange in exchanges]
        self._any_path = any(exchange.any_path for exchange in exchanges)
        self._total = len(exchanges)
        self._lock = threading.Lock()

    def send(self, api: str, request: dict[str, Any], route: Route) -> Exchange:
        wanted = self._wanted(request, None if self._any_path else route.kept_path(api))
        with self._lock:
            exchange = self._take(api, wanted)
            if exchange is None:
                for recorded, _ in self._unplayed[:8]:
                    _learn_keys(recorded, wanted)
                exchange = self._take(api, wanted := secrets.scrubbed(wanted)) or self._take(api, wanted, _fits)
            if exchange is None:
                raise StaleError(self._explain(api, wanted))
            return exchange

    def _take(self, api: str, wanted: Any, same: Callable[[Any, Any], bool] = operator.eq) -> Exchange | None:
        for index, (recorded, exchange) in enumerate(self._unplayed):
            if exchange.api == api and same(recorded, wanted):
                return self._unplayed.pop(index)[1]
        return None

    def require_all_played(self) -> None:
        if self._unplayed:
            made = self._total - len(self._unplayed)
            raise StaleError(
                msg(
                    "the agent made {n} model calls, and the recording has {n2}. {hint}",
                    n=made,
                    n2=self._total,
                    hint=CACHE_HINT,
                )
            )

    def _wanted(self, request: dict[str, Any], path: str | None) -> Any:
        """A request as it is matched. A mask that is the name of one of its fields hides that field."""
        value = _without(request, self._masks) | ({"path": path} if path else {})
        for mask in self._masks:
            value = _each_string(value, lambda text, mask=mask: patterns.replace(mask, "<masked>", text))
        return value

    def _explain(self, api: str, wanted: Any) -> str:
        number = self._total - len(self._unplayed) + 1
        if not self._unplayed:
            return msg("the agent made model call {n}, and the recording has only {n2}", n=number, n2=self._total)
        candidates = [list(_differences(recorded, wanted, "")) for recorded, _ in self._unplayed[:8]]
        nearest = min(candidates, key=len) or [
            msg("the API: was {old}, now {new}", old=self._unplayed[0][1].api, new=api)
        ]
        lines = [msg(":"), *nearest[:_SHOWN_DIFFERENCES]]
        lines += [msg("and {n} more", n=more)] if (more := len(nearest[_SHOWN_DIFFERENCES:])) else []
        lines += [_SEED_HINT] if any(line.startswith(("seed:", "parameters.seed:")) for line in nearest) else []
        # The first part stands alone, so that it stays a message where only one line is shown.
        parts = [msg("model call {n} differs from the recording", n=number), joined("\n  ", lines)]
        return secrets.without_keys(joined("", parts))


def _without(request: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    if not names:
        return request
    return {k: _without(v, names) if isinstance(v, dict) else v for k, v in request.items() if k not in names}


def _learn_keys(recorded: Any, today: Any) -> None:
    if isinstance(recorded, dict) and isinstance(today, dict):
        recorded, today = list(recorded.values()), [today.get(key) for key in recorded]
    if isinstance(recorded, list) and isinstance(today, list):
        for was, now in zip(recorded, today, strict=False):
            _learn_keys(was, now)
    elif isinstance(recorded, str) and isinstance(today, str):
        secrets.fills_in(recorded, today)


def _fits(recorded: Any, today: Any) -> bool:
    """Whether they are the same but for keys, which may be unset today, or known only today."""
    if isinstance(recorded, dict) and isinstance(today, dict):
        return recorded.keys() == today.keys() and all(_fits(item, today[name]) for name, item in recorded.items())
    if isinstance(recorded, list) and isinstance(today, list):
        return len(recorded) == len(today) and all(map(_fits, recorded, today))
    if isinstance(recorded, str) and isinstance(today, str):
        return recorded == today or secrets.fits(secrets.without_keys(recorded), today)
    return bool(recorded == today)


def _each_string(value: Any, change: Any) -> Any:
    if isinstance(value, dict):
        return {key: _each_string(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_string(item, change) for item in value]
    if type(value) is int:  # An id or a timestamp may be a number.
        changed = change(str(value))
        return value if changed == str(value) else changed
    return change(value) if isinstance(value, str) else value


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _differences(
                old.get(key, _ABSENT), new.get(key, _ABSENT), joined(".", [path, key]) if path else key
            )
    elif isinstance(old, list) and isinstance(new, list):
        for index in range(max(len(old), len(new))):
            was, now = (items[index] if index < len(items) else _ABSENT for items in (old, new))
            yield from _differences(was, now, joined("", [path, f"[{index}]", _name_of(now)]))
    else:
        yield joined(": ", [path, describe_change(old, new)])


def _name_of(item: Any) -> str:
    if not isinstance(item, dict):
        return ""
    name = item.get("role") or (item["function"] if isinstance(item.get("function"), dict) else item).get("name")
    return (_ROLES.get(name) or f" ({name})") if isinstance(name, str) else ""


def describe_change(old: Any, new: Any) -> str:
    if isinstance(old, str) and isinstance(new, str):
        old, new = secrets.scrubbed([old, new])
        start = max(0, len(commonprefix([old, new])) - 30)
        old, new = (("…" if start else "") + text[start:] for text in (old, new))
    was, now = (msg("absent") if value is _ABSENT else jsontext.brief(value, 140) for value in (old, new))
    return msg("was {old}, now {new}", old=was, new=now)
