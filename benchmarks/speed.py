"""Times whole processes: this harness beside three peers, then its scaling, recording and report.

    python benchmarks/speed.py [--peers PYTHON] [--keep FOLDER]

PYTHON has benchmarks/peers/requirements.txt installed. Every model here is scripted. Each time is the best of several
runs, after one that records or fills the cache. Linux only, for the memory figure.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workload

HERE = Path(__file__).resolve().parent
HARNESS = [sys.executable, "-m", "harness"]
PEERS = {
    "pydantic-evals": [HERE / "peers/with_pydantic_evals.py"],
    "pytest with vcrpy": [
        "-m",
        "pytest",
        "-q",
        "-c",
        os.devnull,
        "-p",
        "no:cacheprovider",
        HERE / "peers/with_pytest_vcrpy.py",
    ],
    "Inspect": [HERE / "peers/with_inspect.py"],
}


# A child inherits its parent's peak memory, so a small process starts it, and not this one with its server.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(command, folder, runs=5, env=None):
    """The best wall time in seconds, and the peak memory of its largest process in MB."""
    best, peak = float("inf"), 0
    for _ in range(runs):
        launch = [sys.executable, "-c", LAUNCHER, *command]
        seconds, kilobytes = subprocess.check_output(launch, cwd=folder, env={**os.environ, **(env or {})}).split()
        best, peak = min(best, float(seconds)), max(peak, int(kilobytes) / 1024)
    return best, peak


def project(folder, url, cases, settings=""):
    agent = folder / "agents/travel"
    for path in (agent / "prompts", folder / "cases/travel"):
        path.mkdir(parents=True, exist_ok=True)
    (agent / "agent.toml").write_text(f'{settings}\n[model]\nname = "gpt-4o-mini"\nbase_url = "{url}"\n')
    (agent / "prompts/v1.md").write_text(workload.PROMPT)
    (agent / "tools.json").write_text(json.dumps(workload.TOOLS))
    (folder / "cases/travel/cases.json").write_text(json.dumps({"format": 1, "cases": cases}, indent=1))
    return folder


def case(number):
    city, names = workload.city_of(number), [tool["name"] for tool in workload.TOOLS]
    return {
        "id": city,
        "input": workload.question(number),
        "mocks": {name: [{"when": {"city": city}, "returns": workload.tool_result(name, city)}] for name in names},
        "expect": {
            "answer": {"contains": [workload.tool_result("find_train", city)["train"]]},
            "calls": [{"tool": name, "args": {"city": city}} for name in names],
            "max_steps": 3,
            "max_cost_usd": 0.01,
        },
    }


def replay(folder, runs=7):
    timed([*HARNESS, "run", "--record", "missing", "-j", "8"], folder, 1)
    return timed([*HARNESS, "run", "--out", "run.json"], folder, runs)


def peers(python, work, server):
    times = {}
    for name, arguments in PEERS.items():
        for count in (1000, 1):
            env = {
                "CASES": str(count),
                "SCRIPTED_URL": server.url,
                "PYTHONPATH": str(HERE),
                "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            }
            if name != "pydantic-evals":
                timed([python, *arguments], work, 1, env)
            server.requests.clear()
            times[name, count] = timed(
                [python, *arguments], work, 3 if count == 1 else 1 if name == "Inspect" else 2, env
            )[0]
            assert not server.requests, f"{name} was not offline"
        print(f"{name}: 1,000 cases {times[name, 1000]:.2f} s, one case {times[name, 1]:.2f} s", flush=True)
    return [min(seconds for (_, size), seconds in times.items() if size == count) for count in (1000, 1)]


def recording(work, server):
    folder = project(work / "recording", server.url, [case(n) for n in range(200)])
    command = [*HARNESS, "run", "--record", "all", "-j", "32"]
    start_up = timed([*command, "--case", workload.city_of(0)], folder, 2)[0]
    server.delay = 0.2
    seconds, imposed = timed(command, folder, 2)[0] - start_up, -(-200 // 32) * 3 * 0.2
    server.delay = 0
    print(f"recording 200 cases, 32 at a time: {seconds:.2f} s, {seconds / imposed:.2f}× the server's {imposed:.1f} s")


def long_conversations(work, server):
    import harness

    for steps in (50, 100, 200):

        def scripted(request, steps=steps):
            done = len(request["messages"]) // 2
            function = {"name": "get_weather", "arguments": json.dumps({"city": workload.city_of(done)})}
            return (
                "Done."
                if done == steps
                else {"tool_calls": [{"id": f"c{done}", "type": "function", "function": function}]}
            )

        server.script = scripted
        long = {"id": "long", "input": "Go", "mocks": {"get_weather": {"returns": {"temp_c": 14, "sky": "cloudy"}}}}
        folder = project(work / f"steps-{steps}", server.url, [long], f"max_steps = {steps}")
        times = []
        for mode in ("all", *["none"] * 5):
            started = time.perf_counter()
            assert harness.run(root=folder, record=mode).exit_code == 0
            times.append(time.perf_counter() - started)
        size = next(folder.glob("cases/travel/cassettes/v1/*")).stat().st_size
        print(
            f"{steps} steps: replay {min(times[1:]) * 1000:.0f} ms, recording "
            f"{times[0]:.2f} s, cassette {size / 1000:.0f} kB"
        )


def reports(work):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        for count in (1000, 10_000):
            report = work / f"{count}/report.html"
            timed([*HARNESS, "compare", "run.json", "run.json", "--html", report], report.parent, 1)
            page = browser.new_page()
            started = time.perf_counter()
            page.goto(report.as_uri())
            page.wait_for_selector(".detail h3")
            print(
                f"comparison of {count:,} cases: {report.stat().st_size / 1e6:.1f} MB, "
                f"opens in {time.perf_counter() - started:.2f} s"
            )


def main(work, peer_python):
    # Every tool gets its bytecode cached, as an installed one has.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.path.insert(0, str(HERE.parent / "tests"))
    from scripted import ScriptedModel

    server = ScriptedModel(workload.scripted_reply)
    server.model = "gpt-4o-mini"
    ours = {
        count: replay(project(work / str(count), server.url, [case(n) for n in range(count)]))
        for count in (1, 1000, 10_000)
    }
    help_time = timed([*HARNESS, "--help"], work)[0]
    print(f"harness: 1,000 cases {ours[1000][0]:.3f} s, one case {ours[1][0]:.3f} s, --help {help_time:.3f} s")
    print(
        f"10,000 cases: {ours[10_000][0]:.2f} s "
        f"({ours[10_000][0] / ours[1000][0]:.1f}× 1,000), {ours[10_000][1]:.0f} MB",
        flush=True,
    )
    if peer_python:
        thousand, one = peers(peer_python, work, server)
        print(
            f"against the fastest peer: {thousand / ours[1000][0]:.1f}× on 1,000 cases, {one / ours[1][0]:.1f}× on one"
        )
    recording(work, server)
    long_conversations(work, server)
    if shutil.which("chromium"):
        reports(work)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work here, and keep the projects for profiling")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main((options.keep or Path(temporary)).resolve(), options.peers)
