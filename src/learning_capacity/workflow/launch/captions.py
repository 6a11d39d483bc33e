"""Captions for Snakemake's report, which takes each from a file of its own."""

import re
from pathlib import Path

from ...files import atomic_path, digest


def caption_file(text: str) -> str:
    """A file that shows `text` as it is, although it is read as Jinja and reStructuredText."""
    path = Path(".snakemake", "captions", f"{digest(text)}.rst").resolve()
    if not path.exists():
        with atomic_path(path) as partial:
            partial.write_text(re.sub(r"([\\*`|_{%#])", r"\\\1", text) + "\n", encoding="utf-8")
    return str(path)
