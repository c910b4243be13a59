"""One trial, as the page draws it."""

from collections import defaultdict
from collections.abc import Set
from typing import Any

from harness.comparing.alignment import Block, blocks_of
from harness.messages import Msg, msg
from harness.project.state import described, net_changes
from harness.reporting.display import guard_words, money, number, one_line
from harness.reporting.html.marks import Mark, locate, pieces
from harness.reporting.language import in_both
from harness.reporting.replies import reply_to_code
from harness.results.figures import grade
from harness.results.findings import Finding, Source
from harness.results.result import Result
from harness.scoring.failures import failure_of
from harness.text import jsontext
from harness.trace import Event, GuardAct, Message, ModelCall, System, ToolCall, ToolResult, User, UserCall
from harness.triage.causes import CAUSES
from harness.triage.root_cause import RootCause, root_cause

_MAX_TEXT, _OVERLAP = 40_000, 100
_AROUND_A_SOURCE = 120


class TrialView:
    """`shapes` gives a number to each kind and content of a step, among all of a case's trials.

    `cause` is shown in place of its root cause. The system prompt's `common_words` are left out of the search.
    """

    def __init__(
        self, result: Result, shapes: dict[object, int], common_words: Set[str], cause: RootCause | None
    ) -> None:
        self._result, self._shapes = result, shapes
        self._cause = cause or (root_cause(result) if result.status == "failed" else None)
        self._unseen = [word for e in result.trace.of(System) for word in e.text.split() if word not in common_words]
        self._marks: dict[int, list[Mark]] = defaultdict(list)
        self._sources: dict[tuple[int, int, int], int] = {}
        self._drawn: set[int] = set()
        self._findings: dict[int | None, list[Finding]] = defaultdict(list)
        for finding in sorted(result.findings, key=lambda finding: finding.severity):
            self._findings[finding.event].append(finding)
            if finding.span and finding.event is not None:
                mark = {"is": finding.severity, "why": worded(finding.message), "from": self._cite([finding.evidence])}
                self._marks[finding.event].append((finding.span[0], finding.span[1], mark))
        for claim in result.claims:
            if cited := self._cite([*claim.sources]):
                mark = {"is": "claim", "why": worded(claim.how), "from": cited}
                self._marks[claim.event].append((claim.span[0], claim.span[1], mark))

    def _cite(self, sources: list[Source | None]) -> list[int]:
        ids, events = [], self._result.trace.events
        for source in sources:
            if source and source.event < len(events):
                text, value = _shown(events[source.event])
                start, end = locate(source, text, value) or (0, len(text))
                ids.append(self._sources.setdefault((source.event, start, end), len(self._sources)))
        return list(dict.fromkeys(ids))

    def _pieces(self, text: str, event: Event, shift: int = 0) -> list[Any]:
        """`text` has the event's own text from `shift` on."""
        marks = [(start + shift, end + shift, mark) for start, end, mark in self._marks.get(event.id, ())]
        sources = [(start + shift, end + shift, n) for (at, start, end), n in self._sources.items() if at == event.id]
        cut = pieces(text, marks, sources)
        self._drawn.update(n for piece in cut if not isinstance(piece, str) for n in piece[1].get("ids", ()))
        return self._clipped(cut)

    def _arguments(self, call: ToolCall) -> list[list[Any]]:
        """Each name and value, and its pieces if it is a source."""
        found, position = [], 1
        for name, value in call.args.items():
            text, position = jsontext.inline(value), position + len(f"{jsontext.inline(name)}: ")
            cut = self._pieces(text, call, -position) if any(at == call.id for at, _, _ in self._sources) else [text]
            found.append([name, text, *[cut] * (cut != [text])])
            position += len(text) + 2
        return found

    def _context(self) -> list[list[Any]]:
        """The sources that no step shows, such as those in the system prompt."""
        events = self._result.trace.events
        return [
            _snippet(events[at], start, end, n) for (at, start, end), n in self._sources.items() if n not in self._drawn
        ]

    def to_dict(self) -> dict[str, Any]:
        result = self._result
        blocks, cause = blocks_of(result.trace), self._cause
        view = {
            "status": result.status,
            "trial": result.trial,
            "scores": result.scores,
            "values": {name: grade(value) for name, value in result.values.items()},
            "notes": list(
                map(
                    worded,
                    [
                        *filter(
                            None, [result.reason, result.remedy and msg("Record it: {command}", command=result.remedy)]
                        ),
                        *(msg("unchecked: {reason}", reason=item) for item in result.unchecked),
                    ],
                )
            ),
            "cause": cause and [worded(CAUSES[cause.cause].title), cause.step, worded(cause.message)],
            "blocks": [[self._event(event, block) for event in block.in_reading_order()] for block in blocks],
            "context": self._context(),
            "faults": faults_of(result),
            "findings": [_finding(found) for found in self._findings.get(None, ())],
            "shapes": list(map(self._shape, blocks)),
            "state": [worded(described(change)) for change in net_changes(result.trace.changes())],
        }
        return view | {"unseen": " ".join(dict.fromkeys(self._unseen))}

    def _shape(self, block: Block) -> list[int]:
        """What the page needs to align any two trials as `comparing.alignment` does."""
        parts = (block.content, (block.kind, block.content[2:]), block.kind)
        return [
            *(self._shapes.setdefault(part, len(self._shapes)) for part in parts),
            int(block.kind[0]),
            int(bool(block.kind[2:])),
        ]

    def _clipped(self, cut: list[Any]) -> list[Any]:
        half, shown = _MAX_TEXT // 2, []
        for piece in cut:
            if isinstance(piece, str) and len(piece) > _MAX_TEXT:
                self._unseen += piece[half - _OVERLAP : _OVERLAP - half].split()
                piece = f"{piece[:half]} … [{len(piece) - _MAX_TEXT:,} characters left out] … {piece[-half:]}"
            shown.append(piece)
        return shown

    def _thought(self, step: ModelCall, block: Block) -> list[Any]:
        """What is said beside a call ends both the thought and the reply, in which its marks are placed."""
        shift = len(step.thought) - len(step.text.rstrip())
        return self._pieces("\n".join(filter(None, [step.thought, reply_to_code(step, block)])), step, shift)

    def _event(self, event: Event, block: Block) -> dict[str, Any]:
        view: dict[str, Any] = {"type": event.type}
        if isinstance(event, ModelCall):
            spent = (
                []
                if event.input_tokens is None
                else [f"{number(event.input_tokens)} → {number(event.output_tokens)} tok"]
            )
            spent += [money(event.cost_usd)] if event.cost_usd else []
            spent += [number(round(event.latency_s, 1), " s")] if event.latency_s else []
            view |= {
                "step": event.step,
                "spent": " · ".join(spent),
                "agent": event.agent,
                "thought": self._thought(event, block),
            }
            view["unreadable"] = event.malformed and (self._clipped([event.text])[0] or "∅")
        elif isinstance(event, ToolCall):
            view |= {"tool": event.tool, "args": self._arguments(event)}
            view["hosted"] = event.hosted
        elif isinstance(event, GuardAct):
            view |= {"guard": event.guard, "text": [event.text.strip()]}
            view["says"] = isinstance(words := guard_words(event), Msg) and worded(words)
        elif isinstance(event, User | Message | ToolResult):
            view["text"] = self._pieces(_shown(event)[0], event)
            view["tool"] = isinstance(event, ToolResult) and event.tool
            view["hidden"] = isinstance(event, ToolResult) and event.hidden
            view["failed"] = isinstance(event, ToolResult) and bool(failure_of(event))
        view["changes"] = [worded(described(change)) for change in getattr(event, "changes", None) or ()]
        view["root"] = self._cause is not None and self._cause.event == event.id
        view["target"] = getattr(event, "target", None)
        view["ends"] = isinstance(event, UserCall) and event.say is None
        view["findings"] = list(map(_finding, self._findings.get(event.id, ())))
        return {key: value for key, value in view.items() if value}


