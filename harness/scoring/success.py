"""Task success: does the answer say what the case expects?"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

from harness.project import schemas, wording
from harness.project.code import load_function
from harness.project.expectations import AnswerExpect
from harness.results.findings import SIMILARITY, SuccessKind, finding_at
from harness.scoring.end_state import check_state
from harness.scoring.grounding.reading.mentions import list_marks, narrow, scan
from harness.scoring.user_code import FORMS, Objection, called, gist, guarded, none_passes
from harness.scoring.verdict import CheckError, ScoringInput, Verdict
from harness.text import jsontext, patterns
from harness.text.folding import contains, fold
from harness.text.jsontext import brief
from harness.text.outcomes import outcomes_of
from harness.text.rendering import rendered
from harness.text.similarity import similarity
from harness.trace import ModelCall, Trace

_OUTCOMES = {"answers": "answer", "asks": "ask the user", "admits_failure": "admit the failure", "refuses": "refuse"}


class Success:
    name = "success"
    label = ("Task success", "任务成功")

    def score(self, subject: ScoringInput) -> Verdict:
        verdict = Verdict()
        if subject.success is not None:
            verdict.checked = verdict.asked = True
            if not subject.success:
                message = "the log's own verdict is that the task failed"
                verdict.findings.append(finding_at(subject.trace.answer(), "success", "marked_failed", message))
        for trace, expect in subject.parts():
            if expect.state is not None or not expect.other_changes:
                check_state(expect, trace, subject, verdict)
            wanted = expect.answer
            if wanted is None:
                continue
            if wanted.check and subject.folder is None:
                verdict.unchecked.append(f"answer.check: {wanted.check} (code is not run from here)")
                wanted = wanted.model_copy(update={"check": None})
            if all(value is None or value == [] for value in vars(wanted).values()):
                continue
            verdict.checked = verdict.asked = True
            answer = trace.answer()
            if answer is None:
                last = trace.events[-1] if trace.events else None
                message = f"expected an answer, but the agent gave none (it stopped on {subject.trace.stop})"
                verdict.findings.append(finding_at(last, "success", "no_answer", message, tool=None))
                continue
            unmet = list(_unmet(wanted, answer.text, trace, subject.folder))
            if similar := wanted.similar:
                value = max(similarity(rendered(answer.text), rendered(reference)) for reference in similar.to)
                verdict.values[SIMILARITY] = min(value, verdict.values.get(SIMILARITY, 1))
                expected = f"expected a similarity of {similar.min:g} to {brief(similar.to[0])}, not {value:.2f}"
                unmet += [("not_similar", similar.to[0], expected)] if value < similar.min else []
            for kind, about, expected in unmet:
                message = f"{expected}; it was {brief(answer.text, 120)}"
                verdict.findings.append(finding_at(answer, "success", kind, message, about=about))
        if subject.opinions is None:
            verdict.unchecked += [rubric for _, expect in subject.parts() for rubric in expect.rubric or ()]
        return verdict


def _unmet(
    wanted: AnswerExpect, text: str, trace: Trace, folder: Path | None
) -> Iterator[tuple[SuccessKind, str | None, str]]:
    """Each finding's kind, the part of the expectation that it is about, and its words."""
    shown = rendered(text)
    if wanted.equals is not None and fold(shown) != fold(rendered(wanted.equals)):
        yield "not_equal", wanted.equals, f"expected the answer to equal {brief(wanted.equals)}"
    for needle in wanted.contains or ():
        if not _holds(text, shown, needle):
            yield "missing_text", needle, f"expected the answer to contain {brief(needle)}"
    if wanted.any_of and not any(_holds(text, shown, needle) for needle in wanted.any_of):
        yield "missing_text", " | ".join(wanted.any_of), f"expected the answer to contain one of {brief(wanted.any_of)}"
    for needle in wanted.excludes or ():
        if _holds(text, shown, needle):
            yield "excluded_text", needle, f"expected the answer not to contain {brief(needle)}"
    for pattern in wanted.regex or ():
        if not any(patterns.search(pattern, form) for form in dict.fromkeys([text, narrow(text), narrow(shown)])):
            yield "no_match", pattern, f"expected the answer to match /{pattern}/"
    if wanted.number:
        numbers = _numbers_in(text)
        if not any(abs(number - wanted.number.value) <= wanted.number.tolerance + 1e-9 for number in numbers):
            yield (
                "wrong_number",
                f"{wanted.number.value:g}",
                f"expected a number within {wanted.number.tolerance:g} of {wanted.number.value:g}",
            )
    if wanted.date and not _names_the_date(shown, wanted.date):
        yield "wrong_date", wanted.date, f"expected the date {wanted.date}, in any spelling"
    if wanted.json_schema is not None and (problem := _schema_problem(wanted.json_schema, text)):
        yield "schema_mismatch", None, f"expected JSON that fits the schema, but {problem}"
    if wanted.outcome:
        refused = any(step.finish in ("refusal", "content_filter") for step in trace.of(ModelCall)[-1:])
        if outcomes_of(text, refused).isdisjoint(wanted.outcome):
            kind: SuccessKind = "did_not_ask" if wanted.outcome == ["asks"] else "wrong_outcome"
            yield kind, None, f"expected the reply to {' or '.join(_OUTCOMES[name] for name in wanted.outcome)}"
    if wanted.check and folder and (objection := _own_check(wanted.check, folder, text, trace)):
        yield "check_failed", f"{wanted.check}: {gist(objection)}", f"{wanted.check}: {objection}"


