"""A case that is being carried over from another tool."""

import re
from dataclasses import dataclass, field
from typing import Any

from harness.messages import msg
from harness.results.records import Settings
from harness.scoring.grounding.reading.mentions import narrow, scan
from harness.text import jsontext

_INPUT_NAMES = ("input", "user_input", "question", "query", "message", "user_message", "prompt", "request", "text")
_SHORT_CHARS = 24
_DAY_OR_MONTH_FIRST = r"0?([1-9]|1[0-2])[-/.]0?([1-9]|1[0-2])[-/.]\d{4}"


@dataclass
class Asked:
    """Expectations, as a case file spells them. `left` names those with no counterpart. It may be `judged`."""

    judged: bool
    expect: Settings = field(default_factory=dict)
    left: list[str] = field(default_factory=list)

    def more(self, key: str, *values: Any) -> None:
        """Adds to a list, such as "rubric" or "answer.contains"."""
        if values:
            self._holder(key).setdefault(key.rpartition(".")[2], []).extend(values)

    def once(self, key: str, value: Any) -> None:
        if self._holder(key).setdefault(key.rpartition(".")[2], value) != value:
            self.left.append(msg("a second {key}", key=key))

    def _holder(self, key: str) -> Settings:
        holder: Settings = self.expect.setdefault("answer", {}) if "." in key else self.expect
        return holder

    def any_of(self, texts: list[str]) -> None:
        if "any_of" in self.expect.get("answer", ()):
            self.more("answer.regex", "(?i)" + "|".join(map(re.escape, texts)))
        else:
            self.once("answer.any_of", texts)

    def call(self, tool: str, args: Any = None) -> None:
        self.more("calls", {"tool": tool, "args": args} if args else {"tool": tool})

    def reference(self, answer: Any) -> None:
        """A good answer, which the agent's need not match word for word."""
        text = jsontext.as_text(answer).strip()
        if re.fullmatch(r"-?(?:\d+|\d{1,3}(?:,\d{3})+)(?:\.\d+)?", text) and not re.match(r"-?0[\d,]", text):
            self.once("answer.number", jsontext.loads(text.replace(",", "")))
        elif (either := re.fullmatch(_DAY_OR_MONTH_FIRST, text)) and either[1] != either[2]:
            self.left.append(msg("{date}, which may be either of two days. Write it year first", date=text))
            return
        elif date := _as_a_date(text):
            self.once("answer.date", date)
        elif not isinstance(answer, str):
            self.once("answer.equals", text)
        elif len(answer.encode()) <= _SHORT_CHARS and not re.search(r"[.!?。！？]$", answer):
            self.more("answer.contains", text)
            if word := re.search(r"[A-Za-z]+$", text):  # For `contains` a word may go on, and "No" is in "now".
                self.more("answer.regex", rf"(?i)(?<![a-z]){word[0]}(?![a-z])")
        elif not self.judged:
            self.more("answer.similar", answer)
            self.more("answer.contains", *dict.fromkeys(re.findall(r"\d+(?:[.,:]\d+)*", answer)))
        if self.judged and isinstance(answer, str):  # Words alone would pass "not eligible" for "eligible".
            self.more("rubric", f"The answer agrees with this one, in any words: {answer}")
        elif isinstance(answer, str) and self.expect["answer"].keys().isdisjoint(("number", "date")):
            self.left.append(msg("the meaning of the expected answer: with no [judge], only its words are compared"))


@dataclass
class Carried(Asked):
    """`turns` may each have expectations of their own. `rest` has the case's other keys."""

    name: str = ""
    turns: list[tuple[str, Asked | None]] = field(default_factory=list)
    rest: Settings = field(default_factory=dict)

    def say(self, given: Any) -> None:
        """Of several variables, the one that is named like a user's words is the input, and the others are params."""
        if isinstance(given, dict):
            name = next((n for n in _INPUT_NAMES if n in given), next(iter(given)) if len(given) == 1 else None)
            if name and (others := {key: value for key, value in given.items() if key != name}):
                self.rest["params"] = others
                self.left.append(msg("{names} as input: they are in params", names=", ".join(others)))
            given = given[name] if name else given
        if given not in (None, "", {}):
            self.turns.append((jsontext.as_text(given), None))

    def mock(self, tool: str, args: Any, result: Any) -> None:
        if result is not None:
            rule = {"when": args, "returns": result} if args else {"returns": result}
            self.rest.setdefault("mocks", {}).setdefault(tool, []).append(rule)

    def as_case(self) -> Settings:
        turns = [
            {"say": text, "expect": asked.expect} if asked and asked.expect else text for text, asked in self.turns
        ]
        said = turns[0] if len(turns) == 1 else turns
        return {"input": said, **self.rest, **({"expect": self.expect} if self.expect else {})}


def _as_a_date(text: str) -> str | None:
    """If it is nothing but a day, with its year."""
    text = re.sub(r"(?<=\d)-([A-Za-z]+)-", r" \1 ", narrow(text)).removesuffix(" 00:00:00")
    whole = (one.value for one in scan(text) if one.kind == "date" and (one.start, one.end) == (0, len(text)))
    return next(("{}-{:02}-{:02}".format(*day) for day in whole if all(day)), None)


def field_of(holder: Settings, name: str) -> Any:
    """In snake case or in camel case."""
    return holder.get(name, holder.get(re.sub(r"_(\w)", lambda found: found[1].upper(), name)))
