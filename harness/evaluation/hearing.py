"""Gets the judge's opinions on a recording, from its cassette or live."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from harness.evaluation.obtaining import Obtainer
from harness.judging.asking import put_to
from harness.messages import msg
from harness.project.config import Judge, ModelSettings
from harness.providers import rates
from harness.replay.cassette import Cassette, Header, Recorded
from harness.replay.exchange import Exchange, IncompleteError, StaleError
from harness.replay.player import Player
from harness.results.figures import total
from harness.runners.trial import Trial
from harness.scoring.cost import rate_at
from harness.scoring.judged import questions_for, transcript_of
from harness.scoring.standard import Opinions
from harness.scoring.verdict import CheckError, Subject, Verdict
from harness.text import jsontext
from harness.trace import Message, ModelCall, Trace

Heard = Recorded[Mapping[str, Exchange]]


@dataclass
class Hearing:
    """Where the judge's replies on one conversation are kept. `load` raises StaleError if they are not there.

    The judge is reached as `model` is, unless its own settings say otherwise.
    """

    path: str
    header: Header
    load: Callable[[], Cassette]
    model: ModelSettings

    @classmethod
    def of(cls, trial: Trial) -> "Hearing":
        kept = replace(trial, path=trial.judge_path, expires_with={})
        return cls(kept.path, trial.header(), kept.load, trial.variant.settings.model)


def conversation_digest(trace: Trace, judge: Judge) -> str:
    """While it holds, only the detector can have changed what there is to ask."""
    return jsontext.digest([list(transcript_of(trace)), judge.request_fields()])


def hear(obtainer: Obtainer, hearing: Hearing, subject: Subject) -> Opinions | None:
    """Raises IncompleteError for a missing reply, unless recordings are only being read."""
    judge, questions = subject.standard.judge, list(questions_for(subject))
    if not (judge and (questions or (judge.grounding and subject.trace.of(Message)))):
        return None
    digest = conversation_digest(subject.trace, judge)

    def replay() -> Heard:
        cassette, heard = Cassette.of(hearing.header, Trace(), []), {}
        with contextlib.suppress(*[StaleError] * (obtainer.mode == "read")):
            cassette = hearing.load()
        # A newer detector's doubts must not make a recording stale.
        unchanged = obtainer.mode == "none" and cassette.made_from.get("conversation") == digest
        player = Player(cassette.exchanges)
        for question in questions:
            with contextlib.suppress(*[StaleError] * (obtainer.mode == "read" or (unchanged and question.is_a_doubt))):
                heard[question.key] = put_to(player, judge, question.instructions, question.material)
        return Recorded(heard, cassette)

    def record() -> Heard:
        from harness.replay.live import Live, list_prices

        live, heard, exchanges = Live(obtainer.spending, judge.beside(hearing.model), judge.price), {}, []
        for question in questions:
            exchanges.append(exchange := put_to(live, judge, question.instructions, question.material))
            question.read(exchange.reply.text, Verdict(question.score))  # One that cannot be read is not kept.
            heard[question.key] = exchange
        header = hearing.header
        header["made_from"]["conversation"] = digest
        header |= {"purpose": "judge", "rates": list_prices(exchanges, judge.price)}
        return Recorded(heard, Cassette.of(header, Trace(), exchanges))

    try:
        found = obtainer.replay_or_record(hearing.path, replay, record)
    except StaleError as error:
        raise StaleError(msg("the judge: {why}", why=error)) from None
    except CheckError as error:
        raise IncompleteError(str(error)) from None
    replies, cost = {key: e.reply.text for key, e in found.value.items()}, cost_of(found, judge)
    return Opinions(judge.request_fields(), replies, cost, found.cassette.edited)


def cost_of(heard: Heard, judge: Judge) -> float | None:
    calls = ((ModelCall(model=e.reply.model, at=e.at), e.reply) for e in heard.value.values())
    return total([rates.cost(rate_at(call, judge.price, heard.cassette.rates), reply) for call, reply in calls])
