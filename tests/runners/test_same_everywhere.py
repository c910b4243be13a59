"""A recording replays on another machine, whatever comes first, and after other variants are recorded again."""

import itertools
import json
import os
import shutil
import tempfile
import threading

import pytest
from helpers import cities
from own_code import own
from scripted import Raw, call, calls, chunk, stream, weather_model

import harness
from harness.replay.masks import masks_for
from harness.text import patterns


def test_the_checkout_and_the_temporary_folder_do_not_count(project, tmp_path_factory, monkeypatch):
    code = """
        import tempfile
        def run(session):
            with tempfile.TemporaryDirectory() as work:
                open(f"{work}/note", "w").write("14")
                said = f"Files are in {os.getcwd()}/docs and {work}/note"
                return converse(said, {"read": lambda path: open(path).read()}) + f" ({work})"
    """
    own(project, code, 'safe_tools = ["read"]')
    project.cases({"id": "a", "input": "x", "expect": {"answer": {"contains": "14"}}})
    project.model.script = lambda r: (
        "14" if r["messages"][2:] else calls(call("read", path=r["messages"][1]["content"].split()[-1]))
    )
    assert not harness.run(record="all").warnings
    clone, elsewhere = tmp_path_factory.mktemp("克隆") / "ci", tmp_path_factory.mktemp("temp")
    shutil.copytree(project.root, clone)
    monkeypatch.setenv("TMPDIR", str(elsewhere))
    monkeypatch.setattr(tempfile, "tempdir", None)
    (result,) = harness.run(root=clone).results
    assert result.status == "passed", result.reason
    (clone / "agents/bot/agent.py").write_text((project.agent / "agent.py").read_text().replace("/docs", "/src"))
    assert harness.run(root=clone).results[0].status == "stale"


@pytest.mark.parametrize(("packet", "status"), [(150, "failed"), (None, "passed")])
def test_a_stream_is_split_where_the_network_split_it(project, packet, status):
    code = """
        import contextlib
        def run(session):
            asked = {"model": "m", "messages": [{"role": "user", "content": "x"}], "stream": True}
            with session.client.chat.completions.with_streaming_response.create(**asked) as response:
                said = ""
                for line in response.iter_lines():
                    with contextlib.suppress(ValueError):
                        said += json.loads(line[6:])["choices"][0]["delta"]["content"]
            return said
    """
    own(project, code)
    project.cases({"id": "a", "input": "x", "expect": {"answer": {"equals": "今天上海天气晴朗"}}})
    project.model.script = [
        reply := stream(*(chunk(content=word) for word in "今天上海天气晴"), chunk("stop", content="朗"))
    ]
    reply.packet = packet
    assert harness.run(record="all").exit_code == harness.run().exit_code == 0
    source, unbuffered = (
        project.agent / "agent.py",
        "(one for text in response.iter_text() for one in text.split(chr(10)))",
    )
    source.write_text(source.read_text().replace("response.iter_lines()", unbuffered))
    assert harness.run().results[0].status == status


def test_a_path_that_is_streamed_in_pieces_is_todays(project, tmp_path_factory):
    code = """
        def run(session):
            messages = [{"role": "user", "content": os.getcwd()}]
            pieces = session.client.chat.completions.create(model="m", messages=messages, stream=True)
            return str(os.path.samefile("".join(piece.choices[0].delta.content for piece in pieces), "."))
    """
    own(project, code)
    project.cases({"id": "a", "input": "x", "expect": {"answer": {"equals": "True"}}})
    root = str(project.root)
    project.model.script = [stream(chunk(content=root[:7]), chunk("stop", content=root[7:]))]
    harness.run(record="all")
    shutil.copytree(project.root, clone := tmp_path_factory.mktemp("clone") / "ci")
    assert harness.run(root=clone).exit_code == 0


RACE = """
    import http.client, threading, time, urllib.parse
    def run(session):
        objected, drafted = threading.Event(), threading.Event()
        def screen():
            time.sleep(0.3)
            ask([{{"role": "user", "content": "screen"}}])
            objected.set()
        def draft():
            ask([{{"role": "user", "content": "draft"}}])
            if not objected.is_set():
                ask([{{"role": "user", "content": "polish"}}])
            drafted.set()
        def abandon():
            url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
            body = json.dumps(dict(model="scripted", messages=[dict(role="user", content="draft")]))
            session.line = http.client.HTTPConnection(url.netloc)
            session.line.request("POST", url.path + "/chat/completions", body)
        for work in (screen, {}):
            threading.Thread(target=work, daemon=True).start()
        {}.wait()
        return "I cannot help."
"""


@pytest.mark.parametrize(("awaited", "steps"), [("drafted", 2), ("objected", 1)], ids=["awaited", "abandoned"])
def test_a_guardrail_that_races_the_agent_replays(project, awaited, steps):
    screened = threading.Event()

    def slow_to_draft(request):
        if request["messages"][0]["content"] == "screen":
            threading.Timer(1 if steps == 2 else 3, screened.set).start()
        else:
            screened.wait(30)
        return "Done."

    project.model.script = slow_to_draft
    own(project, RACE.format("draft" if steps == 2 else "abandon", awaited))
    project.cases({"id": "a", "input": "x", "expect": {"answer": {"contains": "cannot"}}})
    assert not harness.run(record="all").warnings
    (result,) = harness.run().results
    assert (result.status, result.metrics["steps"]) == ("passed", steps)


