"""The last step: draw a target's tables and figures from the summaries, and note their origin."""

from pathlib import Path

from ...files import read_json, write_json
from ...plots.style import house_style, save_figure
from ...plots.tables import save_table
from ...store.origin import origin_here
from ...store.typed_json import as_plain
from ...studies.experiment import experiment_figure, experiment_summary
from ...studies.numbers import Numbers
from ...studies.outputs import TARGETS

_RECORDED = ("status", "settings", "learner", "seed", "checksum", "rows", "origins")


def draw_output(
    target: str, scale: str, experiments: list[str], analyses: list[str], folder: Path
) -> None:
    """`target` is an output's, or else an experiment's name."""
    numbers = Numbers(folder / "numbers", scale, experiments, analyses)
    stem = folder / target if target in TARGETS else folder / "experiments" / target
    footnotes = {}
    with house_style():
        for name, output in TARGETS.get(target, {}).items():
            if output.is_document:
                (folder / f"{name}.html").write_text(output.draw(numbers), encoding="utf-8")
                continue
            shown, table, footnotes[name] = output.draw(numbers)
            if output.is_table:
                save_table(shown, table, folder / name, footnotes[name], output.brief)
            else:
                save_figure(shown, table, folder / name, footnotes[name])
        if target not in TARGETS:
            figure, table, footnotes[target] = experiment_figure(numbers, target)
            save_figure(figure, table, stem, footnotes[target])
            Path(f"{stem}.md").write_text(experiment_summary(numbers, target), encoding="utf-8")
    sources = {
        f"{c.experiment}/{c.dataset}/{c.learner}/{c.protocol}": vars(c.setup)
        for c in numbers.all_curves
    }
    sources |= {run.name: vars(run.setup) for run in numbers.all_analyses}
    provenance = {
        **{"target": target, "scale": scale, "experiments": experiments, "analyses": analyses},
        "drawn_with": origin_here(),
        "footnotes": footnotes,
        "sources": {
            name: {k: setup[k] for k in _RECORDED if k in setup} for name, setup in sources.items()
        },
    }
    write_json(Path(f"{stem}.provenance.json"), as_plain(provenance))


def redraw(folder: Path) -> list[str]:
    """Draw again every output whose provenance lies in the folder, and name them."""
    drawn = [read_json(path) for path in sorted(folder.glob("**/*.provenance.json"))]
    for was in sorted(drawn, key=lambda was: was["target"] == "reproduction"):  # it shows the rest
        draw_output(was["target"], was["scale"], was["experiments"], was["analyses"], folder)
    return [was["target"] for was in drawn]
