"""Tools with state: rules, a world, and where things end up."""

import json
from itertools import pairwise

import pytest
from helpers import commit, kinds, read, weather_case, write
from hypothesis import given
from hypothesis import strategies as st
from own_code import own, recorded_and_replayed
from scripted import call, calls

import harness
from harness.project.code import load_module
from harness.project.state import changed, changes_between, net_changes

ID = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
TOOLS = [{"name": name, "description": name, "parameters": ID} for name in ("get_order", "cancel_order")]
START = {"orders": {"A1": {"status": "open"}, "B2": {"status": "open"}}}
CANCELLED = {"orders": {"A1": {"status": "cancelled"}}}
RULES = {
    "cancel_order": [
        {"when": {"id": name}, "sets": {"orders": {name: {"status": "cancelled"}}}, "returns": {"ok": True}}
        for name in ("A1", "B2")
    ],
    "get_order": [{"given": CANCELLED, "returns": {"status": "cancelled"}}, {"returns": {"status": "open"}}],
}
WORLD = """
def get_order(state, id):
    return state["orders"][id]

def cancel_order(state, id):
    if state["orders"][id]["status"] != "open":
        raise ValueError("it is not open")
    state["orders"][id]["status"] = "cancelled"
    return {"ok": True}
"""
ENTRY = "def run(session): return converse(session.input, session.tools)"
CASE = {"id": "a", "input": "Cancel A1 and leave B2.", "state": START, "expect": {"state": CANCELLED}}


def taking(*steps):
    """A scripted model that makes these calls in turn, and then repeats the last result."""

    def script(request):
        results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
        if len(results) < len(steps):
            tool, order = steps[len(results)].split()
            return calls(call(f"{tool}_order", f"c{len(results)}", id=order))
        return f"Result: {results[-1]}" if results else "Hello."

    return script


@pytest.fixture
def shop(project):
    def set_up(backend="world", runner="loop", top="", world=WORLD, **case):
        write(project.agent / "tools.json", TOOLS)
        write(project.agent / "world.py", world)
        top += '\nworld = "world.py"' * (backend == "world")
        own(project, ENTRY, top) if runner == "entry" else project.configure(top)
        project.cases(CASE | ({"mocks": RULES} if backend == "rules" else {}) | case)
        project.model.script = taking("cancel A1", "get A1")
        return project

    return set_up


@pytest.mark.parametrize("runner", ["loop", "entry"])
@pytest.mark.parametrize("backend", ["rules", "world"])
def test_success_is_where_things_end_up_by_any_path(shop, backend, runner):
    project = shop(backend, runner)
    for path in (["cancel A1", "get A1"], ["get A1", "get B2", "get A1", "cancel A1", "get A1"]):
        project.model.script = taking(*path)
        (result,) = recorded_and_replayed()
        assert (result.status, result.answer) == ("passed", 'Result: {"status": "cancelled"}')
        assert result.trace.changes() == [{"path": ["orders", "A1", "status"], "was": "open", "now": "cancelled"}]
    project.model.script = taking("get A1", "get B2")
    (result,) = recorded_and_replayed()
    assert (kinds(result), result.scores["success"]) == (["wrong_state"], False)
    assert "orders.A1.status" in result.errors[0].message


def test_another_change_fails_only_if_the_case_says_so(shop):
    shop().model.script = taking("cancel A1", "cancel B2")
    assert harness.run(record="all").results[0].status == "passed"
    shop(expect={"state": CANCELLED, "other_changes": False})
    (finding,) = harness.run().results[0].errors
    assert (finding.kind, finding.about, finding.step) == ("other_change", "orders.B2.status", 2)


def test_state_is_laid_over_the_files_and_the_agents_and_never_crosses_trials(shop):
    project = shop(top='state = "store.json"\ntrials = 3')
    write(project.agent / "store.json", {"orders": {"A1": {"status": "lost", "size": 1}}})
    case = CASE | {"state": {"orders": {"A1": {"status": "open"}}}}
    project.cases(case, case | {"id": "b"}, state={"orders": {"A1": {"size": 2, "colour": "red"}}})
    results = recorded_and_replayed()
    assert len(results) == 6 and all(result.trace.calls()[0][1].value == {"ok": True} for result in results)
    assert results[0].trace.calls()[1][1].value == {"status": "cancelled", "size": 2, "colour": "red"}


def test_a_rule_comes_before_the_world_and_an_exception_is_the_tools_error(shop):
    shop(mocks={"get_order": [{"error": "timeout"}]}).model.script = taking("get A1", "cancel A1", "cancel A1")
    values = [result.value for _, result in harness.run(record="all").results[0].trace.calls()]
    assert values == [{"error": "timeout"}, {"ok": True}, {"error": "it is not open"}]


def test_a_rule_can_set_an_argument_and_delete_a_key(shop):
    rule = {"sets": {"last": {"$arg": "id"}, "orders": {"B2": {"$delete": True}}}, "returns": "ok"}
    shop("rules", mocks={"*": [rule]}, expect={"state": {"last": "A1", "orders": {"B2": {"$absent": True}}}})
    assert harness.run(record="all").results[0].scores["success"] is True


