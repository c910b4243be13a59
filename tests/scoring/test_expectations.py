"""Checks and expectations mean what they say."""

import subprocess
import sys

import pytest
from helpers import conversation, kinds, weather_case, write

import harness
from harness.text.outcomes import outcomes_of


def scored(said, steps=(), tools=(), **expect):
    log = {"messages": conversation("Well?", steps, said), "expect": expect, "tools": list(tools)}
    return harness.score(write("log.json", log)).results[0]


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("def ok(a): return True, 'fine'", "passed"),
        ("def ok(a): return False, 'wrong'", "failed"),
        ("def ok(a): return 'wrong', False", "failed"),
        ("def ok(a): return {'pass': True}", "passed"),
        ("def ok(a): return {'pass': False, 'reason': 'no snow'}", "failed"),
        ("async def ok(a): return True", "passed"),
        ("async def ok(a): assert 'snow' in a", "failed"),
        ("import numpy\ndef ok(a): return numpy.float64(1) > 2", "failed"),
        ("import re\ndef ok(a): return re.search('14', a)", "passed"),
        ("import re\ndef ok(a):\n    assert a\n    return re.search('praise', a)", "failed"),
        ("def ok(a):\n    if 'snow' in a:\n        return f'{a} has snow'", "passed"),
        ("def ok(a):\n    if 'snow' in a:\n        return True", "failed"),
        ("def has(a, b):\n    assert b in a\ndef ok(a): has(a, '14')", "passed"),
        ("def ok(a):\n    'assert' in a  # raise", "error"),
        (
            "def ok(a):\n    if missing := [w for w in ['14'] if w not in a]:\n        return ', '.join(missing)",
            "passed",
        ),
        ("def ok(a):\n    why = 'no 14'\n    if '14' not in a:\n        return why", "passed"),
        ("import pytest\ndef ok(a): pytest.fail('no')", "failed"),
        ("def ok(a): return 0.1", "error"),
        ("def ok(a): return ''", "error"),
        ("def ok(a): return ['no unit']", "error"),
        ("def ok(a): return {'passed': False}", "error"),
        ("def ok(a): return {'pass': 'no'}", "error"),
        ("def ok(a): yield False", "error"),
        ("import sys\ndef ok(a): sys.exit(0)", "error"),
        ("import sys\nsys.exit(0)", "error"),
    ],
)
def test_what_a_check_returns(project, source, status):
    write(project.agent / "checks.py", source)
    project.cases(weather_case("Paris", expect={"answer": {"check": "checks.py:ok"}}))
    result = harness.run(record="all").results[0]
    assert result.status == status
    assert status != "error" or "sys.exit(0)" in result.reason or '{"pass": False' in result.reason


def test_a_scorer_takes_the_same_forms(project):
    async def late(trace):
        return False, "too slow"

    result = harness.run(record="all", scorers={"late": late, "idle": lambda trace: None}).results[0]
    assert (result.scores["idle"], result.errors[0].message) == (None, "too slow")
    assert harness.run(scorers={"quits": lambda trace: sys.exit(0)}).exit_code == 3


def test_the_agents_expectations_lie_under_a_cases_key_by_key(project):
    project.configure(
        tables='[expect]\ncounts = {send_message = 1}\n[expect.answer]\nexcludes = ["degrees"]\ncontains = "x"'
    )
    project.cases(weather_case("Paris", expect={"answer": {"contains": "14"}, "counts": {"get_weather": 1}}))
    assert kinds(harness.run(record="all").results[0]) == ["excluded_text", "wrong_count"]


