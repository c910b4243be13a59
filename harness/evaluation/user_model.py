"""Asks the model that plays a user, and holds it to its part."""

import re
from dataclasses import dataclass, field
from typing import Any

from harness.errors import CaseError
from harness.messages import msg
from harness.project import wording
from harness.project.expectations import Grounding
from harness.project.state import changed, holds
from harness.protocols.arguments import UnreadableError, first_object
from harness.providers import rates
from harness.replay.exchange import ask_model
from harness.replay.live import Live, listed_rate
from harness.replay.spending import Spending
from harness.results.figures import total
from harness.results.records import Settings
from harness.runners.trial import Trial
from harness.scoring.grounding import detect
from harness.text import jsontext, lazy
from harness.text.folding import contains, fold, terms
from harness.text.outcomes import agrees, asks_for_consent, declines, is_farewell, outcomes_of
from harness.text.similarity import similarity
from harness.trace import Message, System, Trace, UserCall

_ATTEMPTS = 3
_SAME_AGAIN = 0.75
_LONG_NUMBER = 6
_AS_THE_AGENT = lazy.pattern(
    r"(?i)how (?:can|may) I (?:help|assist)|anything else I can"
    r"|I(?:'ll| will| have|'ve) (?:now )?(?:process|cancel|refund)"
    r"|I can help you|(?:有什么|还有什么)可以帮|已为您|为您(?:办理|查询|服务)"
)


@dataclass
class _Written:
    say: str
    done: bool = False
    confirms: list[str] = field(default_factory=list)
    withdraws: list[str] | None = None


class UserModel:
    def __init__(self, trial: Trial, spending: Spending) -> None:
        self._trial, self._spending = trial, spending

    def __call__(self, material: Settings, so_far: Trace) -> UserCall:
        """A turn that breaks its part is asked for again. Raises CaseError if the last one does too."""
        variant, case = self._trial.variant, self._trial.case
        assert case.backdrop.user
        model = case.backdrop.user.beside(variant.settings.model)
        live, actions, costs = Live(self._spending, model, model.price), sorted(variant.side_effects), []
        told, heard = jsontext.inline({**material, "actions": actions}), next(reversed(so_far.of(Message))).text
        # A small model loses its part in the JSON, unless the point is put again in plain words.
        reminder = wording.USER_ASKED if "asks" in outcomes_of(heard) else wording.USER_TOLD
        messages: list[dict[str, Any]] = [
            {"role": "system", "content": wording.USER},
            {"role": "user", "content": told},
            {
                "role": "user",
                "content": reminder.format(heard=jsontext.inline(heard), know=jsontext.inline(material["know"])),
            },
        ]
        problem: str | None
        for _ in range(_ATTEMPTS):
            exchange = ask_model(live, model, {**model.request_fields(), "messages": messages})
            costs.append(rates.cost(model.price.rate if model.price else listed_rate(exchange), exchange.reply))
            turn = _read(text := exchange.reply.text)
            # Models often say that they are done in the turn that gives the last answer.
            if "asks" not in outcomes_of(heard) and (turn.done or _has_no_more_to_say(turn.say, material)):
                turn = _Written("", done=True)
            if _leaves(turn) and self._owes_an_answer(heard, so_far):
                problem = msg("it leaves before its goal is reached, with no answer to the agent's question")
            else:
                problem = _out_of_part(turn, heard, material, so_far.now)
            if not problem:
                confirms = [name for name in turn.confirms if name in actions] or None
                withdraws = turn.withdraws and [name for name in turn.withdraws if name in actions]
                return UserCall(
                    text=text, say=turn.say or None, confirms=confirms, withdraws=withdraws, cost_usd=total(costs)
                )
            again = wording.USER_AGAIN.format(problem=problem)
            messages = [*messages, {"role": "assistant", "content": text or "…"}, {"role": "user", "content": again}]
        raise CaseError(
            msg(
                "case {case}: the simulated user left its part: {problem}. It wrote {text}. This is no fault of "
                "the agent. Add to what it knows, or name a stronger model under [user].",
                case=case.id,
                problem=problem,
                text=jsontext.brief(text, 160),
            )
        )

    def _owes_an_answer(self, heard: str, so_far: Trace) -> bool:
        """The agent waits for a yes, with the deed that the case expects undone. A user who gave one may give up."""
        if not asks_for_consent(heard) or any(t.confirms or agrees(t.say or "") for t in so_far.of(UserCall)[-1:]):
            return False
        case, to_call = self._trial.case, self._trial.variant.side_effects - {call.tool for call, _ in so_far.calls()}
        state = changed(case.state, so_far.changes())
        return all(
            (path.state and not holds(path.state, state)) or any(call.tool in to_call for call in path.calls or ())
            for path in case.expect.paths() or [case.expect]
        )


