"""The steps that fill a record: each curve and analysis as it finishes, and then the outputs."""

from pathlib import Path

from filelock import FileLock

from ...files import write_json
from ...settings import Json
from ...studies.setups import Summing
from ..record.folder import Record
from .aggregate_energy import sum_up
from .draw_output import redraw
from .fit_capacity import fit_capacity
from .step import say

_LOCK = Path(".snakemake", "learning-capacity", "record.lock")


def record_curve(
    curve: Summing, experiment: Json, data: Path, store: Path, record: Path, scale: str, done: Path
) -> None:
    """`experiment` has its name, goal and threshold, and the order of its curves."""
    (entry,), cells = sum_up(curve, data, store)
    with FileLock(_LOCK):
        (own := Record(record)).note_scale(scale)
        kept = own.put_curve(experiment["name"], entry, cells, experiment["order"])
        _fit(own, experiment)
    _finish(
        f"{experiment['name']}/{entry['dataset']}/{entry['learner']}/{entry['protocol']}",
        kept,
        done,
    )


def record_analysis(
    name: str, about: Path, table: Path, record: Path, scale: str, done: Path
) -> None:
    with FileLock(_LOCK):
        (own := Record(record)).note_scale(scale)
        _finish(name, own.put_analysis(name, about, table), done)


def draw_record(experiments: list[Json], outputs: list[Json], record: Path, done: Path) -> None:
    """Every output that the record has is kept in step with its numbers, asked for or not."""
    own = Record(record)
    for experiment in experiments:
        if own.entries(experiment["name"]):
            _fit(own, experiment)
    write_json(done, redraw(record, outputs, only_changed=True))


def _fit(record: Record, experiment: Json) -> None:
    folder = record.numbers / experiment["name"]
    goal, threshold = experiment["goal"], experiment["threshold"]
    fit_capacity(folder / "energy.json", goal, threshold, folder / "fits.json")


def _finish(name: str, kept: str, done: Path) -> None:
    say(f"Warning: {name} keeps its earlier result, as {kept}." if kept else f"Recorded {name}.")
    write_json(done, {"kept": kept})
