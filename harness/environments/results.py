"""Tool results as a model is shown them."""

from typing import Any

from harness.text import jsontext, secrets
from harness.trace import Fault, ToolResult


def result_of(value: Any, fault: Fault | None = None) -> ToolResult:
    value = secrets.scrubbed(value)  # Before a guard or the agent can cut it.
    secrets.spare(text := jsontext.as_text(value))
    return ToolResult(value=value, text=text, fault=fault, mocked=fault != "blocked")


def error_result(fault: Fault, error: str, hint: str | None = None) -> ToolResult:
    return result_of({"error": error, "hint": hint} if hint else {"error": error}, fault)
