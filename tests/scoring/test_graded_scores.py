"""Scores of the user's own, with degrees; similarity; and the judge's preference."""

import json
import random
import subprocess
import sys

import pytest
from helpers import cities, commit, conversation, kinds, read, weather_case, write
from scipy import stats
from scripted import weather_model

import harness
from harness.comparing.values import chance_of_steady_fall, mean_of
from harness.project import wording
from harness.text.similarity import similarity

PRICE = "[price]\ninput = 1\noutput = 2\n"
BREVITY = '[scorers.brevity]\nuse = "checks.py:brevity"\nmin = 0.5\n'
CHECKS = "def brevity(trace):\n    return 1 - len(trace.answer().text) / 200\n"
JUDGE = '[judge]\nname = "judge"\n'


def model(request):
    """As the agent, it adds a word for each "more" in its prompt. As the judge, it likes those words."""
    system, last = request["messages"][0]["content"], request["messages"][-1]["content"]
    if system == wording.JUDGE_GRADE:
        return json.dumps({"reason": "curt", "score": 0.9 if "Enjoy" in last else 0.6})
    if system == wording.JUDGE_PREFERENCE:
        kind = [side for side in ("first", "second") if "Enjoy" in json.dumps(json.loads(last)[side])]
        return json.dumps({"reason": "kinder", "better": "first" if "Towna" in last else kind[0]})
    reply = weather_model(request)
    return reply + " Enjoy." * system.count("more") if isinstance(reply, str) else reply


@pytest.fixture
def graded(project):
    project.model.script = model
    write(project.agent / "checks.py", CHECKS)
    project.configure(tables=PRICE + BREVITY)
    project.cases(*cities(10))
    harness.run(record="all")
    commit()
    return project


def reasons(result):
    return [(reason.verdict, reason.kind) for decision in result.decisions for reason in decision.reasons]


def test_a_number_is_a_value_and_its_floor_is_a_score(graded, cli):
    result = harness.run().results[0]
    assert (result.values, result.scores["brevity"]) == ({"brevity": pytest.approx(0.87)}, True)
    graded.configure(tables=PRICE + BREVITY.replace("0.5", "0.9"))
    result = harness.run().results[0]
    assert (result.status, kinds(result)) == ("failed", ["low_score"])
    assert cli("run", "--out", "run.json").code == 1 and read("run.json")["results"][0]["values"] == result.values
    assert "low_score" in cli("triage", "run.json").text
    done = subprocess.run([sys.executable, "-m", "pytest", "--harness", "cases"], capture_output=True, text=True)
    assert done.returncode == 1 and "brevity is 0.87, under its minimum of 0.9" in done.stdout


@pytest.mark.parametrize(
    ("returned", "values", "score"),
    [
        ("0.1", {"s": 0.1}, False),
        ('(1, "fine")', {"s": 1}, True),
        ('{"score": 0, "reason": "none"}', {"s": 0}, False),
        ("len(case['id'])", {"s": 5}, True),
        ("False", {}, False),
        ("None", {}, None),
    ],
)
def test_what_a_scorer_may_return(project, returned, values, score):
    write(project.agent / "checks.py", f"def s(trace, case): return {returned}")
    project.configure(tables='[scorers.s]\nuse = "checks.py:s"\nmin = 0.5')
    (result,) = harness.run(record="all").results
    assert (result.values, result.scores["s"]) == (values, score)


@pytest.mark.parametrize("body", ['return float("nan")', "return 1 / 0", "return [1, 2, 3]"])
def test_a_scorer_that_gives_no_number_is_an_error(project, body):
    write(project.agent / "checks.py", f"def brevity(trace): {body}")
    project.configure(tables=BREVITY)
    assert harness.run(record="all").results[0].status == "error"


@pytest.mark.parametrize(
    "table",
    ['[scorers.a]\nrubric = "Kind."', "[scorers.a]\nmin = 1", '[scorers.steps]\nuse = "c.py:f"', BREVITY + "max = 1"],
)
def test_bad_settings_are_named(project, cli, table):
    project.configure(tables=table)
    code, text = cli("run")
    assert code == 2 and "agent.toml" in text and "scorers." in text


def test_a_fraction_from_python_is_never_a_pass(graded):
    result = harness.run(scorers={"tenth": lambda trace: 0.1}).results[0]
    assert (result.values["tenth"], result.scores["tenth"]) == (0.1, None)
    graded.prompt("v1", "Say more.")
    harness.run(record="all")
    plain = {"plain": lambda trace: "Enjoy" not in trace.answer().text}
    assert len(harness.gate(base="HEAD", scorers=plain).decisions[0].comparison.broke) == 10


@pytest.mark.parametrize("settings", [BREVITY, BREVITY + "tolerance = 0.5", BREVITY.replace("min = 0.5", "max = 1")])
def test_a_steady_fall_above_the_floor_regresses_whatever_else_is_edited(graded, cli, settings):
    graded.prompt("v1", "Say more.")
    graded.configure(tables=PRICE + settings)
    assert harness.run(record="all").exit_code == 0
    assert reasons(harness.gate(base="HEAD")) == [("regressed", "value")]


