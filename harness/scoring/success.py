"""Task success: does the answer say what the case expects?"""

import inspect
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from harness.messages import joined, msg
from harness.project import schemas, wording
from harness.project.check_data import noting_reads
from harness.project.code import load_function
from harness.project.expectations import AnswerExpect
from harness.results.findings import SIMILARITY, Finding, SuccessKind, finding_at
from harness.scoring.end_state import check_state
from harness.scoring.grounding.reading.mentions import list_marks, narrow, scan
from harness.scoring.steps import crash_in
from harness.scoring.user_code import FORMS, Objection, called, gist, guarded, none_passes
from harness.scoring.verdict import CheckError, Part, Subject, Verdict
from harness.stored_english import recognised
from harness.text import jsontext, lazy, patterns
from harness.text.folding import contains, fold
from harness.text.jsontext import brief
from harness.text.outcomes import outcomes_of, rules_out
from harness.text.rendering import rendered
from harness.text.similarity import similarity
from harness.trace import Message, ModelCall, Trace

_OUTCOMES = {
    "answers": msg("answer"),
    "asks": msg("ask the user"),
    "admits_failure": msg("admit the failure"),
    "refuses": msg("refuse"),
}
_ONE_AS_A_PRONOUN = lazy.pattern(r"(?i)\b(?:(?:that|this|which|no) (one)\b(?!-)|(one) (?:moment|of)\b)")
Unmet = tuple[SuccessKind, str | None, str]
"""A finding's kind, the part of the expectation that it is about, and its words."""


class Success:
    name = "success"
    label = msg("Task success")

    def score(self, subject: Subject) -> Verdict:
        verdict = Verdict(self.name)
        if subject.recording.success is not None:
            message = msg("the log's own verdict is that the task failed")
            failure = finding_at(subject.trace.answer(), "success", "marked_failed", message)
            verdict.check("label", [] if subject.recording.success else [failure])
        for part in subject.parts:
            if part.expect.state is not None or not part.expect.other_changes:
                check_state(part, subject, verdict)
            if part.expect.answer:
                _check_answer(part.expect.answer, part, subject, verdict)
        verdict.observe(_empty_answers(subject))
        return verdict


def _empty_answers(subject: Subject) -> Iterator[Finding]:
    """An agent may be silent while a call waits for the user's approval, and where the case expects that."""
    for said in subject.trace.of(Message):
        if all(unicodedata.category(char)[0] in "CZ" for char in said.text):
            waits = any(c.turn == said.turn and not (r and r.id < said.id) for c, r in subject.trace.calls())
            wanted = (part.expect.answer for part in subject.parts if part.trace.answer() is said)
            if not waits and not any(answer and answer.equals == "" for answer in wanted):
                yield finding_at(said, "success", "no_answer", msg("the answer is empty"), about="empty")


def _check_answer(wanted: AnswerExpect, part: Part, subject: Subject, verdict: Verdict) -> None:
    trace, _, prefix = part
    answer, folder = trace.answer(), subject.standard.runs(wanted.check or "")
    text = answer.text if answer else ""
    checks = dict(_unmet(wanted, text, trace))
    if similar := wanted.similar:
        value = max(similarity(rendered(text), rendered(reference)) for reference in similar.to)
        verdict.values |= {SIMILARITY: min(value, verdict.values.get(SIMILARITY, 1))} if answer else {}
        expected = msg(
            "expected a similarity of {least:g} to {reference}, not {value:.2f}",
            least=similar.min,
            reference=brief(similar.to[0]),
            value=value,
        )
        checks["similar"] = value < similar.min and ("not_similar", similar.to[0], expected)
    if wanted.check and folder:
        objection = _own_check(wanted.check, folder, text, trace) if answer else None
        checks[f"check:{wanted.check}"] = objection is not None and (
            "check_failed",
            f"{wanted.check}: {gist(objection, trace)}",
            joined(": ", [wanted.check, objection]),
        )
    elif wanted.check:
        why = msg("answer.check: {check} (code is not run from here)", check=wanted.check)
        verdict.leave_out(f"{prefix}answer.check:{wanted.check}", why, subject)
    if checks and not answer:
        message = msg("expected an answer, but the agent gave none (it stopped on {stop})", stop=subject.trace.stop)
        silence = finding_at(trace.events[-1] if trace.events else None, "success", "no_answer", message, tool=None)
        verdict.observe([crash_in(subject.trace, "success") or silence])
    for name, unmet in checks.items():
        findings = []
        if unmet and answer:
            message = msg("{expected}; it was {answer}", expected=unmet[2], answer=brief(text, 120))
            findings.append(finding_at(answer, "success", unmet[0], message, about=unmet[1]))
        outcome = verdict.check(f"{prefix}answer.{name}", findings)
        outcome.status = outcome.status if answer else "failed"
        if name == "similar" and similar:
            outcome.size, outcome.limit = value, similar.min
        elif name == "number" and findings and (near := wanted.number):
            outcome.size = min((abs(number - near.value) for number in _numbers_in(text)), default=None)
            outcome.limit = near.tolerance


