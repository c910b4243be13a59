"""What a failure did to the world. To fail a check by refunding 4000 is not to fail it by refunding 41."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from harness.results.findings import Finding
from harness.scoring.grounding.effects import may_act
from harness.scoring.grounding.lexicon import key_words
from harness.scoring.verdict import Subject
from harness.text import jsontext, lazy
from harness.trace import System, ToolCall, ToolResult, User

_PROSE_KEYS = frozenset(
    [
        "body",
        "subject",
        "title",
        "message",
        "msg",
        "text",
        "content",
        "note",
        "notes",
        "reason",
        "comment",
        "description",
        "summary",
        "details",
        "memo",
        "explanation",
        "justification",
        "thought",
        "answer",
        "response",
        "reply",
        "正文",
        "主题",
        "标题",
        "消息",
        "内容",
        "备注",
        "原因",
        "理由",
        "说明",
        "描述",
    ]
)
# A UUID, or a long run of letters with digits among them.
_DRAWN = lazy.pattern(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<![a-z\d])(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{8,}")
_ID = lazy.pattern(r"(?a)(?=.*[\d@])[\w@.#+-]+")
_TARGET_KEYS = frozenset(["id", "ids", "to", "amount", "price", "total", "金额"])
_ONE_OFF_KEY = lazy.pattern(r"(?i)idempoten|nonce|(?:request|trace|correlation)[_-]?id")
_OF_NO_ONE_CALL = ("missing_call", "wrong_count")


def name_deeds(findings: Iterable[Finding], subject: Subject) -> None:
    """Gives each error that lies in a call which could change something its `deed`."""
    errors = [f for f in findings if f.tool and f.severity == "error" and f.kind not in _OF_NO_ONE_CALL and not f.deed]
    for call, result in subject.trace.calls() if errors else ():
        if call.tool in subject.standard.side_effects or may_act(call, subject.tools):
            for finding in (finding for finding in errors if finding.event in (call.id, result and result.id)):
                args = (result and result.args) or call.args
                if finding.kind == "wrong_arguments":
                    args = {name: args.get(name) for name in (finding.about or "").split(", ")}
                finding.deed = f"{call.tool}({_spelt(args, subject)})"


def change_as_a_deed(path: Sequence[object], value: Any, subject: Subject) -> str:
    return _spelt({".".join(map(str, path)): value}, subject)


def target_of(call: ToolCall, subject: Subject, checked: Collection[str] = ()) -> str:
    """The call with only its ids, its amounts and what it copied, which no harmless rewording changes.

    The arguments that are `checked` by the case are left out.
    """
    heard = [event.text for event in subject.trace.events[: call.id] if isinstance(event, User | ToolResult)]

    def names_it(key: str, value: Any) -> bool:
        if isinstance(value, list):
            return any(names_it(key, item) for item in value)
        is_an_id = isinstance(value, str) and (
            _ID.fullmatch(value) or (len(value) > 1 and any(value in t for t in heard))
        )
        return bool(is_an_id) or not _TARGET_KEYS.isdisjoint(key_words(key)[-1:])

    args = without_prose(without_one_off_ids(call.args, subject))
    args = {key: value for key, value in args.items() if key not in checked and names_it(key, value)}
    return f"{call.tool}({_spelt(args, subject) if args else ''})"


def without_one_off_ids(args: dict[str, Any], subject: Subject) -> dict[str, Any]:
    """Such as an idempotency key: named or drawn like one, and given by no prompt, user or tool."""
    heard = [event.text for event in subject.trace.events if isinstance(event, System | User | ToolResult)]

    def is_one_off(key: str, value: Any) -> bool:
        if not isinstance(value, str | int) or any(str(value) in text for text in heard):
            return False
        return bool(_ONE_OFF_KEY.search(key)) or (
            bool(_DRAWN.fullmatch(str(value))) and _spelt(value, subject) == '"…"'
        )

    return {key: value for key, value in args.items() if not is_one_off(key, value)}


def _spelt(value: Any, subject: Subject) -> str:
    """Without what code draws at random: an id that neither the case nor the model gave."""
    said = [e.text if isinstance(e, User) else e.args for e in subject.trace.events if isinstance(e, User | ToolCall)]
    given = jsontext.inline([said, subject.standard.written, subject.recording.state])
    text = jsontext.dumps(without_prose(value), sort=True).decode()
    return _DRAWN.sub(lambda found: found[0] if found[0] in given else "…", text)


def without_prose(value: Any, key: str = "") -> Any:
    """A model words that anew each time."""
    if isinstance(value, dict):
        return {name: without_prose(item, name) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_prose(item, key) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return "…" if isinstance(value, str) and not _PROSE_KEYS.isdisjoint(key_words(key)[-1:]) else value
