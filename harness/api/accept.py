"""The verb `accept`."""

import math
import os
from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path

from harness.comparing.limits import mean_per_case
from harness.comparing.pairing import errors_in
from harness.comparing.values import Scale, mean_of, value_of
from harness.errors import HarnessError, suggest
from harness.evaluation.evaluating import evaluate
from harness.evaluation.obtaining import Obtainer
from harness.evaluation.options import Options
from harness.evaluation.plan import plan
from harness.evaluation.pool import evaluate_all
from harness.files.writing import safe_name
from harness.importing.git import once_mentioned
from harness.messages import joined, msg
from harness.project.agents import Agent, Project
from harness.project.selection import Selection
from harness.project.waivers import AcceptedFinding, Waiver, add_waivers, excuse, ledgers_of
from harness.replay import doubts
from harness.results.outcomes import ALLOWANCE
from harness.results.result import MetricName, Result
from harness.results.run import Run
from harness.runners.trial import Trial
from harness.shell import command

# Room for the noise of the next recording, but not for a second rise.
_BUDGET_HEADROOM = 1.05


def accept(
    cases: Sequence[str],
    budgets: Sequence[MetricName],
    reason: str,
    label: str | None,
    removed: bool,
    values: Sequence[str] = (),
    checks: Sequence[str] = (),
) -> list[tuple[Path, Waiver]]:
    """Write waivers. `label` is an agent, or a variant if they are to hold for that one only."""
    if not reason.strip(" …"):
        raise HarnessError(msg("--reason must say why: reviewers will read it"))
    if not (cases or budgets or values or checks):
        raise HarnessError(msg("name a case to accept, or use --check, --budget or --value"))
    project = Project.find()
    agent, _, variant = (label or "").partition("@")
    if agent and not (removed and agent not in project.agent_names and agent.replace("-", "_").isidentifier()):
        project.variant(label or "")
    names = [agent] if agent else project.agent_names
    planned: list[tuple[str, Waiver]] = []
    for case in cases:
        owner, gone = _owner(project, names, case, removed)
        if gone:
            planned.append((owner, Waiver(kind="removed", name=case, reason=reason, variant=variant or None)))
        else:
            planned += [(owner, waiver) for waiver in _for_case(project.agent(owner), variant, case, reason)]
    for budget in budgets:
        owner = _only(names, msg("the {name} budget", name=budget))
        planned.append((owner, _for_budget(project, project.agent(owner), variant, budget, reason)))
    for name in values:
        owner = _only(
            [n for n in names if name in project.agent(n).config.scorers] or names, msg("the score {name}", name=name)
        )
        planned.append((owner, _for_value(project, project.agent(owner), variant, name, reason)))
    for check in checks:
        owner = _only(names, msg("the check {name}", name=check))
        planned.append((owner, _for_check(project.agent(owner), variant, check, reason)))
    by_owner = {owner: [waiver for name, waiver in planned if name == owner] for owner, _ in planned}
    paths = {owner: add_waivers(project.root / "agents" / owner, waivers) for owner, waivers in by_owner.items()}
    return [(paths[owner], waiver) for owner, waiver in planned]


def _run(project: Project, label: str) -> Run:
    """What is accepted is saved in the cassettes too, since they are the next change's baseline."""
    return plan(project, [label], Selection()).run(Options(refresh=True))


def _for_budget(project: Project, agent: Agent, only: str, name: MetricName, reason: str) -> Waiver:
    """A figure that is unknown can be accepted only to let its limit go."""
    spent = mean_per_case(list(_run(project, f"{agent.name}@{only}").by_case().values()), name)
    if spent is None and getattr(agent.config.gate, name):
        raise HarnessError(
            msg(
                "{agent}'s {name} is unknown, so there is no figure to accept. Record its cases first.",
                agent=agent.name,
                name=name,
            )
        )
    up_to = float(f"{(spent or 0) * _BUDGET_HEADROOM:.4g}")
    return Waiver(kind="budget", name=name, reason=reason, variant=only or None, up_to=up_to)


def _for_value(project: Project, agent: Agent, only: str, name: str, reason: str) -> Waiver:
    """Today's mean is accepted, and whatever its interval holds."""
    waiver, today = (
        Waiver(kind="value", name=name, reason=reason, variant=only or None),
        _run(project, f"{agent.name}@{only}"),
    )
    values = {trials[0].case: value_of(trials, name) for trials in today.by_case().values()}
    found = mean_of(list(values.values()))
    waiver.cases = {case: float(f"{value:.4g}") for case, value in values.items() if value is not None}
    if found["mean"] is None:
        raise HarnessError(
            msg(
                '{agent} has no value of "{name}" to accept.{hint}',
                agent=agent.name,
                name=name,
                hint=suggest(name, agent.config.scorers),
            )
        )
    low, high = found["interval"] or (found["mean"], found["mean"])
    room = ALLOWANCE * abs(found["mean"])  # The very case that is accepted may have made the interval wide.
    low, high = max(low, found["mean"] - room), min(high, found["mean"] + room)
    if Scale.of(name, *today.variants.values()).lower_is_better:
        return waiver.model_copy(update={"up_to": math.ceil(high * 1e4 + 0.5) / 1e4})
    return waiver.model_copy(update={"down_to": math.floor(low * 1e4 - 0.5) / 1e4})


