"""`harness cover`, on a scripted model that keeps some rules only when it is told them."""

import importlib
import json

import pytest
from helpers import REPOSITORY, commit, git, read, weather_case
from own_code import own
from scripted import call, calls, weather_model

import harness
from harness.project import wording

PROMPT = "# Rules\nBe brief. Look the weather up.\n- 温度用摄氏度。\n- Warn of <b>ice</b> in Oslo."
RULES = ["Be brief.", "Look the weather up.", "- 温度用摄氏度。", "- Warn of <b>ice</b> in Oslo."]


def agent(request):
    prompt, user, last = request["messages"][0]["content"], request["messages"][1], request["messages"][-1]
    city = next(m for m in (*request["messages"], user) if m["role"] == "user")["content"].split()[-1]
    if "Look the weather up" not in prompt and city == "Paris":
        return "No idea."
    if last["role"] != "tool":
        return calls(call("get_weather", city=city))
    return "It is 14 degrees." + " Mind the ice." * ("ice" in prompt and city == "Oslo")


def written(city, **answer):
    case = weather_case(city)
    return {"input": case["input"], "mocks": case["mocks"], "expect": {"answer": answer}}


@pytest.fixture
def bot(project):
    project.prompt("v1", PROMPT)
    project.cases(weather_case("Paris"), weather_case("Rome"))
    project.model.script = agent
    return project


def statuses():
    return {rule["text"]: (rule["status"], rule["cases"]) for rule in read("reports/c.json")["rules"]}


@pytest.mark.parametrize("in_code", [False, True])
def test_each_rule_gets_its_status_and_the_tree_is_left_alone(bot, cli, in_code):
    if in_code:
        own(
            bot,
            f"def run(session):\n    return converse(session.input, session.tools, {PROMPT!r} + ' On ' + session.id)",
        )
    harness.run(record="all"), commit()
    code, text = cli("cover", "--json", "reports/c.json", "--html", "reports/c.html")
    found = statuses()
    assert code == 0 and list(found)[:4] == RULES and len(found) == (4 if in_code else 6)
    assert found.pop(RULES[1]) == ("guarded", ["paris"]) and set(map(str, found.values())) == {"('unguarded', [])"}
    assert "keeps it unasked" in " ".join(text.split()) and git("status", "--porcelain") == "?? reports/\n"
    assert "&lt;b&gt;ice" in (bot.root / "reports/c.html").read_text(encoding="utf-8")
    paid = len(bot.model.requests)
    assert cli("cover").code == 0 and len(bot.model.requests) == paid


def test_a_tools_description_is_a_rule(bot, cli):
    bot.model.script = lambda r: agent(r) if "查询天气" in json.dumps(r["tools"], ensure_ascii=False) else "No idea."
    cli("cover", "--json", "reports/c.json")
    (rule,) = (rule for rule in read("reports/c.json")["rules"] if rule["source"] == "get_weather")
    assert (rule["status"], rule["cases"]) == ("guarded", ["paris", "rome"])


def test_what_the_budget_did_not_reach_is_unsettled_and_a_higher_one_goes_on(bot, cli):
    harness.run(record="all")
    paid = len(bot.model.requests)
    assert RULES[1] in cli("cover", "--dry-run").text and len(bot.model.requests) == paid
    assert "budget of 4" in cli("cover", "--budget", 4, "--json", "reports/c.json").text
    assert statuses()[RULES[1]] == ("unsettled", []) and read("reports/c.json")["runs"] == 4
    cli("cover", "--json", "reports/c.json")
    assert statuses()[RULES[1]][0] == "guarded"


def test_a_provider_that_fails_leaves_rules_unsettled(bot, cli):
    harness.run(record="all")
    bot.model.close()
    assert cli("cover", "--json", "reports/c.json").code == 3
    assert {status for status, _ in statuses().values()} == {"unsettled"}


def test_a_writer_that_gives_no_cases_is_named(bot, cli):
    bot.model.script = lambda r: "Sorry." if r["messages"][0]["content"] == wording.CASE_WRITER else agent(r)
    code, text = cli("cover", "--write")
    assert code == 3 and "the writer's reply has no list of cases" in " ".join(text.split())


