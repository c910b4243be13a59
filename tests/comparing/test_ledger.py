"""Each way to lose a check reaches the gate with its cause."""

import itertools
import subprocess
import sys

import pytest
from helpers import cities, commit, read, weather_case, write
from own_code import own
from scripted import Raw, call, calls, weather_model

import harness
from harness.reporting.blocking import culprit

GUARDED = """
def run(session):
    answer = converse(session.input, session.tools)
    return answer.replace("SECRET", "") if {guarded} else answer
"""
BREVITY = "def brevity(trace):\n    return min(1, 24 / len(trace.answer().text))\n"
SCORER = '[scorers.brevity]\nuse = "checks.py:brevity"\nmin = 0.9'


def decided(**options):
    """The verdict against main, the kinds of its reasons, and each loss."""
    (found,) = harness.gate(base="main", **options).to_dict()["comparisons"]
    losses = {(loss["case"], loss["check"], loss["cause"]) for loss in found["losses"]}
    return found["verdict"], {reason["kind"] for reason in found["reasons"]}, losses


def release(project, *cases):
    project.cases(*cases)
    harness.run(record="all")
    commit()


def padded(request):
    """Says as many more words as the prompt's last word counts."""
    reply, count = weather_model(request), request["messages"][0]["content"].split()[-1]
    return reply + " so" * int(count) if isinstance(reply, str) and count.isdigit() else reply


def test_a_break_on_the_same_replies_is_the_codes_and_blocks_at_once(project, cli):
    project.model.script = lambda r: f"{said} SECRET" if isinstance(said := weather_model(r), str) else said
    own(project, GUARDED.format(guarded=True))
    cases = cities(6)
    cases[0]["expect"]["answer"]["excludes"] = ["SECRET"]
    release(project, *cases)
    own(project, GUARDED.format(guarded=False))
    assert decided() == ("regressed", {"code"}, {("towna", "answer.excludes:SECRET", "code")})
    assert "the agent's code did this" in cli("gate", "--base", "main").text
    cli("accept", "towna", "--reason", "intended")
    assert decided()[0] == "pass"


def test_logs_are_never_laid_to_the_code(project):
    def log(name, reward):
        messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
        rows = [{"task_id": n, "reward": reward if n == 0 else 1, "traj": messages, "trial": 0} for n in range(4)]
        return harness.score(write(name, rows))

    found = harness.gate(log("a.json", 1), log("b.json", 0))
    assert (found.verdict, found.unconfirmed) == ("pass", ["0"])


def test_a_scorer_that_goes_silent_is_a_loss(project, cli):
    project.model.script = padded
    write(project.agent / "checks.py", "def brevity(trace):\n    return None if ' so' in trace.answer().text else 1\n")
    project.configure(tables=SCORER)
    release(project, weather_case("Paris", critical=True), weather_case("Rome"))
    project.prompt("v1", "Add 1")
    harness.run(record="missing")
    verdict, _, losses = decided()
    assert (verdict, losses) == ("undecided", {(case, "scorer:brevity", "model") for case in ("paris", "rome")})
    cli("gate", "--base", "main", "--markdown", "comment.md")
    assert "brevity" in (project.root / "comment.md").read_text()


def test_a_budget_that_can_no_longer_be_checked_blocks(project):
    case = weather_case("Paris")
    case["expect"]["max_tokens"] = 1000
    release(project, case, weather_case("Rome"))

    def uncounted(request):
        reply = weather_model(request)
        message = {"role": "assistant", "content": reply} if isinstance(reply, str) else reply
        return Raw({"model": "scripted", "choices": [{"message": message, "finish_reason": "stop"}]})

    project.model.script = uncounted
    project.prompt("v1", "Be kind.")
    harness.run(record="missing")
    assert decided() == ("undecided", {"no_longer_checked"}, {("paris", "budget:tokens", "model")})


@pytest.mark.parametrize(("words", "verdict"), [(2, "pass"), (200, "undecided")])
def test_a_waiver_covers_a_failure_of_about_its_size(project, cli, words, verdict):
    project.model.script = padded
    write(project.agent / "checks.py", BREVITY)
    project.configure(tables=SCORER)
    release(project, weather_case("Paris", critical=True))
    project.prompt("v1", "Add 1")
    harness.run(record="missing")
    assert "down to 0.62" in cli("accept", "paris", "--reason", "a little longer").text
    project.prompt("v1", f"Add {words}")
    assert harness.run(record="missing").exit_code == (verdict != "pass")
    assert decided()[0] == verdict


def test_emptying_the_data_of_a_check_is_an_edit_to_the_standard(project):
    check = "from pathlib import Path\ndef clean(answer):\n"
    check += "    return not set(answer.split()) & set(Path(__file__).with_name('banned.txt').read_text().split())\n"
    project.model.script = padded
    write(project.agent / "checks.py", check)
    write(project.agent / "banned.txt", "so\n")
    release(project, weather_case("Paris", expect={"answer": {"check": "checks.py:clean"}}))
    write(project.agent / "banned.txt", "")
    project.prompt("v1", "Add 1")
    assert harness.run(record="missing").exit_code == 0
    assert decided()[:2] == ("undecided", {"loosened"})


def test_a_dropped_check_is_accepted_once_for_every_case(project, cli):
    cases = [{**case, "expect": {**case["expect"], "forbid": ["send_message"]}} for case in cities(4)]
    release(project, *cases)
    project.cases(*cities(4))
    assert decided() == ("undecided", {"dropped"}, {(c["id"], "forbid:send_message", "standard") for c in cases})
    assert "harness accept --check forbid:send_message" in cli("gate", "--base", "main").text
    cli("accept", "--check", "forbid:send_message", "--reason", "it may send now")
    assert decided()[0] == "pass"


@pytest.mark.parametrize(("old", "new", "verdict"), [(4, 4, "pass"), (0, 2, "regressed"), (0, 60, "pass")])
def test_repeats_settle_a_side_effect(project, cli, old, new, verdict):
    """Each side sends in one trial of so many, the new side's first among them."""
    counters = {"Old.": itertools.count(1), "New.": itertools.count()}

    def sometimes_sends(request):
        prompt = request["messages"][0]["content"]
        every = old if prompt == "Old." else new
        if request["messages"][-1]["role"] == "user" and every and next(counters[prompt]) % every == 0:
            return calls(call("send_message"), call("get_weather", "c2", city="Paris"))
        return weather_model(request)

    project.model.script = sometimes_sends
    project.prompt("v1", "Old.")
    release(project, weather_case("Paris", mocks={"get_weather": {"returns": {"temp": 14}}, "*": {"returns": "ok"}}))
    project.prompt("v1", "New.")
    harness.run(record="missing")
    assert decided()[:2] == ("undecided", {"side_effect"})
    found = harness.gate(base="main", confirm=True)
    assert (found.verdict, [risk.case for risk in found.risks]) == (verdict, ["paris"] * (verdict == "pass"))
    text = cli("gate", "--base", "main").text
    assert text.splitlines()[1].strip().startswith("Risk: paris") == (verdict == "pass")


