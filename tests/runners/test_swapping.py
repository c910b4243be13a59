"""A swapped tool behaves as the real one. tests/runners/test_frameworks.py has the same for each framework."""

import json
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from helpers import commit, kinds, read, weather_case, write
from own_code import own, recorded_and_replayed
from scripted import call, calls, weather_model

import harness
from harness.project.tool_code import work_of
from harness.trace import ToolResult
from harness.triage.root_cause import root_cause

NO_MODEL = {"no_model_call": True}
CAREFUL = """
def run(session):
    session.swap([get_weather])
    def careful(**args):
        try:
            return get_weather(**args)
        except OSError as error:
            return {"caught": type(error).__name__, "text": str(error), "code": getattr(error, "code", None)}
    return converse(session.input, {"get_weather": careful})
"""


def played(project, code, mocks, top=""):
    """The result of an agent that asks no model, and asserts for itself what its tools give."""
    (project.agent / "tools.json").unlink()
    own(project, code, top)
    project.cases({"id": "a", "input": "x", "mocks": mocks, "expect": NO_MODEL})
    return recorded_and_replayed()[0]


def shown(project):
    return [json.loads(m["content"]) for m in project.model.requests[-1]["messages"] if m["role"] == "tool"]


def test_any_callable_or_tool_object_is_swapped_under_its_own_layers(project):
    code = """
        import asyncio, functools, math, sqlite3

        def real(): raise SystemExit("a real tool ran")

        def with_database(function):
            @functools.wraps(function)
            def wrapper(**args): return ["decorated", function(sqlite3.connect(":memory:"), **args)]
            return wrapper

        class Base:
            async def __call__(self, **args): return ["called", await self.execute(**args)]

        class Layered(Base):
            async def execute(self, city): real()

        class Querying:
            def run(self, city): return self._run(f"select {city}")
            def _run(self, sql): real()

        class Odd:
            def look_up(self, city): real()

        class Holder:
            def __init__(self, fn): self.fn = fn
            def invoke(self, args): return ["held", self.fn(**args)]

        @with_database
        def decorated(database, city): real()
        def search(index, city, key=None): return "real"
        def chunks(city): yield real()

        TOOLS = {
            "decorated": decorated, "layered": Layered(), "querying": Querying(), "odd": Odd(), "chunks": chunks,
            "holder": Holder(lambda city: real()), "partial": functools.partial(search, "docs", key="k"),
            "spec": {"description": "A dict.", "function": lambda city: real()}, "built_in": math.sqrt,
        }
        BEFORE = dict(TOOLS)

        def run(session):
            session.swap(TOOLS), session.swap(TOOLS)
            assert decorated(city="Paris") == ["decorated", 14]
            assert asyncio.run(BEFORE["layered"](city="Paris")) == ["called", 14]
            assert BEFORE["holder"].invoke({"city": "Paris"}) == ["held", 14]
            assert list(chunks("Paris")) == [14] and search("web", "Paris") == "real"
            ways = BEFORE["querying"].run, BEFORE["odd"].look_up, BEFORE["partial"], BEFORE["spec"]["function"]
            assert [way("Paris") for way in ways] == [14] * 4 and TOOLS["built_in"](4) == 14
            return "Done."
    """
    result = played(project, code, {"*": {"returns": 14}})
    assert [made.args for made, _ in result.trace.calls()] == [{"city": "Paris"}] * 8 + [{"x": 4}]


def test_an_object_whose_work_cannot_be_found_is_refused(project):
    code = """
        class Two:
            def read(self): ...
            def write(self): ...
        def run(session): session.swap({"files": Two()})
    """
    own(project, code)
    assert "cannot swap the Two files" in harness.run(record="all").results[0].reason


