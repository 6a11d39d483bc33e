"""Draw one table or figure from the summaries, and record where it came from."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..files import read_json, write_json
from ..plots.style import house_style, save_figure
from ..plots.tables import save_table
from ..studies.numbers import Numbers
from ..studies.paper import bayes_figures, curve_figures, size_figures
from ..studies.paper.catalogue import OUTPUTS
from ..studies.paper.claims import claims
from ..studies.paper.summary import experiment_summary
from ..studies.paper.table1 import table1
from .provenance import environment

_DRAWINGS: dict[str, Callable[[Numbers], tuple[Any, Any, str]]] = {
    "table1": table1,
    "figure1": size_figures.figure1,
    "figure2": curve_figures.figure2,
    "figure3": curve_figures.figure3,
    "figure4": size_figures.figure4,
    "figure5": bayes_figures.figure5,
    "figure6": curve_figures.figure6,
    "figure7": size_figures.figure7,
    "figure8": curve_figures.figure8,
    "figure9": bayes_figures.figure9,
    "figure10": curve_figures.figure10,
    "claims": claims,
}
_RECORDED = ("status", "settings", "learner", "seed", "checksum", "rows", "hardware", "environment")


def draw_output(job: dict[str, Any], folder_name: str) -> None:
    folder, target = Path(folder_name), job["target"]
    numbers = Numbers(folder / "numbers", job["scale"], job["experiments"], job["analyses"])
    stem = folder / target
    with house_style():
        if target == "dynamics":
            from ..studies.dynamics.outputs import draw_all

            draw_all(folder / "numbers", folder, job["scale"])
        elif target in OUTPUTS:
            shown, table, footnote = _DRAWINGS[target](numbers)
            (save_table if OUTPUTS[target].is_table else save_figure)(shown, table, stem, footnote)
        else:
            stem = folder / "experiments" / target
            figure, table, footnote = curve_figures.experiment_figure(numbers, target)
            save_figure(figure, table, stem, footnote)
            Path(f"{stem}.md").write_text(experiment_summary(numbers, target), encoding="utf-8")
    sources = {
        f"{c.experiment}/{c.dataset}/{c.learner}/{c.protocol}": c.about for c in numbers.all_curves
    }
    sources |= {run.name: run.about for run in numbers.all_analyses}
    provenance = {key: job[key] for key in ("target", "scale", "experiments", "analyses")}
    provenance |= {
        "drawn_with": environment(),
        "sources": {
            name: {k: about[k] for k in _RECORDED if k in about} for name, about in sources.items()
        },
    }
    write_json(Path(f"{stem}.provenance.json"), provenance)


def redraw(folder: Path) -> list[str]:
    """Draw again every output whose provenance lies in the folder, and name them."""
    jobs = [read_json(path) for path in sorted(folder.glob("**/*.provenance.json"))]
    for job in jobs:
        draw_output(job, str(folder))
    return [job["target"] for job in jobs]