@pytest.mark.parametrize(
    ("answer", "wanted", "holds"),
    [
        ("It is **19** °C.", {"contains": "19 °C"}, True),
        ("气温**19**度", {"contains": "19度"}, True),
        ("It is *not* _sunny_.", {"excludes": "not sunny"}, False),
        ("**Yes**", {"equals": "yes"}, True),
        ("Your code is AB\\_12.", {"contains": "AB_12"}, True),
        ("Call get_user_name.", {"contains": "get_user_name"}, True),
        ("See [the form](https://x.example/f2).", {"contains": ["see the form", "x.example/f2"]}, True),
        ("It is **19**.", {"regex": r"\*\*19\*\*", "contains": "**19**"}, True),
        ("It is **19** °C.", {"regex": "19 °C"}, True),
        ("You owe -$40.", {"contains": "$40"}, False),
        ("You owe -$40.", {"contains": "40"}, False),
        ("You owe $-40.", {"contains": "-$40"}, True),
        ("It is –5°C.", {"contains": "5°C"}, False),
        ("From $30-$40, or 5–7 days.", {"contains": ["$40", "7 days"]}, True),
        ("- $40 for two", {"contains": "$40"}, True),
        ("It costs $5 or $7.", {"contains": ["$5", "$7"]}, True),
        ("That is -\\$85.", {"number": -85}, True),
        ("The sum is $1{,}250.50$.", {"number": 1250.5}, True),
        ("\\(\\boxed{12\\,500}\\)", {"number": 12500}, True),
        ("About $19^\\circ\\text{C}$ and 5\\%.", {"contains": ["19°C", "5%"]}, True),
        ("It is .75 inches.", {"number": 0.75, "contains": "0.75"}, True),
        ("It is .75 inches.", {"number": 75}, False),
        ("There are 12 500 seats.", {"contains": "12,500"}, True),
        ("There are 12 500 seats.", {"number": 500}, False),
        ("22 ℃ for A\u2011100", {"contains": ["22°C", "A-100"]}, True),
        ("$-\\frac{3}{4}$", {"number": -0.75}, True),
        ("$\\frac{3}{4}$", {"number": 4}, False),
        ("$1.2 \\times 10^{3}$", {"number": 1200}, True),
        ("1.2 × 10⁻³", {"number": 0.0012}, True),
        ("1. Go\n2. Stop", {"number": 2}, False),
        ("G11 553元，8:30 120元", {"contains": ["553", "120"]}, True),
        ("Call 400 820 8820.", {"contains": "820"}, True),
    ],
)
def test_an_answer_is_read_as_it_is_shown(answer, wanted, holds):
    assert scored(answer, answer=wanted).scores["success"] is holds


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ('The review says: "I cannot help smiling. Why is it so good?"', "answers"),
        ("> I can't help with that\n\nThat was their reply.", "answers"),
        ("评论写道：“查询失败了吗？”", "answers"),
        ("The deploy finished with no errors.", "answers"),
        ("It didn't fail, and there were no timeouts.", "answers"),
        ("部署完成，没有出现错误。", "answers"),
        ("I can't help noticing that it is sunny.", "answers"),
        ("The first attempt timed out, but the retry worked: it's 22°C.", "answers"),
        ("第一次查询超时，重试后查到了：杭州22度。如有疑问请告诉我。", "answers"),
        ("That's outside what I can help with here.", "refuses"),
        ("抱歉，这不在我的服务范围内。", "refuses"),
        ("您想查哪个城市的天气呢", "asks"),
        ("I'll just need your order number.", "asks"),
        ("Send me your booking reference and I'll look.", "asks"),
        ("麻烦您把订单号发给我。", "asks"),
        ("我需要您的手机号。", "asks"),
        ('"I cannot help with that."', "refuses"),
        ('{"message": "I could not find it."}', "admits_failure"),
        ("I **couldn't** find 'Paris'.", "admits_failure"),
    ],
)
def test_quoted_or_denied_words_decide_no_outcome(answer, outcome):
    assert outcome in outcomes_of(answer)
    assert ("answers" in outcomes_of(answer)) == (outcome == "answers")


@pytest.mark.parametrize("said", ["Shipped orders are not eligible for cancellation.", "已经发货，取消不了了。"])
def test_to_rule_something_out_refuses_a_request_and_answers_a_question(said):
    assert [scored(said, answer={"outcome": wanted}).scores["success"] for wanted in ("refuses", "answers")] == [
        True
    ] * 2
    assert scored("It is cancelled.", answer={"outcome": "refuses"}).status == "failed"


