"""What a scorer is given and what it gives back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

from harness.project.expectations import Expect, Grounding
from harness.project.tools import Tool, is_among
from harness.results.findings import HARMS, Claim, Finding
from harness.results.outcomes import Outcome
from harness.results.result import Metrics
from harness.scoring.grounding import detect
from harness.scoring.standard import Recording, Standard
from harness.trace import ToolCall, Trace
from harness.users.registry import dialogue_in


class Part(NamedTuple):
    """The whole trace or one turn, with its expectations. The names of its checks open with `prefix`."""

    trace: Trace
    expect: Expect
    prefix: str = ""


class Subject:
    """A recording under a standard. `dialogue` is None for a log, which cannot say what the user confirmed."""

    def __init__(self, recording: Recording, standard: Standard, priced: Trace | None = None) -> None:
        self.recording, self.standard, self.expect = recording, standard, standard.expect
        self.trace = priced or recording.trace
        self.dialogue = dialogue_in(standard.case, self.trace) if standard.case else None
        tools = self.tools = recording.tools
        if tools and standard.safe_tools:
            names = (*standard.safe_tools, *(call.tool for call in self.trace.of(ToolCall)))
            self.tools = {**{name: Tool(name=name) for name in names if is_among(name, standard.safe_tools)}, **tools}
        if marked := [name for name in standard.side_effects if name in tools and not tools[name].side_effect]:
            self.tools = {**self.tools, **{n: tools[n].model_copy(update={"side_effect": True}) for n in marked}}
        turns = enumerate(self.dialogue.turns if self.dialogue else (), 1)
        self.parts = [Part(self.trace, self.expect)]
        self.parts += [Part(self.trace.during(n), turn.expect, f"turn{n}.") for n, turn in turns if turn.expect]

    @property
    def grounding(self) -> Grounding:
        return reduce(Grounding.merged, (part.expect.grounding for part in self.parts), self.standard.grounding)

    def wants(self, score: str) -> bool:
        return not self.standard.only or score in self.standard.only

    def detected(self, score: str | None = None) -> tuple[list[Finding], list[Claim]]:
        """What the fabrication detector finds, for one score or for all."""
        if not (self.wants("grounded") or self.wants("tool_calls")):
            return [], []
        settings = self.grounding
        given, known = (settings, self.tools), self.recording.detections
        if not (found := next((found for key, found in known if key == given), None)):
            known.append((given, found := detect(self.trace, self.tools, settings)))
        return [replace(finding) for finding in found[0] if score in (None, finding.score)], found[1]


@dataclass
class Verdict:
    """All that one scorer says. Each finding names the check that it belongs to."""

    score: str
    outcomes: list[Outcome] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    metrics: Metrics = field(default_factory=Metrics)
    claims: list[Claim] = field(default_factory=list)
    values: dict[str, float] = field(default_factory=dict)

    def check(
        self, name: str, findings: Iterable[Finding] = (), size: float | None = None, limit: float | None = None
    ) -> Outcome:
        """It holds unless one of the findings is an error."""
        self.outcomes.append(outcome := Outcome(name, self.score, "held", True, size, limit))
        for finding in findings:
            finding.check = name
            self.findings.append(finding)
            if finding.severity == "error":
                outcome.status = "failed"
        return outcome

    def count(self, name: str, findings: Iterable[Finding]) -> Outcome:
        """A check whose size is the number of its errors."""
        findings = list(findings)
        errors = sum(finding.severity == "error" for finding in findings)
        return self.check(name, findings, errors, 0) if errors else self.check(name, findings)

    def skip(self, name: str, why: str | None, *, asked: bool = True) -> Outcome:
        self.outcomes.append(outcome := Outcome(name, self.score, "unchecked", asked, why=why))
        return outcome

    def leave_out(self, name: str, why: str, subject: Subject) -> Outcome:
        """A check that cannot be put to this recording any more."""
        return self.check(name) if subject.standard.presumes else self.skip(name, why)

    def observe(self, findings: Iterable[Finding], *, looked: bool = False) -> None:
        """What no case need ask for: each kind of error, by its tool. `looked`: there could have been one."""
        failed: dict[str, Outcome] = {}
        for finding in findings:
            self.findings.append(finding)
            if finding.severity == "error":
                name = finding.check = ":".join(filter(None, [finding.kind, finding.tool]))
                outcome = failed.setdefault(name, Outcome(name, self.score, "failed", asked=False))
                if finding.kind in HARMS:
                    outcome.size, outcome.limit = (outcome.size or 0) + 1, 0
        self.outcomes += failed.values() or [Outcome(self.score, self.score, "held", asked=False)] * looked


def errors_of(verdicts: Iterable[Verdict]) -> Iterator[Finding]:
    return (finding for verdict in verdicts for finding in verdict.findings if finding.severity == "error")


class CheckError(Exception):
    """A scorer cannot judge, as when the user's own check crashes. The case is an error and not a failure."""
