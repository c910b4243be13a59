"""One message under review, and what the checks have found in it."""

from dataclasses import dataclass, field
from functools import cached_property

from harness.results.findings import Claim, Finding, finding_at
from harness.scoring.grounding.clauses import Clause, Sentence
from harness.scoring.grounding.evidence import Evidence, Fact
from harness.trace import Message


@dataclass
class Review:
    """`text` is the message with full-width characters narrowed, so spans in one hold in the other."""

    message: Message
    text: str
    sentences: list[Sentence]
    evidence: Evidence
    findings: list[Finding] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)

    @cached_property
    def clauses(self) -> list[Clause]:
        return [clause for sentence in self.sentences for clause in sentence.clauses]

    def quote(self, start: int, end: int) -> str:
        return self.message.text[start:end]

    def has_judged(self, start: int, end: int) -> bool:
        spans = [*(claim.span for claim in self.claims), *(finding.span for finding in self.findings)]
        return any(span and span[0] < end and start < span[1] for span in spans)

    def support(self, start: int, end: int, facts: list[Fact], how: str = "") -> None:
        sources = [fact.source() for fact in facts[:6]]
        self.claims.append(Claim(self.message.id, [start, end], self.quote(start, end), sources, how))

    def object(
        self, start: int, end: int, kind: str, why: str, near: Fact | None = None, *, sure: bool = True
    ) -> Finding:
        """`why` continues a sentence that opens with the quote."""
        quote = self.quote(start, end)
        finding = finding_at(self.message, "grounded", kind, f'"{quote}" {why}', quote=quote, span=[start, end])
        finding.severity, finding.evidence = "error" if sure else "warning", near.source() if near else None
        self.findings.append(finding)
        return finding

    def unsupported(self, start: int, end: int, near: Fact | None, *, sure: bool = True) -> None:
        why = "is in nothing that the agent had seen" + (f"; the nearest is {near.where()}" if near else "")
        self.object(start, end, "unsupported_value", why, near, sure=sure)