def test_tools_that_share_a_function_keep_their_own_mocks(project):
    code = """
        class Index:
            def __init__(self, about): self.about = about
            def search(self, query): return f"real {self.about}"

        class Whole:
            def execute(self, arguments): return "real"

        def either(query): return "real"
        TOOLS = {"docs": Index("docs").search, "web": Index("web").search, "one": either, "two": either}

        def run(session):
            session.swap(TOOLS), session.swap({"whole": (whole := Whole())})
            assert Index("other").search("q") == "real other"
            made_anew = {"web": Index("web").search, "whole": lambda **args: whole.execute(json.dumps(args))}
            return converse(session.input, TOOLS | made_anew)
    """
    names = ["web", "docs", "two", "one", "whole"]
    (project.agent / "tools.json").unlink()
    own(project, code)
    mocks = {name: {"when": {"query": name}, "returns": name} for name in names}
    project.cases({"id": "a", "input": "x", "mocks": mocks})
    project.model.script = [calls(*(call(name, name, query=name) for name in names)), "Done."]
    recorded_and_replayed()
    assert shown(project) == names


TYPES = """
from __future__ import annotations
import dataclasses, datetime, enum
from pydantic import BaseModel

class Sky(enum.Enum):
    CLEAR = "clear"

class Day(BaseModel):
    on: datetime.date
    unit: str = "C"

@dataclasses.dataclass
class Forecast:
    sky: Sky
    days: list[Day]

FORECAST = Forecast(Sky.CLEAR, [Day(on="2026-03-02")])
def declared() -> Forecast | None: ...
def misfit() -> Forecast: ...
def text() -> str: ...
def unknown() -> NotImported: ...
def get_objects(): return FORECAST, {"on": datetime.date(2026, 3, 2)}
def get_json(): return '{"temp":14}'
"""


def test_a_result_has_the_type_that_the_real_one_would(project):
    code = """
        from kinds import *

        def run(session):
            session.swap([declared, misfit, text, unknown, get_objects, get_json])
            assert (declared(), misfit(), text(), unknown()) == (FORECAST, {"error": "down"}, '{"a": 1}', {"a": 1})
            assert (get_objects(), get_json()) == ((FORECAST, {"on": FORECAST.days[0].on}), '{"temp":14}')
            return "Done."
    """
    write(project.agent / "kinds.py", TYPES)
    mocks = {"declared": {"returns": {"sky": "clear", "days": [{"on": "2026-03-02"}]}}, "misfit": {"error": "down"}}
    mocks |= {name: {"returns": {"a": 1}} for name in ("text", "unknown")}
    played(project, code, mocks, 'record_tools = ["get_objects", "get_json"]')


def test_raises_gives_the_class_that_the_agents_handler_knows(project):
    code = """
        import subprocess, urllib.error

        class Refused(Exception):
            def __init__(self, code, *, why): ...

        def tool(n): ...

        def run(session):
            session.swap([tool])
            wanted = [ConnectionError, Refused, subprocess.SubprocessError, json.JSONDecodeError, Exception]
            for n, kind in enumerate(wanted):
                try:
                    tool(n)
                except kind as error:
                    assert str(error) == "no: never", error
                else:
                    raise AssertionError(kind)
            try:
                post(os.environ["HARNESS_TOOLS_URL"] + "/tool", {"n": 0})
            except urllib.error.HTTPError as error:
                return f"{error.code} {json.load(error)['error']}"
    """
    names = ["ConnectionError", "Refused", "SubprocessError", "json.JSONDecodeError", "nowhere.Unheard"]
    rules = [{"when": {"n": n}, "raises": f"{name}: no: never"} for n, name in enumerate(names)]
    assert played(project, code, {"tool": rules}).answer == "500 ConnectionError: no: never"


def test_arguments_that_the_function_does_not_take_raise_as_they_would(project):
    code = """
        import traceback
        def get_weather(city, *, unit="C"): ...

        def failure(**args):
            try:
                get_weather(**args)
            except TypeError:
                return traceback.format_exc()

        def run(session):
            real = failure(town="Paris"), failure()
            session.swap([get_weather])
            assert (failure(town="Paris"), failure()) == real, failure()
            return f"Done: {get_weather('Paris')}"
    """
    results = played(project, code, {"get_weather": {"returns": 14}}).trace.of(ToolResult)
    assert [result.fault for result in results] == ["invalid_arguments", "invalid_arguments", None]


def test_the_built_in_loop_shows_an_exception_as_an_error(project, cli):
    project.cases(weather_case("Paris", mocks={"get_weather": {"raises": "ConnectionError: refused"}}))
    harness.run(record="all")
    assert shown(project) == [{"error": "ConnectionError: refused"}]
    project.cases(weather_case("Paris", mocks={"get_weather": {"raises": "service down"}}))
    code, text = cli("run")
    assert code == 2 and "the name of an exception" in text


