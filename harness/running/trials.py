"""One trial of one case: replayed from its cassette, or run live and recorded."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from harness.project.cases import Scenario
from harness.project.variants import Variant
from harness.replay.cassette import Cassette, cassette_path
from harness.replay.exchange import Exchange, Model, StaleError
from harness.text import jsontext
from harness.trace import GuardAct, Trace

if TYPE_CHECKING:
    from harness.replay.live import Spending
    from harness.running.own_agent import OwnAgents


@dataclass
class Trial:
    """`path` and `extra` are for recordings that are kept elsewhere or say more, as confirmations do."""

    variant: Variant
    scenario: Scenario
    number: int = 0
    purpose: str = "run"
    path: str = ""
    extra: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        self.path = self.path or cassette_path(self.variant.cassettes, self.scenario.id, self.number, self.purpose)

    def made_from(self) -> dict[str, str]:
        return {"variant": self.variant.digest, "stimulus": self.scenario.stimulus, **(self.extra or {})}

    def guard_digest(self) -> str:
        """Recorded decisions hold while the guards' settings and the user's consent do."""
        case, behaviour = self.scenario.case, self.variant.behaviour
        consent = [case.approves, [turn.confirms for turn in case.input]]
        tools = list(self.variant.tools)
        return jsontext.digest(
            [behaviour.get(key) for key in ("guards", "grounding", "side_effects")] + [consent, tools]
        )

    def load(self) -> Cassette:
        cassette = Cassette.load(self.path)
        if cassette.data["case"] != self.scenario.id:
            raise StaleError(f"the recording is of another case, {cassette.data['case']}")
        if any(cassette.made_from.get(key) != value for key, value in (self.extra or {}).items()):
            raise StaleError("the recording has expired")
        return cassette


@dataclass
class Played:
    """`refreshed` is the cassette as it would be written today, if that differs though no request does."""

    trace: Trace
    cassette: Cassette
    refreshed: Cassette | None = None


def side_digest(trial: Trial, cassette: Cassette | None) -> str:
    """All that makes one side of a case. For the user's own code, its recording stands in for what we cannot read."""
    code = None if trial.variant.built_in or cassette is None else cassette.data.get("seal")
    return jsontext.digest([trial.variant.digest, trial.scenario.stimulus, code])


def replay(trial: Trial, agents: "OwnAgents | None") -> Played:
    """Raises StaleError unless the recording is what the variant would do today.

    With no `agents`, the user's own code is not run, and its recording is checked against the files alone.
    """
    cassette, variant = trial.load(), trial.variant
    made_from = cassette.made_from
    same_guards = not variant.settings.guards.model_fields_set or made_from.get("guards") == trial.guard_digest()
    same_variant = made_from.get("variant") == variant.digest
    same_files = same_variant and made_from.get("stimulus") == trial.scenario.stimulus and same_guards
    if same_files and (variant.built_in or agents is None) and cassette.intact:
        # The loop is a function of these files, so running it again could only say the same.
        return Played(cassette.trace(), cassette)

    from harness.replay.player import Player

    recorded = cassette.trace()
    if not variant.built_in and agents is None:
        if not same_variant or not answers_alike(trial, recorded):
            raise StaleError("its files changed after it was recorded")
        return Played(recorded, cassette)
    player = Player(cassette.exchanges, variant.config.mask)
    decisions = recorded.of(GuardAct) if made_from.get("guards") == trial.guard_digest() else None
    trace, exchanges = _act(trial, player, trial.scenario.now or recorded.now, agents, decisions)
    player.require_all_played()
    _require_same_results(trial, recorded)
    if not variant.built_in and _deeds(trace) == _deeds(recorded) and cassette.intact:
        # Concurrent calls arrive in any order. The recorded order keeps the trace the same from run to run.
        trace, exchanges = recorded, cassette.exchanges
        if same_files:
            return Played(trace, cassette)
    return Played(trace, cassette, _cassette(trial, trace, exchanges, cassette.data.get("rates") or {}))


def record(trial: Trial, spending: "Spending", agents: "OwnAgents | None") -> Played:
    """Run live. The caller saves the cassette."""
    from harness.replay.live import Live, listed_rate

    spending.check()
    settings = trial.variant.settings
    trace, exchanges = _act(trial, Live(spending, settings.model, settings.price), trial.scenario.now, agents, None)
    # With a [price] the table is not needed, and loading it takes longer than most calls.
    rates = {} if settings.price else {e.reply.model or "": listed_rate(e) for e in reversed(exchanges)}
    return Played(trace, _cassette(trial, trace, exchanges, rates))


def _act(
    trial: Trial, model: Model, now: str | None, agents: "OwnAgents | None", decisions: list[GuardAct] | None
) -> tuple[Trace, list[Exchange]]:
    now = now or datetime.now(UTC).astimezone().isoformat(timespec="seconds")
    if agents and not trial.variant.built_in:
        return agents.run(trial.variant, trial.scenario, trial.number, model, now)
    from harness.running.loop import Loop

    loop = Loop(trial.variant, trial.scenario, model, now, decisions)
    return loop.run(), loop.exchanges


def _cassette(trial: Trial, trace: Trace, exchanges: list[Exchange], rates: dict[str, Any]) -> Cassette:
    variant, made_from = trial.variant, trial.made_from()
    if variant.settings.guards.model_fields_set:
        made_from["guards"] = trial.guard_digest()
    header = {"agent": variant.agent, "variant": variant.name, "purpose": trial.purpose, "case": trial.scenario.id}
    return Cassette.of({**header, "trial": trial.number, "made_from": made_from, "rates": rates}, trace, exchanges)


def _deeds(trace: Trace) -> list[bytes]:
    said = [
        [event.type, event.turn, vars(event)["text"]] for event in trace.events if event.type in ("user", "message")
    ]
    done = [[call.tool, call.args, result and [result.value, result.args]] for call, result in trace.calls()]
    return sorted(jsontext.dumps(item, sort=True) for item in [trace.stop, *said, *done])


def _changed_result(trial: Trial, recorded: Trace) -> str | None:
    from harness.replay.player import describe_change
    from harness.running.mocks import MockTools

    mocks = MockTools(trial.scenario, {}, closed=False, hints=trial.variant.settings.guards.error_hints)
    change = mocks.first_change(recorded)
    return change and f"the result of {change[0].tool} differs: {describe_change(change[0].value, change[1].value)}"


def _require_same_results(trial: Trial, recorded: Trace) -> None:
    # No request shows a result that came last, or the part of one that a guard cut.
    if change := _changed_result(trial, recorded):
        raise StaleError(change)


def answers_alike(trial: Trial, recorded: Trace) -> bool:
    """Whether the trial's case would have fed a recorded run the very same turns, clock and tool results."""
    said = [vars(event)["text"] for event in recorded.events if event.type == "user"]
    turns = [turn.say for turn in trial.scenario.case.input]
    same_turns = said == (turns if recorded.stop == "answered" else turns[: len(said)])
    return same_turns and trial.scenario.now in (None, recorded.now) and not _changed_result(trial, recorded)
