"""Matches a call's arguments against a pattern, for mocks and for expected calls alike."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator

from harness.errors import suggest
from harness.messages import msg
from harness.text import folding, patterns
from harness.trace import Arguments

W = TypeVar("W")
G = TypeVar("G")
OPERATORS = ("$equals", "$one_of", "$regex", "$contains", "$near", "$tolerance", "$any", "$absent", "$unordered")


def arguments_match(pattern: dict[str, Any], args: Arguments) -> bool:
    """Every listed argument must be present and match. Others are free."""
    return all(
        matches(wanted, args[name]) if name in args else may_be_absent(wanted) for name, wanted in pattern.items()
    )


def may_be_absent(pattern: Any) -> bool:
    if not isinstance(pattern, dict):
        return False
    return pattern.get("$absent") is True or any(map(may_be_absent, pattern.get("$one_of", ())))


def matches(wanted: Any, value: Any) -> bool:
    """Plain values must be equal, where 1 is 1.0 but neither true nor "1". Operators may stand at any depth."""
    if isinstance(wanted, dict):
        if is_operator(wanted):
            return all(_holds(name, operand, value, wanted) for name, operand in wanted.items())
        return isinstance(value, dict) and value.keys() <= wanted.keys() and arguments_match(wanted, value)
    if isinstance(wanted, list):
        return isinstance(value, list) and len(wanted) == len(value) and all(map(matches, wanted, value))
    return bool(wanted == value) and isinstance(wanted, bool) == isinstance(value, bool)


def is_operator(pattern: dict[str, Any]) -> bool:
    return any(key.startswith("$") for key in pattern)


def _holds(name: str, operand: Any, value: Any, pattern: dict[str, Any]) -> bool:
    if name == "$equals":
        return bool(operand == value)
    if name == "$one_of":
        return any(matches(option, value) for option in operand)
    if name == "$regex":
        return type(value) in (str, int, float) and patterns.search(operand, str(value))
    if name == "$contains":
        return isinstance(value, str) and folding.contains(value, operand)
    if name == "$absent":
        return (value is None) == bool(operand)
    if name == "$unordered":
        return isinstance(value, list) and len(operand) == len(value) == len(pairing(operand, value, matches))
    if name == "$near":
        margin = pattern.get("$tolerance", 0) + 1e-9
        return type(value) in (int, float) and bool(operand - margin <= value <= operand + margin)
    return name in ("$any", "$tolerance")


def pairing(wanted: Sequence[W], given: Sequence[G], fits: Callable[[W, G], bool]) -> dict[int, int]:
    """A maximum bipartite matching, from the index of each given item to the index of the pattern that has it."""
    options = [[index for index, item in enumerate(given) if fits(pattern, item)] for pattern in wanted]
    owner: dict[int, int] = {}

    def place(pattern: int, tried: set[int]) -> bool:
        for index in sorted(options[pattern], key=owner.__contains__):
            if index not in tried:
                tried.add(index)
                if index not in owner or place(owner[index], tried):
                    owner[index] = pattern
                    return True
        return False

    for pattern in range(len(wanted)):
        place(pattern, set())
    return owner


def literal(pattern: Any) -> Any:
    """A pattern that matches exactly this value, even if its keys look like operators."""
    if isinstance(pattern, dict):
        return {"$equals": pattern} if is_operator(pattern) else {k: literal(v) for k, v in pattern.items()}
    return [literal(item) for item in pattern] if isinstance(pattern, list) else pattern


def check_pattern(pattern: Any) -> None:
    if isinstance(pattern, list):
        for item in pattern:
            check_pattern(item)
    elif isinstance(pattern, dict) and not is_operator(pattern):
        check_pattern(list(pattern.values()))
    elif isinstance(pattern, dict):
        for name, operand in pattern.items():
            _check_operator(name, operand)
        if "$tolerance" in pattern and "$near" not in pattern:
            raise ValueError(msg('"$tolerance" goes with "$near"'))


def _check_operator(name: str, operand: Any) -> None:
    if name not in OPERATORS:
        raise ValueError(msg('unknown matcher "{name}".{hint}', name=name, hint=suggest(name, OPERATORS)))
    if name in ("$one_of", "$unordered"):
        if not isinstance(operand, list) or (name == "$one_of" and not operand):
            raise ValueError(msg('"{name}" takes a list of values', name=name))
        check_pattern(operand)
    if name == "$absent" and not isinstance(operand, bool):
        raise ValueError(msg('"$absent" takes true or false'))
    if name in ("$regex", "$contains") and not isinstance(operand, str):
        raise ValueError(msg('"{name}" takes text', name=name))
    if name in ("$near", "$tolerance") and type(operand) not in (int, float):
        raise ValueError(msg('"{name}" takes a number', name=name))
    if name == "$regex":
        patterns.compiled(operand)


def _checked(pattern: dict[str, Any]) -> dict[str, Any]:
    for wanted in pattern.values():
        if not isinstance(wanted, str):
            check_pattern(wanted)
    return pattern


ArgumentPattern = Annotated[dict[str, Any], AfterValidator(_checked)]
