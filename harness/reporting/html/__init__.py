"""The HTML report: one file that works offline."""

from harness.reporting.html.page import comparison_page, gate_page, run_page

__all__ = ["comparison_page", "gate_page", "run_page"]