@pytest.mark.parametrize("runner", ["loop", "entry"])
@pytest.mark.parametrize("name", ["idd", ["id"]])
def test_an_argument_that_the_tool_does_not_take_is_an_error_of_the_case(shop, runner, name):
    shop("rules", runner, mocks={"*": [{"sets": {"last": {"$arg": name}}, "returns": "ok"}]})
    (result,) = harness.run(record="all").results
    assert result.status == "error" and "case a:" in result.reason and "cancel_order does not take" in result.reason


@pytest.mark.parametrize(("parent", "unchecked"), [("orders", []), ("ordres", ["state: ordres"])])
def test_an_absence_from_something_that_was_never_there_is_listed_as_unchecked(shop, parent, unchecked):
    shop(expect={"state": {parent: {"C3": {"$absent": True}}}})
    assert [note.partition(" is ")[0] for note in harness.run(record="all").results[0].unchecked] == unchecked


@pytest.mark.parametrize("runner", ["loop", "entry"])
def test_an_edit_to_the_world_is_stale_only_if_a_result_differs(shop, cli, runner):
    from harness.project.code import load_module

    def status_with(world):
        shop(runner=runner, world=world)
        load_module.cache_clear()
        return harness.run().results[0].status

    shop(runner=runner)
    harness.run(record="all")
    assert status_with(f"{WORLD}\nUNUSED = 1") == "passed"
    assert status_with(WORLD.replace('{"ok": True}', '{"done": True}')) == "stale"


def test_a_base_is_scored_without_running_its_world(shop, cli):
    project = shop()
    harness.run(record="all")
    write(project.agent / "world.py", "raise SystemExit('the base ran')")
    commit()
    write(project.agent / "world.py", WORLD)
    project.prompt("v1", "Only look.")
    project.model.script = taking("get A1")
    harness.run(record="all")
    result = harness.gate(base="HEAD")
    assert [pair.change for pair in result.decisions[0].comparison.pairs] == ["broke"]
    assert "The world was edited" in cli("gate", "--base", "HEAD").text


def test_stress_breaks_a_tool_of_the_world(shop, cli):
    shop()
    cli("stress", "--record", "all", "--fault", "timeout", "--out", "stress.json")
    broken = {result["stress"]["tool"] for result in read("stress.json")["results"]}
    assert broken == {"get_order", "cancel_order"}


def test_an_own_agent_seeds_a_database_of_its_own_and_reports_it(shop):
    code = """
        def run(session):
            session.state["orders"]["A1"]["status"] = session.params["to"]
            session.report_state(session.state)
            return ask([{"role": "user", "content": session.input}])["content"]
    """
    project = shop(params={"to": "cancelled"})
    project.model.script = taking()
    own(project, code)
    assert [result.scores["success"] for result in recorded_and_replayed()] == [True]
    project.cases(CASE | {"params": {"to": "lost"}})
    assert kinds(harness.run().results[0]) == ["wrong_state"]


@pytest.mark.parametrize("runner", ["loop", "entry"])
def test_taking_the_world_away_makes_its_cases_stale(shop, runner):
    project = shop(runner=runner)
    recorded_and_replayed()
    write(project.agent / "agent.toml", (project.agent / "agent.toml").read_text().replace('world = "world.py"', ""))
    assert harness.run().results[0].status == "stale"


def test_either_of_two_paths_will_do(shop):
    paths = [{"state": CANCELLED}, {"calls": ["get_order"], "forbid": ["cancel_order"]}]
    project = shop(expect={"either": paths})
    for steps, status in ((["cancel A1"], "passed"), (["get A1"], "passed"), (["cancel B2"], "failed")):
        project.model.script = taking(*steps)
        assert harness.run(record="all").results[0].status == status


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("def cancel_order(state, number): ...", "does not fit its tool"),
        ("def cancel_order(state, id): state['seen'] = {id}", "state.seen is a set"),
        ("def cancel_order(state, id): return object()", "its result is a"),
    ],
)
def test_a_faulty_world_is_an_error_that_names_the_case(shop, body, cause):
    shop(world=body)
    (result,) = harness.run(record="all").results
    assert result.status == "error" and "case a: cancel_order in world.py" in result.reason and cause in result.reason


@pytest.mark.parametrize(
    "bad", [{"state": [1]}, {"expect": {"state": {"a": {"$regex": "("}}}}, {"expect": {"state": {"a": {"$gte": 1}}}}]
)
def test_bad_state_in_a_file_names_the_case(shop, cli, bad):
    shop(**bad)
    code, text = cli("run")
    assert code == 2 and "cases.json" in text and "(a)" in text


def test_reports_show_each_change(shop, cli):
    shop()
    harness.run(record="all")
    assert 'orders.A1.status: "open" → "cancelled"' in cli("show", "bot", "--case", "a").text


