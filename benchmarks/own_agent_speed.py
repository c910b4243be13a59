"""Times the replay of a LangChain agent, beside the same agent under pytest with vcrpy.

    python benchmarks/own_agent_speed.py [--cases 300] [--keep FOLDER]

It needs langchain, langchain-openai and pytest beside the harness. The model is scripted. Each time is that of the
whole process, and the best of three runs after the one that records.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import workload
from speed import HARNESS, HERE, case, project, timed


def main(work, count):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.path.insert(0, str(HERE.parent / "tests"))
    from scripted import ScriptedModel

    server = ScriptedModel(workload.scripted_reply)
    server.model = "gpt-4o-mini"
    ours = project(work, server.url, [case(n) for n in range(count)], 'entry = "langchain_agent.py:run"')
    for name in ("langchain_agent.py", "workload.py"):
        shutil.copy(HERE / name, ours / "agents/travel")
    timed([*HARNESS, "run", "--record", "missing"], ours, 1)
    peer = [sys.executable, "-m", "pytest", "-q", "-c", os.devnull, "-p", "no:cacheprovider"]
    peer.append(HERE / "peers/langchain_with_pytest_vcrpy.py")
    env = {"CASES": str(count), "PYTHONPATH": str(HERE), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none"}
    timed(peer, work, 1, env)
    server.requests.clear()
    theirs = timed(peer, work, 3, env)[0]
    print(f"pytest with vcrpy: {theirs:.1f} s", flush=True)
    for words in (["run", "--out", "run.json"], ["report", "run.json"]):
        seconds = timed([*HARNESS, *words], ours, 3)[0]
        print(f"harness {words[0]}: {seconds:.1f} s, {theirs / seconds:.1f}× as fast", flush=True)
    assert not server.requests, "a replay was not offline"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work here, and keep the project for profiling")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main((options.keep or Path(temporary)).resolve(), options.cases)
