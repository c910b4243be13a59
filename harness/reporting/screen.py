"""Writes to the terminal. All text passes through here, so none of it can carry an escape sequence or a key."""

import os
import sys
from collections.abc import Sequence
from typing import TextIO

from harness.reporting.display import inert, one_line, width
from harness.reporting.language import said
from harness.text import secrets

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "magenta": "35", "cyan": "36"}


class Screen:
    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stdout
        self._coloured = self._stream.isatty() and not os.environ.get("NO_COLOR")

    def line(self, text: str = "", style: str = "", indent: int = 0) -> None:
        text = secrets.without_keys(said(text))
        # A CI runner obeys a line that opens with "::" or holds "##[".
        text = inert(text).replace("\n::", "\n: :").replace("##[", "## [")
        text = (" " * indent + text).replace("\n", "\n" + " " * (indent + 2))
        if text.lstrip().startswith("::"):
            text = text.replace("::", ": :", 1)
        print(f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style and self._coloured else text, file=self._stream)

    def json(self, text: str) -> None:
        """Stays valid JSON, for a pipe."""
        escaped = (char if char == inert(char) else f"\\u{ord(char):04x}" for char in secrets.without_keys(text))
        print("".join(escaped), file=self._stream)

    def table(self, rows: Sequence[Sequence[str]], left: int = 1) -> None:
        """The first row is the heading. The first `left` columns hold text, and the others figures."""
        cells = [[one_line(said(cell)) for cell in row] for row in rows]
        widths = [max(width(row[column]) for row in cells) for column in range(len(cells[0]))]
        for number, row in enumerate(cells):
            gaps = [" " * (size - width(cell)) for cell, size in zip(row, widths, strict=True)]
            padded = [
                cell + gap if i < left else gap + cell for i, (cell, gap) in enumerate(zip(row, gaps, strict=True))
            ]
            self.line("   ".join(padded).rstrip(), "" if number else "bold", indent=2)
