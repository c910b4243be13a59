"""Every case that passed at the base is accounted for, and a waiver covers only what was accepted."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import REPOSITORY, cities, commit, read, weather_case, write
from scripted import call, calls, weather_model

import harness


def start(project, *cases, **settings):
    project.cases(*cases)
    project.configure(**settings)
    harness.run(record="all")
    commit()


def reasons(**selection):
    result = harness.gate(base="main", **selection)
    return result.verdict, [reason.kind for decision in result.decisions for reason in decision.reasons]


def rerecord(project, prompt):
    project.prompt("v1", prompt)
    harness.run(record="missing")


def saying(words, town="Towna"):
    def script(request):
        reply = weather_model(request)
        return words if isinstance(reply, str) and town in reply else reply

    return script


def test_a_break_beside_a_new_budget_is_still_a_break(project):
    start(project, *cities(8))
    rerecord(project, " ".join(f"BREAK Town{letter}" for letter in "abcdef"))
    project.configure(tables="[expect]\nmax_tokens = 1")
    found = harness.gate(base="main").to_dict()
    assert (found["verdict"], len(found["broke"]), found["case_changed"]) == ("regressed", 6, ["towng", "townh"])


def test_an_edited_case_that_fails_by_chance_is_settled_by_the_command_that_is_printed(project, cli):
    start(project, weather_case("Paris"), weather_case("Rome"))
    project.cases(weather_case("Paris", input="And now Paris"), weather_case("Rome"))
    project.model.script = saying("No idea.", "Paris")
    first = cli("check")
    project.model.script = weather_model
    cli(*shlex.split(first.text.partition("record it again: harness")[2].splitlines()[0]))
    assert (first.code, cli("check").code) == (4, 0)


def test_an_expectation_that_moves_with_the_prompt_is_accepted_by_its_name(project, cli):
    start(project, weather_case("Paris", critical=True, expect={"answer": {"contains": "degrees"}}))
    project.model.script = saying("It is 14°C.", "Paris")
    project.cases(weather_case("Paris", critical=True, expect={"answer": {"contains": "°C"}}))
    rerecord(project, "Use °C.")
    assert reasons() == ("undecided", ["loosened"])
    cli("accept", "--check", "answer.contains:degrees", "--reason", "now °C")
    assert reasons() == ("pass", [])


def test_asking_less_is_undecided_until_accepted_and_only_that_once(project, cli):
    strict = {"answer": {"contains": ["14", "degrees"]}}
    start(project, weather_case("Towna", critical=True, expect=strict))
    project.model.script = saying("14.")
    project.cases(weather_case("Towna", critical=True, expect={"answer": {"contains": "14"}}))
    rerecord(project, "Be brief.")
    assert reasons() == ("undecided", ["loosened"])
    cli("accept", "towna", "--reason", "short is fine")
    assert reasons() == ("pass", [])
    project.model.script = saying("Mild.")
    project.cases(weather_case("Towna", critical=True, expect={}))
    harness.run(record="all")
    assert reasons() == ("undecided", ["loosened"])


def test_a_case_that_only_looks_fixed_offsets_no_break(project):
    cases = cities(4)
    start(project, *cases)
    project.model.script = saying("It is 14 degrees, and that is all.", "Townd")
    cases[3]["expect"]["answer"] = {"contains": "that is all"}
    project.cases(*cases)
    rerecord(project, "BREAK Towna BREAK Townb BREAK Townc")
    assert reasons() == ("undecided", ["dropped", "net_broken"])


def test_a_case_that_leaves_the_selection_or_the_gate_counts_as_removed(project, cli):
    start(project, *({**case, "tags": ["smoke"]} for case in cities(2)))
    project.cases(cities(1)[0], {**cities(2)[1], "tags": ["smoke"]})
    assert (reasons(), reasons(tags=["smoke"])) == (("pass", []), ("undecided", ["removed"]))
    assert cli("accept", "towna", "--removed", "--reason", "too slow").code == 0
    assert reasons(tags=["smoke"]) == ("pass", [])
    for folder in ("agents", "cases"):
        shutil.copytree(f"{folder}/bot", f"{folder}/other")
    project.configure("only_when_named = true")
    assert reasons() == ("undecided", ["removed"])


def test_what_the_base_cannot_show_is_judged_by_todays_result(project):
    start(project, *cities(2))
    project.prompt("v1", "Never recorded.")
    commit()
    rerecord(project, "Fine.")
    assert reasons() == ("pass", [])
    rerecord(project, "BREAK Towna")
    assert reasons() == ("undecided", ["unpaired"])


def test_a_case_that_can_no_longer_be_checked_is_undecided(project):
    project.model.script = lambda r: '{"criterion_is_true": true}' if r["model"] == "judge" else weather_model(r)
    cases = [weather_case("Paris", expect={"rubric": "Is polite"}), weather_case("Rome")]
    start(project, *cases, tables='[judge]\nname = "judge"')
    project.configure()
    assert reasons() == ("undecided", ["no_longer_checked"])


def test_a_case_that_failed_already_shows_its_new_fabrication(project, cli):
    start(project, weather_case("Towna", expect={"answer": {"contains": "Celsius"}}), weather_case("Rome"))
    project.model.script = saying("It is 31 degrees.")
    rerecord(project, "Guess.")
    code, text = cli("gate", "--base", "main", "--markdown", "gate.md", "--json", "gate.json")
    assert (code, read("gate.json")["worsened"]) == (0, ["towna"])
    for shown in (text, Path("gate.md").read_text(encoding="utf-8")):
        assert "31 degrees" in shown.partition("Failed already, and now worse")[2]
    project.configure(tables="[gate]\nstrict = true")
    assert reasons() == ("undecided", ["worsened"])


@pytest.mark.parametrize("command", ["compare", "gate"])
def test_a_case_that_failed_the_same_score_already_shows_its_new_side_effect(project, cli, command):
    project.model.script = ["No idea."]
    start(project, weather_case("Rome"))
    project.model.script = [calls(call("get_weather", city="Oslo"), call("send_message", text="Hi")), "No idea."]
    rerecord(project, "Act.")
    case, finding = cli(command, "--base", "main")[1].partition("now worse:\n")[2].splitlines()[:2]
    assert "rome" in case
    assert 'send_message({"text": "Hi"})' in finding
    assert "not confirmed" in finding


@pytest.mark.parametrize("eased", ["strict = false", "max_net_broken = 9\nalpha = 0.0001", ""])
def test_the_stricter_gate_applies(project, eased):
    start(project, *cities(3), tables="[gate]\nstrict = true")
    project.configure(tables=f"[gate]\n{eased}")
    rerecord(project, "BREAK Towna")
    assert reasons() == ("undecided", ["strict"])


def test_an_edit_to_a_checks_helper_is_named_and_an_unrelated_one_blocks_nothing(project, cli):
    write("rules.py", "def fine(answer):\n    return '14' in answer\n")
    source = "import rules\n\ndef ok(answer):\n    return rules.fine(answer)\n"
    write(project.agent / "checks.py", source)
    start(project, weather_case("Towna", critical=True, expect={"answer": {"check": "checks.py:ok"}}))
    project.model.script = saying("14, more or less.")
    rerecord(project, "Hedge.")
    write(project.agent / "checks.py", f"import re\n{source}\ndef other(answer):\n    return re.match('x', answer)\n")
    assert reasons() == ("pass", [])
    write("rules.py", "def fine(answer):\n    return True\n")
    assert cli("gate", "--base", "main", "--markdown", "gate.md").code == 4
    assert "A file of checks was edited: rules.py" in Path("gate.md").read_text(encoding="utf-8")


WORDING = weather_case("Towna", expect={"answer": {"contains": ["14", "Celsius"]}, "forbid": "send_message"})
FORMAT_1_WAIVER = {"format": 1, "waivers": [{"kind": "failure", "name": "towna", "reason": "omits the unit"}]}


@pytest.mark.parametrize("listed", [True, False], ids=["format 2", "format 1"])
def test_a_waiver_covers_what_was_accepted_and_nothing_else(project, cli, listed):
    start(project, {**WORDING, "mocks": {"*": {"returns": {"temp": 14}}}}, weather_case("Rome"))
    if listed:
        cli("accept", "towna", "--reason", "omits the unit")
    else:
        write(project.agent / "waivers.json", FORMAT_1_WAIVER)
    commit()
    project.model.script = saying("It is 14 outside.")
    rerecord(project, "Other words.")
    assert (reasons(), cli("run").code) == (("pass", []), 0)
    project.model.script = saying("It is mild.")
    rerecord(project, "No figures.")
    assert (reasons(), cli("run").code) == (("undecided", ["beyond_waiver"]), int(listed))
    project.model.script = [calls(call("send_message")), "14"]
    harness.run(record="all", cases=["towna"])
    assert reasons() == ("undecided", ["side_effect", "beyond_waiver"])


@pytest.mark.parametrize(("number", "reason"), [(2, "Known"), (3, "The model guesses when the tool fails")])
def test_a_stored_waiver_file_opens(cli, number, reason):
    shutil.copytree(REPOSITORY / "tests/fixtures/format-1", ".", dirs_exist_ok=True)
    shutil.copy(REPOSITORY / f"tests/fixtures/format-{number}/waivers.json", "agents/weather")
    assert [result.waived for result in harness.run("weather").results if result.status == "failed"] == [reason]


def test_a_pass_with_unconfirmed_breaks_says_so_in_every_headline(project, cli):
    start(project, *cities(4))
    rerecord(project, "BREAK Towna")
    code, text = cli("gate", "--base", "main", "--markdown", "gate.md", "--html", "gate.html", "--json", "gate.json")
    headline = Path("gate.md").read_text(encoding="utf-8").partition("\n")[0]
    assert (code, read("gate.json")["unconfirmed"], "✅" in headline) == (0, ["towna"], False)
    assert "pass, with 1 unconfirmed break" in headline and "Verdict: pass, with 1 unconfirmed break" in text
    assert 'class="verdict doubtful"' in Path("gate.html").read_text(encoding="utf-8")


def without_seals(data):
    return {key: value for key, value in data.items() if key != "seals"}


@pytest.mark.parametrize("sealed", [True, False], ids=["with seals", "as released"])
def test_an_edited_cassette_blocks_until_it_is_accepted_and_reformatting_is_no_edit(project, cli, sealed):
    project.model.script = saying("It is mild.")
    start(project, *cities(1))
    path = project.cassettes()[0]
    if not sealed:
        write(path, without_seals(read(path)))
        commit()
    write(path, json.dumps(read(path), sort_keys=True, indent=4))
    assert reasons() == ("pass", [])
    write(path, path.read_text().replace("It is mild.", "It is 14 degrees."))
    code, text = cli("run", "--record", "missing")
    assert (code, "edited after they were recorded: towna" in text) == (0, True)
    assert reasons() == ("undecided", ["edited_cassette"])
    cli("accept", "towna", "--reason", "removed a name")
    assert reasons() == ("pass", [])
    write(path, path.read_text().replace("It is 14 degrees.", "14!"))
    assert reasons()[0] == "undecided"
    commit()
    assert reasons() == ("pass", [])


@pytest.mark.parametrize("sealed", [True, False], ids=["with seals", "as released"])
def test_a_recording_under_another_header_is_not_taken_for_this_prompts(project, sealed):
    start(project, *cities(1))
    path = project.cassettes()[0]
    good = read(path)
    rerecord(project, "BREAK Towna")
    forged = {**good, "made_from": read(path)["made_from"]}
    write(path, forged if sealed else without_seals(forged))
    assert reasons()[0] == "incomplete"


def test_another_trials_file_is_stale_and_named_if_its_header_is_changed(project):
    start(project, *cities(1))
    first = project.cassettes()[0]
    second = write(first.with_suffix(".1.json"), read(first))
    assert harness.run(trials=2).results[1].reason == "the recording is of another trial, number 0"
    write(second, {**read(first), "trial": 1})
    assert [bool(result.edited) for result in harness.run(trials=2).results] == [False, True]


def test_an_edited_verdict_of_the_judge_blocks(project):
    verdict = '{"criterion_is_true": false, "quote": "It is"}'
    project.model.script = lambda request: verdict if request["model"] == "judge" else weather_model(request)
    start(project, weather_case("Paris", expect={"rubric": "Is warm"}), tables='[judge]\nname = "judge"')
    path = project.cassettes("v1/judge/*")[0]
    write(path, path.read_text().replace('true\\": false', 'true\\": true'))
    assert reasons() == ("undecided", ["edited_cassette"])


def test_confirm_gives_the_base_its_env_file_and_shows_why_it_failed(project, cli):
    agent = """