def test_dropping_a_graded_score_hides_no_fall(graded):
    graded.prompt("v1", "Say more.")
    graded.configure(tables=PRICE)
    harness.run(record="all")
    assert reasons(harness.gate(base="HEAD")) == [("undecided", "dropped")]


def test_a_fall_can_be_accepted_but_not_a_further_one(graded, cli):
    graded.prompt("v1", "Say more.")
    harness.run(record="all")
    text = cli("gate", "--base", "HEAD").text
    assert "0.87 (0.87 to 0.87)" in text and "accept --value brevity" in text
    assert cli("accept", "--value", "brevity", "--reason", "Kinder").code == cli("gate", "--base", "HEAD").code == 0
    graded.prompt("v1", "Say more and more.")
    harness.run(record="all")
    assert cli("gate", "--base", "HEAD").code == 1


@pytest.mark.parametrize(("limit", "verdict"), [("max = 1", "pass"), ("tolerance = 0.04", "pass"), ("", "regressed")])
def test_which_way_is_better_and_by_how_much(graded, limit, verdict):
    graded.configure(tables=PRICE + BREVITY.replace("min = 0.5", limit))
    graded.prompt("v2", "Say more.")
    harness.run("bot@v2", record="all")
    assert harness.gate("bot@v1", "bot@v2").verdict == verdict


def test_lowering_the_floor_hides_nothing(graded):
    graded.cases(weather_case("Paris", critical=True))
    harness.run(record="all")
    commit()
    graded.prompt("v1", "Say" + " more" * 12)
    graded.configure(tables=PRICE + BREVITY.replace("0.5", "0.1"))
    assert harness.run(record="all").exit_code == 0
    assert reasons(harness.gate(base="HEAD")) == [("undecided", "loosened")]


def test_the_judge_grades_a_rubric_and_a_new_one_blocks_nothing(graded):
    graded.prompt("v1", "Say more.")
    graded.configure(tables=PRICE + JUDGE + '[scorers.warmth]\nrubric = "It is warm."\nmin = 0.5')
    assert harness.run(record="missing").summary["values"] == {"warmth": 0.9}
    commit()
    warmth = '[scorers.warmth]\nrubric = "It is warm."\nmin = 0.5\n'
    graded.configure(tables=PRICE + JUDGE + warmth + '[scorers.new]\nrubric = "New."')
    assert harness.run().exit_code == 3 and harness.run(record="missing").exit_code == 0
    assert harness.gate(base="HEAD").verdict == "pass"
    graded.prompt("v1", "Be curt.")
    harness.run(record="missing")
    assert reasons(harness.gate(base="HEAD")) == [("regressed", "value")]


def test_logs_get_the_named_agents_scorers(graded):
    log = write("log.json", {"id": "a", "messages": conversation("Hi", [], "x" * 150)})
    assert kinds(harness.score(log, agent="bot").results[0]) == ["low_score"]


def test_the_test_and_the_interval_agree_with_scipy():
    draw = random.Random(1)
    for size in (3, 6, 12, 40, 150):
        falls = [draw.gauss(0.2, 1) for _ in range(size)]
        exact = stats.wilcoxon(falls, alternative="greater", method="exact").pvalue
        assert chance_of_steady_fall(falls) == pytest.approx(exact, abs=1e-3 if size > 100 else 1e-12)
        assert mean_of(falls)["interval"] == pytest.approx(stats.ttest_1samp(falls, 0).confidence_interval(), abs=2e-3)
    assert chance_of_steady_fall([1] * 7 + [0] * 50) == 2**-7


def test_similarity_to_a_reference(project):
    assert (
        similarity("北京今天晴，气温２２度。", "今天北京晴，气温22度")
        > 0.8
        > 0.3
        > similarity("上海有雨", "今天北京晴")
    )
    assert similarity("Sure! It is 1,200 yen, as of today.", "it is 1200 yen") > 0.8
    similar = [{"answer": {"similar": to}} for to in ("It is 14 degrees in Paris", {"to": "Snow all week", "min": 0.2})]
    project.cases(weather_case("Paris", expect=similar[0]), weather_case("Oslo", expect=similar[1]))
    results = harness.run(record="all").results
    assert [(r.values, kinds(r)) for r in results] == [({"similarity": 1}, []), ({"similarity": 0}, ["not_similar"])]


def test_the_judge_is_asked_in_both_orders_and_replays(graded, cli):
    graded.configure(tables=PRICE + JUDGE)
    graded.prompt("v2", "Say more.")
    harness.run("bot@v2", record="all")
    words = ["compare", "bot@v1", "bot@v2", "--json", "out.json", "--prefer"]
    assert cli(*words).code == 3 and cli(*words, "--record", "missing").code == 0
    graded.model.requests.clear()
    assert "prefers A in 0, B in 9" in cli(*words).text and not graded.model.requests
    found = read("out.json")["comparisons"][0]["preference"]
    assert (found["choices"]["towna"], found["p_value"]) == ("by_order", 2**-8)
    graded.prompt("v2", "Say more!")
    assert "the preference has expired" in cli("prune").text
