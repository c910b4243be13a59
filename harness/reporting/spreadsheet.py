"""A run as CSV that is safe to open in a spreadsheet."""

from harness.reporting.display import inert
from harness.results.run import Run


def to_csv(run: Run) -> str:
    """With a byte-order mark, without which Excel garbles Chinese."""
    frame = run.to_dataframe()
    for column in frame.select_dtypes(include=["string", "object"]):
        frame[column] = frame[column].map(_as_text, na_action="ignore")
    return "\ufeff" + frame.to_csv(index=False, lineterminator="\r\n")


def _as_text(value: object) -> str:
    text = inert(str(value))
    return f"'{text}" if text.startswith("\t") or text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
