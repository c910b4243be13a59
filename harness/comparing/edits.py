"""What was edited between two sides: the prompt, tools and settings, and expectations that now ask less."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import partial
from os.path import commonprefix
from typing import Any

from harness.messages import joined, msg
from harness.project.state import laid_over
from harness.results.outcomes import implies
from harness.results.records import Settings, VariantRecord
from harness.text.jsontext import brief
from harness.text.secrets import without_keys
from harness.text.sentences import sentences, words_of

# A Latin word, a run of spaces, or any one character: so by word in English and by character in Chinese.
_TOKEN = r"[A-Za-z0-9_À-ɏЀ-ӿ]+|[^\S\n]+|."
_MAX_TOKENS = 4000
_ALIKE, _MOST_PROMPTS = 0.5, 5
_SHOWN, _LEAD_IN = 200, 40
_ORDERS = ("any", "in_order", "exact")


def text_diff(old: str, new: str) -> list[tuple[str, str]]:
    """Pieces marked "=", "-" or "+". A sentence that is changed in more than one place is given whole."""
    pieces: list[tuple[str, str]] = []
    for same, was, now in _runs(old.splitlines(keepends=True), new.splitlines(keepends=True)):
        for run in [(same, was, now)] if same else _runs(_with_spaces_apart(was), _with_spaces_apart(now)):
            for kept, dropped, added in [run] if run[0] else _by_word(*run[1:]):
                pieces += [("=", dropped)] if kept else [(mark, t) for mark, t in (("-", dropped), ("+", added)) if t]
    return pieces


def _with_spaces_apart(text: str) -> list[str]:
    return [part for one in sentences(text) for part in (one.rstrip(), one[len(one.rstrip()) :]) if part]


def _by_word(old: str, new: str) -> list[tuple[bool, str, str]]:
    tokens = [re.findall(_TOKEN, text, re.DOTALL) for text in (old, new)]
    runs = _merged(list(_runs(*tokens))) if max(map(len, tokens)) <= _MAX_TOKENS else []
    kept = sum(len(was) for same, was, _ in runs if same)
    touched_up = sum(not same for same, _, _ in runs) == 1 and 3 * kept >= min(len(old), len(new))
    return runs if touched_up else [(False, old, new)]


def _runs(old: list[str], new: list[str]) -> Iterator[tuple[bool, str, str]]:
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        yield tag == "equal", "".join(old[i:j]), "".join(new[k:m])


def _merged(runs: list[tuple[bool, str, str]]) -> list[tuple[bool, str, str]]:
    """A shared space or comma between two edits would only shred them."""
    merged: list[tuple[bool, str, str]] = []
    for index, (same, was, now) in enumerate(runs):
        same = same and (index in (0, len(runs) - 1) or len(was.strip(" ,.")) > was.isascii() or "\n" in was)
        if merged and not same and not merged[-1][0]:
            merged[-1] = (False, merged[-1][1] + was, merged[-1][2] + now)
        else:
            merged.append((same, was, now))
    return merged


def setting_changes(old: Any, new: Any, path: str = "") -> list[str]:
    if old == new:
        return []
    if (
        isinstance(old or {}, dict)
        and isinstance(new or {}, dict)
        and (old or new)
        and ((old and new) or not path.startswith("tools."))
    ):
        old, new = old or {}, new or {}
        return [
            c
            for key in {**old, **new}
            for c in setting_changes(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
        ]
    if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > _SHOWN:
        skipped = max(0, len(commonprefix([old := without_keys(old), new := without_keys(new)])) - _LEAD_IN)
        old, new = ("…" * bool(skipped) + text[skipped:] for text in (old, new))
    was, now = (msg("unset") if value is None else brief(value, _SHOWN) for value in (old, new))
    return [joined(": ", filter(None, [path, joined(" → ", [was, now])]))]


def variant_changes(a: VariantRecord, b: VariantRecord) -> list[str]:
    tools = [{tool["name"]: tool for tool in side.get("tools") or ()} for side in (a, b)]
    return setting_changes(a.get("settings") or {}, b.get("settings") or {}) + setting_changes(
        tools[0], tools[1], "tools"
    )


def other_prompts(main: str, cases: Iterable[tuple[tuple[str, ...], ...]]) -> list[tuple[str, str]]:
    """The edited prompts beside the `main` one, such as a second agent's. Each case gives those that its sides sent."""
    found: dict[frozenset[str], tuple[str, str]] = {}
    sent = dict.fromkeys(cases)
    in_old, in_new = ({text for case in sent for text in case[side]} for side in (0, 1))
    for old, new in sent:
        for now in (text for text in new if text not in in_old and _shared(main, text) < _ALIKE):
            gone = [text for text in old if text not in in_new]
            if was := max(gone, key=partial(_shared, now), default=""):
                found.setdefault(frozenset(_said(was) ^ _said(now)), (was, now))
    return [pair for edited, pair in found.items() if edited][:_MOST_PROMPTS]