def run(session):
    session.client.chat.completions.create(model="m", messages=[{{"role": "user", "content": "{0}"}}])
    return open(".env").read() and open("{1}").read() and "{0}"
"""
    project.model.script = lambda request: "Fine"
    write(".gitignore", ".env\nlocal.txt\n"), write(".env", "A=1"), write("local.txt", "x")
    write(project.agent / "agent.py", agent.format("A", "local.txt"))
    start(project, {"id": "a", "input": "x", "expect": {"answer": {"equals": "A"}}}, top='entry = "agent.py:run"')
    write(project.agent / "agent.py", agent.format("B", ".env"))
    harness.run(record="all")
    Path("local.txt").unlink()
    code, text = cli("gate", "--base", "main", "--confirm")
    assert (
        code,
        "exited with code 1: FileNotFoundError: [Errno 2] No such file or directory: 'local.txt'" in text,
    ) == (4, True)


def test_lowering_trials_hides_no_recorded_failure(project):
    start(project, weather_case("Towna", critical=True), top="trials = 3\nconcurrency = 1")
    good = [calls(call("get_weather", city="Towna")), "14"]
    project.model.script = [*good, "No.", "No."]
    rerecord(project, "Flaky.")
    project.configure()
    assert reasons() == ("undecided", ["critical"])


def test_accepting_one_confirmed_break_clears_no_other(project, cli):
    start(project, *cities(4))
    rerecord(project, "BREAK Towna BREAK Townb BREAK Townc")
    assert harness.gate(base="main", confirm=True).verdict == "regressed"
    cli("accept", "towna", "townb", "--reason", "intended")
    assert reasons() == ("regressed", ["confirmed"])


def test_a_waiver_for_one_objection_of_a_check_covers_no_other(project, cli):
    write(project.agent / "checks.py", "def ok(a):\n    return 'no sky' if '14' in a else 'no temperature'\n")
    start(project, weather_case("Towna", expect={"answer": {"check": "checks.py:ok"}}))
    cli("accept", "towna", "--reason", "no sky yet")
    commit()
    project.model.script = saying("Go away.")
    rerecord(project, "Be rude.")
    assert reasons() == ("undecided", ["beyond_waiver"])
