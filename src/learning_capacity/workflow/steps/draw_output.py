"""The last step: draw a target's tables and figures from the summaries, and note their origin."""

from collections.abc import Sequence
from pathlib import Path

from ...files import digest, file_digest, read_json, write_json
from ...origin import origin_here
from ...plots.style import house_style, save_figure
from ...plots.tables import save_table
from ...settings import Json
from ...store.source_files import own_code
from ...store.typed_json import as_plain
from ...studies.experiment import experiment_figure, experiment_summary
from ...studies.numbers import Numbers
from ...studies.outputs import TARGETS

_RECORDED = ("status", "settings", "learner", "seed", "checksum", "rows", "origins")
_CODE = ("workflow/steps/draw_output.py", "studies/**/*.py", "studies/**/*.html")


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
            numbers.as_measured()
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
        "made_from": _made_from(folder, experiments, analyses),
        "footnotes": footnotes,
        "sources": {
            name: {k: setup[k] for k in _RECORDED if k in setup} for name, setup in sources.items()
        },
    }
    write_json(Path(f"{stem}.provenance.json"), as_plain(provenance))


def redraw(folder: Path, asked: Sequence[Json] = (), only_changed: bool = False) -> list[str]:
    """Draw again every output whose provenance lies in the folder, and name them.

    `asked` lists more of them, each with the first four arguments of `draw_output`.
    """
    earlier = {was["target"]: was for was in map(read_json, folder.glob("**/*.provenance.json"))}
    wanted, drawn = earlier | {one["target"]: one for one in asked}, []
    for target in sorted(wanted, key=lambda name: (name == "reproduction", name)):  # it shows all
        scale, *sources = (wanted[target][key] for key in ("scale", "experiments", "analyses"))
        files = [f"{n}{end}" for n, one in TARGETS.get(target, {}).items() for end in one.suffixes]
        is_whole = all((folder / name).exists() for name in files or [f"experiments/{target}.png"])
        is_same = earlier.get(target, {}).get("made_from") == _made_from(folder, *sources)
        if not (only_changed and is_whole and is_same):
            draw_output(target, scale, sources[0], sources[1], folder)
            drawn.append(target)
    return drawn


def _made_from(folder: Path, experiments: list[str], analyses: list[str]) -> str:
    names = [f"{name}/{file}.json" for name in experiments for file in ("energy", "fits")]
    names += [f"{name}{suffix}" for name in analyses for suffix in (".json", ".csv.gz")]
    return digest([own_code(*_CODE), *(file_digest(folder / "numbers" / name) for name in names)])
