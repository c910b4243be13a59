"""Runs many trials: several at a time where they wait on a provider or a process."""

import os
import queue
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from harness.api.evaluating import Evaluator
from harness.api.forking import forked_map
from harness.errors import HarnessError
from harness.project.agents import Agent
from harness.project.cases import plain
from harness.project.variants import Variant
from harness.results.commands import rerun
from harness.results.packing import PackedResult
from harness.results.run import Result, Run
from harness.running.trials import Trial
from harness.scoring.scorecard import Scorer
from harness.trace import System

RECORD_MODES = ("none", "missing", "all")
DEFAULT_CONCURRENCY = 4

Progress = Callable[[int, int, float | None], None]
"""Told the trials done, the trials in all, and the dollars spent if that is known."""


@dataclass
class Options:
    """`own_process` lets a replay fork and pack its traces, which a host program may not expect."""

    record: str = "none"
    concurrency: int | None = None
    max_cost_usd: float | None = None
    progress: Progress | None = None
    scorers: Mapping[str, Scorer] | None = None
    own_process: bool = False


@contextmanager
def evaluator(variants: Sequence[Variant], options: Options) -> Iterator[Evaluator]:
    """An evaluator with the connections and processes that these variants need, closed afterwards."""
    made = Evaluator(options.record, scorers=options.scorers)
    with ExitStack() as cleanup:
        if any(not variant.built_in for variant in variants):
            from harness.running.own_agent import OwnAgents

            made.agents = OwnAgents()
            cleanup.callback(made.agents.close)
        if options.record != "none":
            from harness.replay.live import Spending

            _require_prices(variants, options)
            made.spending = Spending(options.max_cost_usd)
            cleanup.callback(made.spending.close)
            cleanup.callback(made.spending.halt, "recording was interrupted")
        yield made


def _require_prices(variants: Sequence[Variant], options: Options) -> None:
    from harness.results.rates import listed_rate

    for variant in variants if options.max_cost_usd is not None else ():
        name = variant.settings.model.name
        if variant.built_in and not variant.settings.price and not listed_rate(name, None):
            raise HarnessError(
                f"a spending cap needs a price, and {name} has no list price. Set [price] in agent.toml."
            )


def evaluate_all(using: Evaluator, trials: Sequence[Trial], options: Options) -> list[Result]:
    if using.spending is None and using.agents is None:
        if options.own_process:
            return forked_map(lambda trial: PackedResult(using.evaluate(trial)), trials)
        return list(map(using.evaluate, trials))
    configured = [trial.variant.config.concurrency for trial in trials if trial.variant.config.concurrency]
    default = DEFAULT_CONCURRENCY if using.spending else min(DEFAULT_CONCURRENCY, os.cpu_count() or 1)
    waiting = iter(enumerate(trials))
    finished: queue.SimpleQueue[tuple[int, Result | BaseException]] = queue.SimpleQueue()
    stop = threading.Event()

    def work() -> None:
        for index, trial in waiting:
            if stop.is_set():
                return
            try:
                finished.put((index, using.evaluate(trial)))
            except BaseException as error:
                finished.put((index, error))

    # Daemon threads, so that Ctrl-C does not wait for calls in flight. Writes are atomic, so nothing is torn.
    for _ in range(min(len(trials), options.concurrency or min(configured, default=default))):
        threading.Thread(target=work, daemon=True).start()
    results: dict[int, Result] = {}
    try:
        while len(results) < len(trials):
            if options.progress and using.spending:
                known = using.spending.unpriced_calls == 0
                options.progress(len(results), len(trials), using.spending.spent_usd if known else None)
            index, outcome = finished.get()
            if isinstance(outcome, BaseException):
                raise outcome
            results[index] = outcome
    finally:
        stop.set()
    return [results[index] for index in range(len(trials))]


def run_trials(
    trials: Sequence[Trial], variants: Sequence[Variant], agents: Mapping[str, Agent], options: Options
) -> Run:
    with evaluator(variants, options) as using:
        run = assemble(trials, evaluate_all(using, trials, options), variants, agents, using)
        if (spending := using.spending) and spending.calls:
            cost = "at an unknown price" if spending.unpriced_calls else f"for ${spending.spent_usd:.4f}"
            run.notes.append(f"Made {spending.calls} live model calls {cost}.")
    return run


def assemble(
    trials: Sequence[Trial],
    results: list[Result],
    variants: Sequence[Variant],
    agents: Mapping[str, Agent],
    using: Evaluator,
) -> Run:
    run = Run(results)
    for variant in variants:
        own = (result for result in results if result.label == variant.label)
        run.variants[variant.label] = _describe(variant, agents[variant.agent], own, using)
        shown_as_examples = {example.get("case") for example in variant.examples}
        if leaked := sorted({t.scenario.id for t in trials if t.variant is variant} & shown_as_examples):
            run.notes.append(
                f"Warning: the prompt of {variant.label} holds the very trace of: "
                f"{', '.join(leaked)}. Their scores flatter it."
            )
    waivers = {
        name: {(w.name, w.variant): w.reason for w in a.waivers if w.kind == "failure"} for name, a in agents.items()
    }
    for trial, result in zip(trials, results, strict=True):
        run.cases.setdefault(result.agent, {})[result.case] = trial.scenario.data
        if waived := waivers[result.agent]:
            result.waived = waived.get((result.case, result.variant)) or waived.get((result.case, None))
        if trial.purpose == "stress" and trial.scenario.case.metadata:
            result.stress = dict(trial.scenario.case.metadata["stress"])
        if result.status == "stale":
            result.reason = f"{result.reason}\nRecord it: {rerun([result], '--record', 'missing')}"
    return run


def _describe(variant: Variant, agent: Agent, results: Iterator[Result], using: Evaluator) -> dict[str, Any]:
    prompt, tools = variant.prompt, variant.tools
    if not variant.built_in:
        # The user's own agent may keep its prompt and tools in its code, so they are read from what it sent.
        sent = next((systems[0].text for result in results if (systems := result.trace.of(System))), "")
        prompt, tools = prompt or sent, dict(sorted(using.offered.get(variant.label, tools).items()))
    return {
        "agent": variant.agent,
        "name": variant.name,
        "prompt": "\n\n".join([prompt, *(example["text"] for example in variant.examples)]),
        "tools": [{**tool.definition(), "side_effect": name in variant.side_effects} for name, tool in tools.items()],
        "settings": variant.behaviour,
        "price": variant.settings.price and plain(variant.settings.price),
        "grounding": plain(variant.config.grounding),
        "gate": plain(variant.config.gate),
        "waivers": [plain(waiver) for waiver in agent.waivers],
    }