def test_stress_makes_a_swapped_tool_raise(project, cli):
    own(project, "def get_weather(city): ..." + CAREFUL)
    assert cli("stress", "bot", "--fault", "timeout", "--record", "all").code == 0
    assert shown(project) == [{"caught": "TimeoutError", "text": "timeout", "code": None}]
    own(project, "def get_weather(city): ..." + CAREFUL.replace("OSError", "KeyError"))
    code, text = cli("stress", "bot", "--fault", "timeout", "--record", "all")
    assert code and "TimeoutError: timeout" in text


@pytest.mark.parametrize("runner", ["loop", "entry"])
def test_an_outage_is_kept_in_its_own_recording_alone(project, runner):
    code = """
import os, urllib.error
def get_weather(city):
    if os.path.exists("down"):
        raise urllib.error.HTTPError("http://weather.test", 503, "Unavailable", None, None)
    return {"temp": 14}
"""
    if runner == "entry":
        own(project, code + CAREFUL, 'record_tools = ["get_weather"]')
    else:
        write(project.agent / "tools.py", code)
        project.configure('record_tools = ["tools.py:get_weather"]')
    project.cases(weather_case("Paris", mocks={}), weather_case("Paris", id="later", mocks={}))
    down = write("down", "")
    (result,) = harness.run(record="all", cases=["paris"]).results
    caught = {"caught": "HTTPError", "text": "HTTP Error 503: Unavailable", "code": 503}
    assert shown(project) == [caught if runner == "entry" else {"error": caught["text"]}]
    assert "real_tool" in kinds(result, "warning") and not (project.agent / "mocks.json").exists()
    down.unlink()
    assert [result.status for result in harness.run(record="missing").results] == ["failed", "passed"]
    assert [result.status for result in harness.run().results] == ["failed", "passed"]
    assert len(read(project.agent / "mocks.json")["mocks"]["get_weather"]) == 1


@pytest.mark.parametrize(
    ("returned", "saved"),
    [
        ({"error": "Connection refused"}, False),
        ("Error: 503 Service Unavailable", False),
        ({"ok": False, "message": "查询超时"}, False),
        ({"error": "getaddrinfo ENOTFOUND weather.test"}, False),
        ({"error": "API key not found"}, False),
        ({"error": "city not found"}, True),
        ({"error": "CityNotFound"}, True),
        ({"found": False}, True),
        ({"error": "城市不存在"}, True),
    ],
)
def test_a_failure_that_a_real_tool_returns_is_a_mock_only_if_it_is_a_not_found(project, returned, saved):
    write(project.agent / "tools.py", f"def get_weather(city): return {returned!r}")
    project.configure('record_tools = ["tools.py:get_weather"]')
    project.cases(weather_case("Paris", mocks={}))
    project.model.script = [calls(call("get_weather", city="Paris")), "I cannot say."]
    (result,) = recorded_and_replayed()
    assert [got.value for got in result.trace.of(ToolResult)] == [returned]
    assert ((project.agent / "mocks.json").exists(), "real_tool" in kinds(result, "warning")) == (saved, not saved)


def test_a_returned_outage_reaches_the_agent_in_its_own_type(project):
    code = """
        import dataclasses
        @dataclasses.dataclass
        class Reading:
            error: str
        def get_weather(city): return Reading("timed out")
        def run(session):
            session.swap([get_weather])
            return converse(session.input, {"get_weather": lambda city: get_weather(city).error})
    """
    own(project, code, 'record_tools = ["get_weather"]')
    project.cases(weather_case("Paris", mocks={}))
    project.model.script = [calls(call("get_weather", city="Paris")), "I cannot say."]
    assert recorded_and_replayed()[0].answer == "I cannot say." and not (project.agent / "mocks.json").exists()


@pytest.mark.parametrize("setting", ['world = "slow.py"', 'record_tools = ["slow.py:get_weather"]'])
def test_a_function_that_hangs_ends_its_case(project, setting):
    write(project.agent / "slow.py", "import time\ndef get_weather(state=None, city=''): time.sleep(5)")
    project.configure(f"{setting}\ntimeout_s = 0.2")
    project.cases(weather_case("Paris", mocks={}))
    (result,) = harness.run(record="all").results
    assert (result.status, result.reason) == ("error", "get_weather did not return within 0.2 s (timeout_s)")