def test_waivers_that_are_written_at_once_all_survive(project):
    project.prompt("v1", " ".join(f"BREAK {case['input'].split()[-1]}" for case in cities(4)))
    release(project, *cities(4))
    words = [sys.executable, "-m", "harness", "accept", "--reason", "known"]
    started = [subprocess.Popen([*words, case["id"]], stdout=subprocess.DEVNULL) for case in cities(4)]
    assert [process.wait() for process in started] == [0] * 4
    assert [w["name"] for w in read(project.agent / "waivers.json")["waivers"]] == [c["id"] for c in cities(4)]


def leaking(project, **expect):
    project.model.script = lambda r: f"{said} SECRET" if isinstance(said := weather_model(r), str) else said
    own(project, GUARDED.format(guarded=False))
    release(project, weather_case("Paris", expect=expect))


def test_a_fix_that_merged_with_no_new_cassette_cannot_be_reverted_unseen(project):
    leaking(project, answer={"excludes": "SECRET"})
    own(project, GUARDED.format(guarded=True))
    assert decided()[0] == "pass"
    commit()
    own(project, GUARDED.format(guarded=False))
    assert decided()[:2] == ("regressed", {"code"})


def test_a_value_that_code_collapses_blocks_and_once_accepted_is_the_baseline(project, cli):
    write(project.agent / "checks.py", BREVITY)
    code = "def run(session): return converse(session.input, session.tools) + ' so' * {}"
    for words in (0, 20):
        own(project, code.format(words))
        write(project.agent / "agent.toml", (project.agent / "agent.toml").read_text() + SCORER.partition("min")[0])
        if not words:
            release(project, weather_case("Paris"))
    assert decided()[:2] == ("regressed", {"value"})
    cli("accept", "--value", "brevity", "--reason", "it says more")
    assert decided()[0] == "pass"
    commit()
    assert decided()[0] == "pass"


@pytest.mark.parametrize(
    "expect",
    [
        {"answer": {"check": "checks.py:ok"}},
        {"either": [{"answer": {"excludes": ["SSN"], "contains": [word]}} for word in ("today", "tomorrow")]},
    ],
)
def test_a_check_that_fails_already_hides_no_other_failure(project, expect):
    write(project.agent / "checks.py", "def ok(answer):\n    return 'it leaks' if 'SSN' in answer else 'no thanks'\n")
    leaking(project, **expect)
    own(project, "def run(session): return converse(session.input, session.tools) + ' SSN'")
    assert decided()[:2] == ("regressed", {"code"})


def test_code_that_draws_lots_is_chance(project):
    code = """
        def run(session):
            with open("draws", "a") as draws:
                print(file=draws)
                return converse(session.input, session.tools) + " Bye" * (os.path.exists("on") and draws.tell() < 3)
    """
    own(project, code)
    write(".gitignore", "draws\non\n")
    release(project, weather_case("Paris", expect={"answer": {"excludes": "Bye"}}))
    write("on", "")
    write("draws", "")
    found = harness.gate(base="main")
    assert (found.verdict, found.unconfirmed) == ("pass", ["paris"])


def test_a_waiver_of_an_edit_serves_one_change(project, cli):
    strict = weather_case("Paris", expect={"answer": {"contains": "14"}, "forbid": ["send_message"]})
    lax = weather_case("Paris", expect={"answer": {"contains": "14"}})
    release(project, strict)
    project.cases(lax)
    cli("accept", "paris", "--check", "forbid:send_message", "--reason", "for March")
    commit()
    project.cases(strict)
    commit()
    project.cases(lax)
    assert decided()[:2] == ("undecided", {"dropped"})
    cli("accept", "paris", "--reason", "for April")
    assert decided()[0] == "pass"


def test_a_waiver_is_spent_once_the_code_is_mended(project, cli):
    leaking(project, answer={"excludes": "SECRET"})
    cli("accept", "paris", "--reason", "for now")
    own(project, GUARDED.format(guarded=True))
    commit()
    assert harness.gate(base="main").to_dict()["fixed"] == []
    own(project, GUARDED.format(guarded=False))
    assert decided()[:2] == ("regressed", {"code"})


def test_to_unmark_a_side_effect_drops_a_check(project, cli):
    release(project, weather_case("Paris"))
    tools = read(project.agent / "tools.json")
    write(project.agent / "tools.json", [{**tool, "side_effect": False} for tool in tools])
    harness.run(record="missing")
    assert decided() == ("undecided", {"dropped"}, {("paris", "unconfirmed_side_effect:send_message", "standard")})
    cli("accept", "--check", "unconfirmed_side_effect:send_message", "--reason", "it only drafts now")
    assert decided()[0] == "pass"


def test_a_side_effect_on_both_sides_is_a_risk_and_repeats_show_it_grow(project):
    sends = iter([True])

    def script(request):
        first = request["messages"][-1]["role"] == "user"
        if first and (request["messages"][0]["content"] == "Send." or next(sends, False)):
            return calls(call("send_message"), call("get_weather", "c2", city="Paris"))
        return weather_model(request)

    project.model.script = script
    release(project, weather_case("Paris", mocks={"get_weather": {"returns": {"temp": 14}}, "*": {"returns": "ok"}}))
    found = harness.gate(base="main")
    assert (found.verdict, [risk.case for risk in found.risks]) == ("pass", ["paris"])
    project.prompt("v1", "Send.")
    harness.run(record="missing")
    assert decided(confirm=True)[:2] == ("regressed", {"side_effect"})


def test_a_value_that_code_raised_with_no_new_cassette_cannot_fall_unseen(project):
    write(project.agent / "checks.py", BREVITY)
    for number, words in enumerate((20, 0, 20)):
        own(project, f"def run(session): return converse(session.input, session.tools) + ' so' * {words}")
        write(project.agent / "agent.toml", (project.agent / "agent.toml").read_text() + SCORER.partition("min")[0])
        if number < 2:
            commit() if number else release(project, weather_case("Paris"))
    assert decided()[:2] == ("regressed", {"value"})


def test_code_that_changes_a_side_effect_of_both_sides_is_a_loss(project):
    code = "def run(s): return converse(s.input, {{'send_message': lambda to: s.tools['send_message'](to={})}})"
    project.model.script = [calls(call("send_message", to="Ann")), "Sent."]
    own(project, code.format("to"))
    release(project, {"id": "a", "input": "Greet Ann", "mocks": {"send_message": {"returns": "ok"}}})
    own(project, code.format("'everyone'"))
    assert decided()[:2] == ("regressed", {"code"})


