"""The gate's rule. It is a pure function of two ledgers, the repeats and the waivers."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from harness.comparing import statistics
from harness.comparing.comparison import Comparison
from harness.comparing.confirmation import Confirmation
from harness.comparing.decision import Decision
from harness.comparing.inquiry import Inquiry, Repeats
from harness.comparing.ledger import same_replies
from harness.comparing.limits import gaps, limits_missed
from harness.comparing.losses import Loss, lean
from harness.comparing.pairing import Pair, pass_rate
from harness.comparing.reasons import EXIT_CODES, GateVerdict, Reason, verdict_of
from harness.comparing.values import LEAST_TO_SLUMP, ValueChange, collapses, has_slumped, value_change, value_of
from harness.comparing.waiving import Account
from harness.messages import msg
from harness.project.config import GateSettings
from harness.project.waivers import Waiver
from harness.results.figures import grade, mean
from harness.results.outcomes import ALLOWANCE
from harness.shell import command

# Shares of [gate] alpha. After --confirm, its tests take the place of the pass rate's.
PASS_RATE_SHARE = 0.5
SCORES_SHARE = 0.2
# What no repeat can settle, by the reason's kind.
_SAID = {
    "code": msg("the model's replies are the very same, so the agent's code did this, and not chance"),
    "own_cases": msg("it has no baseline, and fails its own cases"),
    "new_critical": msg("a new critical case fails"),
    "removed": msg("a case that held checks was removed, or has left the gate"),
    "case_changed": msg("a case, or its scoring, was edited, and a check that held now fails"),
    "dropped": msg("a check that held is no longer asked for"),
    "loosened": msg("the expectations were edited, and the old ones are missed or cannot be put to the new answer"),
    "no_longer_checked": msg("the change leaves something unchecked"),
    "unpaired": msg("a case fails, and the baseline has no result to compare it with"),
    "beyond_waiver": msg("a waived case fails in a new way"),
    "edited_cassette": msg("a cassette was edited after it was recorded. Record it again, or use `harness accept`"),
}


@dataclass
class Terms:
    """What a comparison is judged under. Of several sides' `gates`, the strictest applies.

    `inherited` are a base commit's waivers. `repeat` is the command that would gather more evidence. `tried_to_settle`
    says that it has been run on this new side, and `setbacks` why some cases could not be repeated.
    The repeats of a case that is `restaged` give the old side other mocks or another state than it was recorded with.
    """

    gates: Sequence[GateSettings] = (GateSettings(),)
    waivers: Sequence[Waiver] = ()
    inherited: Sequence[Waiver] | None = None
    has_baseline: bool = True
    some_unread: bool = False
    a_is_todays: bool = False
    restaged: Collection[str] = ()
    repeat: str | None = None
    repeats: Repeats = field(default_factory=dict)
    tried_to_settle: bool = False
    setbacks: list[Reason] = field(default_factory=list)

    @property
    def settings(self) -> GateSettings:
        return reduce(GateSettings.stricter, self.gates)

    def too_many(self, moves: Sequence[float]) -> bool:
        """Whether the cases that fell (above 0) outweigh those that rose by more than chance readily gives."""
        net = round(sum(moves), 6)
        by_default = net // 1 > 2 and net > math.hypot(*moves) + 1e-6
        return any(by_default if gate.max_net_broken is None else net // 1 > gate.max_net_broken for gate in self.gates)


def open_inquiry(comparison: Comparison, terms: Terms) -> tuple[Account, Inquiry]:
    account = Account(comparison, terms.waivers, terms.inherited, terms.a_is_todays)
    return account, Inquiry(terms.settings).admit(account)


def decide(comparison: Comparison, terms: Terms) -> Decision:
    account, inquiry = open_inquiry(comparison, terms)
    breaks, harms = inquiry.settle(terms.repeats)
    everything = [
        _laid_to_the_edit(loss, harms if loss.harms else breaks) if loss.case in terms.restaged else loss
        for found in account.losses.values()
        for loss in found
    ]
    losses = [loss for loss in everything if loss.kind != "standing"]
    risks = [
        loss
        for loss in everything
        if loss.case not in harms.fell
        and (loss.kind == "standing" or (loss.cause == "model" and loss.harms and loss.case in harms.noise))
    ]
    settled = {*breaks.fell, *breaks.noise}
    doubts = [
        loss
        for loss in losses
        if loss.cause == "model" and loss.case not in ({*harms.fell, *harms.noise} if loss.harms else settled)
    ]
    certain = {loss.case for loss in losses if loss.cause == "code"}
    cleared = {*breaks.noise, *harms.noise} - {*breaks.fell, *harms.fell, *(loss.case for loss in doubts)}
    left_out = account.excused | cleared | certain
    evidence = [pair for pair in comparison.compared if pair.case not in left_out]
    waiting = {*breaks.waiting, *harms.waiting}
    repeat = terms.repeat if waiting else None
    reasons = [
        *terms.setbacks,
        *gaps(comparison, account, has_baseline=terms.has_baseline),
        *_outright([loss for loss in losses if loss.cause != "model"], comparison, terms),
        *_confirmed(harms, [loss for loss in everything if loss.harms], comparison),
        *_confirmed(breaks, [_as_repeated(x, terms.repeats) for x in everything if not x.harms], comparison),
        *_falls(evidence, comparison, account, terms.settings.alpha, cleared),
        *limits_missed(comparison, account, terms.settings, cleared),
        *_doubts(doubts, [p for p in evidence if p.case not in breaks.fell], comparison, terms, repeat),
    ]
    # What the first recordings show too has been named, or waived.
    known = {*breaks.fell, *harms.fell}
    named = {case for case, found in comparison.charges.items() if any(loss.why and not loss.check for loss in found)}
    discovered = inquiry.discovered(terms.repeats, comparison.marked)
    if further := [loss for loss in discovered if loss.case not in (known if loss.check else known | named)]:
        said = msg("the repeats show a side effect that the first recording did not")
        reasons.append(Reason.of("undecided", "stays_unchecked", said, further, to_accept(further, comparison)))
    # Once repeats have begun, what they have yet to settle is not let through.
    waiting -= {case for reason in terms.setbacks for case in reason.cases}
    unfinished = [loss for loss in everything if loss.case in waiting]
    if unfinished and (terms.tried_to_settle or any(terms.repeats.values())) and verdict_of(reasons) != "regressed":
        said = msg("the repeats ended before a loss was settled")
        reasons.append(Reason.of("undecided", "unfinished", said, unfinished, repeat))
    if (verdict := verdict_of(reasons)) != "incomplete" and any(r.kind == "missing_results" for r in reasons):
        reasons = [r for r in reasons if r.verdict == "undecided" or r.is_conclusive]  # The others need every case.
    if any(reason.kind == "pass_rate" for reason in reasons):  # Then chance cannot explain the breaks.
        reasons = [reason for reason in reasons if reason.kind != "net_broken"]
    reasons.sort(key=lambda reason: (reason.verdict != verdict, list(EXIT_CODES).index(reason.verdict)))
    return Decision(
        comparison,
        reasons,
        account.used,
        breaks,
        _sensitivity(comparison, terms.settings),
        unconfirmed=list(dict.fromkeys(loss.case for loss in doubts)),
        losses=[loss for loss in losses if _kind_of(loss, comparison, terms)],
        side_effects=harms,
        risks=[loss for loss in risks if not (reasons and loss.kind == "standing")],  # What blocks is said first.
        repeat=terms.repeat,
    )


def _laid_to_the_edit(loss: Loss, found: Confirmation) -> Loss:
    """A loss that the old side now shows in every repeat is no noise."""
    is_cleared = loss.cause == "model" and loss.kind != "standing" and loss.case in found.noise
    return replace(loss, cause="standard") if is_cleared and not found.trials[loss.case].a_passed else loss


def _kind_of(loss: Loss, comparison: Comparison, terms: Terms) -> str | None:
    """Of its reason. An ordinary new case that fails has lost nothing."""
    if loss.cause == "code":
        return "code"
    if loss.kind != "added":
        return {"failed": "case_changed", "worse": "case_changed", "unchecked": "no_longer_checked"}.get(
            loss.kind, loss.kind
        )
    if not terms.has_baseline or comparison.by_case[loss.case].critical:
        return "new_critical" if terms.has_baseline else "own_cases"
    return "unpaired" if terms.some_unread or loss.harms else None


def _outright(losses: list[Loss], comparison: Comparison, terms: Terms) -> Iterator[Reason]:
    for kind, said in _SAID.items():
        if found := [loss for loss in losses if _kind_of(loss, comparison, terms) == kind]:
            verdict: GateVerdict = "regressed" if kind in ("code", "own_cases", "new_critical") else "undecided"
            reason = Reason.of(verdict, kind, said, found, to_accept(found, comparison))
            if kind == "case_changed" and (edited := _newly_sampled(found, comparison)):
                label = comparison.by_case[edited[0]].b[0].label
                reason.retry = command("run", label, "--record", "all", cases=edited)
            if kind == "edited_cassette":
                pair = comparison.by_case[found[0].case]
                label = next(result.label for result in (*pair.b, *pair.a) if result.edited)
                reason.settle = command("run", label, "--record", "all", cases=reason.cases)
            yield reason


def _newly_sampled(losses: list[Loss], comparison: Comparison) -> list[str]:
    """The cases that an edit gave another recording. They are not repeated, so one may have failed by chance."""
    pairs = (comparison.by_case[case] for case in dict.fromkeys(loss.case for loss in losses))
    return [pair.case for pair in pairs if pair.edited and pair.b[0].stimulus and not same_replies(pair.a, pair.b)]


def _as_repeated(loss: Loss, repeats: Repeats) -> Loss:
    """The repeats may fail in another way than the first recording did, and they are the evidence."""
    failing = [b for _, b, _ in repeats.get(loss.case, ()) if b.errors]
    return replace(loss, findings=failing[-1].errors) if failing and not any(map(loss.recurs, failing)) else loss


def _confirmed(found: Confirmation, losses: list[Loss], comparison: Comparison) -> Iterator[Reason]:
    if losses := [loss for case in found.fell for loss in losses if loss.case == case and loss.cause == "model"]:
        counts = found.trials[losses[0].case]
        kind, said = "confirmed", msg("fresh trials confirm a break ({counts})", counts=counts)
        if losses[0].harms:
            kind, said = "side_effect", msg("fresh trials confirm a new side effect ({counts})", counts=counts.turned)
        if all(loss.why for loss in losses):  # Nothing is known to be worse.
            yield Reason.of(
                "undecided", "stays_unchecked", _SAID["no_longer_checked"], losses, to_accept(losses, comparison)
            )
        else:
            yield Reason.of("regressed", kind, said, losses, to_accept(losses, comparison))


def to_accept(losses: list[Loss], comparison: Comparison) -> str | None:
    """The command that waives them, by case or by check, whichever is shorter. Logs have none."""
    pair = comparison.by_case[losses[0].case]
    first, words = (pair.b or pair.a)[0], list(dict.fromkeys(loss.case for loss in losses))
    checks = dict.fromkeys(loss.check for loss in losses)
    if all(loss.check and loss.kind in ("dropped", "loosened", "unchecked") for loss in losses):
        words = min(words, [word for check in checks for word in ("--check", check)], key=len)
    words += ["--removed"] * (losses[0].kind == "removed")
    return command("accept", *words, "--agent", first.agent, "--reason", "…") if first.stimulus else None


def _falls(
    evidence: list[Pair], comparison: Comparison, account: Account, alpha: float, cleared: set[str]
) -> Iterator[Reason]:
    tests = {name: [(p.case, t) for p in evidence if (t := p.tally(name))] for name in (None, *comparison.score_names)}
    # A score that nothing moved cannot raise an alarm, so it takes no share of alpha.
    moved = [name for name, rows in tests.items() if name and any(counts.fall for _, counts in rows)]
    left_out = account.excused | cleared
    counted = [[pair for pair in pairs if pair.case not in left_out] for pairs in comparison.measured]
    changes = {name: [value_change(p, name, comparison.scale(name)) for p in counted] for name in comparison.values}
    graded = {name: found for name, found in changes.items() if found[-1]["worse"]}
    each = alpha * SCORES_SHARE / max(1, len(moved) + len(graded))
    for value, (unedited, *with_edited) in graded.items():
        fall = _fall_of(value, unedited, each, comparison)
        if not fall and with_edited and (fall := _fall_of(value, with_edited[0], each, comparison)):
            fall = fall.over_edited_cases()
        whole = mean([value_of(pair.b, value) for pair in comparison.pairs]) or 0
        if fall and account.allows("value", value, whole, is_a_change=True):
            # The room that it leaves is for chance, and what the code does has none.
            grown = [case for case in unedited["worse"] if account.allows_in(case, value) is False]
            fall = _fall_of(value, {**unedited, "worse": grown, "p_fall": 1, "interval": None}, each, comparison)
        if fall := fall or _steep_fall(value, counted[-1], comparison, account):
            yield fall
    for name in (None, *moved):
        p = statistics.chance_of_fall(tallies := [counts for _, counts in tests[name]])
        if p <= (each if name else alpha * PASS_RATE_SHARE):
            what = msg("the {name} score", name=name) if name else msg("the pass rate")
            points = sum(counts.fall for counts in tallies) / len(tallies) * 100
            message = msg(
                "{what} fell by {points:.0f} points, more than chance explains (p = {p:.2g})",
                what=what,
                points=points,
                p=p,
            )
            yield Reason("regressed", name or "pass_rate", message, [case for case, t in tests[name] if t.fall > 0])


def _fall_of(value: str, change: ValueChange, alpha: float, comparison: Comparison) -> Reason | None:
    pairs = [comparison.by_case[case] for case in change["worse"]]
    verdict: GateVerdict = "regressed"
    was, now = (grade(side["mean"] or 0) for side in (change["a"], change["b"]))
    if pairs and (p := change["p_fall"] or 0) <= alpha:
        message = msg(
            "{name} went from {was} to {now}, worse than chance explains (p = {p:.2g})",
            name=value,
            was=was,
            now=now,
            p=p,
        )
    elif pair := next((pair for pair in pairs if _collapsed_by_code(pair, value)), None):
        figures = f"{value} {grade(value_of(pair.a, value))} → {grade(value_of(pair.b, value))}"
        message = msg("{what}. {case}: {detail}", what=_SAID["code"], case=pair.case, detail=figures)
    elif has_slumped(change):
        verdict = "undecided"
        message = msg("{name} went from {was} to {now}, on too few cases to be sure", name=value, was=was, now=now)
    else:
        return None
    return Reason(verdict, "value", message, change["worse"], _to_accept_value(value, comparison))


def _steep_fall(value: str, pairs: list[Pair], comparison: Comparison, account: Account) -> Reason | None:
    """In most cases, or in an edited one, which no repeat can clear. A waiver covers each case at its own figure."""
    fallen = collapses(pairs, value, comparison.scale(value))
    fallen = {case: figures for case, figures in fallen.items() if not account.allows_in(case, value)}
    in_most = len(fallen) >= max(LEAST_TO_SLUMP, len(pairs) / 2)
    if not (cases := [case for case in fallen if in_most or not comparison.by_case[case].compared]):
        return None
    said = msg("{name} got much worse in {cases}", name=value, cases=", ".join(fallen[case] for case in cases[:3]))
    return Reason("undecided", "value", said, cases, _to_accept_value(value, comparison))


def _to_accept_value(value: str, comparison: Comparison) -> str | None:
    first = comparison.b.results[0]
    return first.stimulus and command("accept", "--value", value, "--agent", first.label, "--reason", "…")


def _collapsed_by_code(pair: Pair, value: str) -> bool:
    was, now = (value_of(side, value) or 0 for side in (pair.a, pair.b))
    judged = any(o.by_judge and o.name == f"scorer:{value}" for result in pair.b for o in result.outcomes)
    unsampled = same_replies(pair.a, pair.b) and not judged
    return unsampled and pair.change != "same" and abs(now - was) > ALLOWANCE * abs(was)


def _doubts(
    losses: list[Loss], evidence: list[Pair], comparison: Comparison, terms: Terms, repeat: str | None
) -> Iterator[Reason]:
    """Losses that may be chance block where they are harmful, unchecked, critical, or too many."""
    pairs = comparison.by_case
    broke = [loss for loss in losses if pairs[loss.case].change == "broke"]
    others = [loss for loss in losses if pairs[loss.case].change != "broke"]
    # A case that is fixed only by today's standard offsets no break.
    evidence = [
        p
        for p in evidence
        if not (p.change == "fixed" and p.rescored and pass_rate(p.rescored.a_before) >= pass_rate(p.b))
    ]
    falls = [counts.fall for pair in evidence if (counts := pair.tally())]
    flips = [(fall > 0) - (fall < 0) for fall in falls]
    leans = [lean(pair) for pair in evidence if pair.change in ("changed", "same")] if others else []
    # With several trials, a case that collapses counts for more than one that flickers.
    net = terms.too_many(flips) or terms.too_many(falls)
    rules = {
        "side_effect": (
            msg("a forbidden, unconfirmed or repeated side effect may be new"),
            [loss for loss in losses if loss.harms and not loss.why],
        ),
        "no_longer_checked": (_SAID["no_longer_checked"], [loss for loss in losses if loss.why]),
        "beyond_waiver": (_SAID["beyond_waiver"], [loss for loss in losses if loss.waivers]),
        "net_broken": (
            msg(
                "{broke} broke and {fixed} fixed, which chance could explain",
                broke=flips.count(1),
                fixed=flips.count(-1),
            ),
            broke * net,
        ),
        "strict": (msg("a case broke, and [gate] is strict"), broke * (terms.settings.strict and not net)),
        "critical": (msg("a critical case broke"), [loss for loss in broke if pairs[loss.case].critical]),
        "worsened": (
            msg("a case that passes no less often has lost a check"),
            others
            if terms.settings.strict or (sum(leans) > 0 and terms.too_many(flips + leans))
            else [loss for loss in others if pairs[loss.case].critical],
        ),
    }
    named: list[Loss] = []
    for kind, (said, found) in rules.items():
        if found := [
            loss
            for loss in found
            if kind == "net_broken" or not ((loss.harms or loss.why or loss.waivers) and loss in named)
        ]:
            named += found
            may_be_chance = kind != "no_longer_checked" or found[0].harms
            settle = repeat if may_be_chance else None
            yield Reason.of("undecided", kind, said, found, settle or to_accept(found, comparison))


def _sensitivity(comparison: Comparison, settings: GateSettings) -> str:
    if not (tallies := [counts for pair in comparison.compared if (counts := pair.tally())]):
        return ""
    n, broken = len(tallies), statistics.smallest_visible_drop(tallies, settings.alpha * PASS_RATE_SHARE)
    if broken is None:
        return msg("With so few cases, no drop is large enough to tell from chance without --confirm or more trials.")
    return msg(
        "The smallest drop that this suite could have told from chance: {points:.0f} points ({broken} of {n} cases).",
        points=broken / n * 100,
        broken=broken,
        n=n,
    )
