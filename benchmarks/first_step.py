"""How often triage names the step that people marked as a failed run's first mistake.

    python benchmarks/first_step.py FOLDER [SAMPLE]

FOLDER is Who&When's "Algorithm-Generated". Run it in a project that has one agent with a judge.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

TERMINAL = "Computer_terminal"


def as_log(name, run):
    """Each expert's message is a step, and the terminal's is its result. Also gives the step that was marked."""
    messages, steps, marked = [{"role": "user", "content": run["question"]}], 0, None
    for place, said in enumerate(run["history"]):
        if said["name"] == TERMINAL and messages[-1]["role"] == "assistant":
            call = {"id": f"c{place}", "type": "function", "function": {"name": "run_code", "arguments": "{}"}}
            messages[-1]["tool_calls"] = [call]
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": said["content"]})
        elif said["name"] != TERMINAL:
            messages.append({"role": "assistant", "content": f"{said['name']}: {said['content']}"})
            steps += 1
        marked = steps if place == int(run["mistake_step"]) else marked
    expect = {"answer": {"contains": str(run["ground_truth"])}}
    return {"id": name, "messages": messages, "success": False, "expect": expect}, marked, steps


def steps_named(run_file, *flags):
    found = run_file.with_name("triage.json")
    subprocess.run([sys.executable, "-m", "harness", "triage", run_file, "--json", found, *flags], capture_output=True)
    return {one["case"]: one["step"] for group in json.loads(found.read_text())["groups"] for one in group["failures"]}


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).glob("*.json"))
    files = random.Random(0).sample(files, int(sys.argv[2])) if sys.argv[2:] else files
    made = [as_log(file.stem, json.loads(file.read_text(encoding="utf-8"))) for file in files]
    with tempfile.TemporaryDirectory() as folder:
        logs, run_file = Path(folder, "failed.jsonl"), Path(folder, "run.json")
        logs.write_text("".join(f"{json.dumps(log)}\n" for log, _, _ in made))
        subprocess.run([sys.executable, "-m", "harness", "score", logs, "--out", run_file], capture_output=True)
        print(f"{len(made)} runs. A step picked at random is right in {sum(1 / steps for *_, steps in made):.0f}.")
        for who, flags in (("rules", ()), ("judge", ("--record", "missing", "-j", "32"))):
            named = steps_named(run_file, *flags)
            gaps = [abs(named[log["id"]] - marked) for log, marked, _ in made if named[log["id"]]]
            print(f"{who}: names {len(gaps)}; the marked step in {gaps.count(0)}, and one beside it in {gaps.count(1)}")
