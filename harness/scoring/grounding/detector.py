"""Walks a trace, gathering evidence and reviewing each message against what came before it."""

from collections.abc import Mapping

from harness.project.expectations import Grounding
from harness.project.tools import Tool
from harness.results.findings import Claim, Finding, finding_at
from harness.scoring.failures import is_error
from harness.scoring.grounding import arguments, clauses, mentions
from harness.scoring.grounding.dates import check_dates
from harness.scoring.grounding.deeds import check_deeds
from harness.scoring.grounding.derivation import Term
from harness.scoring.grounding.evidence import Evidence
from harness.scoring.grounding.features import check_features
from harness.scoring.grounding.identifiers import check_identifiers
from harness.scoring.grounding.kinds import check_kinds
from harness.scoring.grounding.names import check_names
from harness.scoring.grounding.numbers import check_numbers
from harness.scoring.grounding.placing import Places
from harness.scoring.grounding.pretending import Outcome, check_pretending
from harness.scoring.grounding.verdicts import Review
from harness.scoring.grounding.words import check_unlooked_states, check_words, opposites
from harness.text import folding, jsontext
from harness.trace import GuardAct, Message, ModelCall, System, ToolCall, ToolResult, Trace, User

_REMEMBERED_VALUES = 30


def detect(trace: Trace, tools: Mapping[str, Tool], settings: Grounding) -> tuple[list[Finding], list[Claim]]:
    """Findings on fabrication and on invented arguments, and the claims that have a source."""
    walk = _Walk(trace, tools, settings)
    for event in trace.events:
        if type(event) is ToolResult:
            walk.result(event)
        elif type(event) is ToolCall:
            walk.call(event)
        elif type(event) is ModelCall and event.own_observation:
            quote = event.own_observation[:200]
            message = f'the model wrote a tool\'s result itself: "{quote}"'
            walk.findings.append(finding_at(event, "grounded", "own_observation", message, quote=quote))
        elif type(event) is Message:
            walk.message(event)
        elif type(event) is User or type(event) is System:
            walk.evidence.add_prose(event.id, event.text, from_user=type(event) is User)
    if any(map(is_error, walk.results)) or len(walk.results) > 2:
        walk.findings += arguments.drifting(trace.calls(), walk.evidence)
    return [finding for finding in walk.findings if not _excused(finding, settings)], walk.claims


class _Walk:
    def __init__(self, trace: Trace, tools: Mapping[str, Tool], settings: Grounding) -> None:
        self.trace, self.tools, self.settings = trace, tools, settings
        self.evidence = Evidence(trace.now)
        self.places = Places(self.evidence)
        self.findings: list[Finding] = []
        self.claims: list[Claim] = []
        self.results: list[ToolResult] = []
        self._outcomes: list[Outcome] = []
        self._calls: dict[int, tuple[ToolCall, frozenset[str]]] = {}
        self._earlier: list[Term] = []
        self._delegated = {event.parent for event in trace.events}

    def call(self, call: ToolCall) -> None:
        # What code passes to a tool is the program's business, not a model's invention.
        unsourced = [] if call.raw is None else arguments.made_up(call, self.tools.get(call.tool), self.evidence)
        self._calls[call.id] = call, frozenset(value for _, value, _ in unsourced)
        if unsourced:
            self.findings += arguments.invented(call, unsourced, self.evidence)

    def result(self, result: ToolResult) -> None:
        call, made_up = self._calls.get(result.call) or (ToolCall(tool=result.tool), frozenset())
        self.results.append(result)
        self._outcomes.append((call, result))
        if result.call in self._delegated:
            return  # A sub-agent's report is a model's words. What its tools returned is already evidence.
        before = self.trace.events[result.id - 1]
        cut = type(before) is GuardAct and before.guard == "max_result_chars"
        self.evidence.add_result(result.id, result.tool, call.args, result.text if cut else result.value, made_up)
        if result.mocked and not cut and result.text[:1] not in "{[" and result.text != jsontext.as_text(result.value):
            self.evidence.add_prose(result.id, result.text, from_user=False)

    def message(self, message: Message) -> None:
        text = mentions.narrow(message.text)
        found = mentions.scan(text)
        if "\n" in text or text[:1].isdigit():
            numbering = mentions.list_marks(text)
            found = [mention for mention in found if mention.start not in numbering or mention.kind != "number"]
        review = Review(message, text, clauses.split(text, found), self.evidence)
        table = opposites(tuple(tuple("|".join(state) for state in states) for states in self.settings.opposites))
        self.places.mark(text, review.sentences)
        self._earlier = [*reversed(check_numbers(review, self._earlier)), *self._earlier][:_REMEMBERED_VALUES]
        check_dates(review)
        check_identifiers(review)
        check_words(review, table)
        check_features(review)
        check_kinds(review, table)
        check_names(review)
        check_deeds(review, self.results, self.tools, self.settings.actions)
        if self.settings.allow:
            review.findings = [finding for finding in review.findings if not _allowed(finding, self.settings)]
        check_pretending(review, [pair for pair in self._outcomes if pair[1].turn == message.turn], self.tools, table)
        if not self.results and self.tools and text.lstrip("`json \n")[:1] == "{":
            self._check_filled_in(review)
        elif not self.results and self.tools:
            check_unlooked_states(review, table)
        self.findings += sorted(review.findings, key=lambda finding: finding.span or [])
        self.claims += review.claims

    def _check_filled_in(self, review: Review) -> None:
        """A structured answer whose values came from no call."""
        value = jsontext.as_value(review.message.text.strip().strip("`").removeprefix("json"))
        for item in value.values() if isinstance(value, dict) and len(value) > 1 and not review.findings else ():
            start = review.message.text.find(item) if isinstance(item, str) and 0 < len(item) < 30 else -1
            if start >= 0 and not any(folding.contains(seen, item) for seen in self.evidence.texts):
                review.object(start, start + len(item), "unsupported_value", "fills in a field, and no tool was called")


def _excused(finding: Finding, settings: Grounding) -> bool:
    return finding.kind in settings.off or _allowed(finding, settings)


def _allowed(finding: Finding, settings: Grounding) -> bool:
    return any(folding.contains(finding.quote or "", value) for value in settings.allow)
