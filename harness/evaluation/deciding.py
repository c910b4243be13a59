"""Gathers what the gate's rule needs for each pair of sides: settings, waivers and confirmations."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.comparing.comparison import Comparison
from harness.comparing.decision import Decision, GateResult
from harness.comparing.gate import Terms, decide, open_inquiry
from harness.comparing.reasons import Reason
from harness.evaluation.confirming import Repeater
from harness.evaluation.options import Request
from harness.evaluation.sides import Side, comparisons_of
from harness.messages import msg
from harness.project.agents import Project
from harness.project.config import GateSettings
from harness.project.validation import validate
from harness.project.waivers import Waiver, load_waivers
from harness.results.result import Result


@dataclass
class Confirm:
    """`budget` is in live runs of a case. `announce` is told what will be spent, before it is."""

    budget: int | None = None
    announce: Callable[[str], None] = lambda message: None


def decide_all(
    pairs: list[tuple[Side | None, Side]], request: Request, confirm: Confirm | None, repeat: str | None
) -> GateResult:
    decisions = [
        _decide(old, new, comparison, request, confirm, repeat)
        for (old, new), comparison in zip(pairs, comparisons_of(pairs), strict=True)
    ]
    return GateResult(decisions, list(dict.fromkeys(note for _, new in pairs if new.variant for note in new.run.notes)))


def _decide(
    old: Side | None, new: Side, comparison: Comparison, request: Request, confirm: Confirm | None, repeat: str | None
) -> Decision:
    records = [
        (new, comparison.b_variant),
        *([(old, comparison.a_variant)] if old and "gate" in comparison.a_variant else []),
    ]
    gates = [validate(GateSettings, record.get("gate") or {}, side.name, "gate") for side, record in records]
    terms = Terms(gates, _waivers(new, comparison, request), has_baseline=old is not None, repeat=repeat)
    if old and old.variant:
        terms.inherited, terms.some_unread = old.variant.waivers if old.commit else None, old.some_unread
        terms.a_is_todays = not old.commit
    account, inquiry = open_inquiry(comparison, terms)
    for name in dict.fromkeys(waiver.name for waiver in account.spent if waiver not in account.used):
        note = msg("The waiver for {name} was for an earlier change. Remove it, or give a new --reason.", name=name)
        comparison.notes.append(note)
    failed: list[Result] = []
    if old and old.variant and new.variant:
        repeater = Repeater(old, new, comparison, inquiry, request.options)
        if confirm:
            budget = confirm.budget or terms.settings.confirm_budget or inquiry.default_budget()
            failed = repeater.record(budget, confirm.announce)
        for case, why in () if confirm else repeater.unusable.items():
            comparison.notes.append(msg("A confirmation of {case} is not used: {why}", case=case, why=why))
        terms.repeats = repeater.repeats
    decision = decide(comparison, terms)
    if failed:
        message = msg("{n} confirmation runs could not be made: {why}", n=len(failed), why=failed[0].reason)
        cases = sorted({result.case for result in failed})
        decision.reasons.insert(0, Reason("incomplete", "confirmation", message, cases, repeat))
    return decision


def _waivers(new: Side, comparison: Comparison, request: Request) -> list[Waiver]:
    waivers = [validate(Waiver, item, new.name, "waivers") for item in comparison.b_variant.get("waivers") or ()]
    agent = comparison.b_variant.get("agent") or comparison.a_variant.get("agent")
    if not new.variant and agent and (project := Project.search(request.root)):
        # A run file carries the waivers of its day. Those accepted since then count too.
        waivers += [waiver for waiver in load_waivers(project.root / "agents" / agent) if waiver not in waivers]
    return waivers
