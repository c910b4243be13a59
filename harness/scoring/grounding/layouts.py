"""Finds the structure in a result that is plain text."""

import csv
import re
from typing import Any


def structured(text: str) -> Any:
    """Text that holds a CSV or Markdown table, as its rows; "key: value" lines as a record; other text by line."""
    lines = [line for line in text.splitlines() if line.strip() and not re.fullmatch(r"[\s|:-]+", line)]
    if len(lines) < 2:
        return text
    for mark in "|\t,":
        width = lines[-1].count(mark)
        start = len(lines)
        while width and start and lines[start - 1].count(mark) == width and ", " not in lines[start - 1][:80]:
            start -= 1
        if len(lines) - start >= 3 and max(map(len, lines[start:])) < 10_000:
            header, *body = csv.reader((line.strip().strip("|") for line in lines[start:]), delimiter=mark)
            names = [name.strip() for name in header]
            if not any(name[:1].isdigit() for name in names):
                rows = [dict(zip(names, map(str.strip, cells), strict=False)) for cells in body]
                return {"text": "\n".join(lines[:start]), "rows": rows}
    labelled = [re.fullmatch(r"[\s*#-]*([^\W\d][^:：]{0,40})[:：] *(\S.*)", line) for line in lines]
    keys = [found[1].strip(" *") for found in labelled if found]
    if len(keys) * 2 > len(lines) and len(set(keys)) == len(keys):
        record = dict(zip(keys, (found[2] for found in labelled if found), strict=True))
        return {"lines": [line for line, found in zip(lines, labelled, strict=True) if not found], **record}
    return {"lines": lines}
