"""Figures and untrusted text, made fit to show."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from harness.messages import Msg, joined, msg, plural
from harness.reporting.language import said
from harness.results.figures import grade
from harness.stored_english import recognised
from harness.text import secrets
from harness.trace import GuardAct

# Control characters, and the marks that reorder text or are illegal in XML.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_COUNTS: dict[str, Callable[[int], Msg]] = {
    "case": lambda n: plural("{n:,} case", "{n:,} cases", n),
    "commit": lambda n: plural("{n:,} commit", "{n:,} commits", n),
    "edit": lambda n: plural("{n:,} edit", "{n:,} edits", n),
    "failure": lambda n: plural("{n:,} failure", "{n:,} failures", n),
    "file": lambda n: plural("{n:,} file", "{n:,} files", n),
    "group": lambda n: plural("{n:,} group", "{n:,} groups", n),
    "model call": lambda n: plural("{n:,} model call", "{n:,} model calls", n),
    "recording": lambda n: plural("{n:,} recording", "{n:,} recordings", n),
    "step": lambda n: plural("{n:,} step", "{n:,} steps", n),
    "tool call": lambda n: plural("{n:,} tool call", "{n:,} tool calls", n),
    "trial": lambda n: plural("{n:,} trial", "{n:,} trials", n),
    "unconfirmed break": lambda n: plural("{n:,} unconfirmed break", "{n:,} unconfirmed breaks", n),
}
_SILENT_GUARDS = ("max_history_messages", "max_tokens_total", "top_tools")
_STATUSES = (msg("passed"), msg("failed"), msg("unchecked"), msg("stale"), msg("error"))
_SCORES = (msg("success"), msg("tool_calls"), msg("steps"), msg("grounded"), msg("cost"))
_VERDICTS = (msg("pass"), msg("regressed"), msg("undecided"), msg("incomplete"))
_TERMS: dict[str, Msg] = {word: word for word in (*_STATUSES, *_SCORES, *_VERDICTS)}


def inert(text: str) -> str:
    """With each control character spelt out, so that a terminal shows it and does not obey it."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, limit: int = 200) -> str:
    text = secrets.without_keys(text) if len(text) > limit else text  # A key that was cut could not be found later.
    flat = " ".join(inert(text[: limit * 4]).split())
    return flat if len(flat) <= limit else flat[: limit - 1] + "…"


def brief_message(text: str, limit: int = 200) -> str:
    """One of our own messages. It is translated first, since a part of one could not be."""
    return one_line(said(text), limit)


def width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def percent(rate: float | None) -> str:
    if rate is None:
        return "–"
    # One failure in a thousand must not read as 100%.
    return f"{rate:.1%}" if 0 < rate < 0.01 or 0.99 < rate < 1 else f"{rate:.0%}"


def points(difference: float | None) -> str:
    if difference is None:
        return "–"
    if abs(difference) < 5e-4:
        return "0"
    decimals = 1 if abs(difference) < 0.01 else 0
    return f"{difference * 100:+.{decimals}f}"


def interval(bounds: Sequence[float] | None, *, signed: bool = False) -> str:
    if not bounds:
        return ""
    if signed:
        return joined(" to ", (f"{bound * 100:+.0f}" for bound in bounds))
    return f"{bounds[0] * 100:.0f}–{bounds[1] * 100:.0f}"


def money(usd: float | None) -> str:
    if usd is None:
        return msg("unknown")
    if usd >= 1:
        return f"${usd:,.2f}"
    return f"${usd:.4f}" if usd >= 0.001 or not usd else f"${usd:.6f}"


def most_spent(runs: int, cost_of_a_run: float | None) -> str:
    if cost_of_a_run is None:
        return msg("Would make at most {n} runs. What one costs is not known yet.", n=runs)
    return msg("Would make at most {n} runs, costing at most about {cost}.", n=runs, cost=money(cost_of_a_run * runs))


def number(value: float | None, unit: str = "") -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}{unit}" if value >= 100 else f"{value:.3g}{unit}"


def grade_interval(bounds: Sequence[float] | None, *, signed: bool = False) -> str:
    return joined(" to ", (grade(round(bound, 6), signed=signed) for bound in bounds or ()))


def counted(count: int, noun: str) -> str:
    return _COUNTS[noun](count)


def term(word: str) -> str:
    """A status, a verdict or a score's key, as a message. The key of a user's own score stays as it is."""
    return _TERMS.get(word, word)


def trial_name(case: str, trial: int) -> str:
    return msg("{case} (trial {n})", case=case, n=trial) if trial else case


def at_step(text: str, step: int | None) -> str:
    return joined(", ", [text, msg("step {n}", n=step)]) if step else text


def bracketed(text: str, aside: str) -> str:
    return msg("{text} ({aside})", text=text, aside=aside) if aside else text


def over(figure: str, cases: int, total: int) -> str:
    """Says so if the figure is of only some of the cases."""
    return msg("{figure} on {n} of {total} cases", figure=figure, n=cases, total=total) if 0 < cases < total else figure


def guard_words(act: GuardAct) -> str:
    """What most guards say was sent to the model, and is shown as it was sent."""
    return recognised(act.text.strip()) if act.guard in _SILENT_GUARDS else act.text.strip()


def some(names: Sequence[str], limit: int = 12) -> str:
    first = joined(", ", names[:limit])
    return msg("{names} and {n} more", names=first, n=len(names) - limit) if len(names) > limit else first
