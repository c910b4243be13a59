"""What a case has lost, and whose doing each loss is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal

from harness.comparing.ledger import Harm, Ledger, Lost, same_replies
from harness.comparing.pairing import Pair, conduct, pass_rate
from harness.messages import msg
from harness.project.waivers import Waiver, excuse
from harness.results.findings import Finding, beyond
from harness.results.outcomes import ALLOWANCE, Deed
from harness.results.result import Result
from harness.text import jsontext
from harness.trace import ModelCall, StateReport, ToolResult

Cause = Literal["standard", "code", "model"]
Kind = Lost | Literal["loosened", "removed", "unpaired", "added", "beyond_waiver", "edited_cassette", "standing"]
"""A `standing` one is on both sides: a side effect, a fabrication, or a critical case's failure.

Only repeats can show it grown.
"""
_FAILING = ("failed", "worse")


@dataclass
class Loss:
    """`check` is empty where the whole case is meant. `why` explains a loss that has no findings."""

    case: str
    kind: Kind
    cause: Cause = "standard"
    check: str = ""
    findings: list[Finding] = field(default_factory=list)
    why: str | None = None
    harms: set[Harm] = field(default_factory=set)
    before: Ledger | None = None
    waivers: Sequence[Waiver] = ()
    """Those that it goes beyond."""
    after: Ledger | None = None

    @property
    def detail(self) -> str:
        return self.why or (self.findings[0].message if self.findings else self.check)

    def recurs(self, result: Result) -> bool:
        """Whether another trial shows the same loss. An objection that could not be verified clears nothing."""
        again = Ledger([result], not result.outcomes)
        doubts = [doubt for check in {f.check for f in self.findings if f.check} for doubt in again.doubts(check)]
        if self.kind != "unchecked" and beyond(doubts, self.before.findings(self.check) if self.before else []):
            return True
        if self.waivers:
            return not (excuse(self.waivers, result) or self._does_as_before(result.errors))
        if self.kind == "unchecked" and self.before and self.before.doubts(self.check):
            return self.check in again.lost_from(self.before)
        if self.kind == "unchecked":
            return not (again.having(self.check, "held") or again.having(self.check, "failed"))
        if self.kind == "worse" and self.before:
            worse = again.lost_from(self.before).get(self.check) == "worse"
            return worse and not self._does_as_before(again.findings(self.check))
        return bool(again.harms(self.check) & self.harms if self.harms else again.having(self.check, "failed"))

    def _does_as_before(self, findings: list[Finding]) -> bool:
        """A failure varies from trial to trial, so each is taken for the side whose failures it is most like."""
        from rapidfuzz.distance.Levenshtein import distance

        before = [f for result in (self.before.trials if self.before else ()) for f in result.errors]
        old, new, deeds = ({f.deed for f in side if f.deed} for side in (before, self.findings, findings))
        if not (old and new and deeds):
            return not (new or deeds) and self._says_as_before(findings)
        return all(min(distance(deed, one) for one in old) < min(distance(deed, one) for one in new) for deed in deeds)

    def _says_as_before(self, findings: list[Finding]) -> bool:
        """Fabrications are told apart by their number, then by their length, and then by their words."""
        if not (self.before and self.after) or any(f.score != "grounded" for f in self.findings):
            return False
        was, now = ([self._made_up(r.errors) for r in side.trials] for side in (self.before, self.after))
        if not any(was):
            return False
        old, new, said = (
            {word for trial in side for about in trial for word in about.split()}
            for side in (was, now, [self._made_up(findings)])
        )
        if (most := max(map(len, was))) < max(map(len, now)):
            return len(self._made_up(findings)) <= most and 2 * len(said & (new - old)) <= len(new - old)
        if len(new) > len(old) * (1 + ALLOWANCE) and 2 * len(said) >= len(old) + len(new):
            return False
        return len(said & (new - old)) < len(said & (old - new))

    def _made_up(self, findings: list[Finding]) -> list[str]:
        return [f.about or "" for f in findings if f.score == "grounded" and self.check in ("", f.check)]

    def to_dict(self) -> dict[str, Any]:
        said = {"case": self.case, "check": self.check or None, "kind": self.kind, "cause": self.cause}
        return said | {"side_effect": bool(self.harms), "detail": self.detail}


def losses_of(pair: Pair) -> list[Loss]:
    """An unlucky recording of the old side is no measure, except for what is done with those very replies."""
    own = _losses_in(pair)
    if not (pair.usual and pair.b):
        return own
    own = [loss for loss in own if loss.cause != "model"]
    lost = {loss.check for loss in own if loss.kind != "standing"}
    return own + [loss for loss in _losses_in(pair.usual) if loss.check not in lost]


def _losses_in(pair: Pair) -> list[Loss]:
    if not pair.b:
        held = any(r.status == "passed" or any(o.asked and o.vouches for o in r.outcomes) for r in pair.a)
        return [Loss(pair.case, "removed")] if held or all(result.incomplete for result in pair.a) else []
    scorings = [*(pair.rescored or (pair.a, pair.b, pair.a)), pair.b]
    first = pair.b[0]
    if all(r.incomplete for r in pair.b) or all(
        (r.status, r.outcomes, r.scores) == ("passed", first.outcomes, first.scores) for side in scorings for r in side
    ):
        return []
    by_score = any(result.scored and not result.outcomes for result in (*pair.a, *pair.b))
    ledgers = [Ledger(results, by_score) for results in scorings]
    found = list(_lost_checks(pair, *ledgers))
    old, new = Ledger(pair.a, by_score) if pair.rescored else ledgers[0], ledgers[-1]
    unchanged = pair.compared and same_replies(pair.a, pair.b) and pair.a[0].digest == pair.b[0].digest
    for check in sorted(new.checks.keys() - {loss.check for loss in found}) if pair.compared else ():
        harms = new.harms(check) & old.harms(check)
        matters = pair.critical or (not unchanged and any(f.score == "grounded" for f in new.findings(check)))
        if harms or (matters and not found and old.having(check, "failed") and new.having(check, "failed")):
            cause: Cause = "standard" if unchanged else "model"
            found.append(Loss(pair.case, "standing", cause, check, new.findings(check), harms=harms))
    found += _under_another_judge(pair, old, new) if pair.compared else ()
    found += () if pair.rescored else _under_a_wider_limit(pair, old, new)
    if pair.rescored and (gap := next((result for result in pair.rescored.b_before if result.incomplete), None)):
        found.append(Loss(pair.case, "loosened", why=gap.reason))
    if any(result.scored for result in pair.a) and not any(result.scored for result in pair.b):
        found = found or [Loss(pair.case, "unchecked", why=first.reason)]
    return found


def _lost_checks(pair: Pair, old: Ledger, b_before: Ledger, a_now: Ledger, new: Ledger) -> Iterator[Loss]:
    """`old` and `new` are each side by its own standard, and the other two each side by the other's."""
    deeds = new.new_deeds(a_now, old, same_case=bool(old.trials) and not pair.edited)

    def loss(check: str, kind: Kind, cause: Cause, now: Ledger = new, was: Ledger = old) -> Loss:
        fresh = beyond(findings := now.findings(check), was.findings(check))
        harms = now.harms(check) - was.harms(check) or now.harms(check)
        harms = {(new.deeds[check].tool, False)} if check in deeds else harms
        why = deeds.get(check) or now.blind_to(check)
        return Loss(pair.case, kind, cause, check, fresh or findings, why, harms, was, after=now)

    if unpaired := not old.trials:  # It may have held all that it asked.
        held = [
            replace(r, outcomes=[replace(o, status="held") for o in r.outcomes], findings=[]) for r in b_before.trials
        ]
        old = Ledger(held)
        yield from (
            loss(c, "unpaired" if pair.a else "added", "standard") for c in new.checks if new.having(c, "failed")
        )
    whole, by_old = {} if unpaired and not pair.rescored else new.lost_from(old), b_before.lost_from(old)
    agents: dict[str, tuple[Lost, Ledger]] = {}
    if not (unpaired or pair.edited):
        agents = {c: (kind, old) for c, kind in by_old.items() if kind in _FAILING and old.can_make(c)}
        by_new = new.lost_from(a_now).items()
        agents |= {c: (kind, a_now) for c, kind in by_new if kind == "unchecked" or a_now.can_make(c)}
    certain = _on_the_same_replies(a_now, new) if not (unpaired or pair.edited) else {}
    agents |= {check: (kind, a_now) for check, (kind, _) in certain.items() if check not in agents}
    for check in {**whole, **(by_old if pair.rescored else {}), **agents}:
        if Deed.of(check) and check not in deeds:
            continue
        kind, before = agents.get(check) or (whole.get(check), old)
        if pair.rescored and by_old.get(check) in _FAILING and not new.having(check, "failed"):
            yield loss(check, "loosened", "standard", b_before)
        elif kind == "dropped" and not (check in agents and pair.failing):
            yield loss(check, kind, "standard")
        elif kind and check in agents:
            # A trial that ends too soon may not reach a check at all.
            kind = "unchecked" if kind == "dropped" else kind
            yield loss(check, kind, certain[check][1] if check in certain else "model", was=before)
        elif kind in _FAILING:
            # A check that is new was never held, unless the case as a whole was, or it applies unasked.
            was_made = check in old.checks or (pair.edited and not new.checks[check][0].asked)
            if not unpaired and (was_made or pass_rate(new.trials) < pass_rate(old.trials)):
                yield loss(check, "failed" if pair.rescored or pair.edited else "unpaired", "standard")
        elif kind:
            yield loss(check, kind, "standard")
        elif b_before.blind_to(check) and not conduct(pair.b, scores=False) <= conduct(pair.a, scores=False):
            yield loss(check, "loosened", "standard", b_before)


