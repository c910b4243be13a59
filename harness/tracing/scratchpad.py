"""Finds the results of calls in the new part of a prompt, where the agent's code wrote them in a format of its own."""

import re
from bisect import bisect_right
from dataclasses import replace
from typing import NamedTuple

from harness.text import jsontext, lazy
from harness.trace import ToolCall
from harness.tracing.revisions import Revision
from harness.tracing.words import Span, Word, copy_of, words

_NAMES = r"(?:(?:tool|function)[_ ]?)?(?:observation|results?|output|response)"
_LABEL = lazy.pattern(
    rf"(?i)<(?P<tag>{_NAMES})(?: [^<>\n]*)?>"
    rf"|(?:(?<![a-z_]){_NAMES}|(?<=[\"'])content(?=[\"'])|观察结果|观察|(?:返回)?结果|输出)(?: \d+)?[\"'*]*\s?[:：=]\**"
    r"|(?P<link>(?:\b(?:got|returned)\b|返回了?|得到了?)[:：]?|[-=]>|→)"
    r"|(?P<opens>[{\[(])|(?P<closes>[}\])])"
)
_NEXT_STEP = lazy.pattern(r"(?im)^\W{0,4}(?:thought|action|思考|想法|行动) ?\d*\W{0,2}[:：]")
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_LITERAL_PART = lazy.pattern(rf"(?s){_STRING}|[{{\[(]|[}}\])]")
_SCALAR = lazy.pattern(r"[\w.+-]+(?=\s*[,}])")
_AFTER_A_CALL = lazy.pattern(r"""(?:[\s"'`}\]),;:：，；）=]|</\w+>)*""")
_SPACE = lazy.pattern(r"\s*")
_CUT_WORDS = 3
_STEP_CHARS = 200


class Shown(NamedTuple):
    span: Span
    text: str


def fresh_words(prompt: Revision) -> list[Word]:
    return [word for span in prompt.fresh for word in words(prompt.text, *span)]


def known_result(prompt: Revision, seen: list[Word], result: str) -> Shown | None:
    """Where a result stands that was reported to us. Its text is less than the result's if the agent cut it."""
    found = copy_of(result, seen)
    if found is None:
        return None
    (start, end), whole = found
    if not whole and len(words(prompt.text, start, end)) < _CUT_WORDS:
        return None
    opening = result[: words(result)[0].start]
    start -= len(opening) if prompt.text.endswith(opening, 0, start) else 0
    return Shown((start, end), result if whole else prompt.text[start:end])


def results_in(prompt: Revision, calls: list[ToolCall], replies: list[str], *, guess: bool) -> dict[int, Shown]:
    """By the id of each call that can be told from the others. `replies` are spellings of the reply that made them.

    Without `guess`, a result must have a label.
    """
    prompt = _with_its_step(prompt, calls[0].tool) if len(calls) == 1 else prompt
    text, seen = prompt.text, fresh_words(prompt)
    if not seen:
        return {}
    echo = next((span[1] for reply in replies if (span := _whole(reply, seen))), None)
    after = [word for word in seen if word.start >= (echo or 0)]
    if len(calls) == 1:
        named = None if echo else _whole(calls[0].tool, seen)
        start = echo or (named[1] if named else max(prompt.fresh, key=lambda span: span[1] - span[0])[0])
        shown = _result(text, start, _end(prompt, start), guess, after_call=bool(echo or named))
        return {calls[0].id: shown} if shown else {}
    marks = [_mark(call, calls, after) for call in calls]
    starts = sorted({mark for mark in marks if mark})
    if len(starts) < len(calls):
        return _in_order(prompt, calls, echo or seen[0].start)
    names = [text.rfind(call.tool, 0, mark[1]) for call in calls for mark in starts]
    results = {}
    for call, mark in ((call, mark) for call, mark in zip(calls, marks, strict=True) if mark):
        end = min([_end(prompt, mark[1]), *(at for at in (*names, *(s[0] for s in starts)) if at >= mark[1])])
        line = text.rfind("\n", mark[1], end) if mark != starts[-1] else -1
        if shown := _result(text, mark[1], end if line < 0 else line, guess):
            results[call.id] = shown
    return results if len(results) == len(calls) else _in_order(prompt, calls, starts[-1][1])


