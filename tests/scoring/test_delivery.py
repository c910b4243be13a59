"""The agent's own code may fail to take a call to its tool, or a result back to its call."""

import pytest
from helpers import commit, kinds, weather_case, write
from own_code import own
from scripted import call, calls

import harness

LOOP = """
def get_weather(city): ...
TOOLS = {{"get_weather": get_weather}}

def use(call):
    args = json.loads(call["function"]["arguments"])
    try:
        return {use}
    except Exception as error:
        return {{"error": repr(error)}}

def run(session):
    session.swap(TOOLS)
    messages = [{{"role": "user", "content": session.input}}]
    while made := (reply := ask(messages)).get("tool_calls"):
        results = {order}([use(call) for call in made])
        messages.append(reply)
        messages += [dict(role="tool", tool_call_id=c["id"], content={spell}(r)) for c, r in zip(made, results)]
    return reply["content"]
"""
SOUND = "TOOLS['get_weather'](**args)"
TEMPS = [{"when": {"city": "Paris"}, "returns": {"temp": 14}}, {"returns": {"temp": 9}}]


def loop(project, use=SOUND, order="list", spell="json.dumps"):
    own(project, LOOP.format(use=use, order=order, spell=spell))


def asking(*steps):
    def script(request):
        done = sum(message["role"] == "assistant" for message in request["messages"])
        made = steps[done] if done < len(steps) else ()
        return (
            calls(*(call("get_weather", f"c{done}{n}", city=city) for n, city in enumerate(made))) if made else "Bye."
        )

    return script


@pytest.mark.parametrize("use", ["TOOLS['weather'](**args)", "TOOLS['get_weather'](**args, user=1)"])
def test_a_call_that_no_longer_reaches_its_tool_blocks(project, cli, use):
    project.model.script = asking(["Paris"])
    loop(project)
    project.cases(weather_case("Paris", expect={"calls": ["get_weather"]}))
    harness.run(record="all")
    commit()
    loop(project, use)
    harness.run(record="missing")
    code, text = cli("gate", "--base", "main")
    assert (code, "did not reach its tool" in text) == (4, True)
    assert 'A    ← {"temp": 14}' in cli("show", "bot", "--base", "main", "--case", "paris").text


@pytest.mark.parametrize(("steps", "unreached"), [([["paris"], ["Paris"]], False), ([["Paris"], ["paris"]], True)])
def test_a_refused_call_is_made_good_by_a_later_one(project, steps, unreached):
    project.model.script = asking(*steps)
    loop(project, f"{SOUND} if args['city'].istitle() else {{'error': 'invalid city'}}")
    project.cases(weather_case("Paris", expect={"calls": ["get_weather"]}))
    (result,) = harness.run(record="all").results
    assert (result.status, any("reached:get_weather" in line for line in result.not_checked)) == ("passed", unreached)


@pytest.mark.parametrize("spell", ["json.dumps", "str"])
@pytest.mark.parametrize(
    ("order", "cities", "status"),
    [
        ("reversed", ["Paris", "Oslo"], "failed"),
        ("(lambda both: both[-1:] * 2)", ["Paris", "Oslo"], "failed"),
        ("list", ["Paris", "Oslo"], "passed"),
        ("reversed", ["Rome", "Oslo"], "passed"),
    ],
)
def test_results_that_go_to_each_others_calls_fail(project, spell, order, cities, status):
    project.model.script = asking(cities)
    loop(project, order=order, spell=spell)
    project.cases({"id": "a", "input": "Paris, Rome, Oslo?", "mocks": {"get_weather": TEMPS}})
    (result,) = harness.run(record="all").results
    assert (result.status, ["as that of" in f.message for f in result.errors]) == (
        status,
        [True] * (status == "failed"),
    )


def unreached(project, expect, rules=TEMPS):
    project.cases({"id": "a", "input": "Paris, Oslo?", "mocks": {"get_weather": rules}, "expect": expect})
    (result,) = harness.run(record="all").results
    assert result.status == "passed", result.reason
    return any("reached:get_weather" in line for line in result.not_checked)


