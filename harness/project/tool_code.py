"""Reads the code that a mock stands in for, without running it, to tell whether it was edited."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from posixpath import dirname, normpath

from harness.project.check_code import Read, defines, files_of

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def work_of(path: str, name: str, agent: str, read: Read) -> dict[str, set[str]]:
    """By file: the body and defaults of the function with this qualified name, and the project's code that they use.

    Its parameters, docstring and decorators are left out, since they still take effect.
    """
    found: dict[str, set[str]] = defaultdict(set)

    @cache
    def tree(file: str) -> ast.Module | None:
        try:
            return None if (content := read(file)) is None else ast.parse(content)
        except (SyntaxError, ValueError):
            return None

    def add(file: str, node: ast.AST, scope: list[str]) -> None:
        if (text := ast.dump(node)) in found[file]:
            return
        found[file].add(text)
        for used in _used(node):
            if used[0] in ("self", "cls") and used[1:]:
                look_up(file, [*scope, used[1]])
            else:
                follow(
                    file, used, [inner for inner in ast.walk(node) if isinstance(inner, ast.Import | ast.ImportFrom)]
                )

    def look_up(file: str, parts: list[str]) -> None:
        module = tree(file)
        for node in _named(module, parts) if module else ():
            add(file, _work_in(node), parts[:-1])

    def follow(file: str, used: list[str], imports: list[ast.stmt], depth: int = 0) -> None:
        module = tree(file)
        for node in [*imports, *module.body] if module and used and depth < 8 else ():
            if used[0] in defines(node) and isinstance(node, ast.Import | ast.ImportFrom):
                for other, rest in _imported(node, used, file, agent):
                    follow(other, rest, [], depth + 1)
            elif used[0] in defines(node):
                add(file, _work_in(node), used[:1])
                if isinstance(node, _Function):  # Nothing calls it, so its parameters are not tried either.
                    found[file].add(
                        str([argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)])
                    )

    look_up(path, [part for part in name.split(".") if part != "<locals>"])
    return dict(found)


def _work_in(node: ast.AST) -> ast.AST:
    if isinstance(node, _Function):
        defaults = [ast.Expr(value) for value in (*node.args.defaults, *node.args.kw_defaults) if value]
        return ast.Module([*defaults, *(node.body[1:] if ast.get_docstring(node) is not None else node.body)], [])
    return node


def _named(scope: ast.AST, parts: list[str]) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(scope):
        if not isinstance(node, _Function | ast.ClassDef | ast.Lambda):
            yield from _named(node, parts)
        elif parts and getattr(node, "name", "<lambda>") == parts[0]:
            yield from _named(node, parts[1:]) if parts[1:] else [node]


def _used(node: ast.AST) -> Iterator[list[str]]:
    """Each name that it reads, with the attributes that follow it."""
    for inner in ast.walk(node):
        attributes: list[str] = []
        while isinstance(inner, ast.Attribute):
            attributes, inner = [inner.attr, *attributes], inner.value
        if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Load):
            yield [inner.id, *attributes]


def _imported(
    node: ast.Import | ast.ImportFrom, used: list[str], file: str, agent: str
) -> Iterator[tuple[str, list[str]]]:
    """Each file that an imported name could come from, with what is used of it."""
    alias = next(alias for alias in node.names if (alias.asname or alias.name.partition(".")[0]) == used[0])
    folders = [f"agents/{agent}", ".", "src", dirname(file)]
    if isinstance(node, ast.ImportFrom):
        parts = [*filter(None, (node.module or "").split(".")), alias.name, *used[1:]]
        folders = [f"{dirname(file) or '.'}{'/..' * (node.level - 1)}"] if node.level else folders
    else:
        parts = [*alias.name.split("."), *used[1:]] if alias.asname else used
    for cut in range(1, len(parts)):
        yield from ((normpath(other), parts[cut:]) for other in files_of(".".join(parts[:cut]), folders))


def entries_in(content: bytes | None, tool: str) -> set[str]:
    """What a file's tables of functions have under a tool's name."""
    try:
        nodes = list(ast.walk(ast.parse(content or b"")))
    except (SyntaxError, ValueError):
        return set()
    pairs = [pair for node in nodes if isinstance(node, ast.Dict) for pair in zip(node.keys, node.values, strict=True)]
    for node in (node for node in nodes if isinstance(node, ast.Assign)):
        pairs += [(target.slice, node.value) for target in node.targets if isinstance(target, ast.Subscript)]
    named = (value for key, value in pairs if isinstance(key, ast.Constant) and key.value == tool)
    return {ast.dump(value) for value in named if isinstance(value, ast.Name | ast.Attribute | ast.IfExp | ast.Lambda)}
