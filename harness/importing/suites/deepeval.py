"""DeepEval's goldens and test cases, as JSON, JSON Lines or CSV."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from harness.importing.suites.carried import Carried, field_of
from harness.project.validation import listed
from harness.text import jsontext

NAME = "DeepEval"
_ITS_OWN = ("expected_output", "expected_tools", "actual_output", "retrieval_context", "context", "expected_outcome")
COLUMNS = ("input", "name", "tools_called", *_ITS_OWN)
OTHER_NAMES = {
    "input": ("question", "query", "问题", "用户问题", "输入"),
    "expected_output": (
        "expected_answer",
        "expected",
        "expected_result",
        "expected_response",
        "预期结果",
        "ground_truth",
        "reference",
        "标准答案",
        "参考答案",
        "answer",
        "答案",
    ),
    "expected_tools": ("expected_tool",),
}
"""What tables that people write call these columns, the surest first."""
_READ = ("id", "turns", "scenario", "user_description", "source_file", "comments", *COLUMNS)


def in_its_words(row: dict[str, Any]) -> dict[str, Any]:
    row, keys = dict(row), {_plain(key): key for key in row}
    for name, others in OTHER_NAMES.items():
        if name not in keys and (other := next((keys[other] for other in others if other in keys), None)):
            row[name] = row.pop(other)
    return row


def _plain(key: str) -> str:
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", key).lower()


def fits(data: Any) -> bool:
    rows = data if isinstance(data, list) else data.get("goldens") or data.get("test_cases") or ()
    return any(("input" in row or "scenario" in row or "turns" in row) and "id" not in row for row in rows) or any(
        "input" in row and any(field_of(row, key) for key in _ITS_OWN) for row in rows
    )


def read(data: Any, judged: bool, load: Callable[[str], Any]) -> Iterator[Carried]:
    for row in map(in_its_words, data if isinstance(data, list) else data.get("goldens") or data["test_cases"]):
        plain = {_plain(key): value for key, value in row.items()}
        case = Carried(judged, name=str(plain.get("name") or plain.get("id") or ""))
        case.say(row.get("input"))
        for turn in _list(row.get("turns")):
            case.say(turn["content"] if turn["role"] == "user" else None)
        if (expected := field_of(row, "expected_output")) not in (None, ""):
            case.reference(expected)
        if field_of(row, "expected_tools") in ([], "[]"):
            case.once("max_tool_calls", 0)
        if outcome := field_of(row, "expected_outcome"):
            case.more("rubric", outcome)
        for tool in _list(field_of(row, "expected_tools")):
            case.call(*((tool,) if isinstance(tool, str) else (tool["name"], field_of(tool, "input_parameters"))))
        for tool in [*_list(field_of(row, "expected_tools")), *_list(field_of(row, "tools_called"))]:
            if isinstance(tool, dict):
                case.mock(tool["name"], field_of(tool, "input_parameters"), tool.get("output"))
        case.left += [
            key for key in ("context", "retrieval_context", "scenario", "user_description") if field_of(row, key)
        ]
        case.left += [key for key, value in row.items() if value and _plain(key) not in _READ]
        yield case


def _list(value: Any) -> list[Any]:
    """A CSV has it as JSON, or with semicolons."""
    value = jsontext.as_value(value) if isinstance(value, str) else value
    return (
        [part.strip() for part in value.split(";") if part.strip()] if isinstance(value, str) else listed(value or [])
    )
