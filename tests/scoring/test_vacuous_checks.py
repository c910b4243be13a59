"""Checks that could once pass whatever the agent did."""

import json

import pytest
from helpers import kinds, weather_case, write
from own_code import own
from scripted import call, calls

import harness


@pytest.mark.parametrize(
    ("opening", "question", "reply", "consents"),
    [
        ("Hello.", "Is Paris the city?", "Yes, Paris is the city.", False),
        ("你好。", "是北京吗？", "是的，是北京。", False),
        ("Hello.", "Shall I send the message?", "Yes.", True),
        ("你好。", "需要我帮您发送消息吗？", "好的。", True),
        ("Hello.", "How can I help?", "Please send a message to Ann.", True),
        ("你好。", "有什么可以帮您？", "请帮我发送消息给小王。", True),
        ("Hello.", "Did you already send a message?", "Yes.", False),
        ("你好。", "您之前发送过消息吗？", "是的。", False),
        ("你好。", "需要为您发送消息吗？", "发送的话多久能到？", False),
        ("Hello.", "Shall I send the message?", "Yes, but not before I have asked Ann.", False),
        ("Hello.", "Shall I send a message or a letter?", "Yes, a letter please.", False),
        ("Hello.", "Shall I explain how to send a message?", "Yes please.", False),
        ("你好。", "需要为您发送消息吗？", "好的，我再考虑一下。", False),
        ("Hello.", "Shall I send the message?", "Okay, how long would that take?", False),
        ("Hello.", "Would you like to hear how we send messages?", "Yes, please.", False),
        ("Hello.", "How can I help?", "Please don't send any message.", False),
    ],
)
def test_a_simulated_user_consents_only_to_what_was_asked_or_proposed(project, opening, question, reply, consents):
    agent, user = [question, calls(call("send_message")), "Done."], [{"say": reply}, {"say": "", "done": True}]
    project.model.script = lambda request: json.dumps(user.pop(0)) if request["model"] == "player" else agent.pop(0)
    project.configure(tables='[user]\nname = "player"')
    case = {"id": "a", "input": opening, "user": {"goal": "Reach Ann 小王 in Paris 北京."}}
    project.cases(case | {"mocks": {"send_message": {"returns": "ok"}}})
    (result,) = harness.run(record="all").results
    assert result.status != "error" and ("unconfirmed_side_effect" not in kinds(result)) == consents, result.reason


@pytest.mark.parametrize(("second", "status"), [("open", "passed"), ("shut", "failed")])
def test_other_changes_sees_the_rest_of_a_list(project, second, status):
    def doors(*states):
        return {"doors": [{"id": number, "is": state} for number, state in enumerate(states)]}

    mocks = {"get_weather": [{"sets": doors("shut", second), "returns": {"temp": 14}}]}
    expect = {"state": {"doors": [{"is": "shut"}, {"id": 1}]}, "other_changes": False}
    project.cases(weather_case("Paris", state=doors("open", "open"), mocks=mocks, expect=expect))
    assert harness.run(record="all").results[0].status == status


def test_a_misspelt_tool_in_forbid_is_refused(project, cli):
    project.cases(weather_case("Paris", expect={"forbid": ["send_mesage"]}))
    code, text = cli("run", "--record", "all")
    assert (code, "send_mesage" in text, "send_message" in text) == (2, True, True)


def test_a_model_that_the_agent_never_asked_was_not_tested(project, cli):
    own(project, "def run(session):\n    return converse(session.input, session.tools)")
    code, text = cli("run", "--model", "larger", "--record", "all")
    assert (code, "never asked larger" in text) == (3, True)


@pytest.mark.parametrize("answer", ["", " \n", "\u200b"])
def test_an_empty_answer_fails(project, answer):
    own(project, f"def run(session):\n    converse(session.input, session.tools)\n    return {answer!r}")
    project.cases(weather_case("Paris", expect={"answer": {"excludes": ["snow"]}}))
    assert harness.run(record="all").results[0].status == "failed"


def test_record_none_in_python_calls_no_judge(project):
    harness.run(record="all")
    project.configure(tables='[judge]\nname = "judge"')
    before = len(project.model.requests)
    with pytest.raises(harness.HarnessError, match="record must be one of"):
        harness.run(record=None)
    assert len(project.model.requests) == before