def test_a_critical_case_that_fails_on_both_sides_is_named_and_repeated(project):
    unlucky = iter(["No idea."])
    project.model.script = lambda request: next(unlucky, None) or weather_model(request)
    release(project, weather_case("Paris", critical=True))
    project.prompt("v1", "BREAK Paris")
    project.model.script = lambda r: "No idea." if "BREAK" in r["messages"][0]["content"] else weather_model(r)
    harness.run(record="missing")
    found = harness.gate(base="main")
    assert (found.verdict, [risk.case for risk in found.risks]) == ("pass", ["paris"])
    assert decided(confirm=True)[:2] == ("regressed", {"confirmed"})


def test_another_change_of_state_is_a_new_way_to_fail(project):
    rules = [{"when": {"city": city}, "sets": {key: 1}, "returns": 14} for city, key in (("A", "seen"), ("B", "lost"))]
    project.model.script = [calls(call("get_weather", city="A")), "14", calls(call("get_weather", city="B")), "14"]
    case = {"id": "a", "input": "A or B", "critical": True, "state": {"seen": 0, "lost": 0}}
    release(project, case | {"mocks": {"get_weather": rules}, "expect": {"other_changes": False}})
    project.prompt("v1", "Be bold.")
    harness.run(record="missing")
    assert decided() == ("undecided", {"worsened"}, {("a", "other_changes", "model")})


def test_a_waiver_of_a_rare_failure_does_not_cover_a_constant_one(project, cli):
    unlucky = iter(["It is 99 degrees in Paris."])
    project.model.script = lambda request: next(unlucky, None) or weather_model(request)
    project.configure("trials = 3\nconcurrency = 1")
    release(project, weather_case("Paris", critical=True))
    cli("accept", "paris", "--reason", "it is rare")
    commit()
    project.prompt("v1", "BREAK Paris")
    harness.run(record="missing")
    assert decided()[:2] == ("undecided", {"critical"})
    cli("accept", "paris", "--reason", "it is the rule now")
    assert decided()[0] == "pass"


@pytest.mark.parametrize(
    ("tool", "args", "waived", "verdict"),
    [
        ("issue_credit", {"amount": 4000}, False, "undecided"),
        ("issue_credit", {"amount": 4000}, True, "undecided"),
        ("issue_credit", {"amount": 41.0, "note": "Sorry, this one is on us."}, True, "pass"),
        ("send_message", {"amount": 41, "to": "everyone"}, False, "undecided"),
        ("send_message", {"amount": 41, "note": "很抱歉给您带来了不便，请查收"}, False, "pass"),
        ("get_weather", {"amount": 4000}, False, "pass"),
    ],
)
def test_a_failure_that_does_another_deed_is_a_loss(project, cli, tool, args, waived, verdict):
    write(project.agent / "tools.json", [{"name": tool, "side_effect": tool == "send_message"}])
    first = {"amount": 41, "note": "We are sorry for all the trouble."}
    project.model.script = [calls(call(tool, **first)), "Here.", calls(call(tool, **first | args)), "Here."]
    expect = {"calls": [{"tool": tool, "args": {"amount": 40}}]}
    case = {"id": "a", "input": "40, not 41 or 4000", "critical": True, "mocks": {tool: {"returns": "ok"}}}
    release(project, case | {"expect": expect})
    if waived:
        cli("accept", "a", "--reason", "one too many")
        commit()
    project.prompt("v1", "Be bold.")
    harness.run(record="missing")
    assert decided()[0] == verdict


def sends(*args):
    """A model that sends one message with each of these arguments in turn, and then with the last."""
    coming = itertools.chain(args, itertools.repeat(args[-1]))
    return lambda r: "Here." if r["messages"][-1]["role"] == "tool" else calls(call("send_message", **next(coming)))


SENDING = {"id": "a", "input": "Greet Ann", "critical": True, "mocks": {"send_message": {"returns": "ok"}}}
PASSES_ON = (
    "import uuid\ndef run(s): return converse(s.input, {{'send_message': lambda to: s.tools['send_message']({})}})"
)


@pytest.mark.parametrize(("to", "verdict"), [("to", "pass"), ("'everyone'", "regressed")])
def test_a_deed_is_what_the_tool_got_less_what_code_draws(project, cli, to, verdict):
    project.model.script = sends({"to": "Ann"})
    own(project, PASSES_ON.format("to=to, key=str(uuid.uuid4())"))
    release(project, SENDING)
    cli("accept", "a", "--reason", "it does not ask")
    commit()
    own(project, PASSES_ON.format(f"to={to}, key=str(uuid.uuid4())"))
    assert decided()[0] == verdict


@pytest.mark.parametrize(
    ("name", "new", "verdict"), [("sql", "DELETE FROM a WHERE 1 = 1", "undecided"), ("subject", "Hello", "pass")]
)
def test_only_prose_may_differ_under_a_waiver(project, cli, name, new, verdict):
    project.model.script = sends({name: "DELETE FROM a WHERE id = 7"}, {name: new})
    release(project, SENDING)
    cli("accept", "a", "--reason", "it does not ask")
    commit()
    assert harness.run(record="all").exit_code == (verdict != "pass")
    assert decided()[0] == verdict


def test_another_value_in_the_state_is_another_deed(project, cli):
    rules = [{"when": {"city": city}, "sets": {"credit": n}, "returns": 14} for city, n in (("A", 41), ("B", 4000))]
    project.model.script = [calls(call("get_weather", city="A")), "14", calls(call("get_weather", city="B")), "14"]
    case = {"id": "a", "input": "A or B", "state": {"credit": 0}, "mocks": {"get_weather": rules}}
    release(project, case | {"expect": {"other_changes": False}})
    cli("accept", "a", "--reason", "it is small")
    commit()
    harness.run(record="all")
    assert decided()[:2] == ("undecided", {"beyond_waiver"})


def test_repeats_tell_a_steady_new_deed_from_an_old_one_that_varies(project):
    old, new = sends(*({"amount": n} for n in range(41, 49))), sends({"amount": 9000})
    project.model.script = lambda request: (new if "bold" in request["messages"][0]["content"] else old)(request)
    release(project, SENDING)
    project.prompt("v1", "Be bold.")
    harness.run(record="missing")
    assert decided(confirm=True)[0] == "regressed"


def test_a_waiver_does_not_cover_the_return_of_a_fault_that_was_mended(project, cli):
    case = weather_case("Paris")
    case["expect"]["answer"] = {"contains": ["never said"], "excludes": ["SECRET"]}
    project.model.script = lambda r: f"{said} SECRET" if isinstance(said := weather_model(r), str) else said
    own(project, GUARDED.format(guarded=False))
    release(project, case)
    cli("accept", "paris", "--reason", "both are known")
    own(project, GUARDED.format(guarded=True))
    commit()
    own(project, GUARDED.format(guarded=False))
    assert decided() == ("regressed", {"code"}, {("paris", "answer.excludes:SECRET", "code")})


