"""Conversations from OpenTelemetry spans, as OTLP JSON."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from harness.importing.conversation import Conversation
from harness.importing.spans import Span, read_span
from harness.project.tools import offered_tools
from harness.providers.shapes import Said
from harness.trace import ModelCall
from harness.tracing.tracer import Tracer

_YEAR_3000_NS = 32_503_680_000 * 10**9
_USAGE = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens", "model")


def read_spans(exports: list[dict[str, Any]]) -> list[Conversation]:
    """One conversation for each conversation id or trace. Traces that continue one another are joined."""
    read = [
        read_span(span, str((scope.get("scope") or {}).get("name")))
        for export in exports
        for resource in export.get("resourceSpans") or export.get("resource_spans") or ()
        for scope in resource.get("scopeSpans") or resource.get("scope_spans") or ()
        for span in scope.get("spans") or ()
    ]
    spans = _without_echoes(sorted(_each_call_once(read), key=lambda span: span.start_ns))
    groups: dict[str, list[Span]] = defaultdict(list)
    home: dict[str, str] = {}
    endings: dict[tuple[str, ...], str] = {}
    for span in (span for span in spans if span.kind == "model"):
        replied = max((i for i, said in enumerate(span.request) if said.role == "assistant"), default=-1)
        name = home.setdefault(span.conversation, endings.pop(_key(span.request[: replied + 1]), span.conversation))
        home.setdefault(span.trace, name)
        endings[_key([*span.request, Said("assistant", span.reply.text, span.reply.calls)])] = name
    for span in spans:
        if group := home.get(span.conversation) or home.get(span.trace):
            groups[group].append(span)
    return [_conversation(name, spans) for name, spans in groups.items()]


def _each_call_once(spans: list[Span]) -> list[Span]:
    """A framework and an SDK may each give one call a span, the one inside the other. The inner one is kept."""
    by_id = {span.id: span for span in spans}
    kept = {span.id: span for span in by_id.values() if span.kind in ("model", "tool", "unread")}
    for span in list(kept.values()):
        for outer in _around(span, by_id):
            if span.kind == "unread" and outer.kind in ("model", "unread"):
                kept.pop(span.id, None)
            elif span.kind == "model" and outer.kind in ("model", "unread"):
                kept.pop(outer.id, None)
                span.tools = span.tools or outer.tools
                if span.reply.input_tokens is None and span.reply.text == outer.reply.text:
                    vars(span.reply).update({name: getattr(outer.reply, name) for name in _USAGE})
            elif span.kind == outer.kind == "tool" and span.tool_run()[0] == outer.tool_run()[0]:
                kept.pop(span.id, None)
    return list(kept.values())


def _without_echoes(spans: list[Span]) -> list[Span]:
    """Two tracers side by side each report the same call, at the same time."""
    kept: list[Span] = []
    latest: dict[str, Span] = {}
    for span in spans:
        calls = [(call.name, call.id) for call in span.reply.calls]
        what = repr(span.tool_run()[:2] if span.kind == "tool" else (span.kind, span.reply.text, calls))
        first = latest.get(what)
        if first and first.tracer != span.tracer and span.start_ns <= first.end_ns:
            first.tools = first.tools or span.tools
        else:
            latest[what] = span
            kept.append(span)
    return kept


def _around(span: Span, by_id: dict[str, Span]) -> Iterator[Span]:
    """Up to a tool or an agent, inside which a model call is another call."""
    seen = {span.id}
    while span.parent in by_id and span.parent not in seen:
        seen.add((span := by_id[span.parent]).id)
        yield span
        if span.kind in ("tool", "agent"):
            return


def _key(messages: list[Said]) -> tuple[str, ...]:
    return tuple(said.text + "".join(call.id for call in said.calls) for said in messages)


def _conversation(name: str, spans: list[Span]) -> Conversation:
    tools = offered_tools([tool for span in spans for tool in span.tools])
    tracer = Tracer({tool_name: tool.parameters for tool_name, tool in tools.items()})
    asked_for = {call.name for span in spans for call in span.reply.calls}
    # A tool has its result when it ends, after any model that it asked.
    for span in sorted(spans, key=lambda s: max(s.start_ns, s.end_ns) if s.kind == "tool" else s.start_ns):
        if span.kind == "model":
            dated = 0 < span.start_ns < _YEAR_3000_NS
            at = datetime.fromtimestamp(span.start_ns / 1e9, UTC).isoformat(timespec="seconds") if dated else None
            timed = 0 <= span.start_ns <= span.end_ns < _YEAR_3000_NS and span.end_ns
            step = ModelCall(at=at, latency_s=(span.end_ns - span.start_ns) / 1e9 if timed else None)
            tracer.exchange(span.request, span.reply, step, infer_turns=True)
        elif span.kind == "tool" and (run := span.tool_run())[0] not in asked_for:
            # What a model asked for is read from its messages, which have the result as it was shown.
            if not run[0].startswith("(") and not tracer.ends_the_turn(*run[:2]):
                tracer.ran(*run, span.failed)
    last = tracer.trace.of(ModelCall)[-1]
    last.unread = [*(last.unread or ()), *dict.fromkeys(s.label for s in spans if s.kind == "unread")] or None
    return Conversation(name, tracer.finish(), tools=tools)
