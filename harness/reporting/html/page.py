"""Renders views into one self-contained file."""

import base64
from collections.abc import Sequence
from dataclasses import replace

from markupsafe import Markup

from harness.comparing.comparison import Comparison
from harness.comparing.decision import Decision, GateResult
from harness.comparing.losses import Loss
from harness.comparing.pairing import Rescored
from harness.comparing.preference import Preference
from harness.comparing.reasons import Reason
from harness.files.writing import compressed
from harness.reporting import rows
from harness.reporting.experiments import against_one, contenders, grid_rows
from harness.reporting.html.plot import success_against_cost
from harness.reporting.html.templates import render, script_json
from harness.reporting.html.views import View, comparison_view, run_view
from harness.results.run import Run
from harness.results.runfile import run_from
from harness.text import jsontext
from harness.text.redaction import Redactor

CASES_PER_CHUNK = 50
# Traces are parsed a chunk at a time, when a case is opened. Past this size, later chunks are also compressed.
_PLAIN_BYTES = 1_000_000


def run_page(run: Run, language: str = "auto", *, redact: bool = False) -> str:
    run = _redacted(run, Redactor()) if redact else run
    return _render([run_view(run.only(label), label) for label in run.labels], language)


def comparison_page(comparisons: Sequence[Comparison], language: str = "auto", *, redact: bool = False) -> str:
    several, redactor = comparisons if against_one(comparisons) else (), Redactor()
    comparisons = [_redacted_comparison(comparison, redactor) if redact else comparison for comparison in comparisons]
    return _render(list(map(comparison_view, comparisons)), language, several)


def gate_page(result: GateResult, language: str = "auto", *, redact: bool = False) -> str:
    redactor = Redactor()
    decisions = [_redacted_decision(decision, redactor) if redact else decision for decision in result.decisions]
    decisions.sort(key=lambda decision: decision.verdict != result.verdict)
    return _render([comparison_view(decision.comparison, decision) for decision in decisions], language)


def _redacted(run: Run, redactor: Redactor) -> Run:
    data = jsontext.loads(b"".join(run.json_pieces()))
    redactor.learn([data["results"], data["cases"]])
    return run_from(redactor.value(data), "the run")


def _redacted_comparison(comparison: Comparison, redactor: Redactor) -> Comparison:
    a, b = _redacted(comparison.a, redactor), _redacted(comparison.b, redactor)
    preference = comparison.preference and Preference(**redactor.value(vars(comparison.preference)))
    a_name, b_name, notes = redactor.value([comparison.a_name, comparison.b_name, comparison.notes])
    rescored = {
        redactor.text(case): Rescored(*(_redacted(Run(results), redactor).results for results in sides))
        for case, sides in comparison.rescored.items()
    }
    return Comparison(a, b, a_name, b_name, notes, preference, rescored)


def _redacted_decision(decision: Decision, redactor: Redactor) -> Decision:
    def hidden(losses: list[Loss]) -> list[Loss]:
        said = (redactor.value({"case": loss.case, "check": loss.check, "why": loss.detail}) for loss in losses)
        return [replace(loss, findings=[], **texts) for loss, texts in zip(losses, said, strict=True)]

    trials = {redactor.text(case): counts for case, counts in decision.side_effects.trials.items()}
    return replace(
        decision,
        losses=hidden(decision.losses),
        risks=hidden(decision.risks),
        side_effects=replace(decision.side_effects, trials=trials),
        comparison=_redacted_comparison(decision.comparison, redactor),
        reasons=[Reason(**redactor.value(vars(reason))) for reason in decision.reasons],
        waivers=[waiver.model_copy(update=redactor.value(waiver.model_dump())) for waiver in decision.waivers],
    )


def _chunks(view: View, budget: int) -> list[tuple[bool, Markup]]:
    chunks = []
    for start in range(0, len(view.pairs), CASES_PER_CHUNK):
        text = script_json([view.detail_of(pair) for pair in view.pairs[start : start + CASES_PER_CHUNK]])
        budget -= len(text.encode())
        packed = budget < 0 and Markup(base64.b64encode(compressed(text.encode())).decode())
        chunks.append((bool(packed), packed or text))
    return chunks


def _render(views: list[View], language: str, several: Sequence[Comparison] = ()) -> str:
    """`several` are comparisons against one baseline."""
    found = contenders(several) if several else []
    return render(
        "report.html",
        ["align.js", "trace.js", "report.js"],
        language,
        views=views,
        tag_head=rows.TAG_HEAD,
        variant_table=several and rows.variant_rows(several),
        grid=found and grid_rows(found),
        plot=success_against_cost(found),
        chunks=lambda view: _chunks(view, _PLAIN_BYTES // len(views)),
        chunk_size=CASES_PER_CHUNK,
    )