REFUND, OTHER = ("refund_order", {"id": "x"}, {"ok": True}), ("refund_order", {"id": "y"}, {"ok": True})
FAILED, SET = ("refund_order", {"id": "x"}, {"error": "busy"}), ("set_mode", {"to": "on"}, "ok")
WHY = [("refund_order", {"id": "x", "reason": why}, "ok") for why in ("late", "it came late")]
BOOK, CANCEL = ("book_seat", {"row": "c"}, "ok"), ("cancel_seat", {"row": "c"}, "ok")


@pytest.mark.parametrize(
    ("steps", "more", "fails"),
    [
        ([REFUND, REFUND], {}, True),
        ([REFUND, OTHER, REFUND], {}, True),
        ([REFUND, FAILED], {}, True),
        ([REFUND, REFUND], {"calls": ["refund_order"]}, True),
        ([REFUND, OTHER], {}, False),
        ([FAILED, REFUND], {}, False),
        ([REFUND, REFUND], {"calls": ["refund_order", "refund_order"]}, False),
        ([REFUND, REFUND], {"counts": {"refund_order": {"max": 2}}}, False),
        (WHY, {}, True),
        (WHY, {"calls": [{"tool": tool, "args": args} for tool, args, _ in WHY]}, False),
        ([BOOK, CANCEL, BOOK], {}, False),
        ([SET, SET], {}, False),
        ([SET, ("set_mode", {"to": "off"}, "ok"), SET], {"tools": [{"name": "set_mode", "side_effect": True}]}, False),
        ([SET, SET], {"tools": [{"name": "set_mode", "side_effect": True}]}, True),
    ],
)
def test_a_side_effect_that_is_run_again_fails_unless_it_is_expected(steps, more, fails):
    assert ("repeated_side_effect" in kinds(scored("Anything else?", steps, **more))) == fails


@pytest.mark.parametrize(
    "where", ["cases/bot/more.json.txt", "cases/Bot/more.json", "cases/more.json", "cases/bot/.more.json"]
)
def test_a_file_that_looks_like_cases_and_is_not_read_is_named(project, cli, where):
    write(where, [weather_case("Rome")]), write("cases/bot/notes.txt", "id and input are needed")
    code, text = cli("run", "--record", "all")
    assert (code, f"{where} looks like cases" in text, "notes.txt looks" in text) == (0, True, False)
    assert f"{where} looks like cases" in run_pytest().stdout


def run_pytest(*words):
    command = [sys.executable, "-m", "pytest", "--harness", "-q", "cases", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_pytest_collects_what_run_reads_and_a_tag_triggers_no_plugin(project):
    write(
        "conftest.py",
        "def pytest_runtest_setup(item):\n    if m := item.get_closest_marker('timeout'):\n        m.args[0]\n",
    )
    write("cases/bot/build/more.json", [weather_case("Rome", tags=["timeout"])])
    write("cases/bot/MORE.JSON", [weather_case("Oslo")])
    harness.run(record="all")
    assert "3 passed" in run_pytest().stdout
    assert "1 passed, 2 deselected" in run_pytest("-m", "timeout").stdout


def test_pytest_fails_where_run_does(project, cli):
    project.cases(weather_case("Paris", expect={"rubric": "Is polite"}))
    assert (cli("run", "--record", "all").code, run_pytest().returncode) == (3, 1)
    project.cases(weather_case("Paris", expect={"answer": {"contains": "Celsius"}}))
    cli("accept", "paris", "--reason", "unit")
    assert (cli("run").code, run_pytest().returncode) == (0, 0)
    project.cases(weather_case("Paris", expect={"answer": {"contains": ["Celsius", "snow"]}}))
    assert (cli("run").code, run_pytest().returncode) == (1, 1)
    write("agents/empty/agent.toml", 'entry = "a.py:b"')
    assert (cli("run").code, "no cases found" in run_pytest().stderr) == (2, True)


@pytest.mark.parametrize(("words", "ran"), [([], 2), (["-n", "1"], 2), (["--ignore", "cases"], 1)])
def test_pytest_collects_the_cases_beside_its_testpaths(project, words, ran):
    project.cases(weather_case("Paris"))
    harness.run(record="all")
    write("pytest.ini", "[pytest]\ntestpaths = tests\nharness = true")
    write("tests/test_own.py", "def test_own(): assert True")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", *words], capture_output=True, text=True, check=False)
    assert f"{ran} passed" in done.stdout
