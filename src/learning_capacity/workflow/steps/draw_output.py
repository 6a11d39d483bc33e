"""The last step: draw a target's tables and figures from `numbers/`, and note their provenance.

A target's *provenance* is a JSON file with what it was drawn from, and a hash of that, `made_from`.
A *record* is a folder of finished results that runs add to.
"""

from pathlib import Path

from ...files import digest, file_digest, read_json, write_json
from ...origin import origin_here
from ...plots.style import house_style, save_figure
from ...plots.tables import markdown_text, save_table
from ...settings import Json
from ...store.typed_json import as_plain
from ...studies.experiment import experiment_figure, experiment_summary
from ...studies.numbers import Numbers
from ...studies.outputs import TARGETS
from ...studies.setups import Setup
from ..code_digest import code_digest
from ..output_files import DOCUMENT, files_by_output, provenance_file
from ..record.folder import Record, reading

# The fields of a curve's or an analysis's setup that the provenance repeats.
_PROVENANCE_FIELDS = ("status", "settings", "learner", "seed", "checksum", "rows", "origins")


def draw_output(
    target: str, scale: str, experiments: list[str], analyses: list[str], folder: Path
) -> list[Path]:
    """Draw a target, which is an output's or an experiment's name, into `folder`.

    Files that were drawn from the same numbers by the same code are left as they are. So a run in
    a fresh clone does not change a record.
    """
    numbers = _number_files(folder, experiments, analyses)
    provenance = folder / provenance_file(target)
    outputs = [folder / name for names in files_by_output(target).values() for name in names]
    is_whole = all(path.exists() for path in outputs)
    if not is_whole or _recorded_made_from(provenance) != _made_from(numbers):
        _draw(target, scale, experiments, analyses, folder)
    return [*outputs, provenance, *numbers]


def redraw(folder: Path) -> list[str]:
    """Draw again every target whose provenance lies in the folder, and return their names."""
    provenances = Record(folder).provenances()
    provenances.sort(key=lambda provenance: provenance["target"] == DOCUMENT)  # it shows the others
    for provenance in provenances:
        _draw(
            target=provenance["target"],
            scale=provenance["scale"],
            experiments=provenance["experiments"],
            analyses=provenance["analyses"],
            folder=folder,
        )
    return [provenance["target"] for provenance in provenances]


def _draw(
    target: str, scale: str, experiments: list[str], analyses: list[str], folder: Path
) -> None:
    """Draw a target's tables and figures into `folder`, and note what they were made from."""
    with reading(folder / "numbers"):
        numbers = Numbers.read(folder / "numbers", scale, experiments, analyses)
    with house_style():
        if target in TARGETS:
            footnotes = _draw_outputs(target, numbers, folder)
        else:
            footnotes = _draw_experiment(target, numbers, folder)
    provenance = {
        "target": target,
        "scale": scale,
        "experiments": experiments,
        "analyses": analyses,
        "drawn_with": origin_here(),
        "made_from": _made_from(_number_files(folder, experiments, analyses)),
        "footnotes": footnotes,
        "sources": _sources(numbers),
    }
    write_json(folder / provenance_file(target), as_plain(provenance))


def _draw_outputs(target: str, numbers: Numbers, folder: Path) -> dict[str, str]:
    """Draw each table, figure or page of a target, and return their footnotes.

    A figure's caption goes beside it, as NAME.md.
    """
    footnotes = {}
    for name, output in TARGETS[target].items():
        if output.is_document:
            (folder / f"{name}.html").write_text(output.draw(numbers), encoding="utf-8")
            continue
        drawing, table, footnote = output.draw(numbers)
        if output.is_table:
            caption = f"{output.caption} {footnote}"
            save_table(drawing, table, folder / name, caption, output.brief_columns)
        else:
            save_figure(drawing, table, folder / name)
            caption = f"**{markdown_text(output.caption)}** {markdown_text(footnote)}"
            (folder / f"{name}.md").write_text(f"![]({name}.png)\n\n{caption}\n", encoding="utf-8")
        footnotes[name] = footnote
    return footnotes


def _draw_experiment(name: str, numbers: Numbers, folder: Path) -> dict[str, str]:
    """Draw an experiment's own figure and summary, and return the figure's footnote."""
    numbers = numbers.as_measured()
    figure, table, footnote = experiment_figure(numbers, name)
    save_figure(figure, table, folder / "experiments" / name)
    summary = experiment_summary(numbers, name, footnote)
    (folder / "experiments" / f"{name}.md").write_text(summary, encoding="utf-8")
    return {name: footnote}


def _sources(numbers: Numbers) -> Json:
    """Return what each curve and analysis behind an output was made from."""
    setups: dict[str, Setup] = {}
    for experiment, curve_setups in numbers.setups.items():
        for setup in curve_setups:
            setups["/".join([experiment, *setup.names])] = setup
    for analysis in numbers.all_analyses:
        setups[analysis.name] = analysis.setup
    return {
        name: {key: value for key, value in vars(setup).items() if key in _PROVENANCE_FIELDS}
        for name, setup in setups.items()
    }


def _number_files(folder: Path, experiments: list[str], analyses: list[str]) -> list[Path]:
    """Return the files whose content decides a drawing of these experiments and analyses."""
    record = Record(folder)
    files: list[Path] = []
    for name in experiments:
        files += [record.numbers / name / "energy.json", record.numbers / name / "fits.json"]
    for name in analyses:
        files += record.analysis_files(name)
    return files


def _made_from(number_files: list[Path]) -> str:
    """Return a hash of the drawing code and of the numbers."""
    checksums = []
    for path in number_files:
        with reading(path):
            checksums.append(file_digest(path))
    return digest([code_digest("draw_output"), *checksums])


def _recorded_made_from(provenance: Path) -> str | None:
    """Return the hash from the last drawing, or None if its file is missing or damaged."""
    try:
        return read_json(provenance)["made_from"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