def _for_check(agent: Agent, only: str, check: str, reason: str) -> Waiver:
    """A check that is still asked for is accepted as today's recordings show it."""
    results = _recorded(agent, only or agent.default, [case.id for case in agent.cases])
    asking = [result for result in results if any(outcome.name == check for outcome in result.outcomes)]
    ledgers = sorted(ledgers_of(asking or results))
    return Waiver(kind="check", name=check, reason=reason, variant=only or None, ledgers=ledgers)


def _for_case(agent: Agent, only: str, case: str, reason: str) -> list[Waiver]:
    """What the case shows today, in every variant that has a recording of it, or in the `only` one."""
    default = only or (agent.config.default or agent.variant_names[0])
    shown = {name: _recorded(agent, name, [case]) for name in ([only] if only else agent.variant_names)}
    if not any(shown.values()):
        record = command("run", f"{agent.name}@{default}", "--record", "missing", cases=[case])
        raise HarnessError(
            msg(
                "{case} has no result, so there is nothing to accept. Record it first: {command}",
                case=case,
                command=record,
            )
        )
    results = [result for results in shown.values() for result in results]
    shown = {name: found + _failing_repeats(agent, name, case) for name, found in shown.items()}
    errors = {name: errors_in(found) for name, found in shown.items()}
    main = default if errors.get(default) else next((name for name in reversed(errors) if errors[name]), default)
    seen = Waiver(kind="edit", name=case, reason=reason, variant=only or None, ledgers=sorted(ledgers_of(results)))
    seen.recordings = sorted({digest for result in results for digest in result.edited}) or None
    if not errors[main]:
        return [seen]
    waivers = [seen.model_copy(update={"kind": "failure", "findings": _listed(shown[main])})]
    # What only some other variant does is accepted for that variant alone.
    for name in [name for name in shown if any(r.errors and not excuse(waivers, r) for r in shown[name])]:
        waivers.append(Waiver(kind="failure", name=case, reason=reason, variant=name, findings=_listed(shown[name])))
    return waivers


def _recorded(agent: Agent, name: str, cases: list[str]) -> list[Result]:
    """Every trial that has a usable cassette, however many `trials` are set."""
    variant, trials = agent.variant(name), list[Trial]()
    for case in (case for case in agent.cases if case.id in cases):
        trials += takewhile(lambda trial: os.path.exists(trial.path), (Trial(variant, case, n) for n in count()))
    with Obtainer(Options(refresh=True)) as obtainer:
        return [result for result in evaluate_all(obtainer, trials) if not result.incomplete]


def _failing_repeats(agent: Agent, name: str, case: str) -> list[Result]:
    """Of a doubt that is not cleared, since the gate blocks on those too."""
    variant = agent.variant(name)
    if safe_name(case) not in doubts.marked(variant.cassettes):
        return []
    trials = Trial(variant, next(known for known in agent.cases if known.id == case)).repeats()
    with Obtainer(Options()) as obtainer:
        return [result for trial in trials if (result := evaluate(obtainer, trial)).status == "failed"]


def _listed(results: list[Result]) -> list[AcceptedFinding]:
    """Each distinct finding, with room around the worst size that it has."""
    found: dict[object, AcceptedFinding] = {}
    sized = ((f, o) for r in results for f in r.errors for o in r.outcomes if o.name == f.check)
    for finding, outcome in sorted(sized, key=lambda item: item[1].miss):
        named = {key: getattr(finding, key) for key in ("score", "kind", "check", "tool", "about", "deed")}
        low, high = (bound and float(f"{bound:.4g}") for bound in outcome.bounds())
        found[*named.values(), low is None] = AcceptedFinding(**named, down_to=low, up_to=high)
    return list(found.values())


def _owner(project: Project, names: list[str], case: str, removed: bool) -> tuple[str, bool]:
    agents = [project.agent(name) for name in names if name in project.agent_names]
    owners = [agent.name for agent in agents if any(known.id == case for known in agent.cases)]
    if owners or removed:
        return _only(owners or names, f'"{case}"'), removed
    # A case that is gone has left its cassette behind, or is in the history.
    traces = [
        a.name
        for a in agents
        if any(a.cases_folder.glob(f"cassettes/*/{safe_name(case)}*")) or once_mentioned(a.cases_folder, f'"{case}"')
    ]
    if not traces:
        known = (known.id for agent in agents for known in agent.cases)
        raise HarnessError(
            msg(
                'no case "{case}".{hint} For one that was removed, add --removed.', case=case, hint=suggest(case, known)
            )
        )
    return _only(traces, f'"{case}"'), True


def _only(names: list[str], what: str) -> str:
    if len(names) > 1:
        raise HarnessError(
            msg("{what} could belong to {agents}. Choose with --agent.", what=what, agents=joined(" or ", names))
        )
    return names[0]