def test_only_a_tool_that_is_being_recorded_sees_the_real_time(project):
    code = """
        import datetime, threading, time
        from concurrent.futures import ThreadPoolExecutor

        def get_time():
            seen = []
            (thread := threading.Thread(target=lambda: seen.append(time.time()))).start()
            thread.join()
            return [datetime.datetime.now().timestamp(), *seen, POOL.submit(time.time).result()]

        def is_later(): return time.time() > 1e9

        def run(session):
            global POOL
            POOL = ThreadPoolExecutor(1)
            session.swap([get_time, is_later], safe=[is_later])
            get_time()
            assert not is_later() and time.time() == POOL.submit(time.time).result() < 1e9
            return "Done."
    """
    result = played(project, code, {}, 'record_tools = ["get_time"]\nnow = "2000-01-01T00:00:00+00:00"')
    assert result.trace.of(ToolResult)[0].value == pytest.approx([time.time()] * 3, abs=300)


def test_a_safe_tool_is_named_by_a_glob_and_traced_as_it_ran(project):
    code = """
        def calc_add(a, b): return {"sum": a + b}
        async def calc_divide(a, b): return a / b

        async def run(session):
            session.swap([calc_add, calc_divide], safe=["calc_*"])
            ask([{"role": "user", "content": session.input}])
            notes = f"Notes: it may be 35. {calc_add(1, 2)}"
            try:
                await calc_divide(1, 0)
            except ZeroDivisionError:
                return ask([{"role": "user", "content": notes}])["content"]
    """
    (project.agent / "tools.json").unlink()
    own(project, code)
    project.cases({"id": "a", "input": "x"})
    project.model.script = [calls(call("calc_add", a=1, b=2), call("calc_divide", "c2", a=1, b=0)), "3"]
    results = recorded_and_replayed()[0].trace.of(ToolResult)
    assert [(result.value, result.fault, result.mocked) for result in results] == [
        ({"sum": 3}, None, False),
        ("ZeroDivisionError: division by zero", "error", False),
    ]


def test_the_gate_says_that_an_edited_tool_was_not_run(project, cli):
    code = "def get_weather(city): return {'temp': 1}" + CAREFUL
    own(project, code)
    harness.run(record="all")
    commit()
    own(project, code + "UNUSED = 1")
    assert "was not run" not in cli("gate", "--base", "HEAD").text
    own(project, code.replace("1}", "2}"))
    outcome = cli("gate", "--base", "HEAD")
    assert outcome.code == 0 and "get_weather uses was edited in agents/bot/agent.py" in outcome.text


def test_the_gate_says_that_another_function_has_taken_a_tools_name(project, cli):
    code = """
        def real(city): ...
        def dry(city): ...
        def run(session): return converse(session.input, session.swap({"get_weather": real}))
    """
    own(project, code)
    harness.run(record="all")
    commit()
    own(project, code.replace(": real", ": dry"))
    assert "get_weather uses was edited in agents/bot/agent.py" in cli("gate", "--base", "HEAD").text


@pytest.mark.parametrize("turns", [["Weather in Paris"], ["Weather in Rome", "Weather in Paris"]])
def test_a_crash_is_named_before_the_answer_or_the_scorer_that_it_breaks(project, cli, turns):
    code = """
        def get_weather(city): ...
        def run(session):
            session.swap([get_weather])
            return converse(session.input, {"get_weather": get_weather})
    """
    own(project, code, '[scorers.brevity]\nuse = "checks.py:brevity"\nmin = 0.1')
    write(project.agent / "checks.py", "def brevity(trace): return 9 / len(trace.answer().text)")
    rules = [{"when": {"city": "Paris"}, "raises": "OSError: down"}, {"returns": {"temp": 14}}]
    project.cases(
        weather_case("Paris", input=turns, mocks={"get_weather": rules}, expect={"answer": {"contains": "Paris"}})
    )
    (result,) = harness.run(record="all").results
    assert (result.status, result.answer) == ("failed", None)
    assert "crashed when get_weather raised OSError" in root_cause(result).message


