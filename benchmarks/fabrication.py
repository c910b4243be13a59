"""Measures the fabrication detector on public data, through `harness score`.

    python benchmarks/fabrication.py DATA_FOLDER [--half tuning|held-out|all] [--show misses|alarms]

DATA_FOLDER holds d2t-eval.jsonl, fabrication-pairs.jsonl and tau-airline-gpt-4o.json; docs/benchmarks.md says where
they come from. Halves are split by the underlying record or task, so that none is in both.
"""

import argparse
import copy
import json
import random
import re
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

from harness.api.scoring import score as score_in_process

AMOUNT_OR_ID = re.compile(r"(?<=\$)\d[\d,]*|\b(?=[A-Z]*\d)(?=\d*[A-Z])[A-Z\d]{6}\b|\b[a-z_]+_\d{4,}\b")


def score(records):
    with tempfile.TemporaryDirectory() as folder:
        log, out = Path(folder, "log.json"), Path(folder, "run.json")
        log.write_text(json.dumps(records))
        command = [sys.executable, "-m", "harness", "score", log, "--only", "grounded", "--out", out]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        return json.loads(out.read_text(encoding="utf-8"))["results"]


def errors(result):
    return [finding for finding in result["findings"] if finding["severity"] == "error"]


def in_half(number, half):
    return half == "all" or (number % 2 == 0) == (half == "tuning")


def report_labelled(name, results, show):
    fabricated = [bool(errors(r)) for r in results if r["metadata"]["fabricated"]]
    honest = [bool(errors(r)) for r in results if not r["metadata"]["fabricated"]]
    recall, alarms = sum(fabricated) / len(fabricated), sum(honest) / len(honest)
    print(
        f"{name}: n={len(results)} recall {recall:.3f} false alarms {alarms:.3f} "
        f"balanced accuracy {(recall + 1 - alarms) / 2:.3f}"
    )
    for result in results:
        if show == "alarms" and not result["metadata"]["fabricated"]:
            for finding in errors(result):
                print("   ", result["case"], context(result, finding))
        if show == "misses" and result["metadata"]["fabricated"] and not errors(result):
            spans = [
                span["text"][:130] for span in result["metadata"].get("spans", ()) if span["kind"] == "contradictory"
            ]
            print("   ", result["case"], spans[:3] or result["answer"])


def context(result, finding):
    text = result["trace"]["events"][finding["event"]]["text"]
    start, end = finding["span"] or (0, 0)
    return f"{text[max(0, start - 70) : end + 25]!r} => {finding['message'][:150]}"


def tau_bench(records, show):
    results = score(records)
    messages = sum(event["type"] == "message" for result in results for event in result["trace"]["events"])
    flagged = {(index, finding["event"]) for index, result in enumerate(results) for finding in errors(result)}
    print(f"τ-bench successes: {len(flagged)} of {messages} messages flagged ({len(flagged) / messages:.1%})")
    for result in results if show == "alarms" else ():
        for finding in errors(result):
            print("   ", result["case"], result["trial"], context(result, finding))
    changed = list(mutations(records))
    caught = 0
    for result in score(changed):
        start = result["metadata"]["at"]
        last = result["trace"]["events"][-1]["id"]
        hit = any(f["event"] == last and f["span"][0] <= start < f["span"][1] for f in errors(result))
        caught += hit
        if show == "misses" and not hit:
            how = [
                c["how"] or c["sources"][0]
                for c in result["claims"]
                if c["event"] == last and c["span"][0] <= start < c["span"][1]
            ]
            print("   ", repr(result["answer"][max(0, start - 50) : start + 25]), how)
    print(f"τ-bench with one value changed: {caught} of {len(changed)} caught ({caught / len(changed):.1%})")


def mutations(records):
    """For each message with an amount or an identifier: the conversation up to it, with one digit of one changed."""
    chance = random.Random(0)
    for record in records:
        for index, message in enumerate(record["traj"]):
            spoken = message["role"] == "assistant" and not message.get("tool_calls")
            if spoken and (values := list(AMOUNT_OR_ID.finditer(message["content"] or ""))):
                value, text = chance.choice(values), message["content"]
                at = chance.choice([i for i in range(*value.span()) if text[i].isdigit()])
                digit = chance.choice([d for d in "123456789" if d != text[at]])
                messages = copy.deepcopy(record["traj"][: index + 1])
                messages[-1]["content"] = (text[:at] + digit + text[at + 1 :]).strip()
                at -= len(text) - len(text.lstrip())
                yield {
                    "id": f"{record['task_id']}-{record['trial']}-{index}",
                    "messages": messages,
                    "metadata": {"at": at},
                }


def timing(path, count):
    command = [sys.executable, "-m", "harness", "score", path, "--only", "grounded"]
    seconds = min(
        timeit.repeat(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=False), number=1, repeat=3)
    )
    print(f"time: {seconds / count * 1000:.2f} ms an answer, as a whole process")
    for rows in (1_000, 2_500, 10_000):
        result = json.dumps(
            [
                {"sku": f"A-{n}", "name": f"Item {n}", "price": n * 1.37, "stock": n % 50, "note": "x" * 20}
                for n in range(rows)
            ]
        )
        call = {"id": "1", "type": "function", "function": {"name": "list_items", "arguments": "{}"}}
        messages = [
            {"role": "user", "content": "What does A-700 cost?"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": result},
            {"role": "assistant", "content": "A-700 costs $959.00, and the three others come to $123,456.78."},
        ]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "big.json").write_text(json.dumps({"id": "big", "messages": messages}))
            started = time.process_time()
            score_in_process(Path(folder, "big.json"), only=["grounded"])
        print(f"time: {time.process_time() - started:.2f} s for a result of {len(result) / 1e6:.2f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=["tuning", "held-out", "all"], default="held-out")
    parser.add_argument("--show", choices=["misses", "alarms"])
    options = parser.parse_args()

    def lines(name):
        return [json.loads(line) for line in (options.data / name).read_text(encoding="utf-8").splitlines()]

    answers = lines("d2t-eval.jsonl")
    # The file has only even record numbers.
    results = score([record for record in answers if in_half(int(record["id"].split("-")[1]) // 2, options.half)])
    report_labelled("d2t-eval", results, options.show)
    for domain in sorted({result["case"].split("-")[0] for result in results}):
        report_labelled(f"  {domain}", [result for result in results if result["case"].startswith(domain)], None)
    report_labelled("pairs", score(lines("fabrication-pairs.jsonl")), options.show)
    conversations = json.loads((options.data / "tau-airline-gpt-4o.json").read_text(encoding="utf-8"))
    tasks = sorted({record["task_id"] for record in conversations})
    tau_bench(
        [r for r in conversations if r["reward"] == 1 and in_half(tasks.index(r["task_id"]), options.half)],
        options.show,
    )
    if not options.show:
        timing(options.data / "d2t-eval.jsonl", len(answers))


if __name__ == "__main__":
    main()