def _under_another_judge(pair: Pair, old: Ledger, new: Ledger) -> Iterator[Loss]:
    """A judge with no name changes with the agent's model, which must not vouch for itself unseen."""
    for check in new.checks:
        was, now = (next((o.judge for o in side.having(check, "held")), None) for side in (old, new))
        steps = (step.model or "" for result in pair.a for step in result.trace.of(ModelCall))
        if was and now and was != now and now not in steps:
            why = msg("the judge is the agent's own model, which was {old} and is now {new}", old=was, new=now)
            yield Loss(pair.case, "loosened", check=check, why=why)


def _under_a_wider_limit(pair: Pair, old: Ledger, new: Ledger) -> Iterator[Loss]:
    """A run file cannot be scored again, but its figures can be held to the other side's limits."""
    for check in new.checks:
        for was, now in product(old.having(check, "held")[:1], new.having(check, "held")):
            if was.limit is not None and now.limit is not None and now.size is not None and now.size != was.limit:
                if min(was.limit, now.limit) <= now.size <= max(was.limit, now.limit):
                    why = msg(
                        "{check} is {size:g}, and its limit was {limit:g}", check=check, size=now.size, limit=was.limit
                    )
                    yield Loss(pair.case, "loosened", check=check, why=why)
                    break


def _on_the_same_replies(old: Ledger, new: Ledger) -> dict[str, tuple[Lost, Cause]]:
    """What is lost where both sides replay one recording. Only the judge and real tools can still be chance."""
    found: dict[str, tuple[Lost, Cause]] = {}
    for a, b in ((a, b) for a in old.trials for b in new.trials if a.trial == b.trial and b.replays(a)):
        was, now = (_tool_results(result) for result in (a, b))
        differing = {
            call[0]
            for call in was.keys() & now.keys()
            if any(x != y for x, y in zip(was[call], now[call], strict=False))
        }
        if differing & {finding.tool for finding in (*a.findings, *b.findings) if finding.kind == "real_tool"}:
            continue
        cause: Cause = "standard" if differing or _deeds(a) == _deeds(b) else "code"
        judged = {outcome.name for outcome in b.outcomes if outcome.by_judge}
        found |= {c: (kind, cause) for c, kind in Ledger([b]).lost_from(Ledger([a])).items() if c not in judged}
    return found


