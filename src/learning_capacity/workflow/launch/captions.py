"""Captions for Snakemake's report, which takes each from a file of its own."""

import re
from pathlib import Path

from ...files import digest, write_bytes

_MARKUP = re.compile(r"([\\*`|_{%#])")  # of Jinja and reStructuredText, which both read the file


def caption_file(text: str) -> str:
    """Return the path of a file that the report shows as exactly this text."""
    path = Path(".snakemake", "captions", f"{digest(text)}.rst").resolve()
    if not path.exists():
        escaped = _MARKUP.sub(r"\\\1", text)
        write_bytes(path, f"{escaped}\n".encode())
    return str(path)
