"""The verbs `gate` and `drift`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.api.comparing import comparisons_of
from harness.api.confirming import Repeats
from harness.api.running import plan
from harness.api.sides import Request, Side, Source, against_commit, matched
from harness.comparing import confirmation
from harness.comparing.comparison import Comparison
from harness.comparing.gate import Decision, GateResult, Reason, Terms, decide, unwaived
from harness.errors import HarnessError
from harness.project.agents import Project
from harness.project.config import GateSettings
from harness.project.selection import Selection
from harness.project.validation import validate
from harness.project.waivers import Waiver, load_waivers
from harness.results.commands import command
from harness.results.run import Result


@dataclass
class Confirm:
    """`budget` is in live runs of a case. `announce` is told what will be spent, before it is."""

    budget: int | None = None
    announce: Callable[[str], None] = lambda message: None


def gate(
    a: Source | None = None,
    b: Source | None = None,
    *,
    base: str | None = None,
    confirm: bool = False,
    root: Path | str | None = None,
    cases: Sequence[str] = (),
    tags: Sequence[str] = (),
) -> GateResult:
    """Decide whether `b` is worse than `a`, or whether today's defaults are worse than those of the commit `base`."""
    sources = [source for source in (a, b) if source is not None]
    return gate_on(sources, base, Request(root, Selection(cases, tags)), Confirm() if confirm else None)


def gate_on(sources: Sequence[Source], base: str | None, request: Request, confirm: Confirm | None) -> GateResult:
    words = [str(source) for source in sources if isinstance(source, str | Path)]
    words += [word for tag in request.selection.tags for word in ("--tag", tag)]
    words += ["--trials", str(request.trials)] if request.trials else []
    repeat = command("gate", *(("--base", base) if base else ()), *words, "--confirm", cases=request.selection.cases)
    if base:
        labels = [str(source) for source in sources]
        with against_commit(base, labels, request, runnable=confirm is not None) as pairs:
            return _decide_all(pairs, request, confirm, repeat)
    if len(sources) != 2:
        raise HarnessError("gate takes two variants or run files, or --base REF")
    pairs = matched(sources[0], sources[1], request)
    runnable = all(old and old.variant and new.variant for old, new in pairs)
    if confirm and not runnable:
        raise HarnessError("--confirm runs both sides again, so it needs two variants or --base, not run files")
    return _decide_all(pairs, request, confirm, repeat if runnable else _repeat_for_files(pairs))


def _repeat_for_files(pairs: list[tuple[Side | None, Side]]) -> str | None:
    old, new = (side.run.labels[0] if side and side.run.labels else "" for side in pairs[0])
    if "@" not in new:
        return None
    return command("gate", *((old, new) if old != new and "@" in old else ("--base", "origin/main")), "--confirm")


def _decide_all(
    pairs: list[tuple[Side | None, Side]], request: Request, confirm: Confirm | None, repeat: str | None
) -> GateResult:
    decisions = [
        _decide(old, new, comparison, request, confirm, repeat)
        for (old, new), comparison in zip(pairs, comparisons_of(pairs), strict=True)
    ]
    notes = dict.fromkeys(note for _, new in pairs for note in new.run.notes if not note.startswith("Warning"))
    return GateResult(decisions, list(notes))


def _decide(
    old: Side | None, new: Side, comparison: Comparison, request: Request, confirm: Confirm | None, repeat: str | None
) -> Decision:
    settings = validate(GateSettings, comparison.b_variant.get("gate") or {}, new.name, "gate")
    waivers = _waivers_in_force(old, new, comparison, request)
    terms = Terms(settings, waivers, has_baseline=old is not None, repeat=repeat)
    failed: list[Result] = []
    if old:
        terms.a_is_todays = old.variant is not None and old.commit is None
        broken = [pair for pair in unwaived(comparison, waivers)[0] if pair.change == "broke"]
        repeats = Repeats(old, new, broken)
        if confirm and broken:
            budget = confirm.budget or settings.confirm_budget or confirmation.default_budget(len(comparison.compared))
            failed = repeats.record(settings, budget, request.options, confirm.announce)
        terms.confirmation = confirmation.settle(repeats.tallies(comparison.notes), settings)
        if repeat and terms.confirmation.trials:
            terms.repeat = f"{repeat} --budget {max(2 * settings.confirm_trials * len(broken), 12)}"
    decision = decide(comparison, terms)
    if failed:
        message = f"{len(failed)} confirmation runs could not be made: {failed[0].reason}"
        decision.reasons.insert(
            0, Reason("incomplete", "confirmation", message, sorted({r.case for r in failed}), repeat)
        )
    return decision


def _waivers_in_force(old: Side | None, new: Side, comparison: Comparison, request: Request) -> list[Waiver]:
    waivers = [validate(Waiver, item, new.name, "waivers") for item in comparison.b_variant.get("waivers") or ()]
    agent = comparison.b_variant.get("agent") or comparison.a_variant.get("agent")
    if not new.variant and agent and (project := Project.search(request.root)):
        # A run file carries the waivers of its day. Those accepted since then count too.
        waivers += [waiver for waiver in load_waivers(project.root / "agents" / agent) if waiver not in waivers]
    if not (old and old.commit and old.agent):
        return waivers
    # A waiver that the base already had, for a case that passed there, has outlived its reason.
    passing = {pair.case for pair in comparison.pairs if pair.a and all(result.status == "passed" for result in pair.a)}
    spent = [
        waiver
        for waiver in waivers
        if waiver.name in passing
        and waiver in old.agent.waivers
        and waiver.covers("failure", waiver.name, comparison.a_variant["name"])
    ]
    comparison.notes += [
        f"The waiver for {w.name} is spent, as the case passes at the base. "
        "Remove it, or accept anew with a new reason."
        for w in spent
    ]
    return [waiver for waiver in waivers if waiver not in spent]


def drift(labels: Sequence[str], request: Request) -> GateResult:
    """Each variant run live against its own cassettes, which stay as they are."""
    project = Project.find(request.root)
    recorded = plan(project, labels, request.selection)
    before = recorded.run(replace(request.options, record="none"))
    live = plan(project, labels, request.selection, request.trials)
    # Against stale cassettes there is nothing to measure, so nothing is spent.
    complete = not any(result.incomplete for result in before.results)
    after = live.run(replace(request.options, record="live")) if complete else before
    pairs: list[tuple[Side | None, Side]] = [
        (Side(f"{v.label} as recorded", before.only(v.label)), Side(f"{v.label} live", after.only(v.label)))
        for v in recorded.variants
    ]
    return _decide_all(pairs, request, None, command("drift", *labels, "--trials", str((request.trials or 1) + 4)))