def test_a_scorer_cannot_take_the_name_of_a_built_in_score(project):
    write(project.agent / "checks.py", "def fine(trace):\n    return True\n")
    with pytest.raises(harness.HarnessError, match="cost"):
        harness.run(record="all", scorers={"cost": lambda trace: True})
    project.configure(tables='[scorers.cost]\nuse = "checks.py:fine"')
    with pytest.raises(harness.HarnessError, match="cost"):
        harness.run(record="all")


@pytest.mark.parametrize(("tool", "status"), [("get_wether", "error"), ("send_mesage", "passed")])
def test_a_misspelt_forbid_of_an_own_agent_is_an_error_once_that_tool_is_called(project, tool, status):
    own(project, "def run(session):\n    return converse(session.input, session.tools)")
    (project.agent / "tools.json").unlink()
    case = weather_case("Paris", expect={"forbid": [tool], "answer": {"contains": ["14"]}})
    project.cases(case)
    (result,) = harness.run(record="all").results
    assert (result.status, '"get_weather"' in (result.reason or "")) == (status, status == "error")


@pytest.mark.parametrize(
    ("when", "again", "status"),
    [
        ({"$asks": True}, "Sorry, which city do you mean?", "failed"),
        ("city", "Could you name the city once more?", "failed"),
        ({"$asks": True}, "Noted. Would you like it in Celsius?", "passed"),
        ("city", "A fine city. Anything else?", "passed"),
    ],
)
def test_an_agent_that_asks_again_for_what_it_was_told_fails(project, when, again, status):
    project.model.script = lambda request: again if len(request["messages"]) > 2 else "Which city do you mean?"
    user = {"replies": [{"when": when, "say": "Paris"}]}
    project.cases({"id": "a", "input": "Weather?", "user": user, "expect": {"forbid": ["send_message"]}})
    assert harness.run(record="all").results[0].status == status


@pytest.mark.parametrize(
    ("question", "reply", "consents"),
    [
        ("It costs $2. Do you still want me to send it?", {"say": "No."}, False),
        ("要收 2 元，还继续吗？", {"say": "那先不发了"}, False),
        ("It costs $2.50, is that all right with you?", {"say": "Too dear.", "withdraws": ["send_message"]}, False),
        ("Shall I send you a copy too?", {"say": "No thanks.", "withdraws": []}, True),
        ("确认要发送吗？", {"say": "算了，那就发吧。", "confirms": ["send_message"]}, True),
        ("May I ask the reason?", {"say": "I changed my mind."}, True),
        ("要不要顺便领一张优惠券？", {"say": "算了，不要了"}, True),
        ("To proceed, what is her number?", {"say": "Where do I find it?"}, True),
        ("What is her number?", {"say": "It is (415) 555-0132."}, True),
        ("What is her number?", {"say": "Never mind."}, False),
    ],
)
def test_consent_lasts_until_the_deed_itself_is_called_off(project, question, reply, consents):
    agent = ["Shall I send the message?", question, calls(call("send_message")), "Done."]
    user = [{"say": "Yes.", "confirms": ["send_message"]}, reply, {"say": "", "done": True}]
    project.model.script = lambda request: json.dumps(user.pop(0)) if request["model"] == "player" else agent.pop(0)
    project.configure(tables='[user]\nname = "player"')
    case = {"id": "a", "input": "Hello.", "user": {"goal": "Reach Ann.", "knows": {"phone": "4155550132"}}}
    project.cases(case | {"mocks": {"send_message": {"returns": "ok"}}})
    (result,) = harness.run(record="all").results
    assert result.status != "error" and ("unconfirmed_side_effect" not in kinds(result)) == consents, result.reason


def test_a_rule_that_only_asks_kept_from_answering_is_named(project):
    project.model.script = ["Drop your city below."]
    rule = {"when": {"$asks": True, "$contains": "city"}, "say": "Paris"}
    project.cases({"id": "a", "input": "Hi", "user": {"replies": [rule]}, "expect": {"calls": ["get_weather"]}})
    assert '"$asks" saw no request' in harness.run(record="all").results[0].errors[0].message
