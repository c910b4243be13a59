"""Gives each expected call a call of its own. The order of the expectations never changes how many get one."""

from collections.abc import Sequence

from harness.project.expectations import ExpectedCall
from harness.project.matchers import arguments_match
from harness.trace import ToolCall


def fits(expected: ExpectedCall, call: ToolCall) -> bool:
    return expected.tool == call.tool and arguments_match(expected.args, call.args)


def best_matching(expected: Sequence[ExpectedCall], calls: Sequence[ToolCall]) -> dict[int, int]:
    """A maximum bipartite matching, from the index of a call to the index of its expectation."""
    options = [[index for index, call in enumerate(calls) if fits(wanted, call)] for wanted in expected]
    owner: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        for index in sorted(options[wanted], key=owner.__contains__):
            if index not in tried:
                tried.add(index)
                if index not in owner or place(owner[index], tried):
                    owner[index] = wanted
                    return True
        return False

    for wanted in range(len(expected)):
        place(wanted, set())
    return owner


def in_order(expected: Sequence[ExpectedCall], calls: Sequence[ToolCall]) -> bool:
    remaining = iter(calls)
    return all(any(fits(wanted, call) for call in remaining) for wanted in expected)
