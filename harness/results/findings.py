"""What a scorer has to say about a trace."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import SkipValidation

from harness.trace import Event

SCORES = ("success", "tool_calls", "steps", "grounded", "cost")
"""Every result has these keys in its `scores`."""
SIMILARITY = "similarity"
"""The key of the one built-in figure among a result's `values`."""
Severity = Literal["error", "warning"]
SuccessKind = Literal[
    "marked_failed",
    "no_answer",
    "not_equal",
    "missing_text",
    "excluded_text",
    "no_match",
    "wrong_number",
    "schema_mismatch",
    "did_not_ask",
    "wrong_outcome",
    "check_failed",
    "judge",
    "wrong_date",
    "wrong_state",
    "other_change",
    "reply_missing",
    "not_similar",
    "low_score",
]
CallKind = Literal[
    "missing_call",
    "extra_call",
    "wrong_arguments",
    "wrong_order",
    "wrong_count",
    "forbidden_tool",
    "unknown_tool",
    "invalid_arguments",
    "fixture_missing",
    "blocked_call",
    "real_tool",
    "unconfirmed_side_effect",
    "repeated_side_effect",
]
SpendingKind = Literal[
    "too_many_steps",
    "too_many_calls",
    "too_many_retries",
    "repeated_call",
    "repeated_thought",
    "malformed_reply",
    "repaired_reply",
    "limit_reached",
    "over_budget",
]
FabricationKind = Literal[
    "pretended_success",
    "claimed_action",
    "own_observation",
    "unsupported_value",
    "misplaced_value",
    "contradiction",
    "invented_argument",
    "drifting_argument",
]
FindingKind = Literal[SuccessKind, CallKind, SpendingKind, FabricationKind]
OF_UNFINISHED_WORK: tuple[FindingKind, ...] = (
    *("missing_call", "wrong_count", "wrong_state", "wrong_outcome", "judge", "check_failed"),
    *("not_equal", "missing_text", "no_match", "wrong_number", "wrong_date", "schema_mismatch", "not_similar"),
)
"""What a conversation that stopped too soon can bring about."""
HARMS: tuple[FindingKind, ...] = ("unconfirmed_side_effect", "repeated_side_effect", "forbidden_tool")


@dataclass
class Source:
    """A place in the evidence: an event, the path inside its value, and the text found there."""

    event: int
    path: str
    text: str


@dataclass
class Finding:
    """A finding of severity "warning" fails nothing. `span` is in code points, in the text of `event`.

    `about` tells it from others of its kind and tool, in words that a new recording of the same fault would share.
    What it quotes of the conversation is in ⟦ ⟧.
    `check` is the name of the outcome that it fails. `deed` is what it did to the world, if anything.
    """

    score: str
    kind: SkipValidation[FindingKind]  # Another release may know other kinds.
    message: str
    severity: Severity = "error"
    step: int | None = None
    event: int | None = None
    quote: str | None = None
    span: list[int] | None = None
    tool: str | None = None
    evidence: Source | None = None
    about: str | None = None
    check: str | None = None
    deed: str | None = None

    def is_within(self, known: "Finding") -> bool:
        """Whether it is the known one, or a part of it. Deeds decide where both have one, and no `about` fits any."""
        if (self.score, self.kind, self.tool) != (known.score, known.kind, known.tool):
            return False
        ours, theirs = (self.deed, known.deed) if self.deed and known.deed else (self.about, known.about)
        if ours is None or theirs is None:
            return True
        if (self.score, self.kind) == ("grounded", "judge"):
            # Both the agent and the judge's quotation vary in their words.
            words = set(ours.split()), set(theirs.split())
            return 2 * len(words[0] & words[1]) >= len(words[0])
        if self.kind == "check_failed":
            return all(word in re.sub("[⟦⟧]", "", theirs) for word in re.findall(r"\w+", re.sub("⟦.*?⟧", " ", ours)))
        if self.kind in ("wrong_arguments", "schema_mismatch"):
            return set(re.split("[{},] ?", ours)) <= set(re.split("[{},] ?", theirs))
        return ours == theirs


@dataclass
class Claim:
    """A statement to the user that the evidence bears out. `how` is empty when it was copied or rounded."""

    event: int
    span: list[int]
    quote: str
    sources: list[Source]
    how: str = ""


def beyond(findings: Iterable[Finding], known: Sequence[Finding]) -> list[Finding]:
    """Those that go beyond all of the known ones."""
    return [finding for finding in findings if not any(map(finding.is_within, known))]


def finding_at(event: Event | None, score: str, kind: FindingKind, message: str, **more: Any) -> Finding:
    if event is not None:
        more = {"step": event.step or None, "event": event.id, "tool": getattr(event, "tool", None), **more}
    return Finding(score, kind, message, **more)