def _leaves(turn: _Written) -> bool:
    return is_farewell(turn.say) and not (agrees(turn.say) or declines(turn.say)) if turn.say else turn.done


def _read(text: str) -> _Written:
    """A model that writes plain words has said them."""
    text = text.rpartition("</think>")[2].strip()
    try:
        data = first_object(text, text.index("{"))[0]
    except (UnreadableError, ValueError):
        return _Written(text.replace("###STOP###", "").strip(), "###STOP###" in text)
    lists = (data.get("confirms"), data.get("withdraws"))
    confirms, withdraws = (list(map(str, names)) if isinstance(names, list) else None for names in lists)
    say = jsontext.as_text(data.get("say") or "").strip()
    return _Written(say, data.get("done") is True, confirms or [], withdraws)


def _has_no_more_to_say(say: str, material: Settings) -> bool:
    """It only takes its leave, or goes round in a circle. The agent's last real answer is then the one that counts."""
    earlier = [line["you"] for line in material["conversation"] if "you" in line]
    figures = re.findall(r"\d+", say)
    again = any(similarity(say, text) > _SAME_AGAIN and figures == re.findall(r"\d+", text) for text in earlier[-1:])
    return bool(say) and (is_farewell(say) or again)


def _out_of_part(turn: _Written, heard: str, material: Settings, now: str | None) -> str | None:
    own = " ".join(line["you"] for line in material["conversation"] if "you" in line)
    if not turn.say:
        if not turn.done:
            return msg("it says nothing, and is not done")
        asked = set(terms(heard)) if "asks" in outcomes_of(heard) else set()
        untold = [name for name, fact in material["know"].items() if not contains(own, jsontext.as_text(fact))]
        wanted = [name for name in untold if (words := set(terms(name.replace("_", " ")))) and words <= asked]
        return msg("it leaves though it knows the {name} that the agent asks for", name=wanted[0]) if wanted else None
    # An agent may dictate the words with which to agree.
    echoes = len(turn.say) > 20 and fold(turn.say) in fold(heard) and not agrees(turn.say)
    if echoes or _AS_THE_AGENT.search(turn.say):
        return msg("it speaks as the agent")
    known = [material["goal"], *(f"{name}: {jsontext.as_text(fact)}" for name, fact in material["know"].items())]
    trace = Trace(now=now)
    trace.add(System(text="\n".join([*known, *(text for line in material["conversation"] for text in line.values())])))
    trace.add(Message(text=turn.say))
    # The detector goes easy on a value in passing, but a user has nowhere else to take one from.
    found = detect(trace, {}, Grounding(), asides=True)[0]
    quotes = [f.quote or "" for f in found if f.kind == "unsupported_value"]
    # A phone's or a card's number may be grouped in any way.
    numbers = [digits for text in known if len(digits := re.sub(r"\D", "", text)) > _LONG_NUMBER]
    grouped = [digits for digits in numbers if digits in re.sub(r"\D", "", turn.say)]
    quotes = [quote for quote in quotes if not any(re.sub(r"[\W_]", "", quote) in digits for digits in grouped)]
    invented = [quote for quote in quotes if sum(map(str.isdigit, quote)) > 1 or "@" in quote]
    return msg('it made up "{text}"', text=invented[0]) if invented else None