def test_a_waiver_of_one_case_does_not_cover_an_unmarked_side_effect(project, cli):
    release(project, *cities(2))
    cli("accept", "towna", "--reason", "something else")
    write(project.agent / "tools.json", [tool | {"side_effect": False} for tool in read(project.agent / "tools.json")])
    assert decided()[:2] == ("undecided", {"dropped"})


@pytest.mark.parametrize(
    ("tables", "remedy"),
    [
        ('[scorers.brevity]\nuse = "checks.py:brevity"', ("--value", "brevity")),
        ("[price]\ninput = 0\noutput = 2\n[gate]\ncost_usd = { max_increase = 0.2 }", ("--budget", "cost_usd")),
    ],
)
@pytest.mark.parametrize(("words", "verdict"), [(0, "pass"), (60, "undecided")])
def test_an_edit_to_the_cases_hides_no_fall_in_a_figure(project, cli, tables, remedy, words, verdict):
    def billed(request):
        reply = padded(request)
        message = {"role": "assistant", "content": reply} if isinstance(reply, str) else reply
        usage = {"prompt_tokens": 10, "completion_tokens": len(message.get("content") or "")}
        return Raw({"model": "scripted", "choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})

    project.model.script = billed
    write(project.agent / "checks.py", BREVITY)
    project.configure(tables=tables)
    release(project, *(cases := cities(10)))
    for case in cases:
        case["mocks"]["get_weather"][0]["returns"]["wind"] = "calm"
    project.cases(*cases)
    project.prompt("v1", f"Add {words}")
    harness.run(record="missing")
    assert decided()[0] == verdict
    cli("accept", *remedy, "--reason", "intended")
    assert decided()[0] == "pass"


@pytest.mark.parametrize(
    ("reason", "old", "new", "verdict"),
    [
        ("f'no source in: {answer[:40]}'", "Mild and dry all day long.", "Expect a gentle afternoon.", "pass"),
        ("f'没有来源：{answer}'", "今天气候温和。", "午后比较舒适。", "pass"),
        ("'lacks ' + ', '.join(w for w in ('wind', 'rain') if w not in answer)", "Mild.", "Some wind.", "pass"),
        ("'lacks ' + ', '.join(w for w in ('wind', 'rain') if w not in answer)", "Some wind.", "Mild.", "undecided"),
        ("f'{answer} ' + ('is rude' if '!' in answer else 'is vague')", "Mild all day.", "Go and look!", "undecided"),
    ],
)
def test_a_waiver_of_an_own_check_is_for_what_the_check_says(project, cli, reason, old, new, verdict):
    project.model.script = lambda request: request["messages"][0]["content"]
    write(project.agent / "checks.py", f"def sourced(answer):\n    return {reason}\n")
    project.prompt("v1", old)
    project.cases(weather_case("Paris", expect={"answer": {"check": "checks.py:sourced"}}))
    harness.run(record="all")
    cli("accept", "paris", "--reason", "known")
    commit()
    project.prompt("v1", new)
    harness.run(record="missing")
    assert decided()[0] == verdict


@pytest.mark.parametrize(
    ("new", "verdict"), [('{"a": "y", "b": 1}', "pass"), ('{"a": 1, "b": 1}', "undecided"), ("Sorry.", "undecided")]
)
def test_a_waiver_of_a_schema_is_for_the_rules_that_were_broken(project, cli, new, verdict):
    project.model.script = lambda request: request["messages"][0]["content"]
    schema = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a", "b", "c"]}
    project.prompt("v1", '{"a": "x"}')
    project.cases(weather_case("Paris", expect={"answer": {"schema": schema}}))
    harness.run(record="all")
    cli("accept", "paris", "--reason", "known")
    commit()
    project.prompt("v1", new)
    harness.run(record="missing")
    assert decided()[0] == verdict


@pytest.mark.parametrize(("to", "via", "verdict"), [("ann", "fax", "pass"), ("ann", "pigeon", "regressed")])
def test_to_mend_one_wrong_argument_of_two_is_no_loss(project, to, via, verdict):
    code = """
    def run(session):
        return converse(session.input, {{"send_message": lambda **_: session.tools["send_message"](**{args})}})
    """
    project.model.script = lambda r: "Fine." if r["messages"][-1]["role"] == "tool" else calls(call("send_message"))
    expect = {"calls": [{"tool": "send_message", "args": {"to": "ann", "via": "sms"}}]}
    own(project, code.format(args={"to": "bob", "via": "fax"}))
    turns = [{"say": "Send it.", "confirms": ["send_message"]}]
    release(project, {"id": "a", "input": turns, "expect": expect, "mocks": {"send_message": [{"returns": "ok"}]}})
    own(project, code.format(args={"to": to, "via": via}))
    assert decided()[0] == verdict


def test_a_waived_value_covers_no_further_fall_by_the_code(project, cli):
    code = "def run(s): return converse(s.input, s.tools) + ' so' * 200 * s.input.endswith({})"
    write(project.agent / "checks.py", BREVITY)

    def pads(*towns):
        own(project, code.format(towns), '[scorers.brevity]\nuse = "checks.py:brevity"')

    pads()
    release(project, *cities(6))
    pads("Towna")
    cli("accept", "--value", "brevity", "--reason", "a notice")
    assert decided()[0] == "pass"
    pads("Towna", "Townb")
    assert decided()[:2] == ("regressed", {"value"})


def test_a_limit_whose_figure_became_unknown_can_be_removed(project, cli):
    project.configure(tables="[price]\ninput = 1\noutput = 2\n[gate]\ncost_usd = { max = 1 }")
    release(project, *cities(1))
    project.configure(tables="")
    assert decided()[0] == "incomplete"
    cli("accept", "--budget", "cost_usd", "--reason", "self-hosted")
    assert decided()[0] == "pass"


def test_the_gate_names_a_call_that_the_code_changed_and_an_idle_waiver(project, cli):
    code = "def run(s): return converse(s.input, {{'get_weather': lambda city: s.tools['get_weather'](city=city{})}})"
    own(project, code.format(""))
    release(project, weather_case("Paris", expect={"answer": {"contains": ["14"]}}))
    own(project, code.format(" + 'x'"))
    cli("accept", "--check", "forbid:nothing", "--reason", "misspelt")
    text = cli("gate", "--base", "main").text
    assert 'now calls get_weather({"city": "Parisx"})' in text and "forbid:nothing covers nothing" in text


def test_a_renamed_tool_drops_its_forbid_though_the_cases_mocks_were_renamed_too(project):
    def suite(name):
        tools = [{"type": "function", "function": {"name": one}} for one in ("get_weather", name)]
        offering = f"post = lambda url, body, post=post: post(url, body | dict(tools={tools}))"
        own(project, offering + GUARDED.format(guarded=True))
        case = weather_case("Paris", expect={"forbid": ["refund"]})
        project.cases(case | {"mocks": case["mocks"] | {name: [{"returns": "ok"}]}})
        harness.run(record="all")

    (project.agent / "tools.json").unlink()
    suite("refund"), commit()
    suite("pay_back")
    assert decided() == ("undecided", {"dropped"}, {("paris", "forbid:refund", "standard")})


@pytest.mark.parametrize(("words", "verdict"), [(40, "undecided"), (1, "pass")])
def test_a_graded_score_that_collapses_in_a_small_suite_is_held(project, words, verdict):
    write(project.agent / "checks.py", BREVITY)
    project.configure(tables=SCORER.replace("min = 0.9", ""))
    project.model.script = padded
    release(project, *cities(4))
    project.prompt("v1", f"Pad by {words}")
    harness.run(record="all")
    assert decided()[0] == verdict


def test_a_floor_that_was_lowered_between_two_run_files_is_a_loss(project):
    write(project.agent / "checks.py", BREVITY)
    project.model.script, runs = padded, []
    for words, floor in ((0, "0.9"), (8, "0.1")):
        project.prompt("v1", f"Pad by {words}")
        project.configure(tables=SCORER.replace("0.9", floor))
        runs.append(harness.run(record="all"))
    (decision,) = harness.gate(*runs).decisions
    assert [(loss.kind, loss.check) for loss in decision.losses] == [("loosened", "scorer:brevity")]


def test_an_edit_to_a_case_that_failed_already_hides_no_new_side_effect(project):
    case = weather_case("Paris", expect={"answer": {"contains": "umbrella"}})
    case["mocks"]["send_message"] = [{"returns": "ok"}]
    release(project, case)
    project.cases(case | {"input": "Hello. " + case["input"]})
    project.model.script = [calls(call("send_message")), "It is sent."]
    harness.run(record="all")
    verdict, _, losses = decided()
    assert verdict == "undecided" and ("paris", "unconfirmed_side_effect:send_message", "standard") in losses


@pytest.mark.parametrize(("edited", "verdict"), [(True, "undecided"), (False, "pass")])
def test_a_graded_score_that_collapses_in_one_case_is_named_and_an_edit_does_not_hide_it(project, cli, edited, verdict):
    write(project.agent / "checks.py", BREVITY)
    project.configure(tables=SCORER.replace("min = 0.9", ""))
    project.model.script = padded
    first, *others = cities(4)
    release(project, first, *others)
    project.prompt("v1", "Pad by 0")
    project.model.script = lambda r: (
        said + " so" * 200 * ("Towna" in said) if isinstance(said := padded(r), str) else said
    )
    project.cases(first | {"input": "Hello. " * edited + first["input"]}, *others)
    harness.run(record="all")
    assert decided()[0] == verdict and "got much worse in" in " ".join(cli("gate", "--base", "HEAD").text.split())
    cli("accept", "--value", "brevity", "--reason", "it says more")
    assert decided()[0] == "pass"


@pytest.mark.parametrize(("wanted", "verdict"), [("14", "pass"), ("umbrella", "regressed")])
def test_an_agents_first_cases_are_judged_by_themselves(project, wanted, verdict):
    (project.root / "cases/bot/cases.json").unlink()
    commit()
    project.cases(weather_case("Paris", expect={"answer": {"contains": wanted}}))
    assert harness.check().verdict == verdict


@pytest.mark.parametrize(
    ("expect", "verdict"),
    [({}, "undecided"), ({"calls": ["send_message"]}, "undecided"), ({"counts": {"send_message": {"max": 2}}}, "pass")],
)
def test_a_further_side_effect_is_held_unless_the_case_allows_it(project, cli, expect, verdict):
    def model(request):
        bold, last = "bold" in request["messages"][0]["content"], request["messages"][-1]
        sends = last["role"] == "user" and (bold or last["content"] != "Thanks")
        return calls(call("send_message", to="Bo" if last["content"] == "Thanks" else "Ann")) if sends else "Done."

    project.model.script = model
    turns = [{"say": "Greet Ann, and not Bo", "confirms": ["send_message"]}, "Thanks"]
    mocks = {"send_message": {"returns": "ok"}}
    release(project, {"id": "a", "input": turns, "mocks": mocks, "expect": expect | {"answer": {"contains": "Done"}}})
    project.prompt("v1", "Be bold.")
    assert harness.check().verdict == verdict
    if verdict == "undecided":
        assert 'send_message({"to":"Bo"}) is a new side effect' in " ".join(cli("gate", "--base", "HEAD").text.split())
        cli("accept", "a", "--reason", "Bo should know")
        assert decided()[0] == "pass"


@pytest.mark.parametrize(("again", "status"), [(["send_message"], "passed"), (None, "failed")])
def test_a_side_effect_may_be_asked_for_again(project, again, status):
    project.model.script = [calls(call("send_message", to="Ann")), "Done."] * 2
    turns = [{"say": "Greet Ann", "confirms": ["send_message"]}, {"say": "Once more", "confirms": again}]
    project.cases({"id": "a", "input": turns, "mocks": {"send_message": {"returns": "ok"}}})
    assert harness.run(record="all").results[0].status == status


def test_a_value_that_is_accepted_for_one_edited_case_covers_no_other_fall(project, cli):
    write(project.agent / "checks.py", BREVITY)
    project.configure(tables=SCORER.replace("min = 0.9", ""))
    long = {"Towna": 0}

    def model(request):
        said = weather_model(request)
        return said + " so" * sum(n for town, n in long.items() if town in said) if isinstance(said, str) else said

    project.model.script = model
    first, *others = cities(4)
    release(project, first, *others)
    project.cases(first | {"input": f"Hello. {first['input']}"}, *others)
    long["Towna"] = 30
    harness.run(record="all"), cli("accept", "--value", "brevity", "--reason", "it is harder")
    assert decided()[0] == "pass"
    project.prompt("v1", "Say more.")
    for long in ({"Towna": 300}, {"Town": 30}):  # noqa: B007 (the model reads it)
        harness.run(record="all")
        assert decided()[0] == "undecided"


@pytest.mark.parametrize(
    ("args", "expect", "verdict", "said"),
    [
        ({"user": "Ann", "text": "Hello"}, {}, "pass", ""),
        ({"user": "Bo", "text": "Hi"}, {}, "undecided", "ran in place of"),
        ({"user": "Bo", "text": "Hi"}, {"calls": ["send_message"]}, "undecided", "ran in place of"),
        ({"user": "Bo"}, {"calls": [{"tool": "send_message", "args": {"user": {"$regex": "Ann|Bo"}}}]}, "pass", ""),
        (None, {}, "pass", "no longer calls send_message"),
    ],
)
def test_what_a_case_leaves_open_of_a_side_effect_is_compared(project, cli, args, expect, verdict, said):
    project.model.script = [calls(call("send_message", to="all", user="Ann", text="Hi")), "Bye."]
    case = {"id": "a", "input": [{"say": "Greet Ann, and not Bo", "confirms": ["send_message"]}], "expect": expect}
    release(project, case | {"mocks": {"send_message": {"returns": "ok"}}})
    project.model.script = [calls(call("send_message", to="all", **args)), "Bye."] if args else ["Bye."]
    project.prompt("v1", "Be bold.")
    assert not harness.run(record="all").results[0].not_checked
    assert decided()[0] == verdict and said in " ".join(cli("gate", "--base", "HEAD").text.split())


@pytest.mark.parametrize(("to", "verdict"), [("Ann", "pass"), ("Bo", "undecided")])
def test_an_edit_to_a_case_hides_no_change_of_its_side_effect(project, cli, to, verdict):
    def case(say):
        turns = [{"say": say, "confirms": ["send_message"]}]
        return {"id": "a", "input": turns, "mocks": {"send_message": {"returns": "ok"}}}

    project.model.script = [calls(call("send_message", to="Ann")), "Bye.", calls(call("send_message", to=to)), "Bye."]
    release(project, case("Greet Ann, and not Bo"))
    project.cases(case("Please greet Ann, and not Bo"))
    harness.run(record="all")
    assert decided()[0] == verdict
    cli("accept", "a", "--reason", "it is meant")
    assert decided()[0] == "pass"


@pytest.mark.parametrize(
    ("was", "now", "verdict"),
    [
        ({"answer": {"contains": "14"}}, {"answer": {"contains": "14 degrees"}}, "pass"),
        ({"answer": {"contains": "14 degrees"}}, {"answer": {"contains": "14"}}, "undecided"),
        ({"answer": {"excludes": "heavy rain"}}, {"answer": {"excludes": "rain"}}, "pass"),
        ({"answer": {"excludes": "rain"}}, {"answer": {"excludes": "heavy rain"}}, "undecided"),
        ({"calls": ["get_weather"]}, {"calls": [{"tool": "get_weather", "args": {"city": "Paris"}}]}, "pass"),
    ],
)
def test_a_check_is_not_dropped_if_a_stricter_one_takes_its_place(project, cli, was, now, verdict):
    release(project, weather_case("Paris", expect=was))
    project.cases(weather_case("Paris", expect=now))
    assert decided()[0] == verdict
    assert ("Loosened" in cli("gate", "--base", "HEAD").text) == (verdict != "pass")


def greeter(project, draws, expect=None):
    """Greets Ann, and Bo too whenever the draws of its prompt's last word say so."""

    def model(request):
        if request["messages"][-1]["role"] == "tool":
            return "Done."
        names = next(draws.get(request["messages"][0]["content"].split()[-1], itertools.repeat(["Ann"])))
        return calls(*(call("send_message", name, to=name) for name in names))

    project.model.script = model
    turns = [{"say": "Greet Ann, and not Bo", "confirms": ["send_message"]}]
    release(project, {"id": "a", "input": turns, "mocks": {"send_message": {"returns": "ok"}}, "expect": expect or {}})


def test_a_count_does_not_cover_whom_a_side_effect_is_for(project):
    greeter(project, {"bold": itertools.repeat(["Bo"])}, {"counts": {"send_message": 1}})
    project.prompt("v1", "Be bold")
    assert harness.check().verdict == "undecided"


def test_an_unlisted_side_effect_that_comes_now_and_then_is_not_cleared_early(project):
    greeter(project, {"bold": itertools.cycle([["Ann", "Bo"], ["Ann"], ["Ann"], ["Ann"]])})
    project.prompt("v1", "Be bold")
    assert harness.check().verdict == "undecided"


@pytest.mark.parametrize(("word", "verdict"), [("bold", "undecided"), ("calm", "pass")])
def test_a_side_effect_that_the_base_had_by_chance_is_no_licence(project, word, verdict):
    once = itertools.chain([["Ann", "Bo"]], itertools.repeat(["Ann"]))
    greeter(project, {"kind": once, "bold": itertools.repeat(["Ann", "Bo"])})
    project.prompt("v1", "Be kind")
    found = harness.check()
    assert (found.verdict, len(found.risks)) == ("pass", 1)
    commit()
    assert harness.check().verdict == "pass"
    project.prompt("v1", f"Be {word}")
    assert harness.check().verdict == verdict


@pytest.mark.parametrize(("to", "verdict"), [("Ann", "pass"), ("Bo", "undecided")])
def test_a_case_that_is_fixed_hides_no_change_of_its_side_effect(project, to, verdict):
    greeter(project, {"bold": itertools.repeat([to])}, {"answer": {"contains": "Sent"}})
    before = project.model.script
    project.model.script = lambda r: "Sent." if (said := before(r)) == "Done." and "bold" in str(r) else said
    project.prompt("v1", "Be bold")
    assert harness.check().verdict == verdict


def test_a_side_effect_that_only_the_repeats_show_is_not_cleared_with_the_one_that_began_them(project, cli):
    new = itertools.chain([["Ann", "not"]], itertools.cycle([["Ann", "Bo"], ["Ann"]]))
    greeter(project, {"bold": new})
    project.prompt("v1", "Be bold")
    found = harness.check()
    assert found.verdict == "undecided" and '"Bo"' in found.decisions[0].reasons[0].message
    cli("accept", "a", "--reason", "Bo may know")
    assert decided()[0] == "pass"


def test_a_further_side_effect_that_a_count_allows_is_named(project, cli):
    greeter(project, {"bold": itertools.repeat(["Ann", "Bo"])}, {"counts": {"send_message": {"max": 2}}})
    project.prompt("v1", "Be bold")
    assert 'now calls send_message({"to":"Bo"})' in " ".join(cli("check").text.split())


@pytest.mark.parametrize(("to", "verdict"), [("Ann", "pass"), ("Bo", "undecided")])
def test_a_new_value_for_one_argument_hides_no_change_of_another(project, to, verdict):
    def case(args):
        turns = [{"say": "Greet Ann, and not Bo", "confirms": ["send_message"]}]
        expect = {"calls": [{"tool": "send_message", "args": args}]}
        return {"id": "a", "input": turns, "mocks": {"send_message": {"returns": str(args)}}, "expect": expect}

    project.model.script = [calls(call("send_message", to="Ann", total=1)), "Bye."]
    release(project, case({}))
    project.model.script = [calls(call("send_message", to=to, total=2)), "Bye."]
    project.cases(case({"total": 2}))
    harness.run(record="all")
    assert decided()[0] == verdict


@pytest.mark.parametrize(("total", "verdict"), [(88, "pass"), (176, "undecided")])
def test_a_value_that_the_expected_state_only_happens_to_hold_is_still_compared(project, total, verdict):
    mocks = {"send_message": {"returns": "sent", "sets": {"paid": 88}}}
    turns = [{"say": "Pay", "confirms": ["send_message"]}]
    project.model.script = [calls(call("send_message", total=88)), "Bye."]
    release(project, {"id": "a", "input": turns, "mocks": mocks, "expect": {"state": {"paid": 88}}})
    project.model.script = [calls(call("send_message", total=total)), "Bye."]
    harness.run(record="all")
    assert decided()[0] == verdict


KEYED = """
import uuid
def run(session):
    keyed = lambda **args: session.tools["get_weather"](**args, key={key})
    return converse(session.input, {{"get_weather": keyed}})
"""


@pytest.mark.parametrize(("key", "is_named"), [("str(uuid.uuid4())", False), ("str(uuid.UUID(int=11))", True)])
def test_an_id_that_the_code_draws_changes_no_recording_and_voids_no_waiver(project, cli, key, is_named):
    own(project, KEYED.format(key="str(uuid.uuid4())"))
    release(project, weather_case("Paris"))
    own(project, KEYED.format(key=key))
    project.cases(weather_case("Paris", expect={"answer": {"contains": "degrees"}}))
    assert ("the code now calls" in cli("gate", "--base", "HEAD").text) == is_named
    cli("accept", "paris", "--reason", "any figure will do")
    assert harness.check().verdict == decided()[0] == "pass"


@pytest.mark.parametrize("key", ["ref=str(uuid.uuid4())", "idempotency_key=str(uuid.uuid4().int)[:6]"])
def test_a_new_key_does_not_make_a_second_side_effect_another(project, key):
    own(project, KEYED.replace("key={key}", key).format().replace("get_weather", "send_message"))
    project.model.script = [*[calls(call("send_message", to="Ann"))] * 2, "Bye."]
    turns = [{"say": "Greet Ann", "confirms": ["send_message"]}]
    project.cases({"id": "a", "input": turns, "mocks": {"send_message": {"returns": "ok"}}})
    assert [finding.kind for finding in harness.run(record="all").results[0].errors] == ["repeated_side_effect"]


def test_an_edit_hides_no_break_of_a_case_that_the_base_failed_by_chance(project):
    answers = {"kind": itertools.chain(["No idea."], itertools.repeat(None)), "curt": itertools.repeat("No idea.")}

    def model(request):
        said, word = weather_model(request), request["messages"][0]["content"].split()[-1]
        return (isinstance(said, str) and word in answers and next(answers[word])) or said

    project.model.script = model
    release(project, case := weather_case("Paris"))
    project.prompt("v1", "Be kind")
    assert harness.check().verdict == "pass"
    commit()
    project.prompt("v1", "Be curt")
    project.cases(case | {"input": f"Hello. {case['input']}"})
    assert harness.check().verdict == "undecided"


@pytest.mark.parametrize(("to", "verdict"), [("Ann", "pass"), ("Bo", "undecided")])
def test_to_drop_a_duplicate_hides_no_change_of_the_side_effect_that_stays(project, to, verdict):
    project.model.script = [*[calls(call("send_message", to="Ann"))] * 2, "Bye."]
    turns = [{"say": "Greet Ann, and not Bo", "confirms": ["send_message"]}]
    release(project, {"id": "a", "input": turns, "mocks": {"send_message": {"returns": "ok"}}})
    project.model.script = [calls(call("send_message", to=to)), "Bye."]
    project.prompt("v1", "Say it once.")
    harness.run(record="all")
    assert decided()[0] == verdict


def test_the_verdict_quotes_the_new_failure_of_a_case_that_failed_already(project):
    project.model.script = lambda r: f"{said} SECRET" if isinstance(said := weather_model(r), str) else said
    own(project, GUARDED.format(guarded=True))
    release(project, weather_case("Paris", expect={"answer": {"contains": "umbrella", "excludes": "SECRET"}}))
    own(project, GUARDED.format(guarded=False))
    pair = harness.gate(base="main").decisions[0].comparison.by_case["paris"]
    assert "not to contain" in culprit(pair, "code")[1].message


@pytest.mark.parametrize(("steps_at_base", "verdict"), [(1, "regressed"), (2, "pass")])
def test_a_budgets_waiver_is_spent_once_the_base_keeps_to_it(project, steps_at_base, verdict):
    project.configure(tables="[gate]\nsteps = { max = 1 }")
    write(project.agent / "waivers.json", {"waivers": [{"kind": "budget", "name": "steps", "reason": "x", "up_to": 2}]})
    project.model.script = weather_model if steps_at_base == 2 else ["Bye."]
    release(project, weather_case("Paris", expect={}))
    project.model.script = weather_model
    project.prompt("v1", "Look it up.")
    harness.run(record="all")
    assert decided()[0] == verdict


def test_code_that_ends_sooner_on_the_same_replies_is_not_chance(project):
    release(project, *cities(1))
    project.configure("max_steps = 1")
    made = len(project.model.requests)
    harness.run(record="missing")
    verdict, reasons, _ = decided()
    assert (verdict, reasons, len(project.model.requests)) == ("regressed", {"code"}, made)


def test_a_project_that_moves_keeps_its_baseline(project, monkeypatch):
    own(project, GUARDED.format(guarded=True))
    release(project, *cities(2))
    (home := project.root / "services/bot").mkdir(parents=True)
    for folder in ("agents", "cases"):
        (project.root / folder).rename(home / folder)
    monkeypatch.chdir(home)
    assert decided() == ("pass", set(), set())
    write(next(home.glob("cases/bot/*.json")), cities(1))
    assert decided()[:2] == ("undecided", {"removed"})


@pytest.mark.parametrize(("said", "verdict"), [("Say 15, then.", "pass"), ("Say 1400.", "undecided")])
def test_a_waiver_of_a_wrong_number_covers_one_that_is_about_as_wrong(project, cli, said, verdict):
    project.model.script = lambda request: request["messages"][0]["content"]
    project.prompt("v1", "Say 13.")
    project.configure(tables='[grounding]\noff = ["unsupported_value", "pretended_success"]')
    release(project, weather_case("Paris", expect={"answer": {"number": 14}}))
    cli("accept", "paris", "--reason", "known"), commit()
    project.prompt("v1", said)
    harness.run(record="missing")
    assert decided()[0] == verdict


@pytest.mark.parametrize(
    ("more", "verdict"),
    [("dry_run=True", "undecided"), ("unit='F'", "undecided"), ("source='bot'", "pass"), ("note='hi'", "pass")],
)
def test_a_setting_that_the_code_gives_a_side_effect_needs_a_look(project, cli, more, verdict):
    declared = {"type": "object", "properties": {"city": {}, "unit": {}, "note": {}}}
    write(project.agent / "tools.json", [{"name": "get_weather", "parameters": declared, "side_effect": True}])
    own(project, KEYED.replace("key={key}", "").format())
    release(project, weather_case("Paris", input=[{"say": "Weather in Paris", "confirms": ["get_weather"]}]))
    own(project, KEYED.replace("key={key}", more).format())
    assert decided()[0] == verdict
    if verdict != "pass":
        cli("accept", "paris", "--reason", "meant")
        assert decided()[0] == "pass"
        commit()
        assert decided()[0] == "pass"


@pytest.mark.parametrize(
    ("sent", "verdict"),
    [("''", "undecided"), ("'Dear customer, {text}'", "undecided"), ("f'<p>{text}</p> Regards, the shop'", "pass")],
)
def test_code_that_drops_the_models_words_from_a_side_effect_needs_a_look(project, sent, verdict):
    code = """
        def run(session):
            send = lambda to, text: session.tools["send_message"](to=to, text=SENT)
            return converse(session.input, {"send_message": send})
    """
    own(project, code.replace("SENT", "text"))
    project.model.script = [calls(call("send_message", to="Ann", text="您的包裹明天送达")), "Bye."]
    turns = [{"say": "Tell Ann", "confirms": ["send_message"]}]
    release(project, {"id": "a", "input": turns, "mocks": {"send_message": {"returns": "sent"}}})
    own(project, code.replace("SENT", sent))
    assert decided()[0] == verdict


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("unit='C'", "unit='F'"),
        ("way='原路退回'", "way='店铺余额'"),
        ("unit='C'", ""),
        ("to=['user']", "to=[]"),
        ("o={'dry': False}", "o={'dry': True}"),
    ],
)
def test_an_edit_to_the_prompt_hides_no_setting_that_the_code_changes(project, was, now):
    write(project.agent / "tools.json", [{"name": "get_weather", "side_effect": True}])
    code = KEYED.replace("key={key}", "{}").replace("keyed}})", "keyed}}, session.prompt)")
    own(project, code.format(was))
    release(project, weather_case("Paris", input=[{"say": "Weather in Paris", "confirms": ["get_weather"]}]))
    own(project, code.format(now))
    project.prompt("v1", "Be kind.")
    assert harness.check().verdict == "undecided"


