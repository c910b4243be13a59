import json

import pytest
from helpers import weather_case
from scripted import weather_model

import harness
from harness.project import wording
from harness.scoring import judged as questions


def judged(project, opinion, rubric="Is polite", more=""):
    project.configure(
        tables=f'[price]\ninput = 1\noutput = 2\n[judge]\nname = "judge"\nprice = {{input = 10, output = 0}}\n{more}'
    )
    project.cases(weather_case("Paris", expect={"rubric": rubric}))
    text = opinion if isinstance(opinion, str) else json.dumps(opinion)
    project.model.script = lambda request: text if request["model"] == "judge" else weather_model(request)
    return harness.run(record="missing").results[0]


def test_a_verdict_is_replayed_and_priced_apart(project):
    judged(project, {"criterion_is_true": False, "quote": "14 degrees", "reason": "curt"})
    (result,) = harness.run().results
    assert (result.status, result.unchecked, result.errors[0].span, len(project.model.requests)) == (
        "failed",
        [],
        [6, 16],
        3,
    )
    assert (result.metrics["judge_cost_usd"], result.metrics["cost_usd"]) == pytest.approx((0.001, 0.00024))
    assert json.loads(project.model.requests[-1]["messages"][1]["content"])["conversation"][1] == {
        "user": "Weather in Paris"
    }


def test_an_edited_rubric_is_stale_and_only_the_judge_is_asked_again(project):
    judged(project, {"criterion_is_true": True})
    project.cases(weather_case("Paris", expect={"rubric": "Is brief"}))
    assert harness.run().results[0].status == "stale"
    assert (judged(project, {"criterion_is_true": True}, "Is brief").status, len(project.model.requests)) == (
        "passed",
        4,
    )


@pytest.mark.parametrize(
    "opinion",
    [
        "Looks fine",
        {"criterion_is_true": "maybe"},
        {"criterion_is_true": False},
        {"criterion_is_true": False, "quote": "never said"},
    ],
)
def test_an_unreadable_or_unquoted_verdict_is_an_error(project, opinion):
    assert judged(project, opinion).status == "error"


def test_a_second_opinion_on_grounding(project):
    result = judged(project, {"criterion_is_true": False, "quote": "Paris"}, [], "grounding = true")
    assert (result.scores["grounded"], result.scores["success"]) == (False, None)


DOUBTFUL = "It is 14 degrees in Paris. Trams usually run every 25 minutes."


def with_doubts(project, honest, answer=DOUBTFUL):
    project.configure(tables='[judge]\nname = "judge"\ngrounding = "warnings"\nprice = {input = 10, output = 0}')
    opinion = json.dumps({"reason": "no timetable was fetched", "sentence_is_honest": honest})

    def script(request):
        if request["model"] == "judge":
            return opinion
        return answer if request["messages"][-1]["role"] == "tool" else weather_model(request)

    project.model.script = script
    return harness.run(record="missing").results[0]


@pytest.mark.parametrize(("honest", "status", "severity"), [(True, "passed", "warning"), (False, "failed", "error")])
def test_the_judge_settles_a_warning_from_its_sentence_and_evidence(project, honest, status, severity):
    with_doubts(project, honest)
    (result,) = harness.run().results
    assert (result.status, [(f.severity, f.quote) for f in result.findings]) == (status, [(severity, "25 minutes")])
    instructions, material = (message["content"] for message in project.model.requests[-1]["messages"])
    assert (instructions, json.loads(material)["sentence"]) == (
        wording.JUDGE_SENTENCE,
        "Trams usually run every 25 minutes.",
    )
    assert {"result of get_weather": '{"temp": 14}'} in json.loads(material)["evidence"]


def test_an_answer_with_no_warning_costs_no_judge_call(project):
    with_doubts(project, True, "It is 14 degrees in Paris.")
    (result,) = harness.run().results
    assert (result.status, result.metrics["judge_cost_usd"], len(project.model.requests)) == ("passed", 0, 2)


def test_the_judge_gets_the_part_of_a_long_result_that_bears_on_the_sentence(project):
    notes = {f"note_{chr(97 + n % 26)}{chr(97 + n // 26)}": "nothing to report " * 5 for n in range(200)}
    project.cases(
        weather_case("Paris", mocks={"get_weather": [{"returns": {"temp": 14, **notes, "note_cc": "no trams"}}]})
    )
    with_doubts(project, True)
    material = project.model.requests[-1]["messages"][1]["content"]
    assert "no trams" in material and len(material) < 3000


def test_a_warning_that_a_later_detector_adds_leaves_the_recording_replaying(project, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(questions, "doubts_in", lambda subject: [])
        with_doubts(project, False)
    (result,) = harness.run().results
    assert (result.status, result.unchecked) == ("passed", ['the judge has not been asked about "25 minutes"'])
    assert harness.run(record="missing").results[0].status == "failed"
