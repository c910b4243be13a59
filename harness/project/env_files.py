"""Reads .env files."""

import contextlib
import io
from pathlib import Path

from harness.errors import HarnessError
from harness.files.reading import read_text
from harness.text import credentials, secrets

_SAMPLES = (".example", ".sample", ".template", ".dist")


def load(folder: Path) -> None:
    """What is set already stays as it is."""
    if (path := folder / ".env").is_file():
        import dotenv

        dotenv.load_dotenv(stream=io.StringIO(read_text(path)))


def remember_keys(folder: Path) -> None:
    """Also in the files that we do not load, such as .env.local, since an agent may."""
    for path in folder.glob(".env*"):
        if path.is_file() and path.suffix not in _SAMPLES:
            import dotenv.parser

            with contextlib.suppress(HarnessError):
                for line in dotenv.parser.parse_stream(io.StringIO(read_text(path))):
                    secrets.remember(credentials.in_variable(line.key or "", line.value or "", private=True))