def _tool_results(result: Result) -> dict[tuple[str, bytes], list[Any]]:
    found: dict[tuple[str, bytes], list[Any]] = {}
    for call, returned in result.trace.calls():
        if returned and not returned.fault:
            found.setdefault((call.tool, jsontext.dumps(returned.args or call.args, sort=True)), []).append(
                returned.value
            )
    return found


def _deeds(result: Result) -> object:
    trace = result.trace
    changes, received = [r.changes for r in trace.of(StateReport)], [r.args for r in trace.of(ToolResult)]
    return conduct([result], scores=False), trace.stop, changes, received


def edited_cassettes(pair: Pair, *, both_sides: bool) -> list[str]:
    """Those that were changed after recording, unless the baseline had them so already."""
    a, b = ([digest for result in side for digest in result.edited] for side in (pair.a, pair.b))
    return a + b if both_sides else [digest for digest in b if digest not in a]


def lean(pair: Pair) -> int:
    """1 if more of its checks were lost than gained, and -1 if fewer. A fabrication outweighs all others."""
    a = pair.rescored.a_now if pair.rescored else pair.a
    by_score = not all(result.outcomes for result in (*a, *pair.b))
    old, new = Ledger(a, by_score), Ledger(pair.b, by_score)
    lost, gained = (("grounded" in checks, len(checks)) for checks in (new.lost_from(old), old.lost_from(new)))
    return (lost > gained) - (lost < gained)