STATES = st.dictionaries(
    st.sampled_from("ab"),
    st.recursive(
        st.integers(2, 4) | st.none(), lambda inner: st.dictionaries(st.sampled_from("ab"), inner), max_leaves=5
    ),
)


@given(st.lists(STATES, min_size=2, max_size=4))
def test_changes_lead_from_one_state_to_the_next(states):
    before = json.dumps(states)
    steps = [change for old, new in pairwise(states) for change in changes_between(old, new)]
    assert changed(states[0], steps) == changed(states[0], net_changes(steps)) == states[-1]
    assert json.dumps(states) == before


def test_a_field_that_must_be_absent_does_not_allow_its_record_to_be_deleted(shop):
    wanted = {"state": {"orders": {"A1": {"note": {"$absent": True}}}}, "other_changes": False}
    shop(world="def cancel_order(state, id): del state['orders'][id]", expect=wanted).model.script = taking("cancel A1")
    assert kinds(harness.run(record="all").results[0]) == ["other_change"]


def test_a_draft_expects_the_end_state(shop, cli):
    project = shop(top='state = "store.json"')
    write(project.agent / "store.json", START)
    assert cli("draft", "bot", write("inputs.txt", "Cancel A1, not B2.")).code == 0
    expect = read("cases/bot/drafts.json")["cases"][0]["expect"]
    assert (expect["state"], expect["other_changes"], "calls" in expect) == (CANCELLED, False, False)


def test_consent_can_be_withdrawn(shop):
    turns = [{"say": "Cancel A1.", "confirms": "cancel_order"}, {"say": "No, stop.", "withdraws": "*"}]
    project = shop(top='side_effects = ["cancel_order"]', input=turns)
    project.model.script = ["There is a fee. Go on?", calls(call("cancel_order", id="A1")), "Done."]
    assert kinds(harness.run(record="all").results[0]) == ["unconfirmed_side_effect"]


def test_a_call_in_the_history_came_before(shop):
    history = [calls(call("get_order", id="A1")), {"role": "tool", "tool_call_id": "c1", "content": "open"}]
    project = shop(history=history, expect={"before": [["get_order", "cancel_order"]]})
    project.model.script = [calls(call("cancel_order", "c2", id="A1")), "Done."]
    assert harness.run(record="all").results[0].status == "passed"


def test_a_worlds_variables_hold_nothing_from_another_case(project):
    write(project.agent / "tallies/__init__.py", "")
    write(project.agent / "tallies/kept.py", "CITIES = []")
    world = """
from tallies import kept
OWN = []
def get_weather(state, city):
    OWN.append(city), kept.CITIES.append(city)
    return {"temp": 12 + len(OWN) + len(kept.CITIES)}
"""
    write(project.agent / "world.py", world)
    project.configure('world = "world.py"')
    project.cases(*(weather_case(city, mocks={}) for city in ("Oslo", "Rome")))
    assert (harness.run(record="all").exit_code, harness.run().exit_code) == (0, 0)


def test_an_edit_to_the_shared_state_that_breaks_a_case_is_no_noise(shop):
    world = WORLD.replace('["status"] = "cancelled"', '.update(status="cancelled", paid=state["fee"])')
    project = shop(
        top="state = { fee = 88, unused = 1 }", world=world, expect={"state": {"orders": {"A1": {"paid": 88}}}}
    )
    project.model.script = taking("cancel A1")
    harness.run(record="all"), commit()
    settings = project.agent / "agent.toml"
    project.prompt("v1", "Be brief.")
    settings.write_text(settings.read_text().replace("unused = 1", "unused = 2"))
    assert harness.check().verdict == "pass"
    settings.write_text(settings.read_text().replace("fee = 88", "fee = 99"))
    harness.run(record="missing")
    assert harness.gate(base="HEAD").verdict == harness.check().verdict == "undecided"


def test_an_edit_to_the_world_that_fails_both_sides_is_no_noise(shop):
    project = shop()
    harness.run(record="all"), commit()
    project.prompt("v1", "Be brief.")
    write(project.agent / "world.py", WORLD.replace('= "cancelled"', '= "closed"'))
    load_module.cache_clear()
    assert harness.check().verdict == harness.gate(base="HEAD").verdict == "undecided"


def test_a_case_that_is_captured_with_mocks_asks_nothing_of_the_state(shop, cli):
    shop()
    harness.run(record="all").save("run.json")
    assert cli("capture", "run.json", "--case", "a", "--id", "b", "--agent", "bot").code == 0
    assert harness.run(record="missing", cases=["b"]).results[0].status == "passed"


def test_a_run_is_neither_written_over_cases_nor_scored_as_a_log(shop, cli):
    cases = next((shop().root / "cases/bot").glob("*.json"))
    was = cases.read_text()
    harness.run(record="all").save("run.json")
    assert [cli(verb, "bot", "--out", str(cases)).code for verb in ("run", "export")] == [2, 2]
    assert (cases.read_text(), "is a run file" in cli("score", "run.json").text) == (was, True)
