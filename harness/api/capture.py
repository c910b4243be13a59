"""The verb `capture`: from conversations to cases."""

from collections.abc import Sequence
from pathlib import Path

from harness.api.score import score
from harness.errors import HarnessError
from harness.files.reading import read_json, shown
from harness.files.writing import write_json
from harness.messages import msg
from harness.project.agents import Agent
from harness.project.cases import CASE_FORMAT, CaseFile
from harness.project.mocks import SharedMocks
from harness.project.selection import Selection
from harness.project.validation import validate
from harness.results.records import Settings, ToolRecord
from harness.results.run import Run
from harness.results.runfile import load_run
from harness.trace import User
from harness.triage.capture import draft_case


def conversations_in(path: Path) -> Run:
    """A run file as it is, or a log scored."""
    data = None if path.suffix in (".yaml", ".yml") else read_json(path)
    return load_run(path) if isinstance(data, dict) and "results" in data else score(path)


def capture(run: Run, cases: Sequence[str], trial: int | None, agent: Agent | None, new_id: str | None) -> Settings:
    """A case file with a draft for each chosen conversation. Of several trials, a failed one is taken."""
    chosen = Selection(cases).apply([(result.case, result.tags) for result in run.results])
    if new_id and len(chosen) > 1:
        raise HarnessError(msg("--id names one case, and {n} are chosen. Pick one with --case.", n=len(chosen)))
    drafts = []
    for (_, case), trials in run.by_case().items():
        usable = [r for r in trials if case in chosen and trial in (None, r.trial) and r.trace.of(User)]
        if case in chosen and not usable:
            if trial is None:
                raise HarnessError(msg('"{case}" has no trial in which the user speaks', case=case))
            raise HarnessError(msg('"{case}" has no trial {n} in which the user speaks', case=case, n=trial))
        if usable:
            result = min(usable, key=lambda r: r.status != "failed")
            expect = run.cases.get(result.agent, {}).get(case, {}).get("expect") or {}
            drafts.append(draft_case(result, expect, tools_of(run, result.label, agent), new_id or case))
    return {"format": CASE_FORMAT, "cases": drafts}


def tools_of(run: Run, label: str, agent: Agent | None) -> list[ToolRecord]:
    own = agent.tools.values() if agent else ()
    marked = {*(tool.name for tool in own if tool.side_effect), *(agent.config.side_effects if agent else ())}
    tools = [*run.variants.get(label, {}).get("tools", ()), *(tool.definition() for tool in own)]
    tools += [ToolRecord(name=name, description="", parameters={}) for name in marked - {t["name"] for t in tools}]
    return [tool | {"side_effect": True} if tool["name"] in marked else tool for tool in tools]


def save_draft(draft: Settings, path: Path, agent: Agent | None) -> None:
    """Refuses a draft that would keep the agent's cases from loading."""
    if path.exists():
        raise HarnessError(msg("{path}: already exists. Choose another name with --out.", path=shown(path)))
    for case in validate(CaseFile, draft, path).cases if agent else ():
        assert agent
        agent.resolve(case, path, SharedMocks({}))
        if any(other.id == case.id for other in agent.cases):
            raise HarnessError(
                msg(
                    '{agent} already has a case "{case}". Give the new one another id with --id.',
                    agent=agent.name,
                    case=case.id,
                )
            )
    write_json(path, draft)
