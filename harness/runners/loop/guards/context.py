"""Guards that keep the context small."""

import math
from collections import Counter

from harness.messages import msg
from harness.project import wording
from harness.runners.loop.guards.view import GuardView
from harness.runners.loop.history import History
from harness.text import jsontext
from harness.text.folding import terms
from harness.trace import GuardAct, ToolResult, User, id_ranges


def max_result_chars(view: GuardView, result: ToolResult) -> GuardAct | None:
    limit = view.settings.max_result_chars or 0
    if len(result.text) <= limit:
        return None
    return GuardAct(text=wording.RESULT_CUT.format(shown=limit, total=len(result.text)), kept_chars=limit)


def max_history_messages(view: GuardView, history: History) -> GuardAct | None:
    """Drops the oldest blocks. The user's latest turn and the latest results always stay."""
    blocks = history.blocks
    turn = max(index for index, block in enumerate(blocks) if block.from_user)
    excess = sum(len(block.messages) for block in blocks) - (view.settings.max_history_messages or 0)
    dropped: list[int] = []
    for index, block in enumerate(blocks[:-1]):
        # What is left must open with the user, so an earlier turn goes whole.
        if index != turn and (excess > 0 or (dropped and index < turn and not block.from_user)):
            dropped.append(index)
            excess -= len(block.messages)
        elif index != turn:
            break
    left_out = sum(len(blocks[index].messages) for index in dropped)
    return GuardAct(text=msg("Left out {n} old messages.", n=left_out), dropped=id_ranges(dropped)) if dropped else None


def top_tools(view: GuardView, say: str) -> GuardAct | None:
    """Ranks tools by the rare words that they share with what the user has said, the latest turn first."""
    allowed = view.settings.allow_tools
    tools = [tool for tool in view.variant.tools.values() if allowed is None or tool.name in allowed]
    if len(tools) <= (view.settings.top_tools or 0):
        return None
    asked = {term: 0.3 for turn in view.trace.of(User) for term in terms(turn.text)} | dict.fromkeys(terms(say), 1.0)
    described = {}
    for tool in tools:
        parameters = jsontext.inline(tool.parameters.get("properties", {}))
        described[tool.name] = dict.fromkeys(terms(parameters), 0.5) | dict.fromkeys(
            terms(f"{tool.name} {tool.description}"), 1.0
        )
    holders = Counter(term for words in described.values() for term in words)

    def relevance(name: str) -> float:
        shared = (term for term in described[name] if term in asked)
        return sum(asked[t] * described[name][t] * math.log((len(tools) + 1) / holders[t]) for t in shared)

    chosen = sorted(described, key=relevance, reverse=True)[: view.settings.top_tools]
    return GuardAct(text=msg("Offered {tools}.", tools=", ".join(chosen)), offered=chosen)