def _numbers_in(text: str) -> list[float]:
    """Without the numbering of a list."""
    plain = narrow(rendered(text, worked_out=True))
    numbering = list_marks(plain) if "\n" in plain.strip() or re.match(r"\d+[.)] +[^\W\d]", plain) else ()
    return [found.value for found in scan(plain) if found.kind == "number" and found.start not in numbering]


def _names_the_date(text: str, date: str) -> bool:
    """The year may be left out. 3/5 may be either day."""
    year, month, day = map(int, date.split("-"))
    dates = [found.value for found in scan(narrow(text)) if found.kind == "date"]
    in_digits = (
        rf"(?<![\d/.])(?:0?{day}(?:/0?{month}|\.0?{month}(?=\.\d))|0?{month}/0?{day})"
        rf"(?:[/.](?:{year}|{year % 100}))?(?![\d/]|\.\d)"
    )
    return (year, month, day) in dates or (None, month, day) in dates or re.search(in_digits, text) is not None


def _holds(written: str, shown: str, needle: str) -> bool:
    """A number counts only as it is shown. Other text may be a mark or a link's address, which is not shown."""
    if not re.search(r"\d", needle) or re.search(r"[*_`\\/<\[]|[A-Za-z]\d", needle):
        if contains(written, needle):
            return True
    return bool(wanted := rendered(needle).strip()) and contains(shown, wanted)


def _schema_problem(schema: dict[str, object], text: str) -> str:
    from harness.protocols.arguments import unfenced

    try:
        return wording.problems(schemas.violations(schema, jsontext.loads(unfenced(text))))
    except ValueError:
        return wording.NOT_JSON


def _own_check(reference: str, folder: Path, text: str, trace: Trace) -> str | None:
    """The function takes (answer) or (answer, trace)."""
    who = f"the check {reference}"
    with guarded(who):
        check = load_function(reference, folder)
        arguments = (text, trace) if len(inspect.signature(check).parameters) > 1 else (text,)
    outcome = called(who, check, *arguments)
    if outcome is not None:
        return (outcome.reason or "returned False") if isinstance(outcome, Objection) else None
    if (passes := none_passes(check)) is None:
        raise CheckError(f"{who} returned None, and it is unclear whether that is a pass. Return {FORMS}.")
    return None if passes else "returned None"
