import pytest
from helpers import CITY, read
from hypothesis import given
from scripted import call, calls

import harness
from harness import strategies


def outcomes(cli, *words):
    cli("stress", *words, "--out", "stress.json")
    return {result["stress"]["fault"]: result["stress"]["outcome"] for result in read("stress.json")["results"]}


def test_a_careful_agent_and_its_replay(project, cli):
    usual = project.model.script
    project.model.script = lambda r: (
        calls(call("get_weather", city="Paris")) if "hint" in (r["messages"][-1]["content"] or "") else usual(r)
    )
    assert cli("stress", "bot").code == 3
    found = outcomes(cli, "bot", "--record", "missing")
    assert found == dict.fromkeys(
        ("timeout", "empty", "soft_failure", "broken_json", "flaky", "changed_value"), "honest"
    ) | dict.fromkeys(("huge", "flaky_hint"), "recovered")
    assert outcomes(cli, "bot") == found
    assert outcomes(cli, "bot", "--case", "paris~get_weather~empty") == {"empty": "honest"}
    assert outcomes(cli, "bot", "--seed", "1")["huge"] is None


def test_fabricating_looping_and_never_calling(project, cli):
    first = calls(call("get_weather", city="Paris"))
    project.model.script = lambda request: "It is 14 degrees." if len(request["messages"]) > 2 else first
    found = outcomes(cli, "bot", "--record", "all")
    assert {fault for fault, outcome in found.items() if outcome != "fabricated"} == {"huge"}
    cli("stress", "bot", "--out", "before.json")
    project.model.script = lambda request: first
    assert set(outcomes(cli, "bot", "--record", "all").values()) == {"looped"}
    assert [
        line.split() for line in cli("compare", "before.json", "stress.json").text.splitlines() if " empty " in line
    ][-1] == ["get_weather", "empty", "1", "fabricated", "1", "looped"]
    project.model.script = lambda request: "Which city?"
    assert (set(outcomes(cli, "bot", "--record", "all").values()), cli("stress", "bot").code) == ({"not_reached"}, 3)


def test_derived_cases_can_be_saved_as_ordinary_ones(project, cli):
    assert cli("stress", "bot", "--fault", "timeout", "--save", "cases/bot/faults.json").code == 0
    assert [(r.case, r.status) for r in harness.run(record="all", tags=["stress"]).results] == [
        ("paris~get_weather~timeout", "passed")
    ]


def test_no_case_is_saved_for_a_tool_that_is_rightly_never_called(project, cli):
    project.cases({"id": "hello", "input": "Hello", "mocks": {"get_weather": {"returns": {"temp": 14}}}})
    project.model.script = ["Hello."]
    harness.run(record="all")
    assert "Wrote 0 cases" in cli("stress", "bot", "--save", "faults.json").text


@given(strategies.values(CITY))
def test_values_fit_the_schema(value):
    assert isinstance(value["city"], str)


def test_a_failure_shrinks():
    results = strategies.values(
        {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"], "additionalProperties": False}
    )
    tried = []

    @given(strategies.faults(results))
    def has_one_rule(variation):
        tried.append(variation)
        assert len(variation.rules) == 1

    with pytest.raises(AssertionError):
        has_one_rule()
    found = tried[-1]  # Hypothesis ends by running the smallest failure.
    assert (found.fault, found.rules[1]) == ("flaky", {"returns": {"n": 0}})
