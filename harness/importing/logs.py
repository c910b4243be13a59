"""Reads a file of conversations made elsewhere, telling its format by its shape."""

import zlib
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.files.reading import read_json, read_text, require_format, shown
from harness.importing import payloads
from harness.importing.benchmarks import from_tau2_bench, from_tau_bench
from harness.importing.conversation import Conversation
from harness.importing.messages import MessageError, read_messages
from harness.messages import joined, msg
from harness.project.expectations import Expect
from harness.project.tools import offered_tools
from harness.project.validation import listed, validate
from harness.providers.registry import SHAPE_ERRORS, tools_in
from harness.replay.cassette import CASSETTE_FORMAT, Cassette
from harness.replay.exchange import Exchange, IncompleteError
from harness.text import jsontext
from harness.trace import ModelCall
from harness.tracing.tracer import Tracer, trace_exchanges

_CHECKED_KEYS = ("expect", "success", "messages")


def read_logs(paths: Iterable[Path | str]) -> list[Conversation]:
    """Conversations that share an id and name no trial become trials of one case."""
    conversations = []
    taken: dict[tuple[str, int], Path | str] = {}
    seen: Counter[str] = Counter()
    for path in paths:
        for conversation in _read_file(Path(path)):
            if conversation.trial is None:
                while (conversation.id, seen[conversation.id]) in taken:
                    seen[conversation.id] += 1
                conversation.trial = seen[conversation.id]
            key = (conversation.id, conversation.trial)
            if key in taken:
                raise HarnessError(
                    msg(
                        '{path}: "{case}" trial {n} is given twice, first in {first}',
                        path=shown(path),
                        case=key[0],
                        n=key[1],
                        first=shown(taken[key]),
                    )
                )
            taken[key] = path
            conversations.append(conversation)
    return conversations


def _read_file(path: Path) -> list[Conversation]:
    data = _read_yaml(path) if path.suffix.lower() in (".yaml", ".yml") else read_json(path)
    records = listed(data)
    first = records[0] if records and isinstance(records[0], dict) else {}
    if not records:
        raise HarnessError(msg("{path}: holds no conversation", path=shown(path)))
    if "results" in first and "variants" in first:
        raise HarnessError(
            msg("{path}: is a run file, which is scored already. `harness show` reads it.", path=shown(path))
        )
    try:
        if "interactions" in first or "exchanges" in first:
            return [_from_cassette(first, path)]
        if "resourceSpans" in first or "resource_spans" in first:
            return _from_spans(records, path)
        if "simulations" in first and not (records := from_tau2_bench(first)):
            raise HarnessError(msg("{path}: holds no simulation", path=shown(path)))
    except (*SHAPE_ERRORS, ValueError, OSError, EOFError, zlib.error, IncompleteError) as error:
        raise HarnessError(
            msg(
                "{path}: a part of it is missing or damaged ({detail})",
                path=shown(path),
                detail=joined(": ", [type(error).__name__, str(error)]),
            )
        ) from None
    if "messages" not in first and ("role" in first or "type" in first):
        records = [{"id": path.stem, "messages": records}]
    return [_from_record(record, path, index, len(records)) for index, record in enumerate(records)]


def _read_yaml(path: Path) -> Any:
    import yaml

    try:
        return yaml.load(read_text(path), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise HarnessError(
            msg("{path}: not valid YAML: {problem}", path=shown(path), problem=" ".join(str(error).split()))
        ) from None


def _from_cassette(data: dict[str, Any], path: Path) -> Conversation:
    exchanges: list[Exchange]
    if "exchanges" in data:
        require_format(data, CASSETTE_FORMAT, path)
        cassette = Cassette.opened(data, str(path))
        conversation, exchanges = Conversation(data["case"], cassette.trace()), cassette.exchanges
    else:
        from harness.replay.vcr_format import exchanges_in

        exchanges = [exchange for exchange in exchanges_in(data["interactions"]) if not exchange.reply.error]
        if not exchanges:
            raise HarnessError(msg("{path}: holds no successful call of a model's API", path=shown(path)))
        conversation = Conversation(path.stem, trace_exchanges((e.api, e.request, e.reply) for e in exchanges))
    conversation.tools = offered_tools(
        [tool for exchange in exchanges for tool in tools_in(exchange.api, exchange.request)]
    )
    return conversation


def _from_spans(exports: list[Any], path: Path) -> list[Conversation]:
    from harness.importing.otel import read_spans

    if conversations := read_spans(exports):
        return conversations
    raise HarnessError(
        msg(
            "{path}: no span holds messages. Switch on the instrumentation's capture of message content.",
            path=shown(path),
        )
    )


def _from_record(record: Any, path: Path, index: int, count: int) -> Conversation:
    if isinstance(record, list):
        record = {"messages": record}
    place = msg("conversation {n}", n=index + 1)
    if isinstance(record, dict) and "id" in record:
        place = msg("conversation {n} ({name})", n=index + 1, name=record["id"])
    try:
        if not isinstance(record, dict):
            raise MessageError(msg("should be an object, not {value}", value=jsontext.brief(record, 40)))
        if "traj" in record:
            record = from_tau_bench(record)
        conversation = _plain_log(record, path.stem if count == 1 else f"{path.stem}-{index + 1}")
    except MessageError as error:
        raise HarnessError(joined(": ", [shown(path), place, str(error)])) from None
    except SHAPE_ERRORS as error:
        raise HarnessError(
            msg(
                "{path}: {place}: a part of it is missing or damaged ({detail})",
                path=shown(path),
                place=place,
                detail=error,
            )
        ) from None
    conversation.expect = validate(Expect, record.get("expect") or {}, path, joined(": ", [place, "expect"]))
    return conversation


def _plain_log(record: dict[str, Any], spare_id: str) -> Conversation:
    # Logs carry all sorts of keys, but a misspelt "expect" would quietly check nothing.
    for wanted in (key for key in _CHECKED_KEYS if key not in record):
        for key in get_close_matches(wanted, record, cutoff=0.85):
            raise MessageError(msg('unknown key "{key}". Did you mean "{wanted}"?', key=key, wanted=wanted))
    messages = next((record[key] for key in ("messages", "input", "contents") if key in record), None)
    if not isinstance(messages, list) and not (isinstance(messages, dict) and "messages" in messages):
        raise MessageError(msg('"messages" is required, as a list'))
    if record.get("success") not in (None, True, False):
        raise MessageError(
            msg('"success" should be true or false, not {value}', value=jsontext.brief(record["success"]))
        )
    if record.get("trial") is not None and type(record["trial"]) is not int:
        raise MessageError(msg('"trial" should be a whole number, not {value}', value=jsontext.brief(record["trial"])))
    said, definitions = payloads.read_request(record)
    if "messages" not in record and isinstance(record.get("output"), list):
        said += read_messages(record["output"])
    tools = offered_tools(definitions)
    tracer = Tracer({name: tool.parameters for name, tool in tools.items()})
    tracer.conversation(said)
    for step in tracer.finish().of(ModelCall):
        step.model = step.model or (record.get("model") and str(record["model"]))
    success = None if record.get("success") is None else bool(record["success"])
    tags = [str(tag) for tag in listed(record.get("tags") or [])]
    identity = str(record.get("id", spare_id))
    return Conversation(
        identity, tracer.trace, record.get("trial"), success, tools=tools, tags=tags, metadata=record.get("metadata")
    )
