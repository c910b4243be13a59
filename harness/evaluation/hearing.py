"""Gets the judge's opinions on a recording, from its cassette or live."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.evaluation.bench import Bench, seated
from harness.evaluation.obtaining import Obtainer
from harness.judging import exam
from harness.judging.asking import put_to, said_in
from harness.judging.earlier import earlier_objections
from harness.judging.grounding import objections_in, parts_of, second_looks, upheld
from harness.messages import msg
from harness.project import wording
from harness.project.config import AgentConfig, Judge, ModelSettings
from harness.providers import rates
from harness.replay.cassette import JUDGE_FOLDER, Cassette, Header, Recorded
from harness.replay.exchange import Exchange, IncompleteError, StaleError
from harness.replay.player import Player
from harness.results.figures import total
from harness.runners.trial import Trial
from harness.scoring.cost import rate_at
from harness.scoring.judged import Question, judges_grounding, questions_for, transcript_of
from harness.scoring.standard import Opinions
from harness.scoring.statements import statements_of
from harness.scoring.verdict import CheckError, Subject, Verdict
from harness.text import jsontext, patterns
from harness.trace import ModelCall, Trace


@dataclass
class Hearing:
    """Where the judge's replies on one conversation are kept. `load` raises StaleError if they are not there.

    `config` and `model` are the agent's and the variant's. The judge's test is kept in `exams`.
    """

    path: str
    header: Header
    load: Callable[[], Cassette]
    config: AgentConfig
    model: ModelSettings
    exams: Path
    masks: Sequence[str] = ()
    is_new: bool = False

    @classmethod
    def of(cls, trial: Trial, obtainer: Obtainer) -> "Hearing":
        kept, variant = replace(trial, path=trial.judge_path, expires_with={}), trial.variant
        exams, is_new = variant.cassettes.parent / JUDGE_FOLDER, trial.path in obtainer.made
        config, model = variant.config, variant.settings.model
        return cls(kept.path, trial.header(), kept.load, config, model, exams, config.mask, is_new)


def hear(obtainer: Obtainer, hearing: Hearing, subject: Subject) -> Opinions | None:
    """Raises IncompleteError for a missing reply, unless recordings are only being read."""
    judge, questions = subject.standard.judge, list(questions_for(subject))
    grounding = judges_grounding(subject) and any(statements_of(subject.trace))
    if not (judge and (questions or grounding)):
        return None
    case = _Case(obtainer, hearing, subject, judge, questions, grounding)
    try:
        found = obtainer.replay_or_record(hearing.path, case.replay, case.record)
    except StaleError as error:
        raise StaleError(msg("the judge: {why}", why=error)) from None
    except CheckError as error:
        raise IncompleteError(str(error)) from None
    return found.value


@dataclass
class _Case:
    obtainer: Obtainer
    hearing: Hearing
    subject: Subject
    judge: Judge
    questions: list[Question]
    grounding: bool

    def __post_init__(self) -> None:
        self.seat = seated(self.judge, self.hearing.config, self.hearing.model, self.subject.recording.asked)

    def replay(self) -> Recorded[Opinions]:
        cassette = Cassette.of(self.hearing.header, Trace(), [])
        with self._unless_only_read():
            cassette = self.hearing.load()
        return self._read(cassette)

    def _unless_only_read(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.suppress(*[StaleError] * (self.obtainer.mode == "read"))

    def _read(self, cassette: Cassette) -> Recorded[Opinions]:
        opinions, used = Opinions(self.judge.request_fields(), {}, edited=cassette.edited), list[Exchange]()
        opinions.model = self.seat.name
        # An earlier release did not show the judge what was said beside a call. Its replies go with its recordings.
        earlier = "said" not in cassette.made_from and not self.hearing.is_new
        player = Player(cassette.exchanges, self.hearing.masks)
        for question in self.questions:
            with self._unless_only_read(), _stale_if_unreadable():
                material = question.material
                if earlier:
                    material = material | {"conversation": list(transcript_of(self.subject.trace, whole=False))}
                used.append(exchange := put_to(player, self.seat, question.instructions, material))
                opinions.replies[question.key] = said_in(exchange)
        if self.grounding:
            with self._unless_only_read(), _stale_if_unreadable():
                if earlier:
                    opinions.objections, exchanges = earlier_objections(cassette, player, self.seat, self.subject.trace)
                else:
                    exchanges = self._read_grounding(cassette, opinions)
                used += exchanges
        opinions.cost_usd = cost_of(used, cassette, self.seat)
        return Recorded(opinions, cassette)

    def _read_grounding(self, cassette: Cassette, opinions: Opinions) -> list[Exchange]:
        """These replies are not matched by their request, so that a later release's leads leave them valid."""
        made_from = cassette.made_from
        if made_from.get("said") != self._digest() or not (parts := made_from.get("parts")):
            raise StaleError(msg("it has not seen this conversation"))
        if (misses := made_from.get("misses", 0)) > exam.MISSES_ALLOWED:
            opinions.unfit = msg(
                "the judge {model} got {n} of the {total} conversations in its test wrong, so it only warns. "
                "Name a stronger one under [judge]",
                model=self.seat.name,
                n=misses,
                total=len(exam.items()),
            )
        objections = []
        for exchange in (exchanges := cassette.exchanges[:parts]):
            with contextlib.suppress(*[CheckError] * bool(opinions.unfit)):
                objections += objections_in(said_in(exchange))
        looks = cassette.exchanges[parts : parts + made_from.get("looks", 0)]
        opinions.objections = upheld(objections, [objections_in(said_in(look)) for look in looks])
        return exchanges + looks

    def _digest(self) -> str:
        """The model's replies stand for all that it was shown, which may differ in a replay by a path or a mask."""
        trace, replies = self.subject.trace, self.subject.recording.replies
        said = jsontext.inline([statement.text for statement in statements_of(trace)])
        for mask in self.hearing.masks:
            said = patterns.replace(mask, "<masked>", said)
        shown = replies if replies and trace.of(ModelCall) else list(transcript_of(trace))
        return jsontext.digest([said, shown, self.seat.request_fields(), *self.subject.grounding.allow])

    def record(self) -> Recorded[Opinions]:
        subject, header, exchanges = self.subject, self.hearing.header, list[Exchange]()
        kept: Cassette | None = None
        with contextlib.suppress(IncompleteError):
            kept = self.hearing.load() if self.obtainer.mode == "missing" else None
        kept = None if kept and kept.edited else kept  # Writing an edited reply again would seal the edit.
        # A judge slips too, so a repeat is evidence only with a verdict of its own.
        bench = Bench(self.obtainer, self.seat, kept, self.hearing.path * (header["purpose"] == "confirm"))
        header["made_from"]["said"] = self._digest()
        if self.grounding:
            misses = bench.misses(self.hearing.exams)
            if kept and kept.made_from.get("said") == self._digest():
                exchanges += kept.exchanges[: kept.made_from.get("parts", 0)]
            leads = [finding for finding in subject.detected("grounded")[0] if finding.severity == "warning"]
            read = objections_in if misses <= exam.MISSES_ALLOWED else None
            for part in () if exchanges else parts_of(subject.trace, subject.tools, leads, subject.grounding.allow):
                exchanges.append(bench.ask(wording.JUDGE_FABRICATION, part, read))
            header["made_from"] |= {"parts": len(exchanges), "misses": misses}
            objections = [objection for exchange in exchanges if read for objection in read(said_in(exchange))]
            if looks := second_looks(subject.trace, objections):
                exchanges += [bench.ask(wording.JUDGE_FABRICATION, look, read) for look in looks]
                header["made_from"]["looks"] = len(looks)
        for question in self.questions:
            exchanges.append(bench.ask(question.instructions, question.material, _reader(question)))
        return self._read(bench.cassette(header, exchanges))


def _reader(question: Question) -> Callable[[str], Any]:
    return lambda reply: question.read(reply, Verdict(question.score))


@contextlib.contextmanager
def _stale_if_unreadable() -> Iterator[None]:
    try:
        yield
    except CheckError as error:
        raise StaleError(str(error)) from None


def cost_of(exchanges: Iterable[Exchange], cassette: Cassette, judge: Judge) -> float | None:
    calls = ((ModelCall(model=e.reply.model, at=e.at), e.reply) for e in exchanges)
    return total([rates.cost(rate_at(call, judge.price, cassette.rates), reply) for call, reply in calls])