def _with_its_step(prompt: Revision, tool: str) -> Revision:
    """Where the latest step took the place of an earlier one, what the two have in common is new as well."""
    text = prompt.text
    if prompt.only_adds or not prompt.fresh or text.count(tool) > prompt.old.count(tool):
        return prompt
    start, end = text.rfind(tool, 0, prompt.fresh[-1][1]), text.find("\n", prompt.fresh[-1][1])
    if start < 0 or not _label(text, start, end := len(text) if end < 0 else end):
        return prompt
    return replace(prompt, fresh=[(start, end)]) if start > prompt.fresh[0][0] - _STEP_CHARS else prompt


def _whole(text: str, seen: list[Word]) -> Span | None:
    found = copy_of(text, seen)
    return found[0] if found and found[1] else None


def _mark(call: ToolCall, calls: list[ToolCall], seen: list[Word]) -> Span | None:
    """Where the prompt speaks of this call and of no other: by its tool, or else by an argument."""
    twins = [other for other in calls if other is not call and other.tool == call.tool]
    own = [str(value) for key, value in call.args.items() if all(twin.args.get(key) != value for twin in twins)]
    return next(filter(None, (_whole(text, seen) for text in (own if twins else [call.tool]))), None)


def _end(prompt: Revision, position: int) -> int:
    """Of the new part that holds a position."""
    place = bisect_right(prompt.fresh, position, key=lambda span: span[1])
    return prompt.fresh[min(place, len(prompt.fresh) - 1)][1]


def _in_order(prompt: Revision, calls: list[ToolCall], start: int) -> dict[int, Shown]:
    """Results that name no call are in the order of the calls, if there is one label for each."""
    text, end = prompt.text, _end(prompt, start)
    first = _label(text, start, end)
    alike = re.compile(re.sub(r"\d+", r"\\d+", re.escape(first[0]))) if first else None
    starts = [found.start() for found in alike.finditer(text, first.start(), end)] if first and alike else []
    if len(starts) != len(calls):
        return {}
    found = (_result(text, *span, False) for span in zip(starts, [*starts[1:], end], strict=True))
    return {call.id: shown for call, shown in zip(calls, found, strict=True) if shown}


def _label(text: str, start: int, end: int) -> re.Match[str] | None:
    """The first that is not inside the call's arguments, or inside the result itself."""
    depth = 0
    for found in _LABEL.finditer(text, start, end):
        if found["opens"] or found["closes"]:
            depth += 1 if found["opens"] else -1
        elif depth <= 0:
            return found
    return None


def _result(text: str, start: int, end: int, guess: bool, *, after_call: bool = True) -> Shown | None:
    label = _label(text, start, end)
    # "got" and an arrow are labels only on the call's own line. Elsewhere they are the result's words.
    if label and label["link"] and not (after_call and "\n" not in text[start : label.start()].strip()):
        label = None
    if label is None and not guess:
        return None
    if label and label["tag"]:
        closing = text.find(f"</{label['tag']}>", label.end())
        start, end = label.end(), end if closing < 0 else closing
    else:
        start = _skip(_SPACE, text, label.end()) if label else _past_the_call(text, start, end)
        in_json = label is not None and label[0].rstrip(": ").endswith(("'", '"'))
        if literal := _literal(text, start, end, in_json):
            return literal
        end = step.start() if (step := _NEXT_STEP.search(text, start, end)) else end
    shown = text[start:end].strip().rstrip(";；")
    return Shown((start, end), shown) if shown else None


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _past_the_call(text: str, start: int, end: int) -> int:
    if text[start : start + 1] == "(":
        start = _closing(text, start) or start
    return min(end, _skip(_AFTER_A_CALL, text, start))


def _closing(text: str, start: int) -> int | None:
    """The end of the string or the brackets that open at `start`."""
    depth = 0
    for part in _LITERAL_PART.finditer(text, start):
        depth += 1 if part[0] in "{[(" else -1 if part[0] in "}])" else 0
        if depth <= 0:
            return part.end()
    return None


def _literal(text: str, start: int, end: int, in_json: bool) -> Shown | None:
    """A value in JSON or Python's spelling. It may end past `end`, in brackets that the earlier prompt had too."""
    if in_json and (scalar := _SCALAR.match(text, start)):
        return Shown(scalar.span(), scalar[0])
    if not text.startswith(("{", "[", *("\"'" if in_json else "")), start) or not (stop := _closing(text, start)):
        return None
    spelt = text[start:stop]
    value = jsontext.as_value(f"[{spelt}]")
    if not isinstance(value, list) or len(value) != 1:
        return None
    if not in_json and words(text[stop:end].partition("\n")[0]):
        return None  # Such as "[1] The first passage".
    return Shown((start, stop), value[0] if isinstance(value[0], str) else spelt)
