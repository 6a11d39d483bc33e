"""The report on the reproduction, as one HTML page that needs no other file and no script."""

import base64
import io
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from PIL import Image

from ...files import read_json
from ...plots.pages import render
from ..numbers import Numbers
from ..outputs import DYNAMICS, OUTPUTS, SUPPLEMENT, TARGETS, TWIN_SUFFIX
from ..paper.claims.table import count_verdicts, judge_all
from ..paper.claims.verdict import RULES
from ..paper.methods import METHODS
from . import appendix
from .findings.summary import abstract, main_findings

# By the name of its output, the subject of each of the paper's tables and figures.
_SECTIONS = {
    "table1": "Table 1: the networks",
    "figure1": "Figure 1: capacity and weights",
    "figure2": "Figure 2: MNIST and CIFAR-10",
    "figure3": "Figure 3: synthetic data",
    "figure4": "Figure 4: double descent",
    "figure5": "Figure 5: PAC-Bayes",
    "figure6": "Figure 6: forests and k-NN",
    "figure7": "Figure 7: capacity and leaves",
    "figure8": "Figure 8: a polynomial fit",
    "figure9": "Figure 9: Langevin chains",
    "figure10": "Figure 10: a limit on the leaves",
}
_WEBP_QUALITY = 80
# So that type has one size in all pictures.
_PIXELS_PER_INCH_SHOWN = 110


class Exhibit(NamedTuple):
    """A table or a figure as the page shows it. A figure has a `picture`, which is a data URL."""

    caption: str
    footnote: str
    table: pd.DataFrame | None = None
    picture: str = ""
    width: int = 0


def document(numbers: Numbers) -> str:
    """Return the page. The figures that it shows must have been drawn."""
    judged = judge_all(numbers)
    findings = main_findings(numbers, judged)
    return render(
        __package__,
        "document.html",
        scale=numbers.scale,
        abstract=abstract(findings, judged),
        findings=findings,
        judged=judged,
        counts={method: count_verdicts(judged, method) for method in METHODS},
        rules=RULES,
        sections=_SECTIONS,
        exhibits=_exhibits(numbers),
        twin_suffix=TWIN_SUFFIX,
        further_tables=_further_tables(numbers),
        runs=appendix.what_we_ran(numbers),
        check_of_the_estimate=appendix.check_of_the_estimate(numbers),
        supplement=["readings", *SUPPLEMENT],
        dynamics=sorted(DYNAMICS, key=lambda name: not OUTPUTS[name].is_table),
    )


def _further_tables(numbers: Numbers) -> dict[str, tuple[str, pd.DataFrame]]:
    """Return, by section, the heading and the table of a further fold."""
    beside = "Our losses beside the authors'"
    images = ("mnist-printed", "mnist", "widths", "cifar10")
    return {
        "figure2": (beside, appendix.losses_beside_the_authors(numbers, *images)),
        "figure3": (beside, appendix.losses_beside_the_authors(numbers, "synthetic")),
        "figure7": ("The number of trees", appendix.effect_of_the_trees(numbers)),
    }


def _exhibits(numbers: Numbers) -> dict[str, Exhibit]:
    """Return the outputs that have been drawn, by name. The page lays out the claims itself."""
    folder = numbers.folder.parent
    exhibits = {}
    for target, outputs in TARGETS.items():
        provenance = folder / f"{target}.provenance.json"
        for name, output in outputs.items():
            if output.is_document or name == "claims" or not provenance.exists():
                continue
            footnote = read_json(provenance)["footnotes"][name]
            if output.is_table:
                shown, _, _ = output.draw(numbers)
                exhibits[name] = Exhibit(output.caption, footnote, table=shown)
            else:
                picture, width = _embedded(folder / f"{name}.png")
                exhibits[name] = Exhibit(output.caption, footnote, picture=picture, width=width)
    return exhibits


def _embedded(png: Path) -> tuple[str, int]:
    """Return a picture as a data URL, and its width on the page. WebP is a fraction of the size."""
    buffer = io.BytesIO()
    with Image.open(png) as image:
        image.convert("RGB").save(buffer, "WEBP", quality=_WEBP_QUALITY, method=2)
        inches = image.width / image.info["dpi"][0]
    url = f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return url, round(inches * _PIXELS_PER_INCH_SHOWN)
