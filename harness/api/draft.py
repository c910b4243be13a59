"""The verb `draft`: from bare inputs to recorded cases."""

from dataclasses import replace
from pathlib import Path

from harness.api.capture import tools_of
from harness.errors import HarnessError
from harness.evaluation.options import Options
from harness.evaluation.plan import Plan, refuse_real_deeds
from harness.files.reading import read_json, read_text, shown
from harness.files.writing import write_json
from harness.messages import msg
from harness.project.agents import Project
from harness.project.cases import CASE_FORMAT, Case
from harness.project.mocks import SharedMocks
from harness.results.run import Run
from harness.runners.trial import Trial
from harness.text import jsontext
from harness.triage.capture import draft_case


def inputs_in(path: Path) -> list[str]:
    """A line each, or a JSON list."""
    lines = read_json(path) if path.suffix.lower() == ".json" else read_text(path).splitlines()
    if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
        raise HarnessError(msg("{path}: should be a list of texts", path=shown(path)))
    if not (inputs := list(dict.fromkeys(filter(None, map(str.strip, lines))))):
        raise HarnessError(msg("{path}: holds no input", path=shown(path)))
    return inputs


def draft(project: Project, label: str, inputs: list[str], out: Path | None, options: Options) -> tuple[Run, Path]:
    """Records each input, writes it as a case with draft expectations, and returns the run of those cases."""
    variant = project.variant(label)
    agent = project.agent(variant.agent)
    refuse_real_deeds(agent)
    if (path := out or agent.cases_folder / "drafts.json").exists():
        raise HarnessError(msg("{path}: already exists. Choose another name with --out.", path=shown(path)))
    # An id comes from its input, so that drafting again after an interruption finds the recordings.
    new = {f"draft_{jsontext.digest(text)[:6]}": text for text in inputs}
    if not (new := {name: text for name, text in new.items() if all(case.id != name for case in agent.cases)}):
        raise HarnessError(msg("each of these inputs is a case of {agent} already", agent=agent.name))
    shared = SharedMocks(agent.config.mocks)

    def run(cases: list[Case], how: Options) -> Run:
        trials = [Trial(variant, agent.resolve(case, path, shared)) for case in cases]
        return Plan([variant], {agent.name: agent}, trials, []).run(how)

    recorded = run([Case.model_validate({"id": name, "input": text}) for name, text in new.items()], options)
    if all(result.incomplete for result in recorded.results):
        return recorded, path
    drafts = []
    for result in recorded.results:
        bare = {"id": result.case, "tags": ["draft"], "input": new[result.case]}
        tools = tools_of(recorded, result.label, agent)
        stateful = bool(agent.config.world or result.trace.changes())
        case = (
            bare
            if result.incomplete
            else draft_case(result, {}, tools, result.case, with_mocks=False, with_state=stateful)
        )
        drafts.append({key: value for key, value in case.items() if key not in ("now", "description")})
    write_json(path, {"format": CASE_FORMAT, "description": "Drafts. Review each one's expectations.", "cases": drafts})
    scored = run(list(map(Case.model_validate, drafts)), replace(options, record="none", progress=None))
    scored.results = [was if was.incomplete else now for was, now in zip(recorded.results, scored.results, strict=True)]
    scored.notes += [note for note in recorded.notes if note not in scored.notes]
    return scored, path
