"""A conversation that was made elsewhere."""

from dataclasses import dataclass, field
from typing import Any

from harness.project.expectations import Expect
from harness.project.tools import Tool
from harness.trace import Trace


@dataclass
class Conversation:
    """`success` is a verdict that came with it."""

    id: str
    trace: Trace
    trial: int | None = None
    success: bool | None = None
    expect: Expect = field(default_factory=Expect)
    tools: dict[str, Tool] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    metadata: Any = None
