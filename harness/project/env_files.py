"""Reads .env files."""

import contextlib
import io
import os
from pathlib import Path

from harness.errors import HarnessError
from harness.files.reading import read_text
from harness.text import credentials, secrets

_SAMPLES = (".example", ".sample", ".template", ".dist")
_keys_by_name: dict[str, str] = {}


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
                    secrets.remember(
                        keys := list(credentials.in_variable(line.key or "", line.value or "", private=True))
                    )
                    _keys_by_name.update((line.key or "", key) for key in keys if key == line.value)


def key_variables() -> list[str]:
    """Those that a .env file has set to a key. CI has no such file."""
    return sorted(name for name, key in _keys_by_name.items() if os.environ.get(name) == key)