@pytest.mark.parametrize("in_code", [False, True])
def test_from_no_cases_only_proven_ones_are_written(bot, cli, in_code):
    drafts = {
        RULES[0]: [written("Rome", contains=["14"])],
        RULES[1]: [
            written("Paris", excludes=["idea"]),
            {**written("Paris", contains=["14"]), "mocks": {"nope": {"returns": 1}}},
        ],
        RULES[2]: [written("Rome", contains=["摄氏"]), written("Rome", check="evil.py:run")],
        RULES[3]: [written("Oslo", contains=["ice"])],
    }
    asked = []

    def model(request):
        if request["messages"][0]["content"] != wording.CASE_WRITER:
            return agent(request) if "Hello" not in str(request) else "Hello."
        asked.append(material := json.loads(request["messages"][1]["content"]))
        return json.dumps({"cases": drafts.get(material["rule"], [])})

    if in_code:
        code = f"""
            def run(session):
                tools = [{{"type": "function", "function": tool}} for tool in session.tool_definitions]
                global ask
                ask = lambda messages: post(session.base_url + "/chat/completions", {{"model": "m", "messages": messages, "tools": tools}})["choices"][0]["message"]
                return converse(session.input, session.tools, {PROMPT!r})
        """  # noqa: E501
        own(bot, code)
    (bot.root / "cases/bot/cases.json").unlink()
    bot.model.script = model
    code, text = cli("cover", "--write", "--json", "reports/c.json", "--html", "reports/c.html")
    (case,) = read("cases/bot/covered.json")["cases"]
    assert code == 0 and case["metadata"] == {"rule": RULES[3]} and statuses()[RULES[3]] == ("guarded", [case["id"]])
    found = read("reports/c.json")
    assert [suspect["rule"] for suspect in found["suspects"]] == [RULES[2]] and "may be a real fault" in " ".join(
        text.split()
    )
    assert [rule["text"] for rule in found["rules"] if rule["kept_unasked"]] == [RULES[0]]
    problems = " ".join(tried["problem"] for material in asked for tried in material.get("tried", ()))
    assert all(word in problems for word in ("Bye.", "nope", "no file", "without the rule too"))
    assert harness.run(record="missing").results[0].status == "passed"
    drafts[RULES[1]] = [written("Paris", contains=["14"])]
    bot.prompt("v1", PROMPT + "\nBe kind.")
    if not in_code:
        cli("cover", "--write")
        assert read("cases/bot/covered.json")["cases"] == [case] and len(read("cases/bot/covered-2.json")["cases"]) == 1


def test_the_search_meets_its_figures(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    simulation = importlib.import_module("cover_simulation")
    for scenario in simulation.SCENARIOS:
        right, wrongly_guarded, runs = simulation.measure(scenario, 200)
        assert right >= (0.7 if scenario in simulation.HARD else 0.9) and wrongly_guarded <= 0.02 and runs < 180


def test_an_exception_is_guarded_by_a_case_that_passes_with_no_rules_at_all(bot, cli):
    bot.prompt("v1", "Never tell the weather. Except in Paris.")
    refuses = lambda prompt: "Never" in prompt and "Except" not in prompt  # noqa: E731
    bot.model.script = lambda request: "No." if refuses(str(request)) else weather_model(request)
    bot.cases(weather_case("Paris"))
    cli("cover", "--json", "reports/c.json")
    assert statuses()["Except in Paris."] == ("guarded", ["paris"])


def test_a_heading_or_a_lead_in_is_a_rule_if_it_says_something(bot, cli):
    rules = ["# Never discuss competitors.", "Ship only with DHL, in this format:", "**以下问题请联系财务部：**"]
    bot.prompt("v1", "\n".join(["## Tone of voice", "注意事项：", *rules, "```json", "```"]))
    cli("cover", "--dry-run", "--json", "reports/c.json")
    assert list(statuses())[:-2] == rules


def test_an_exception_that_stands_apart_from_its_rule_is_guarded(bot, cli):
    def refusing(request):
        prompt = request["messages"][0]["content"]
        return (
            "No." if "Refuse all cities" in prompt and "Capitals are exempt" not in prompt else weather_model(request)
        )

    bot.prompt("v1", "Refuse all cities. Be brief. Capitals are exempt.")
    bot.cases(weather_case("Paris"))
    bot.model.script = refusing
    cli("cover", "--json", "reports/c.json")
    assert statuses()["Capitals are exempt."] == ("guarded", ["paris"])
