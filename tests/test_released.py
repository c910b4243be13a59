"""Programs written against a release keep working: its names, flags, exit codes and stored spellings."""

import surface
from helpers import REPOSITORY, cities, read, weather_case, write

import harness
from harness import cli as commands
from harness.trace import Trace

RELEASED = read(REPOSITORY / "tests/fixtures/format-1/surface.json")


def test_every_released_name_takes_the_arguments_that_it_took():
    today = surface.public_names()
    for name, released in RELEASED["names"].items():
        assert name in today
        positional = [parameter for parameter in released or () if parameter[1].startswith("POSITIONAL")]
        assert (today[name] or [])[: len(positional)] == positional, name
        assert [parameter for parameter in released or () if parameter not in today[name]] == [], name
        added = [parameter for parameter in today[name] or () if parameter not in released]
        assert [parameter for parameter in added if parameter[2] != "optional"] == [], name


def test_every_released_flag_takes_what_it_took():
    today = surface.flags()
    made_optional = {"+": "*", None: "?"}
    for flag, (count, required, choices) in RELEASED["flags"].items():
        if flag in ("export --csv", "prune --yes"):  # No doc showed these spellings.
            continue
        assert today[flag][0] in (count, made_optional.get(count, count)), flag
        assert today[flag][1] <= required and set(choices) <= set(today[flag][2]), flag
    assert [flag for flag in today if flag not in RELEASED["flags"] and "--" in flag and today[flag][1]] == []


def test_the_exit_codes(project, cli, monkeypatch):
    project.cases(weather_case("Paris", critical=True), *cities(2))
    project.prompt("v2", "BREAK Paris")
    assert cli("run").code == 3
    assert cli("run", "--record", "missing").code == 0
    assert cli("run", "bot@v2", "--record", "missing").code == 1
    assert cli("run", "nobody").code == cli("run", "--no-such-flag").code == 2
    assert cli("gate", "bot@v1", "bot@v2").code == 4
    assert cli("compare", "bot@v1", "bot@v2").code == 0
    for error, code in ((RuntimeError, 70), (KeyboardInterrupt, 130)):

        def fail(words, error=error):
            raise error

        monkeypatch.setattr(commands, "_dispatch", fail)
        assert commands.main(["run"]) == code


def test_a_format_1_warning_and_remedy_are_read_out_of_their_words():
    reason = "there is no recording\nRecord it: harness run a@v --record missing --case c"
    result = {"agent": "a", "variant": "v", "case": "c", "status": "stale", "reason": reason}
    notes = ["Made 2 live model calls.", "Warning: the prompt holds a trace."]
    run = harness.load_run(write("old.json", {"format": 1, "notes": notes, "results": [result]}))
    assert (run.notes, run.warnings) == (notes[:1], notes[1:])
    assert run.results[0].reason == "there is no recording"
    assert run.results[0].remedy == "harness run a@v --record missing --case c"


def test_a_guards_detail_is_read_from_its_format_1_spelling():
    trace = {"events": [{"type": "guard", "guard": "max_retries", "data": "backup_weather"}]}
    result = {"agent": "a", "variant": "v", "case": "c", "trace": trace}
    run = harness.load_run(write("old.json", {"format": 1, "results": [result]}))
    assert run.results[0].trace.events[0].instead == "backup_weather"


def test_an_event_of_a_later_release_keeps_its_place():
    events = Trace.from_dict({"events": [{"type": "dream", "of": "sheep"}, {"type": "user", "id": 1}]}).events
    assert [(event.type, getattr(event, "stored_type", None)) for event in events] == [
        ("unknown", "dream"),
        ("user", None),
    ]