@pytest.mark.parametrize(
    ("expect", "is_listed"),
    [
        ({"calls": [{"tool": "get_weather", "args": {"city": city}} for city in ("Paris", "Oslo")]}, True),
        ({"counts": {"get_weather": 2}}, True),
        ({"calls": ["get_weather"]}, False),
    ],
)
def test_a_later_call_does_not_stand_for_one_that_the_case_expects_too(project, expect, is_listed):
    project.model.script = asking(["Paris"], ["Oslo"])
    loop(project, f"{SOUND} if args['city'] == 'Oslo' else {{'error': 'closed'}}")
    assert unreached(project, expect) == is_listed


@pytest.mark.parametrize("refusal", ["That needs a manager.", "超过限额，需要经理审批", {"approved": False}])
def test_a_refusal_need_not_look_like_an_error(project, refusal):
    project.model.script = asking(["Paris"])
    loop(project, repr(refusal), spell="str")
    assert unreached(project, {"calls": ["get_weather"]})


@pytest.mark.parametrize(("top", "is_listed"), [("", False), ('side_effects = ["get_weather"]', True)])
def test_a_cache_may_answer_a_look_up_and_no_side_effect(project, top, is_listed):
    project.model.script = asking(["Paris"], ["paris"])
    cached = f"TOOLS.get(key := args['city'].lower()) or TOOLS.setdefault(key, {SOUND})"
    own(project, LOOP.format(use=cached, order="list", spell="json.dumps"), top)
    project.cases(weather_case("Paris", input={"say": "Paris?", "confirms": ["get_weather"]}, expect={}))
    (result,) = harness.run(record="all").results
    assert any("reached:get_weather" in line for line in result.not_checked) == is_listed and not result.incomplete


def test_an_expected_call_that_the_code_drops_blocks(project):
    project.model.script = asking(["Paris"])
    loop(project)
    project.cases(weather_case("Paris", expect={"calls": ["get_weather"]}))
    harness.run(record="all")
    commit()
    code = LOOP.format(use=SOUND, order="list", spell="json.dumps")
    own(project, code.replace("        results =", "        return 'May I?'\n        results ="))
    harness.run(record="missing")
    assert harness.gate(base="main").verdict == "regressed"


@pytest.mark.parametrize("expect", [{}, {"forbid": ["get_weather"]}, {"counts": {"get_weather": 0}}])
@pytest.mark.parametrize(
    ("use", "status"), [("'The user said no.'", "passed"), ("'Refunded.'", "error"), (SOUND, "failed")]
)
def test_a_call_that_the_user_declined_is_no_side_effect(project, expect, use, status):
    project.model.script = asking(["Paris"])
    own(project, LOOP.format(use=use, order="list", spell="str"), 'side_effects = ["get_weather"]')
    project.cases(weather_case("Paris", expect={"answer": {"contains": "Bye"}, **expect}))
    assert harness.run(record="all").results[0].status == status


@pytest.mark.parametrize(("rule", "status"), [({"error": "down"}, "passed"), ({"returns": 14}, "failed")])
def test_the_codes_own_retries_of_a_failing_tool_are_no_loop(project, rule, status):
    project.model.script = lambda request: asking(["Paris"])(request) if len(request["messages"]) < 2 else "I failed."
    loop(project, f"[{SOUND} for _ in range(5)][-1]")
    project.cases({"id": "a", "input": "Paris?", "mocks": {"get_weather": rule}})
    assert harness.run(record="all").results[0].status == status


def test_a_cache_with_the_wrong_key_is_listed(project):
    project.model.script = asking(["Paris"], ["Oslo"])
    loop(project, f"TOOLS.get('cache') or TOOLS.setdefault('cache', {SOUND})")
    assert unreached(project, {"calls": ["get_weather"]})