def _unmet(wanted: AnswerExpect, text: str, trace: Trace) -> Iterator[tuple[str, Unmet | Literal[False]]]:
    """Each check by name, with what is wrong if it is not met."""
    shown = rendered(text)
    if (equals := wanted.equals) is not None:
        yield (
            "equals",
            not _equals(text, shown, equals)
            and ("not_equal", equals, msg("expected the answer to equal {text}", text=brief(equals))),
        )
    for needle in wanted.contains or ():
        yield (
            f"contains:{needle}",
            not _holds(text, shown, needle)
            and ("missing_text", needle, msg("expected the answer to contain {text}", text=brief(needle))),
        )
    if options := wanted.any_of:
        yield (
            "any_of",
            not any(_holds(text, shown, needle) for needle in options)
            and (
                "missing_text",
                " | ".join(options),
                msg("expected the answer to contain one of {texts}", texts=brief(options)),
            ),
        )
    for needle in wanted.excludes or ():
        yield (
            f"excludes:{needle}",
            _holds(text, shown, needle)
            and ("excluded_text", needle, msg("expected the answer not to contain {text}", text=brief(needle))),
        )
    for pattern in wanted.regex or ():
        # One that rules something out must hold of every form, or rendering could hide a link or a mark from it.
        holds = all if re.match(r"(?:\(\?\w+\))?(?:\^|\\A)\(\?!", pattern) else any
        found = holds(patterns.search(pattern, form) for form in dict.fromkeys([text, narrow(text), narrow(shown)]))
        yield (
            f"regex:{pattern}",
            not found and ("no_match", pattern, msg("expected the answer to match /{pattern}/", pattern=pattern)),
        )
    if near := wanted.number:
        found = any(abs(number - near.value) <= near.tolerance + 1e-9 for number in _numbers_in(text))
        expected = msg(
            "expected a number within {tolerance:g} of {value:.15g}", tolerance=near.tolerance, value=near.value
        )
        expected = expected if near.tolerance else msg("expected the number {value:.15g}", value=near.value)
        yield "number", not found and ("wrong_number", f"{near.value:g}", expected)
    if date := wanted.date:
        yield (
            "date",
            not _names_the_date(shown, date)
            and ("wrong_date", date, msg("expected the date {date}, in any spelling", date=date)),
        )
    if wanted.json_schema is not None:
        problem, broken = _schema_problem(wanted.json_schema, text)
        expected = msg("expected JSON that fits the schema, but {problem}", problem=problem and recognised(problem))
        yield "schema", bool(problem) and ("schema_mismatch", broken, expected)
    if wanted.outcome:
        refused = any(step.finish in ("refusal", "content_filter") for step in trace.of(ModelCall)[-1:])
        kind: SuccessKind = "did_not_ask" if wanted.outcome == ["asks"] else "wrong_outcome"
        expected = msg("expected the reply to {do}", do=joined(" or ", (_OUTCOMES[name] for name in wanted.outcome)))
        is_met = outcomes_of(text, refused) & {*wanted.outcome} or ("refuses" in wanted.outcome and rules_out(text))
        yield "outcome", not is_met and (kind, None, expected)


def _equals(written: str, shown: str, wanted: str) -> bool:
    """An object or a list is compared as JSON, where the order of keys and the spelling of numbers do not count."""
    from harness.protocols.arguments import unfenced

    if isinstance(value := jsontext.as_value(wanted), dict | list):
        return not schemas.violations({"const": value}, jsontext.as_value(unfenced(written)))
    return fold(shown) == fold(rendered(wanted))


def _numbers_in(text: str) -> list[float]:
    """Without the numbering of a list."""
    plain = narrow(rendered(text, worked_out=True))
    numbering = list_marks(plain) if "\n" in plain.strip() or re.match(r"\d+[.)] +[^\W\d]", plain) else ()
    figures = (one for one in scan(plain) if one.kind == "number" or (one.kind == "id" and one.value.isdecimal()))
    pronouns = {found.start(found.lastindex or 0) for found in _ONE_AS_A_PRONOUN.finditer(plain)}
    return [float(found.value) for found in figures if found.start not in numbering and found.start not in pronouns]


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


def _schema_problem(schema: dict[str, object], text: str) -> tuple[str, str]:
    """In words, and as the rules that are broken, in whichever item of a list."""
    from harness.protocols.arguments import unfenced

    try:
        found = schemas.violations(schema, jsontext.loads(unfenced(text)))
    except ValueError:
        return wording.NOT_JSON, "JSON"
    broken = {re.sub(r"\b\d+\b", "*", f"{one.path} {one.rule}".strip()) for one in found}
    return wording.problems(found), ", ".join(sorted(broken))


def _own_check(reference: str, folder: Path, text: str, trace: Trace) -> str | None:
    """The function takes (answer) or (answer, trace)."""
    who = msg("the check {reference}", reference=reference)
    with guarded(who), noting_reads(reference, folder):
        check = load_function(reference, folder)
        arguments = (text, trace) if len(inspect.signature(check).parameters) > 1 else (text,)
        outcome = called(who, check, *arguments)
    if outcome is not None:
        return (outcome.reason or msg("returned False")) if isinstance(outcome, Objection) else None
    if (passes := none_passes(check)) is None:
        raise CheckError(
            msg("{who} returned None, and it is unclear whether that is a pass. Return {forms}.", who=who, forms=FORMS)
        )
    return None if passes else msg("returned None")