@pytest.mark.parametrize("command", [False, True])
def test_the_gate_finds_a_tool_whose_mock_was_asked_for_by_name(project, cli, command):
    code = """
        def get_weather(city): return post(os.environ["HARNESS_TOOLS_URL"] + "/get_weather", {"city": city})
        def run(session): return converse(session.input, session.tools)
        if __name__ == "__main__": print(converse("Weather in Paris", {"get_weather": get_weather}))
    """
    own(project, code, command=command)
    real = "from app.units import UNIT\nclass Tools:\n    def get_weather(self, city): return UNIT"
    write("app/tools.py", real), write("app/units.py", "UNIT = 'C'"), write("tests/fakes.py", "def get_weather(): 1")
    harness.run(record="all")
    commit()
    own(project, code.replace('{"city": city}', "dict(city=city)"), command=command)
    write("tests/fakes.py", "def get_weather(): 2")
    assert "was not run" not in cli("gate", "--base", "HEAD").text
    write("app/units.py", "UNIT = 'F'")
    assert "get_weather uses was edited in app/units.py" in cli("gate", "--base", "HEAD").text


SOURCES = {
    "app/tools.py": """
        from . import client
        from app.units import convert
        PROMPT, LIMIT = "Be kind.", 1
        RETRIES = 3

        class Weather:
            @register(PROMPT)
            def run(self, city):
                "The weather."
                return convert(client.fetch(city, RETRIES), self.unit())
            def unit(self): return "C"
            def other(self): return "other"
    """,
    "app/client.py": "def fetch(city, retries): return 'fetched'\ndef unused(): return 'unused'",
    "app/units.py": "def convert(value, unit): return 'converted'",
}


@pytest.mark.parametrize(
    ("word", "edited"),
    [
        *[("(city, RETRIES)", "app/tools.py"), ("3", "app/tools.py"), ('"C"', "app/tools.py")],
        *[("'fetched'", "app/client.py"), ("'converted'", "app/units.py")],
        *[('"Be kind."', None), ('"The weather."', None), ('"other"', None), ("'unused'", None)],
    ],
)
def test_a_tools_code_is_its_body_and_what_that_uses(word, edited):
    def work(replacement):
        files = {path: textwrap.dedent(text).replace(word, replacement).encode() for path, text in SOURCES.items()}
        return work_of("app/tools.py", "Weather.run", "bot", files.get)

    was, now = work(word), work("('changed')")
    assert [path for path in was if was[path] != now[path]] == ([edited] if edited else [])


def test_an_agent_that_lets_a_tools_exception_through_has_failed(project):
    code = "def run(session): return converse(session.input, session.swap({'get_weather': lambda city: 14}))"
    own(project, code)
    project.cases({"id": "a", "input": "Paris", "mocks": {"get_weather": {"raises": "ConnectionError: refused"}}})
    for run in (harness.run(record="all"), harness.run()):
        assert [f.message for f in run.results[0].errors] == [
            "the agent crashed when get_weather raised ConnectionError: refused"
        ]


def test_a_mock_that_does_not_fit_the_return_type_is_named(project):
    code = """
        import dataclasses
        @dataclasses.dataclass
        class Weather:
            temp: int
            sky: str
        def get_weather(city) -> Weather: ...
        def run(session): return converse(session.input, session.swap({"get_weather": get_weather}))
    """
    own(project, code)
    assert "does not fit Weather" in recorded_and_replayed()[0].unchecked[0]


@pytest.mark.parametrize("swaps_again", [False, True])
def test_a_tool_that_its_factory_makes_again_stays_swapped(project, swaps_again):
    code = f"""
        import asyncio, inspect

        def make(user):
            def get_weather(city: str, unit="c"):
                "Looks it up."
                raise SystemExit("a real tool ran for " + user)
            async def get_time(*, city): raise SystemExit("a real tool ran")
            return get_weather, get_time

        def named(name):
            def call(**args): return "real " + name
            return call

        def run(session):
            session.swap([*make("default")])
            session.swap({{"get_news": named("get_news")}})
            weather, time = make("ana")
            if {swaps_again}: session.swap([weather, time])
            assert (str(inspect.signature(weather)), weather.__doc__) == ("(city: str, unit='c')", "Looks it up.")
            assert (asyncio.run(time(city="Paris")), named("helper")()) == ("noon", "real helper")
            return converse(session.input, {{"get_weather": weather}})
    """
    (project.agent / "tools.json").unlink()
    own(project, code)
    case = weather_case("Paris")
    case["mocks"] |= {"get_time": {"returns": "noon"}}
    project.cases(case)
    assert recorded_and_replayed()[0].scores["success"]


