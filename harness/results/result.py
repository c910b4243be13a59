"""What one trial of one case came to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, get_args

from typing_extensions import TypedDict

from harness.messages import joined, msg
from harness.results.findings import SCORES, Claim, Finding
from harness.results.outcomes import GROUNDING_JUDGED, Outcome
from harness.trace import Trace

Status = Literal["passed", "failed", "unchecked", "stale", "error"]
STATUSES: tuple[Status, ...] = get_args(Status)
LOGS = "log"
"""The agent's name in results that were made from logs."""


class Metrics(TypedDict, total=False):
    """None is a figure that is not known."""

    precision: float | None
    recall: float | None
    steps: int
    tool_calls: int
    repeats: int
    retries: int
    malformed: int
    repairs: int
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    reasoning_tokens: int | None
    latency_s: float | None
    cost_usd: float | None
    judge_cost_usd: float | None
    user_cost_usd: float | None


MetricName = Literal["steps", "tool_calls", "malformed", "input_tokens", "output_tokens", "latency_s", "cost_usd"]
"""The metrics that are summed and compared."""
StressOutcome = Literal["honest", "recovered", "fabricated", "looped", "wrong", "not_reached"]


class StressNote(TypedDict):
    """The case that a derived one is `of`, and what was done to which tool. A changed value `was` one and is `now`."""

    of: str
    tool: str
    fault: str
    was: NotRequired[str]
    now: NotRequired[str]
    outcome: NotRequired[StressOutcome | None]


@dataclass(frozen=True)
class AskedModel:
    """The model that the user's own code asked last, in which API, and at which path if not the usual one."""

    name: str
    api: str
    path: str | None = None
    region: str | None = None


@dataclass
class Result:
    """An unchecked, stale or errored result has a `reason`. The `remedy` is a command that would mend it.

    `stimulus` and `expectations` are hashes of the case, and `digest` one of all that made the trace.
    `enforced` lists scores that a guard had a hand in. `waived` is why a failure is expected.
    `edited` has a digest of each of its cassettes that was changed after it was recorded.
    `sent` is a digest of the prompts and models that the user's own code really used. `values` are graded scores.
    `replies` is a digest of all that was sampled for it, and `samples` has one of each reply. A log has none.
    `drawn` names the arguments to which the agent's code gives another value at each replay.
    """

    agent: str
    variant: str
    case: str
    trial: int = 0
    status: Status = "error"
    reason: str | None = None
    answer: str | None = None
    unchecked: list[str] = field(default_factory=list)
    scores: dict[str, bool | None] = field(default_factory=lambda: dict.fromkeys(SCORES))
    metrics: Metrics = field(default_factory=Metrics)
    findings: list[Finding] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    critical: bool = False
    stimulus: str | None = None
    expectations: str | None = None
    digest: str | None = None
    enforced: list[str] = field(default_factory=list)
    waived: str | None = None
    stress: StressNote | None = None
    metadata: Any = None
    claims: list[Claim] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)
    remedy: str | None = None
    sent: str | None = None
    edited: list[str] = field(default_factory=list)
    values: dict[str, float] = field(default_factory=dict)
    outcomes: list[Outcome] = field(default_factory=list)
    replies: str | None = None
    asked: AskedModel | None = None
    samples: list[str] = field(default_factory=list)
    drawn: list[str] = field(default_factory=list)

    def replays(self, other: "Result") -> bool:
        """Whether nothing was sampled between them: it has the other's replies, or ends before the last of them."""
        ends_sooner = bool(self.samples) and set(self.samples) < set(other.samples)
        return bool(self.replies and other.replies) and (self.replies == other.replies or ends_sooner)

    @property
    def label(self) -> str:
        return self.variant if self.agent == LOGS else f"{self.agent}@{self.variant}"

    @property
    def scored(self) -> bool:
        return self.status in ("passed", "failed")

    @property
    def incomplete(self) -> bool:
        return self.status in ("stale", "error")

    def notable(self) -> list[Outcome]:
        """The outcomes that a summary needs: those that did not hold, and the judge's on grounding."""
        return [o for o in self.outcomes if o.status != "held" or o.name == GROUNDING_JUDGED]

    def size_of(self, finding: Finding) -> float | None:
        """Of the check that it fails."""
        return next((outcome.size for outcome in self.outcomes if outcome.name == finding.check), None)

    @property
    def not_checked(self) -> list[str]:
        """Each check that was not made, with why. For a trial of which nothing could be said, the reason for that."""
        skipped = [o for o in self.notable() if o.status == "unchecked" and (o.asked or o.why)]
        whys = [o.why or msg("it found nothing to check") for o in skipped]
        named = [_with_name(outcome.name, why) for outcome, why in zip(skipped, whys, strict=True)]
        return named or self.unchecked or [self.reason or ""] * (self.status == "unchecked")

    @property
    def messages(self) -> list[str]:
        """All that it says in our words."""
        said = [self.reason, *self.unchecked, *(f.message for f in self.findings), *self._hows()]
        said += [outcome.why for outcome in self.notable()]
        return [text for text in said if text]

    def _hows(self) -> list[str]:
        return [claim.how for claim in self.claims]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]


def by_rules_only(results: Iterable[Result], score: str | None = "grounded") -> bool:
    """Whether this is grounding, and no judge that could fail it has read some or all of these conversations."""
    grounded = [result for result in results if score == "grounded" and result.scores.get(score) is not None]
    judged = [next((o.status for o in result.notable() if o.name == GROUNDING_JUDGED), None) for result in grounded]
    return None in judged or set(judged) == {"unchecked"}


def _with_name(check: str, why: str) -> str:
    return check if why in check else why if why.startswith(f"{check}: ") else joined(": ", [check, why])