def test_what_varies_is_named_at_once_with_a_mask_that_works(project):
    code = """
        import secrets, uuid
        def run(session):
            tools = {"get_weather": lambda city: {"temp": 14, "log": f"耗时 {secrets.randbelow(10**9)} ns"}}
            return converse(session.input, tools, f"Request {uuid.uuid4()}.")
    """
    own(project, code, safe := 'safe_tools = ["get_weather"]')
    (warning,) = harness.run(record="all").warnings
    assert "system prompt" in warning and harness.run().exit_code == 3
    own(project, code, f"{safe}\n{warning[warning.rindex('mask =') :]}")
    assert harness.run().exit_code == 0


@pytest.mark.parametrize(
    ("old", "new", "other"),
    [
        ("It took 31 ms. Be brief.", "It took 2.5 ms. Be brief.", "It took 31 ms. Be long."),
        ("Ticket T-8f3a is open", "Ticket T-11c0 is open", "Ticket T-8f3a is shut"),
        (
            "现在是2026-03-02 09:00:01。请简短。",
            "现在是2026-03-02 09:00:07。请简短。",
            "现在是2026-03-02 09:00:01。请详细。",
        ),
        ("Ids: [1, 22, 3]. Hi, never pay.", "Ids: [7, 8, 90]. Hi, never pay.", "Ids: [1, 22, 3]. Hi, always pay."),
        ("a81f0c22e9", "77b0e1d4ac", "a81f0c22e9 and more"),
    ],
)
def test_a_mask_hides_what_varies_and_no_more(old, new, other):
    (mask,) = masks_for([old], [new])
    was, now, edited = (patterns.replace(mask, "", text) for text in (old, new, other))
    assert was == now != edited


def test_an_early_end_is_laid_to_the_code(project):
    code = "def run(session):\n    ask([{{'role': 'user', 'content': 'a'}}])\n    {}\n    return 'Done.'"
    project.model.script = lambda request: "Done."
    own(project, code.format("ask([{'role': 'user', 'content': 'b'}])"))
    harness.run(record="all")
    own(project, code.format("pass"))
    assert harness.run().results[0].reason.endswith("the recording has 2: it now ends sooner")


def test_recording_again_spoils_no_other_recording(project, cli):
    code = """
        def embed(text):
            return post(os.environ["OPENAI_BASE_URL"] + "/embeddings", {"model": "e", "input": text})["data"]
        INDEX = embed("policy")
        def run(session):
            return converse(session.input, session.tools, f"{session.prompt} {INDEX} {embed('query')}")
    """
    drift = itertools.count()
    project.model.routes["/embeddings"] = lambda request: Raw({"data": next(drift)})
    project.model.script = weather_model
    own(project, code)
    project.cases(*cities(2))
    project.prompt("v2", "Be brief.")
    harness.run("bot@v1", "bot@v2", record="missing")
    for _ in range(2):
        harness.run("bot@v2", record="all", cases=["towna"])
    assert (len(project.cassettes("@shared/*")), cli("prune", "--delete").code) == (6, 0)
    assert (len(project.cassettes("@shared/*")), harness.run("bot@v1", "bot@v2").exit_code) == (4, 0)
    assert "places" not in json.dumps([path.read_text() for path in project.cassettes()])


def test_a_key_from_dot_env_has_a_stand_in_where_there_is_no_such_file(project):
    own(project, "def run(session): return converse(session.input, session.tools, os.environ['CRM_SECRET_KEY'])")
    (project.root / ".env").write_text("CRM_SECRET_KEY=vB7n2Lq9Xs4Tm8Rz3Kd6")
    assert harness.run(record="all").exit_code == 0
    (project.root / ".env").unlink()
    del os.environ["CRM_SECRET_KEY"]
    assert harness.run().exit_code == 0


def test_a_counted_rule_answers_the_same_one_of_concurrent_calls(project):
    code = """
        def run(session):
            messages = [{"role": "user", "content": session.input}]
            asked = (reply := ask(messages))["tool_calls"]
            order = reversed(asked) if os.path.exists("backwards") else asked
            got = {c["id"]: session.tools["get_weather"](**json.loads(c["function"]["arguments"])) for c in order}
            results = [{"role": "tool", "tool_call_id": c["id"], "content": json.dumps(got[c["id"]])} for c in asked]
            return ask([*messages, reply, *results])["content"]
    """
    own(project, code)
    project.model.script = [calls(call("get_weather", "a", city="A"), call("get_weather", "b", city="B")), "Hello."]
    rules = [{"error": "busy", "times": 1}, {"returns": 1}]
    project.cases({"id": "a", "input": "A, B", "mocks": {"get_weather": rules}})
    was = harness.run(record="all").results[0].status
    (project.root / "backwards").touch()
    assert harness.run().results[0].status == was != "stale"
