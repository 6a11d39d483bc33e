"""The document as one HTML page that needs no other file, no script and no network."""

import base64
import io
from collections import Counter
from pathlib import Path

from PIL import Image

from ...files import read_json
from ...plots.pages import render
from ..dynamics import claims as dynamics
from ..numbers import Numbers
from ..outputs import DYNAMICS, IMAGE_EXPERIMENTS, PAPER
from ..paper.claims import RULES, in_words, verdicts
from .findings import beside_the_authors, grouped, remarks
from .sections import SECTIONS

_WITH_AUTHORS = {"figure2": IMAGE_EXPERIMENTS, "figure3": ("synthetic",), "figure4": ("widths",)}


def document(numbers: Numbers) -> str:
    folder = numbers.folder.parent
    found = verdicts(numbers)
    tables = {key: beside_the_authors(numbers, *own) for key, own in _WITH_AUTHORS.items()}
    shown = [section.output for section in SECTIONS]
    tables |= {name: PAPER[name].draw(numbers)[0] for name in shown if PAPER[name].is_table}
    second, _, second_note = dynamics.claims(numbers)
    return render(
        __package__,
        "document.html",
        scale=numbers.scale,
        verdicts=found,
        groups=grouped(found),
        printed=Counter(verdict.printed.holds for verdict in found),
        unleaked=Counter(verdict.unleaked.holds for verdict in found),
        in_words=in_words,
        rules=RULES,
        remarks=remarks(numbers),
        sections=SECTIONS,
        tables=tables,
        recipes={name: _footnote(folder, name) for name in shown},
        outputs=PAPER | DYNAMICS,
        picture=lambda name: _embedded(folder / f"{name}.png"),
        second=second,
        second_note=second_note,
        second_figures=[name for name, output in DYNAMICS.items() if not output.is_table],
    )


def _footnote(folder: Path, name: str) -> str:
    return str(read_json(folder / f"{name}.provenance.json")["footnotes"][name])


def _embedded(png: Path) -> str:
    """As WebP, which is a fraction of the size."""
    with Image.open(png) as image:
        image.convert("RGB").save(buffer := io.BytesIO(), "WEBP", quality=85)
    return f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}"