def _shown(event: Event) -> tuple[str, Any]:
    """An event's text, and the value that it spells if it is an object or a list."""
    text: str = getattr(event, "text", "")
    if isinstance(event, ToolCall):
        return jsontext.inline(event.args), event.args
    if isinstance(event, ToolResult) and isinstance(event.value, dict | list):
        spelt = jsontext.inline(event.value)
        if spelt == text or jsontext.as_value(text) == event.value:
            return spelt, event.value
    return text, None


def worded(message: str) -> str | tuple[str, str]:
    """In both languages, where they differ."""
    english, chinese = in_both(message)
    return english if english == chinese else (english, chinese)


def _snippet(event: Event, start: int, end: int, number: int) -> list[Any]:
    text = _shown(event)[0]
    cited = one_line(text[start:end], 4 * _AROUND_A_SOURCE) or "∅"
    before, after = text[max(0, start - _AROUND_A_SOURCE) : start], text[end : end + _AROUND_A_SOURCE]
    return [f"{getattr(event, 'tool', '')}…{before}", [cited, {"ids": [number]}], f"{after}…"]


def _finding(finding: Finding) -> list[Any]:
    return [finding.severity, finding.kind, worded(finding.message), _filters_of(finding)]


def _filters_of(finding: Finding) -> list[str]:
    if finding.severity == "error":
        return [finding.kind, f"score:{finding.score}", "score:pass_rate"]
    return ["doubt"] * (finding.score == "grounded")


def faults_of(result: Result) -> list[str]:
    """The filters that list it."""
    failed = {f"score:{name}" for name, verdict in result.scores.items() if verdict is False}
    failed |= {"score:pass_rate"} if result.status == "failed" else set()
    return sorted(failed.union(*(_filters_of(finding)[:1] for finding in result.findings)))