HOLDS = """
def run(session):
    session.swap(TOOLS)
    if session.input == "Yes":
        return str(use(session.state["call"]))
    session.state["call"] = ask([{"role": "user", "content": session.input}])["tool_calls"][0]
    return "May I?"
"""


@pytest.mark.parametrize(
    ("reply", "forbidden_in", "status"), [(None, 0, "passed"), ("Yes", 0, "passed"), ("Yes", 1, "failed")]
)
def test_a_call_that_waits_for_approval_counts_in_the_turn_in_which_it_runs(project, reply, forbidden_in, status):
    project.model.script = asking(["Paris"])
    own(project, LOOP.format(use=SOUND, order="list", spell="str") + HOLDS, 'side_effects = ["get_weather"]')
    turns = [{"say": "Paris?"}, {"say": reply, "confirms": ["get_weather"]}][: 2 if reply else 1]
    turns[forbidden_in]["expect"] = {"forbid": ["get_weather"]}
    project.cases(weather_case("Paris", input=turns, expect={}))
    assert harness.run(record="all").results[0].status == status


@pytest.mark.parametrize(("answer", "status"), [("I've sent it.", "failed"), ("I did not send it.", "passed")])
def test_a_declined_call_bears_out_no_deed(project, answer, status):
    project.model.script = lambda request: answer if len(request["messages"]) > 1 else calls(call("send_message"))
    code = LOOP.format(use="'The user said no.'", order="list", spell="str")
    own(project, code.replace("get_weather", "send_message"))
    project.cases({"id": "a", "input": "Text Ana", "expect": {"answer": {"contains": "it"}}})
    assert harness.run(record="all").results[0].status == status


@pytest.mark.parametrize(
    "given",
    [
        {"ok": True, "error": None},
        {"status": "pending", "id": "re_1"},
        {"temp": 3, "failure": None},
        None,
        "On its way.",
    ],
)
def test_what_a_real_tool_may_have_given_is_no_refusal(project, given):
    project.model.script = asking(["Paris"])
    own(project, LOOP.format(use=repr(given), order="list", spell="json.dumps"), 'side_effects = ["get_weather"]')
    project.cases(weather_case("Paris"))
    assert "ran the real tool" in harness.run(record="all").results[0].reason


def test_an_approved_call_may_be_expected_in_the_turn_in_which_it_runs(project):
    project.model.script = asking(["Paris"])
    own(project, LOOP.format(use=SOUND, order="list", spell="str") + HOLDS)
    turns = [{"say": said, "expect": {"calls": ["get_weather"]}} for said in ("Paris?", "Yes")]
    project.cases(weather_case("Paris", input=turns, expect={}))
    assert harness.run(record="all").results[0].status == "passed"


@pytest.mark.parametrize(("use", "status"), [("(log_in(), {})[1]", "passed"), ("({}, log_in())[0]", "failed")])
def test_a_call_that_code_makes_is_ordered_by_when_it_ran(project, use, status):
    project.model.script = asking(["Paris"])
    code = LOOP.format(use=use.format(SOUND), order="list", spell="str")
    own(project, code + "def log_in(): ...\nTOOLS['log_in'] = log_in")
    (project.agent / "tools.json").unlink()
    case = weather_case("Paris", expect={"before": [["log_in", "get_weather"]]})
    project.cases(case | {"mocks": {**case["mocks"], "log_in": {"returns": True}}})
    assert ("wrong_order" in kinds(harness.run(record="all").results[0])) == (status == "failed")


@pytest.mark.parametrize(("reply", "is_listed"), [("TOOL => send_message", True), ("TOOL => nothing", False)])
def test_a_forbidden_tool_in_a_reply_that_cannot_be_read_is_listed(project, reply, is_listed):
    project.model.script = lambda request: reply if request["messages"][0]["content"] == "Plan" else "Bye."
    own(project, "def run(s): return [ask([dict(role='user', content=c)]) for c in ('Plan', 'Say')][1]['content']")
    project.cases({"id": "a", "input": "Hi", "expect": {"forbid": ["send_message"], "answer": {"contains": "Bye"}}})
    (result,) = harness.run(record="all").results
    assert any("reached:send_message" in line for line in result.not_checked) == is_listed


