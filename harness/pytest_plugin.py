"""With `pytest --harness cases/`, each case is a test. While it is off, nothing else of ours is imported."""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("harness", "agent cases (react-harness)")
    group.addoption("--harness", action="store_true", help="collect each case under cases/ as a test")
    group.addoption(
        "--harness-variant", action="append", default=[], metavar="AGENT@VARIANT", help="instead of the default"
    )
    group.addoption(
        "--harness-record", choices=("none", "missing", "all"), default="none", help="as `harness run --record`"
    )
    group.addoption("--harness-out", metavar="FILE", help="write the run file, merged across xdist workers")
    parser.addini("harness", "collect each case under cases/ as a test", type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("harness") or config.getini("harness") or __name__ in config.option.plugins:
        from harness.pytest_cases import CasePlugin

        config.pluginmanager.register(CasePlugin(config), "harness-cases")