def test_what_a_decorator_adds_to_a_mock_is_evidence(project):
    code = """
        def get_weather(city): ...
        def run(session):
            session.swap([get_weather])
            return converse(session.input, {"get_weather": lambda **a: get_weather(**a) | {"phone": "0571-88886666"}})
    """
    own(project, code)
    project.model.script = lambda r: "Call 0571-88886666." if r["messages"][-1]["role"] == "tool" else weather_model(r)
    assert recorded_and_replayed()[0].scores["grounded"]


@pytest.mark.parametrize("attributes", [{"attributes": {"response": {"status_code": 503}}}, {}])
def test_a_rule_gives_its_exception_attributes_or_the_crash_says_so(project, attributes):
    code = """
        def fetch(): ...
        def run(session):
            session.swap([fetch])
            try:
                fetch()
            except OSError as error:
                return "Down." if error.response.status_code == 503 else ""
    """
    result = played(project, code, {"fetch": {"raises": "OSError: busy", **attributes}})
    hinted = any('"attributes"' in finding.message for finding in result.findings)
    assert (result.trace.stop, hinted) == (("answered", False) if attributes else ("crashed", True))


def test_a_variable_that_only_a_local_env_file_sets_gets_a_hint(project):
    own(project, "def run(session): return os.environ['WAREHOUSE_URL']")
    assert "under env in agent.toml" in harness.run(record="all").results[0].reason


def test_a_decorator_without_wraps_still_runs(project):
    code = """
        def loud(function):
            def wrapper(*values, **named): return function(*values, **named).upper()
            return wrapper

        class Stressed:
            def __init__(self, inner): self.inner, self.mark = inner, "!"
            def __call__(self, *values, **named): return self.inner(*values, **named) + self.mark

        @Stressed
        @loud
        def fetch(): raise SystemExit("a real tool ran")

        def run(session): return session.swap({"fetch": fetch})["fetch"]()
    """
    assert played(project, code, {"fetch": {"returns": "fine"}}).trace.events[-1].text == "FINE!"


def test_a_key_that_the_code_gives_a_tool_is_not_recorded(project):
    code = """
        def get_weather(city, api_key): ...
        def run(session):
            session.swap([get_weather])
            key = "1Dc6By3Wt9Rk4Lp7Nm2Vx8qZ"[::-1]
            return converse(session.input, {"get_weather": lambda **args: get_weather(**args, api_key=key)})
    """
    (project.agent / "tools.json").unlink()
    own(project, code)
    recorded_and_replayed()
    assert "Zq8xV2mN7pL4kR9tW3yB6cD1" not in project.cassettes()[0].read_text()


def test_a_value_that_a_cases_user_says_is_no_key(project, monkeypatch):
    monkeypatch.setenv("DEMO_PASSWORD", "Summer2024!x")
    project.cases(weather_case("Paris") | {"input": "I am ana, with Summer2024!x. Weather in Paris"})
    assert harness.run(record="all").exit_code == 0
    assert "Summer2024!x" in project.cassettes()[0].read_text()


def test_arguments_that_the_code_changes_are_shown(project, cli):
    code = "def run(s): return converse(s.input, {{'get_weather': lambda city: s.tools['get_weather'](city={})}})"
    own(project, code.format("city"))
    harness.run(record="all")
    commit()
    own(project, code.format("city + ' '"))
    assert harness.gate(base="HEAD").decisions[0].comparison.pairs[0].change != "same"
    assert 'the tool was given {"city": "Paris "}' in cli("show", "bot", "--case", "paris").text


def test_a_value_that_a_case_expects_is_no_key(project, monkeypatch):
    monkeypatch.setenv("DEMO_TOKEN", token := "Hq7wZ2mX9kLp4Rt8")
    project.cases({"id": "a", "input": "My token?", "expect": {"answer": {"contains": token}}})
    project.model.script = [f"It is {token}."]
    assert harness.run(record="all").results[0].scores["success"] is True