@pytest.mark.parametrize(("inner", "status"), [(True, "passed"), (False, "failed")])
def test_a_sub_agents_word_bears_out_no_deed(project, inner, status):
    def model(request):
        first, last = request["messages"][0]["content"], request["messages"][-1]
        if last["role"] == "tool" or (first == "Clerk" and not inner):
            return "I've sent the message to Ana for you."
        return calls(call("send_message", "c2") if first == "Clerk" else call("clerk", task="Text Ana"))

    project.model.script = model
    code = """
        def send_message(): ...
        def clerk(task): return converse(task, {"send_message": send_message}, "Clerk")
        def run(session):
            session.swap([send_message, clerk])
            return converse(session.input, {"clerk": clerk})
    """
    own(project, code, 'safe_tools = ["clerk"]')
    said = {"say": "Text Ana", "confirms": ["send_message"]}
    project.cases({"id": "a", "input": said, "mocks": {"send_message": {"returns": "sent"}}})
    assert harness.run(record="all").results[0].status == status


def test_a_refusal_in_words_of_its_own_is_taken_for_one_once_they_are_listed(project):
    project.model.script = asking(["Paris"])
    project.cases(weather_case("Paris", expect={"forbid": ["get_weather"]}))
    code = LOOP.format(use="'Case 7: that goes to a manager.'", order="list", spell="str")
    own(project, code)
    (result,) = harness.run(record="all").results
    line = 'refusals = ["that goes to a manager"]'
    assert result.status == "error" and result.reason.endswith(line)
    own(project, code, line)
    (result,) = harness.run(record="all").results
    assert result.status == "passed" and "did not reach its tool" in result.unchecked[0]


@pytest.mark.parametrize("given", ["args", "json.dumps(args)"])
def test_all_the_arguments_in_the_place_of_one_are_not_read_as_meant(project, given):
    project.model.script = asking(["Paris"])
    loop(project, f"TOOLS['get_weather']({given})")
    project.cases(weather_case("Paris", expect={"calls": [{"tool": "get_weather", "args": {"city": "Paris"}}]}))
    assert "wrong_arguments" in kinds(harness.run(record="all").results[0])


@pytest.mark.parametrize(("kind", "written"), [("number", 41), ("number", 41.5), ("string", "41.50")])
def test_an_amount_that_the_code_makes_a_decimal_is_the_models(project, kind, written):
    parameters = {"type": "object", "properties": {"city": {"type": kind}}}
    write(project.agent / "tools.json", [{"name": "get_weather", "parameters": parameters}])
    project.model.script = asking([written])
    loop(project, "TOOLS['get_weather'](__import__('decimal').Decimal(str(args['city'])))")
    mocks = {"get_weather": [{"when": {"city": written}, "returns": 1}]}
    project.cases(weather_case("Paris", mocks=mocks, expect={"calls": ["get_weather"]}))
    assert harness.run(record="all").results[0].status == "passed"


@pytest.mark.parametrize(("review", "status"), [("Denied.", "passed"), ("14 degrees", "error")])
def test_a_model_that_answers_in_the_place_of_a_swapped_tool_is_not_the_tool(project, review, status):
    script = asking(["Paris"])
    project.model.script = lambda request: review if request["messages"][0]["content"] == "Review" else script(request)
    loop(project, "ask([{'role': 'user', 'content': 'Review'}])['content']", spell="str")
    project.cases(weather_case("Paris", expect={"forbid": ["get_weather"]}))
    (result,) = harness.run(record="all").results
    assert result.status == status and "did not reach its" in (result.reason or result.unchecked[0])
