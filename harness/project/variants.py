"""One mix of prompt, model, protocol and settings, ready to run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.project.cases import plain
from harness.project.config import AgentConfig, VariantSettings
from harness.project.tools import Tool
from harness.text import jsontext

LOOP_MAX_STEPS = 8
OWN_AGENT_MAX_STEPS = 50


@dataclass
class Variant:
    agent: str
    name: str
    folder: Path
    cassettes: Path
    config: AgentConfig
    settings: VariantSettings
    prompt: str
    tools: dict[str, Tool]
    examples: list[dict[str, Any]]

    @property
    def label(self) -> str:
        return f"{self.agent}@{self.name}"

    @property
    def root(self) -> Path:
        return self.folder.parent.parent

    @property
    def built_in(self) -> bool:
        return not (self.settings.entry or self.settings.command)

    @property
    def protocol(self) -> str:
        return self.settings.protocol or "tools"

    @property
    def max_steps(self) -> int:
        """Model calls in one turn."""
        return self.settings.max_steps or (LOOP_MAX_STEPS if self.built_in else OWN_AGENT_MAX_STEPS)

    @cached_property
    def side_effects(self) -> frozenset[str]:
        return frozenset([*self.config.side_effects, *(t.name for t in self.tools.values() if t.side_effect)])

    @cached_property
    def behaviour(self) -> dict[str, Any]:
        """Every setting that can change what the agent does."""
        settings = self.settings
        way_in = {"protocol": self.protocol} if self.built_in else {"runs": settings.entry or settings.command}
        extras = {
            "guards": settings.guards.model_dump(exclude_defaults=True),
            "params": settings.params,
            # Values may be keys, so only their hashes are kept.
            "env": {name: jsontext.digest(value)[:8] for name, value in settings.env.items()},
            "grounding": plain(self.config.grounding) if settings.guards.grounding else None,
            "side_effects": sorted(self.side_effects) if settings.guards.approval else None,
        }
        found = {**way_in, **settings.model.request_fields(), "max_steps": self.max_steps}
        return found | {key: value for key, value in extras.items() if value}

    @cached_property
    def digest(self) -> str:
        # Tools keep their key order, which a text protocol shows to the model.
        tools = [tool.definition() for tool in self.tools.values()]
        return jsontext.digest([self.prompt, tools, self.examples, jsontext.digest(self.behaviour, sort=True)])
