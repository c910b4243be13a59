"""Hypothesis strategies for searching a tool's results for one that breaks an agent, and shrinking it.

Install with the `hypothesis` extra.
"""

from collections.abc import Sequence
from random import Random
from typing import Any

from hypothesis import strategies as st

from harness.stress.faults import FAULTS, Variation, as_exceptions, vary
from harness.text.jsontext import JsonSchema

__all__ = ["faults", "values"]


def values(schema: JsonSchema) -> st.SearchStrategy[Any]:
    """Values that fit a JSON Schema: a tool's arguments, or its results."""
    from hypothesis_jsonschema import from_schema

    strategy: st.SearchStrategy[Any] = from_schema(schema)
    return strategy


def faults(result: Any, kinds: Sequence[str] = FAULTS, *, raising: bool = False) -> st.SearchStrategy[Variation]:
    """The variations that `harness stress` makes of a usual result, which may itself be a strategy.

    Each has `fault`, and `rules` to use as the tool's mocks. With `raising`, a timeout is an exception.
    """
    results = result if isinstance(result, st.SearchStrategy) else st.just(result)
    made = st.builds(
        vary, st.sampled_from(kinds), results.map(lambda value: [{"returns": value}]), st.integers(0).map(Random)
    )
    found: st.SearchStrategy[Variation] = made.filter(bool)  # type: ignore[assignment]
    return found.map(as_exceptions) if raising else found
