"""The verb `score`, for conversations made elsewhere."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.errors import HarnessError, suggest
from harness.evaluation.logs import judging_agent, score_logs
from harness.evaluation.options import Options, RecordMode, asked_mode
from harness.importing.logs import read_logs
from harness.messages import msg
from harness.project.validation import plain
from harness.results.result import LOGS, Result
from harness.results.run import Run
from harness.scoring.registry import score_labels
from harness.scoring.standard import ScoreFunction
from harness.trace import System


def score(
    *logs: Path | str,
    only: Sequence[str] = (),
    scorers: Mapping[str, ScoreFunction] | None = None,
    agent: str | None = None,
    record: RecordMode = "none",
    max_cost_usd: float | None = None,
    concurrency: int | None = None,
) -> Run:
    """Score logged conversations. With `only`, the other scores are left None. `record` asks the judge of `agent`."""
    only = [only] if isinstance(only, str) else only
    for name in only:
        if name not in score_labels():
            raise HarnessError(msg('unknown score "{name}".{hint}', name=name, hint=suggest(name, score_labels())))
    name = Path(logs[0]).stem if len(logs) == 1 else "logs"
    run, conversations = Run(cases={LOGS: {}}), read_logs(logs)
    options = Options(asked_mode(record), concurrency, max_cost_usd, scorers=scorers)
    lender = judging_agent(agent, options)
    cards = score_logs(conversations, lender, bool(agent), only, options)
    for item, card in zip(conversations, cards, strict=True):
        run.results.append(
            Result(LOGS, name, item.id, item.trial or 0, tags=item.tags, metadata=item.metadata, **vars(card))
        )
        run.cases[LOGS][item.id] = {"id": item.id, "expect": plain(item.expect)}
    prompts = (systems[0].text for item in conversations if (systems := item.trace.of(System)))
    tools = {tool.name: tool.definition() for item in conversations for tool in item.tools.values()}
    run.variants[name] = {"agent": LOGS, "name": name, "prompt": next(prompts, ""), "tools": list(tools.values())}
    if agent and lender:
        run.variants[name]["scorers"] = {key: plain(scorer) for key, scorer in lender.config.scorers.items()}
    return run
