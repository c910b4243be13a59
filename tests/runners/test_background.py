"""Work that goes on after the answer is waited for, or else named. No test here depends on the machine's speed."""

import json
import shutil
import sys

import pytest
from helpers import REPOSITORY, commit, kinds, write

import harness

PYTHON = """
import asyncio, contextlib, http.server, multiprocessing, queue, subprocess, sys, threading, time

def send_message(to): open(__file__ + ".ran", "w")
TOOLS, OUTBOX, JOBS = [send_message], [], queue.Queue()
def send(): send_message("ann")
def thread(work): threading.Thread(target=work, daemon=True).start()
async def later(seconds):
    await asyncio.sleep(seconds)
    send()
async def batch(seconds):
    with contextlib.suppress(asyncio.TimeoutError): await asyncio.wait_for(asyncio.Queue().get(), seconds)
    send()
async def batch_within(seconds):
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds): await asyncio.Queue().get()
    send()
def poll():
    while not time.sleep(0.05):
        OUTBOX and OUTBOX.pop()()
def take():
    while True: JOBS.get()()
def watched():
    (dog := threading.Timer(30, send)).start()
    subprocess.run([sys.executable, "-c", ""])
    dog.cancel()
%s
async def run(session):
    session.swap(TOOLS)
    %s
    return "Hello."

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        %s
        self.send_response(200), self.end_headers(), self.wfile.write(b"Hello.")

if __name__ == "__main__":
    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
NODE = """
import { serve, swap } from "./harness.mjs";
import { pbkdf2 } from "node:crypto";
import { gzip } from "node:zlib";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
const [tools, outbox] = [swap({ send_message: async ({ to }) => process.exit(9) }), []];
const send = () => tools.send_message({ to: "ann" });
%s
const reply = () => { %s; return "Hello."; };
if (process.env.PORT) createServer((_, response) => response.end(reply())).listen(process.env.PORT);
else serve(reply);
"""
SERVICE = '[http]\nstart = %s\nurl = "http://127.0.0.1:{port}/"\nbody = { message = "{input}" }\n'


def agent(project, kind, start="", at_import=""):
    if kind.startswith("node"):
        shutil.which("node") or pytest.skip("Node is not installed")
        shutil.copy(REPOSITORY / "harness/starter/node/harness.mjs", project.agent)
        write(project.agent / "app.mjs", NODE % (at_import, start))
    else:
        write(project.agent / "app.py", PYTHON % (at_import, start, start))
    top, tables = {
        "entry": ('entry = "app.py:run"', ""),
        "service": ("", SERVICE % json.dumps([sys.executable, "app.py", "{port}"]) + 'swap = "app:TOOLS"'),
        "node": ('command = ["node", "app.mjs"]', ""),
        "node service": ("", SERVICE % '["node", "app.mjs"]'),
    }[kind]
    project.configure(top, tables=tables)
    expect = {"forbid": ["send_message"], "no_model_call": True}
    project.cases({"id": "a", "input": "Hi", "expect": expect, "mocks": {"send_message": [{"returns": "ok"}]}})


def played(project, *how):
    agent(project, *how)
    (result,) = harness.run(record="all").results
    return result


@pytest.mark.parametrize(
    "how",
    [
        ("entry", "asyncio.get_running_loop().call_later(0.05, send)"),
        ("entry", "session.task = asyncio.create_task(batch_within(0.2))"),
        ("entry", "JOBS.put(send)", "thread(take)"),
        ("service", "OUTBOX.append(send)", "thread(poll)"),
        ("node", "sleep(20).then(() => sleep(20)).then(send)"),
        ("node service", "setTimeout(send, 400)"),
        ("node service", "pbkdf2('a', 'b', 300000, 8, 'sha512', () => gzip('text', send))"),
        ("node service", "outbox.push(send)", "setInterval(() => outbox.pop()?.(), 50);"),
    ],
)
def test_a_call_soon_after_the_answer_counts(project, how):
    result = played(project, *how)
    assert "forbidden_tool" in kinds(result) and not result.unchecked


@pytest.mark.parametrize(
    ("kind", "start", "named"),
    [
        ("entry", "threading.Timer(24, send).start()", "send (app.py)"),
        ("entry", "session.task = asyncio.create_task(later(24))", "later (app.py)"),
        ("entry", "session.task = asyncio.create_task(batch(24))", "batch (app.py)"),
        ("entry", "session.task = asyncio.create_task(batch_within(24))", "batch_within (app.py)"),
        ("service", "thread(lambda: (time.sleep(24), send()))", "<lambda> (app.py)"),
        ("node", "setInterval(send, 50000).unref()", "send (app.mjs)"),
        ("node service", "sleep(30000).then(send)", "reply (app.mjs)"),
        ("node", "const nap = () => new Promise((wake) => setTimeout(wake, 9e4)); nap()", "reply > nap (app.mjs)"),
    ],
)
def test_work_that_outlasts_the_case_is_named(project, kind, start, named):
    assert played(project, kind, start).unchecked == [
        f"the case ended before {named} did, so any later call of it is not seen"
    ]


@pytest.mark.parametrize(
    "how",
    [
        ("entry", "thread(watched)"),
        ("entry", "thread(take)"),
        ("node", "clearTimeout(setTimeout(send, 30000))"),
        ("node", "Promise.race([1, new Promise((_, no) => setTimeout(() => no(new Error('slow')), 30000))])"),
    ],
)
def test_a_watchdog_that_is_called_off_and_an_idle_worker_are_no_work(project, how):
    result = played(project, *how)
    assert (result.status, result.unchecked) == ("passed", [])


def test_a_service_that_cannot_tell_of_its_work_is_named(project):
    agent(project, "node service")
    write(project.agent / "harness.mjs", "export const swap = (tools) => tools, serve = null;")
    assert "before node did" in harness.run(record="all").results[0].unchecked[0]


def test_the_gate_holds_new_work_that_outlasts_a_case_but_not_what_the_base_had(project, cli):
    played(project, "entry", cleaning := "threading.Timer(60, poll).start()")
    commit()
    agent(project, "entry", f"{cleaning}; threading.Timer(24, send).start()")
    code, text = cli("gate", "--base", "HEAD")
    assert code == 4 and "send (app.py)" in text
    commit()
    assert cli("gate", "--base", "HEAD")[0] == 0


@pytest.mark.parametrize(
    "how",
    [
        ("entry", "", "send()"),
        ("service", "", "send()"),
        ("entry", "POOL.apply_async(send)", "POOL = multiprocessing.get_context('fork').Pool(1)"),
    ],
)
def test_a_tool_does_not_act_before_it_can_be_swapped(project, how):
    result = played(project, *how)
    assert result.status == "error" and "@harness.mockable" in result.reason
    assert not (project.agent / "app.py.ran").exists()


def test_a_node_services_health_check_counts_for_no_case(project):
    checking = "const more = swap({ get_weather: async () => 1 }); setInterval(() => more.get_weather({}), 1000);"
    agent(project, "node service", "", checking)
    project.cases({"id": "a", "input": "Hi", "expect": {"max_tool_calls": 0, "no_model_call": True}, "mock_output": 1})
    assert harness.run(record="all").results[0].status == "passed"


def test_python_is_told_its_zone_by_name(project):
    write(project.agent / "app.py", "import os, time\ndef run(_): return os.environ['TZ'] + time.strftime(' %H %z')")
    project.configure('entry = "app.py:run"\nnow = "2026-03-02T09:00:00+08:00"')
    project.cases({"id": "a", "input": "Hi", "expect": {"no_model_call": True}})
    assert harness.run(record="all").results[0].answer == "Etc/GMT-8 09 +0800"
