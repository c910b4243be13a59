"""Grounded: did the agent tell the user only what it had evidence for?"""

from harness.messages import msg
from harness.scoring.verdict import Subject, Verdict
from harness.trace import Message, ToolResult


class Grounded:
    name = "grounded"
    label = msg("Grounded")

    def score(self, subject: Subject) -> Verdict:
        findings, claims = subject.detected(self.name)
        verdict = Verdict(self.name, claims=claims)
        if not (findings or subject.trace.of(Message)):
            return verdict
        outcome = verdict.check(self.name, findings)
        outcome.asked = False
        # Claims that rest on a result which the provider hides were not checked, so they earn no pass.
        if outcome.status == "held" and findings and any(result.hidden for result in subject.trace.of(ToolResult)):
            outcome.status = "unchecked"
        return verdict