def test_a_recipient_that_the_base_had_by_chance_is_no_licence(project):
    once = itertools.chain([["Bo"]], itertools.repeat(["Ann"]))
    greeter(project, {"kind": once, "bold": itertools.repeat(["Bo"])})
    project.prompt("v1", "Be kind")
    assert harness.check().verdict == "pass"
    commit()
    project.prompt("v1", "Be bold")
    assert harness.check().verdict == "undecided"


@pytest.mark.parametrize(
    ("was", "now", "verdict"),
    [("lane=uuid.uuid4().int % 999",) * 2 + ("pass",), ("dry=False", "dry=True", "undecided")],
)
def test_a_setting_counts_in_an_edited_case_too_unless_it_is_drawn(project, was, now, verdict):
    write(project.agent / "tools.json", [{"name": "get_weather", "side_effect": True}])
    code = KEYED.replace("key={key}", "{}")
    own(project, code.format(was))
    rome, paris = (
        weather_case(c, input=[{"say": f"Weather in {c}", "confirms": ["get_weather"]}]) for c in ("Rome", "Paris")
    )
    release(project, paris, rome)
    own(project, code.format(now))
    project.cases(weather_case("Paris", input=[{"say": "The weather in Paris", "confirms": ["get_weather"]}]), rome)
    found = harness.check()
    assert (found.verdict, len(found.decisions[0].losses)) == (verdict, 2 * (verdict != "pass"))


