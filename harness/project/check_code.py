"""Reads the code behind a check without running it, to tell whether it was edited."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from posixpath import dirname, normpath

Read = Callable[[str], bytes | None]
"""A file's content by its path from the project's root, or None if there is no such file."""


@dataclass
class CheckCode:
    """`files` are the project's own files that it loads, and `used` the parts of them that can affect it."""

    files: dict[str, bytes] = field(default_factory=dict)
    used: list[str] = field(default_factory=list)


def code_of(reference: str, agent: str, read: Read) -> CheckCode:
    source, _, name = reference.rpartition(":")
    folders = [f"agents/{agent}", ".", "src"]
    code = CheckCode()

    def visit(candidates: list[str], wanted: str | None) -> None:
        path, content = next(((p, c) for p in map(normpath, candidates) if (c := read(p)) is not None), ("", None))
        if content is None or path in code.files:
            return
        code.files[path] = content.replace(b"\r\n", b"\n")
        try:
            statements = _reached(ast.parse(content).body, wanted)
        except (SyntaxError, ValueError):
            code.used.append(repr(content))
            return
        code.used += map(ast.dump, statements)
        for module in _imported(statements):
            visit(files_of(module, [*folders, dirname(path)]), None)

    visit([f"{folder}/{source}" for folder in folders] if source.endswith(".py") else files_of(source, folders), name)
    return code


def files_of(module: str, folders: list[str]) -> list[str]:
    stem = module.replace(".", "/")
    return [f"{folder or '.'}/{stem}{ending}" for folder in folders for ending in (".py", "/__init__.py")]


def _reached(body: list[ast.stmt], wanted: str | None) -> list[ast.stmt]:
    """The statements that define `wanted` or what it uses, and those that run for some other effect."""
    body = [node for node in body if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))]
    if wanted is None:
        return body
    names, reached = {wanted}, list[ast.stmt]()
    while more := [node for node in body if node not in reached and (not defines(node) or names & defines(node))]:
        reached += more
        names |= {inner.id for node in more for inner in ast.walk(node) if isinstance(inner, ast.Name)}
    return [node for node in body if node in reached]


def defines(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in node.names} - {"*"}
    if isinstance(node, ast.Assign) and all(isinstance(target, ast.Name) for target in node.targets):
        return {target.id for target in node.targets if isinstance(target, ast.Name)}
    return set()


def _imported(statements: list[ast.stmt]) -> Iterator[str]:
    for node in (inner for statement in statements for inner in ast.walk(statement)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from filter(None, [node.module])
            yield from (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)
