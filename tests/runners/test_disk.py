"""No case helps another through the temporary folder."""

import os
import tempfile
from pathlib import Path

import pytest
from helpers import cities, write
from own_code import own, recorded_and_replayed

import harness
from harness.replay.places import Places

either_runner = pytest.mark.parametrize("command", [False, True], ids=["entry", "command"])
AGENT = """
    import pathlib, tempfile
    {}
    def act(text):
        {}
        return converse(text, {{"get_weather": lambda **a: post(os.environ["HARNESS_TOOLS_URL"] + "/get_weather", a)}})
    def run(session): return act(session.input)
    if __name__ == "__main__": print(act(json.loads(input())["input"]))
"""
LEANS = "unit = pathlib.Path({}, 'unit'); 'Towna' in text and unit.write_text('C'); unit.read_text()"


def statuses(**options):
    return [result.status for result in harness.run(concurrency=1, **options).results]


@pytest.fixture
def recorded(project):
    project.cases(*cities(2))

    def record(command=False, top=""):
        own(project, AGENT.format("", "pass"), top, command)
        assert statuses(record="all") == ["passed", "passed"]

    return record


@either_runner
def test_each_case_has_a_temporary_folder_that_goes_with_it(project, recorded, command, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", temp := str(tmp_path_factory.mktemp("temp")))
    monkeypatch.setattr(tempfile, "tempdir", None)
    recorded(command, everywhere := 'safe_hosts = ["*"]')
    own(project, AGENT.format("", LEANS.format("tempfile.gettempdir()")), everywhere, command)
    assert statuses() == statuses(record="all") == ["passed", "error"]
    assert not os.listdir(temp)


def test_a_temporary_file_from_the_import_is_whole_for_each_case(project):
    project.cases(*cities(3))
    at_import = "kept = pathlib.Path(tempfile.mkdtemp(), 'kept'); kept.write_text('new')"
    own(project, AGENT.format(at_import, "assert kept.read_text() == 'new'; kept.unlink()"), "concurrency = 1")
    assert {result.status for result in recorded_and_replayed()} == {"passed"}


def test_bytecode_and_files_that_a_case_clears_away_cost_no_new_import(project, recorded, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    recorded()
    os.utime(write("lazy.py", ""), (0, 0))
    agent = AGENT.format("open('imports', 'a').write('x')", "import lazy; tempfile.TemporaryDirectory().cleanup()")
    own(project, agent)
    write("imports", "")
    assert (statuses(), Path("imports").read_text()) == (["passed", "passed"], "x")


def test_a_recording_that_names_the_machines_temporary_folder_still_matches():
    machine = tempfile.gettempdir()
    places = Places(Path("/project"), temp := f"{machine}/harness-own-a/tmp", {"temp": "/scratch"}, [])
    assert places.as_recorded(f"{temp}/a and {machine}/b") == "/scratch/a and /scratch/b"


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("open('notes', 'a').write('x'); open('notes').read()", True),
        ("sqlite3.connect('notes').executescript('create table t(a); insert into t select a from t')", True),
        ("open('notes', 'a').write('x')", False),
        ("p = tempfile.gettempdir() + '/notes'; open(p, 'a').write('x'); open(p).read()", False),
    ],
)
def test_a_file_of_the_project_that_serves_as_a_memory_is_named(project, code, named):
    own(project, AGENT.format("import sqlite3", f"{code}; os.path.exists('notes') and os.remove('notes')"))
    assert any("read and change notes" in warning for warning in harness.run(record="all").warnings) == named