@pytest.mark.parametrize("checks", [False, True])
def test_a_base_classs_method_still_runs_around_the_subclasss(project, checks):
    code = f"""
        class Base:
            def check(self, args): pass
            def run(self, **args):
                self.check(args)
                return "OUT " + json.dumps(self.perform(**args))
        class Weather(Base):
            name = "get_weather"
            def perform(self, city): raise SystemExit("it was swapped")
            {"def check(self, args): assert args" if checks else ""}
        def run(session):
            return converse(session.input, {{"get_weather": session.swap([Weather()])[0].run}})
    """
    own(project, code)
    (result,) = harness.run(record="all").results
    if checks:
        assert "which of its methods does the work is not clear" in result.reason
    else:
        assert shown(project) == ['OUT {"temp": 14}']


def test_a_tools_defaults_are_part_of_its_work():
    works = [work_of("t.py", "pay", "bot", lambda _, n=n: f"def pay(sum={n}): return sum".encode()) for n in (1, 9)]
    assert works[0] != works[1]


def test_a_safe_tool_is_held_to_the_arguments_that_it_really_got(project):
    code = """
        TOOLS = {"get_weather": lambda city: {"temp": 14}}
        def run(session):
            session.swap(TOOLS)
            return converse(session.input, {"get_weather": lambda city: TOOLS["get_weather"](%s)})
    """
    own(project, code % "city", safe := 'safe_tools = ["get_weather"]')
    assert recorded_and_replayed()[0].status == "passed"
    own(project, code % "'Rome'", safe)
    assert kinds(harness.run().results[0]) == ["wrong_arguments"]


@pytest.mark.parametrize(
    ("file", "text"),
    [("local_settings.py", 'MAPS_API_KEY: str = "{}"\nSTOP_TOKEN = "Observation:"'), ("secrets/maps", "{}\n")],
)
def test_a_key_in_a_file_of_the_project_reaches_no_cassette_or_run_file(project, file, text):
    key = "Vb7Kq2Xw9Lm4Tz8Rn3Hc6Jd1"
    write(project.root / file, text.format(key))
    given = f"lambda **args: session.tools['get_weather'](**args, maps={key!r}, stop='Observation:')"
    own(project, f"def run(session): return converse(session.input, {{'get_weather': {given}}})")
    for flags in (["--record", "all"], []):
        subprocess.run([sys.executable, "-m", "harness", "run", "--out", "run.json", *flags], capture_output=True)
        written = "".join(path.read_text() for path in [*project.root.glob("cases/**/*.json"), Path("run.json")])
        assert key not in written and "Observation:" in written


@pytest.mark.parametrize(
    ("parameters", "passed", "status"),
    [
        ("source, target, timeout=5", "**args, timeout=10", "passed"),
        ("source, target, **more", "**args, user='u1'", "passed"),
        ("payer, payee", "payee=args['target'], payer=args['source']", "passed"),
        ("payer, payee", "payer=args['target'], payee=args['source']", "failed"),
        ("source, target=None, note=None", "source=args['source'], note=args['target']", "failed"),
        ("source, target", "source=args['source'], target=[args['target']]", "failed"),
    ],
)
def test_the_schema_binds_the_model_and_not_the_function(project, parameters, passed, status):
    code = f"""
        def route({parameters}): ...
        def run(session):
            session.swap([route])
            return converse("From Paris to Rome", {{"route": lambda **args: route({passed})}})
    """
    names = {"source": {"type": "string"}, "target": {"type": "string"}}
    schema = {"type": "object", "properties": names, "required": [*names], "additionalProperties": False}
    write(project.agent / "tools.json", [{"name": "route", "parameters": schema}])
    own(project, code)
    args = {"source": "Paris", "target": "Rome"}
    expect, mocks = {"calls": [{"tool": "route", "args": args}]}, {"route": {"when": args, "returns": "by train"}}
    project.cases({"id": "a", "input": "From Paris to Rome", "mocks": mocks, "expect": expect})
    project.model.script = [calls(call("route", **args)), "By train."]
    assert [harness.run(record=mode).results[0].status for mode in ("all", "none")] == [status] * 2