def _said(text: str) -> set[str]:
    return set(filter(None, map(words_of, sentences(text))))


def _shared(one: str, other: str) -> float:
    """The share of one's sentences that the other has too."""
    return len(_said(one) & _said(other)) / (len(_said(one)) or 1)


def loosened(old: Settings, new: Settings) -> list[str]:
    """What the old form of a case asked for and the new form no longer does."""
    found: list[str] = [msg("no longer critical")] if old.get("critical") and not new.get("critical") else []
    found += _weaker(old.get("expect") or {}, new.get("expect") or {}, "expect")
    for number, (was, now) in enumerate(zip(old.get("input") or (), new.get("input") or (), strict=False), 1):
        found += _weaker(was.get("expect") or {}, now.get("expect") or {}, msg("turn {n}: expect", n=number))
        found += [
            msg("turn {n} now confirms {tool}", n=number, tool=tool)
            for tool in now.get("confirms") or ()
            if tool not in (was.get("confirms") or ())
        ]
    return found


def _weaker(old: Settings, new: Settings, path: str) -> list[str]:
    found: list[str] = []
    for key in {**old, **new}:
        was, now, place = old.get(key), new.get(key), joined(".", [path, key])
        if was == now:
            continue
        if key in ("answer", "grounding") or (
            isinstance(was, dict) and isinstance(now, dict) and (key == "similar" or "counts" in place)
        ):
            found += _weaker(was or {}, now or {}, place)
        elif key in ("allow", "off") or (key in ("any_of", "outcome") and was and now):
            found += [
                msg("{key} now also takes {values}", key=place, values=brief(item))
                for item in now or ()
                if item not in (was or ())
            ]
        elif was is None:
            found += (
                [msg("{key} is now set", key=place)]
                if key in ("min_recall", "no_model_call") and now is not False
                else []
            )
        elif isinstance(was, list) and key not in ("any_of", "outcome"):
            found += [
                msg("{key} dropped {values}", key=place, values=brief(item))
                for item in was
                if not any(_asks_as_much(key, other, item) for other in now or ())
            ]
        elif not _stricter(key, was, now):
            found += setting_changes(was, now, place)
    return found


def _asks_as_much(key: str, now: Any, was: Any) -> bool:
    """Of two items of a list."""
    if key == "calls":
        now, was = ({"tool": call} if isinstance(call, str) else call for call in (now, was))
        return bool(now["tool"] == was["tool"] and now.get("args", {}).items() >= was.get("args", {}).items())
    return bool(now == was) or implies(f"answer.{key}:{now}", f"answer.{key}:{was}")


def _stricter(key: str, was: Any, now: Any) -> bool:
    if now is None:
        return False
    if key == "number":
        was, now = (near if isinstance(near, dict) else {"value": near} for near in (was, now))
        return bool(now["value"] == was["value"] and now.get("tolerance", 0) <= was.get("tolerance", 0))
    if key == "state":
        return bool(laid_over(now, was) == now)
    if key == "order":
        return _ORDERS.index(now) > _ORDERS.index(was)
    return bool(now < was if key.startswith("max") or key == "other_calls" else key.startswith("min") and now > was)
