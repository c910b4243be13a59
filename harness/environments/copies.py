"""Runs a world's code anew for a trial, so that its variables hold nothing from another."""

import builtins
import sys
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_OF_A_MODULE = ("__file__", "__package__", "__path__", "__spec__", "__loader__")


class Copies:
    """Of the modules in one folder. Libraries, and the rest of the user's project, are loaded once."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._made = folder, dict[ModuleType, ModuleType]()

    def of(self, module: ModuleType) -> ModuleType:
        if module not in self._made:
            copy = self._made[module] = ModuleType(module.__name__)
            names = vars(copy)
            names |= {name: value for name, value in vars(module).items() if name in _OF_A_MODULE}
            names["__builtins__"] = vars(builtins) | {"__import__": self._import}
            names["__getattr__"] = lambda name: self._part_of(module, name)
            exec(_code_of(module), names)
        return self._made[module]

    def _import(self, *values: Any, **named: Any) -> ModuleType:
        return self._copy_if_own(builtins.__import__(*values, **named))

    def _part_of(self, package: ModuleType, name: str) -> ModuleType:
        if module := sys.modules.get(f"{package.__name__}.{name}"):
            return self._copy_if_own(module)
        raise AttributeError(name)

    def _copy_if_own(self, module: ModuleType) -> ModuleType:
        file = vars(module).get("__file__") or ""
        is_own = file.endswith(".py") and "-packages" not in file and Path(file).is_relative_to(self._folder)
        return self.of(module) if is_own else module


@cache
def _code_of(module: ModuleType) -> CodeType:
    return compile(Path(path := module.__file__ or "").read_bytes(), path, "exec", dont_inherit=True)
