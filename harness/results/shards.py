"""Joins the runs of a CI matrix."""

from typing import Any

from harness.errors import HarnessError
from harness.messages import msg
from harness.results.run import Run


def merge_shards(runs: list[tuple[str, Run]]) -> Run:
    """The run that one machine would have made. Each run comes with its file name."""
    parts: dict[int, str] = {}
    first_name, first = runs[0]
    for name, run in runs:
        if not run.shard or not first.shard:
            raise HarnessError(msg("{path}: not a shard. `harness run --shard i/n --out FILE` writes one.", path=name))
        if (run.shard["of"], run.shard["suite"]) != (first.shard["of"], first.shard["suite"]):
            raise HarnessError(
                msg(
                    "{path} and {first} are shards of different runs: the count, cases or variants differ",
                    path=name,
                    first=first_name,
                )
            )
        if run.shard["index"] in parts:
            raise HarnessError(
                msg(
                    "shard {index}/{of} is given twice: {first} and {path}",
                    index=run.shard["index"],
                    of=run.shard["of"],
                    first=parts[run.shard["index"]],
                    path=name,
                )
            )
        parts[run.shard["index"]] = name
    assert first.shard
    if missing := [f"{index}/{first.shard['of']}" for index in range(1, first.shard["of"] + 1) if index not in parts]:
        raise HarnessError(msg("missing shard {shards}", shards=", ".join(missing)))
    return join([(run.shard["places"], run) for _, run in runs if run.shard])


def join(parts: list[tuple[list[Any], Run]]) -> Run:
    """Each part comes with the place of each of its results in the whole."""
    placed = [(place, result, run) for places, run in parts for place, result in zip(places, run.results, strict=True)]
    merged = Run(notes=list(dict.fromkeys(note for _, run in parts for note in run.notes)))
    merged.warnings = list(dict.fromkeys(warning for _, run in parts for warning in run.warnings))
    for _, result, run in sorted(placed, key=lambda item: item[0]):
        merged.results.append(result)
        merged.variants.setdefault(result.label, run.variants[result.label])
        merged.cases.setdefault(result.agent, {})[result.case] = run.cases[result.agent][result.case]
    return merged