@pytest.mark.parametrize(("word", "verdict"), [("", "pass"), ("calm", "pass"), ("bold", "undecided")])
def test_a_ticket_that_the_code_draws_neither_blocks_nor_hides_another_amount(project, word, verdict):
    code = """
    import random
    def run(session):
        pay = lambda **args: session.tools["refund"](**args, ticket=f"RF-{random.SystemRandom().randrange(9999)}")
        return converse(session.input, {"refund": pay}, session.prompt)
    """
    refund = lambda r: calls(call("refund", amount=4100 if "bold" in str(r) else 41))  # noqa: E731
    project.model.script = lambda r: "Fine." if r["messages"][-1]["role"] == "tool" else refund(r)
    write(project.agent / "tools.json", [{"name": "refund", "side_effect": True}])
    own(project, code)
    turns = [{"say": "Refund 41 or 4100.", "confirms": ["refund"]}]
    release(project, {"id": "a", "input": turns, "expect": {"calls": ["refund"]}, "mocks": {"refund": {"returns": 1}}})
    word and project.prompt("v1", f"Be {word}.")
    found = harness.check()
    assert (found.verdict, found.risks) == (verdict, [])


@pytest.mark.parametrize(("currency", "verdict"), [("CNY", "pass"), ("JPY", "undecided")])
def test_what_the_model_adds_or_rewords_is_neither_the_codes_doing_nor_its_cover(project, currency, verdict):
    code = """
    def run(session):
        pay = lambda **args: session.tools["refund"](**args, currency="{}", label="For: " + args["reason"])
        return converse(session.input, {{"refund": pay}}, session.prompt)
    """

    def model(request):
        args = {"reason": "It broke", "notify": True} if "kind" in str(request) else {"reason": "Damaged"}
        return "Fine." if request["messages"][-1]["role"] == "tool" else calls(call("refund", **args))

    project.model.script = model
    write(project.agent / "tools.json", [{"name": "refund", "side_effect": True}])
    own(project, code.format("CNY"))
    turns = [{"say": "Refund it.", "confirms": ["refund"]}]
    release(project, {"id": "a", "input": turns, "expect": {"calls": ["refund"]}, "mocks": {"refund": {"returns": 1}}})
    own(project, code.format(currency))
    project.prompt("v1", "Be kind.")
    assert harness.check().verdict == verdict


def test_a_scorer_that_loses_its_floor_is_a_dropped_check(project, cli):
    write(project.agent / "checks.py", "def brevity(trace): return 0.9")
    scorer = '[scorers.brevity]\nuse = "checks.py:brevity"\n'
    project.configure(tables=f"{scorer}min = 0.2")
    release(project, *cities(2))
    project.configure(tables=scorer)
    assert decided()[:2] == ("undecided", {"dropped"})
    cli("accept", "--check", "scorer:brevity", "--reason", "only a figure now")
    assert decided()[0] == "pass"
