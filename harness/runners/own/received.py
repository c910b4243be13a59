"""Reads what a swapped function received as the arguments of its tool."""

from collections.abc import Collection

from harness.project import schemas
from harness.project.tools import Tool
from harness.runners.worker.stand_ins import Asked
from harness.text import jsontext
from harness.trace import Arguments, ToolCall, Trace


def open_calls(trace: Trace) -> list[ToolCall]:
    """The model's calls that have no result yet, from the latest step back."""
    return sorted((call for call, result in trace.calls() if result is None), key=lambda call: -call.step)


def arguments_of(asked: Asked, tool: Tool | None, calls: list[ToolCall]) -> Arguments:
    """`calls` are the tool's open ones. An argument that is null counts as left out, unless the tool requires it."""
    args, schema = asked["args"], tool.parameters if tool else {}
    is_alone = len(args) == 1 and not asked.get("literal")
    if is_alone and (fields := _gathered(*next(iter(args.items())), tool, calls)) is not None:
        return fields
    if is_alone and asked["validated"] and args.keys().isdisjoint(schema.get("properties") or ()):
        # A tool with one input may know it by another name than the model does.
        args = next((call.args for call in calls if list(call.args.values()) == list(args.values())), args)
    args = args if asked.get("literal") else _as_the_model_names_them(args, asked.get("unread", ()), calls)
    args = next(filter(None, (_by_their_values(args, asked, call, tool) for call in calls)), args)
    # Code may read the model's "41.50" as the number that it spells.
    spelt = {n: text for call in calls for n, text in call.args.items() if n in args and _spells(text, args[n])}
    return args | spelt | {name: None for name in asked["nulls"] if name in (schema.get("required") or ())}


def _as_the_model_names_them(args: Arguments, unread: Collection[str], calls: list[ToolCall]) -> Arguments:
    """A function may take orderId for order_id, or all the arguments in one beside a context."""
    for name, value in args.items():
        if name not in unread and any(value == call.args != {} and name not in call.args for call in calls):
            return dict(value)
    names = {_folded(name): name for call in calls for name in call.args if name not in args}
    return {name if name in unread else names.get(_folded(name), name): value for name, value in args.items()}


def _by_their_values(args: Arguments, asked: Asked, call: ToolCall, tool: Tool | None) -> Arguments | None:
    """A function's `recipient` may be the model's `to`. Several must keep their order, or they are mixed up."""
    declared = list((tool.parameters.get("properties") if tool else None) or call.args)
    unknown = [name for name in declared if name in call.args and name not in args and _lacks(asked, name)]
    own = [name for name in asked.get("takes") or () if name in args and name not in declared]
    names: dict[str, str] = {}
    for name in own:
        if theirs := next((n for n in unknown if n not in names.values() and call.args[n] == args[name]), None):
            names[name] = theirs
    is_in_order = list(names.values()) == [name for name in unknown if name in names.values()]
    return {names.get(name, name): value for name, value in args.items()} if names and is_in_order else None


def _lacks(asked: Asked, name: str) -> bool:
    return not asked.get("literal") and name not in (asked.get("takes") or [name])


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


def _spells(text: object, number: object) -> bool:
    return isinstance(text, str) and type(number) in (int, float) and jsontext.as_value(f"[{text}]") == [number]


def _gathered(name: str, value: object, tool: Tool | None, calls: list[ToolCall]) -> Arguments | None:
    """Many tools take all their arguments as one: a model, a dict, or JSON text."""
    fields = jsontext.as_value(value) if isinstance(value, str) else value
    if not isinstance(fields, dict):
        return None
    declared = (tool.parameters.get("properties") if tool else None) or {}
    if not calls:
        return fields if declared and name not in declared else None
    if any(call.args == fields for call in calls):
        return fields
    return None if name in declared or any(name in call.args for call in calls) else fields


def was_validated(asked: Asked, args: Arguments, tool: Tool | None, calls: list[ToolCall]) -> bool:
    """The schema binds the model. So if its call was good, the function's `args` may be other than the schema's.

    A framework's validators may turn them into anything. The agent's own code may add some, and put others in the
    place of those that the function lacks.
    """
    if not tool or asked.get("literal"):
        return False
    good = [call.args for call in calls if not schemas.violations(tool.parameters, call.args)]
    if asked["validated"] or "takes" not in asked:
        return bool(good and asked["validated"])
    declared = {*(tool.parameters.get("properties") or args), *asked.get("unread", ())}
    kept = {name: value for name, value in args.items() if name in declared}
    replaced = ({name: value for name, value in written.items() if _lacks(asked, name)} for written in good)
    return any(not schemas.violations(tool.parameters, others | kept) for others in replaced)


def tool_meant(asked: Asked, names: list[str], calls: list[ToolCall], *, sure: bool) -> str | None:
    """Which of the tools that share a function is being called. Unless `sure`, it may be none of them."""

    def fits(call: ToolCall) -> bool:
        args = arguments_of(asked, None, [call])
        return all(args.get(name) == value for name, value in call.args.items())

    if sure:
        ours = [call for call in calls if call.tool in names]
        return next((call.tool for call in [*filter(fits, ours), *ours]), None)
    fitting = [call.tool for call in calls if fits(call) and (call.args or not asked["args"])]
    return fitting[0] if fitting and set(fitting) <= set(names) else None
