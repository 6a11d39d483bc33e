"""Every figure and the table of verdicts, from the stored numbers alone."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from ...plots.style import house_style, mark_missing, panels, save_figure
from ...plots.tables import save_table
from .catalogue import CLAIMS, FIGURES, PARTS
from .circle_claims import circle_claims
from .circle_figures import Drawn, draw_curves, draw_separation, draw_support
from .image_claims import image_claims
from .image_figures import draw_link, draw_normalisation, draw_width
from .results import Results, load_results
from .verdicts import RULES, Claim

__all__ = ["FIGURES", "draw_all"]

_DRAWINGS: dict[str, tuple[str, Callable[[Results], Drawn]]] = {
    "dynamics_separation": ("trajectories", draw_separation),
    "dynamics_norm": ("trajectories", partial(draw_curves, column="rho")),
    "dynamics_direction": ("trajectories", partial(draw_curves, column="distance")),
    "dynamics_margin": ("trajectories", partial(draw_curves, column="margin")),
    "dynamics_normalised_margin": (
        "trajectories",
        partial(draw_curves, column="normalised_margin"),
    ),
    "dynamics_support": ("trajectories", draw_support),
    "dynamics_normalisation": ("normalisation", draw_normalisation),
    "dynamics_width": ("width", draw_width),
    "dynamics_link": ("link", draw_link),
}


def draw_all(numbers: Path, out: Path, scale: str) -> None:
    results = {part: load_results(numbers, part) for part in PARTS}
    with house_style():
        for stem in FIGURES:
            part, draw = _DRAWINGS[stem]
            figure, plotted, how = (_draw_missing if results[part].table.empty else draw)(
                results[part]
            )
            footnote = f"Scale {scale}. {results[part].source()} {how}"
            save_figure(figure, plotted, out / stem, footnote.strip())
    claims = pd.DataFrame([claim for part in PARTS for claim in _claims(results[part])])
    sources = " ".join(f"{part.capitalize()}: {results[part].source()}" for part in PARTS)
    shown = claims.drop(columns="value").rename(columns=str.capitalize)
    save_table(shown, claims, out / CLAIMS, f"Scale {scale}. {RULES} {sources}")


def _claims(results: Results) -> list[Claim]:
    return circle_claims(results) if results.part == "trajectories" else image_claims(results)


def _draw_missing(results: Results) -> Drawn:
    figure, places = panels(1, 1)
    mark_missing(places[0, 0], [results.missing])
    return figure, pd.DataFrame({"missing": [results.missing]}), ""
