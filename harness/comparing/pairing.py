"""Pairs the cases of two runs, and names what happened to each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from harness.comparing.alignment import blocks_of
from harness.comparing.ledger import Ledger
from harness.comparing.statistics import Tally, tally
from harness.messages import msg, rewritten
from harness.results.figures import mean
from harness.results.findings import OF_UNFINISHED_WORK, Finding, beyond
from harness.results.result import Result, Status
from harness.results.run import Run
from harness.text import jsontext
from harness.trace import ToolResult

Change = Literal["broke", "unpaired", "case_changed", "removed", "added", "fixed", "changed", "same"]
CHANGES: tuple[Change, ...] = get_args(Change)
"""Worst first."""


class Rescored(NamedTuple):
    """Where the standard was edited: each side by the old one, and the old side by today's."""

    a_before: list[Result]
    b_before: list[Result]
    a_now: list[Result]


@dataclass
class Pair:
    """One case's trials on both sides. With several trials, "broke" means that fewer of them pass.

    In the report of a single run, `a` is empty and `change` is the worst status.
    Where repeats have shown that `a` was unlucky, `usual` is the same case with one of them in its place.
    """

    case: str
    a: list[Result] = field(default_factory=list)
    b: list[Result] = field(default_factory=list)
    change: Change | Status = "same"
    rescored: Rescored | None = None
    usual: "Pair | None" = None

    @property
    def edited(self) -> bool:
        """Whether the sides ran different cases. Logs cannot tell."""
        a, b = self.a[0], self.b[0]
        return bool(a.stimulus and b.stimulus) and (a.stimulus, a.expectations) != (b.stimulus, b.expectations)

    @property
    def compared(self) -> bool:
        return self.change in ("broke", "fixed", "changed", "same")

    @property
    def critical(self) -> bool:
        # Either side, so that dropping the mark in the same change hides nothing.
        return any(result.critical for result in [*self.a, *self.b])

    @property
    def tags(self) -> list[str]:
        return (self.b or self.a)[0].tags

    def tally(self, score: str | None = None) -> Tally | None:
        """Of one score, or of passing as a whole. It is by today's standard, unless no trial meets that."""
        if not self.rescored or self.edited:
            return _tally(self.a, self.b, score)
        now = _tally(self.rescored.a_now, self.b, score)
        if now and (now.a_passed or now.b_passed):
            return now
        return _tally(self.rescored.a_before, self.rescored.b_before, score) or now

    @property
    def failing(self) -> bool:
        return any(result.status == "failed" for result in self.b)

    @property
    def new_errors(self) -> list[Finding]:
        return beyond(errors_in(self.b), errors_in(self.a))

    @property
    def only_lacks_a_fixture(self) -> bool:
        """Whether each failure on side B begins with a fair call or question that the case has no answer for."""
        failed = [result for result in self.b if result.status == "failed"]
        for result in failed:
            kinds = {finding.kind for finding in result.errors}
            if "reply_missing" in kinds and kinds <= {"reply_missing", *OF_UNFINISHED_WORK}:
                continue
            gaps = [f.event or 0 for f in result.errors if f.kind == "fixture_missing"]
            if not gaps or any(
                f.kind != "fixture_missing" and ((f.event or 0) <= gaps[0] or f.score == "grounded")
                for f in result.errors
            ):
                return False
        return bool(failed)

    def why_unpaired(self) -> str:
        side, result = next((s, r) for s, results in (("B", self.b), ("A", self.a)) for r in results if not r.scored)
        why = rewritten(result.reason or "", lambda text: text.partition("\n")[0])
        return msg("{side} is {status}: {why}", side=side, status=result.status, why=why)


def verdicts(results: list[Result], score: str | None = None) -> list[bool | None]:
    if score:
        return [result.scores.get(score) for result in results]
    return [result.status == "passed" if result.scored else None for result in results]


def pass_rate(results: list[Result]) -> float:
    return mean(verdicts(results)) or 0


def _tally(a: list[Result], b: list[Result], score: str | None) -> Tally | None:
    """A check that could be put to only one side is no evidence against the other."""
    ledgers = [Ledger(side) for side in (a, b) if side and all(result.unchecked for result in side)]
    if not (blind := {check for ledger in ledgers for check in ledger.checks if ledger.blind_to(check)}):
        return tally(verdicts(a, score), verdicts(b, score))

    def held(result: Result, verdict: bool | None) -> bool | None:
        failed = [o.name for o in result.outcomes if o.status == "failed" and score in (None, o.score)]
        return blind.issuperset(failed) if failed else verdict

    return tally(*(list(map(held, side, verdicts(side, score))) for side in (a, b)))


def pair_cases(a: Run, b: Run, rescored: Mapping[str, Rescored], usual: Mapping[str, Pair]) -> list[Pair]:
    pairs: dict[str, Pair] = {}
    for result in b.results:
        pairs.setdefault(result.case, Pair(result.case)).b.append(result)
    for result in a.results:
        pairs.setdefault(result.case, Pair(result.case)).a.append(result)
    for pair in pairs.values():
        pair.rescored, pair.usual = rescored.get(pair.case), usual.get(pair.case)
    for pair in (*pairs.values(), *usual.values()):
        pair.change = _change(pair)
    return list(pairs.values())


def _change(pair: Pair) -> Change:
    if not pair.a or not pair.b:
        return "added" if pair.b else "removed"
    counts = pair.tally()
    if counts is None:
        return "unpaired"
    if pair.edited:
        return "case_changed"
    if counts.fall > 1e-9 or (counts.fall < -1e-9 and pass_rate(pair.b)):
        return "broke" if counts.fall > 0 else "fixed"
    if pair.rescored and pass_rate(pair.b) < pass_rate(pair.rescored.a_before):
        return "case_changed"
    return "same" if conduct(pair.a) == conduct(pair.b) and _received(pair.a) == _received(pair.b) else "changed"


def _received(results: list[Result]) -> set[bytes]:
    """What tools were given, where the agent's code changed the model's arguments."""
    return {jsontext.dumps([r.tool, r.args], sort=True) for x in results for r in x.trace.of(ToolResult) if r.args}


def conduct(results: list[Result], *, scores: bool = True) -> set[object]:
    """What each trial called and said."""
    return {
        (*(result.scores.items() if scores else ()), *(block.content for block in blocks_of(result.trace)))
        for result in results
    }


def errors_in(results: list[Result]) -> list[Finding]:
    return [finding for result in results for finding in result.errors]
