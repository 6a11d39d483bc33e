"""The step from stored cells to U(N), the mean held-out loss at each training size.

A *cell* is one trained model. A training job's *receipt* lists where its cells are stored.
A *manifest* describes a prepared dataset, and a *record* is a folder of finished results that runs
add to. An *origin* is the engine, hardware and libraries that trained a model.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.dataset import Dataset, load_prepared
from ...errors import InputError
from ...estimate.evaluation import Evaluation
from ...estimate.metrics.calibrated import CALIBRATED_LOSS
from ...estimate.metrics.losses import LOG_LOSS
from ...estimate.question import Question
from ...files import read_json
from ...origin import Origin
from ...results.record import CurveRecord
from ...settings import Json
from ...store.folder import Store, read_located
from ...store.spill import DiskSpill, Outcomes
from ...store.typed_json import as_json, as_plain, typed
from ...studies.setups import NAMES, CurveSetup
from ..config.curves import CurveSpec, Fitting
from ..record.folder import CurveResult, Record, write_curves
from ..record.unfinished import discard_unfinished
from .prepare_data import data_label
from .receipts import StoredCell, TrainedCells
from .step import say

_RECORD_LOCK = Path(".snakemake", "learning-capacity", "record.lock")


@dataclass(frozen=True)
class RecordSettings:
    """What a record needs to know of a curve's experiment, to place the curve and to fit it."""

    curve_order: list[list[str]]
    fitting: Fitting


def aggregate_energy(
    curves: list[CurveSpec],
    receipts: dict[str, list[Path]],
    data_dir: Path,
    store: Path,
    folder: Path,
    record: RecordSettings | None,
) -> list[Path]:
    """Write energy.json and cells.csv.gz for some curves of one experiment.

    `receipts` are those of each curve's training jobs. If `folder` is a record, the curves join
    those that it holds.
    """
    numbers = folder / "numbers" / curves[0].experiment
    results = []
    for curve in curves:
        trained = _read_receipts(curve, receipts[curve.name])
        manifest = data_dir / curve.dataset / "manifest.json"
        result = _aggregate_curve(curve, trained, manifest, Store(store))
        results.append(result)
        if record:
            _add_to_record(curve, result, trained, folder, record)
    if not record:
        write_curves(numbers, results)
    return [numbers / "energy.json", numbers / "cells.csv.gz"]


def _read_receipts(curve: CurveSpec, receipts: list[Path]) -> TrainedCells:
    """Gather what the receipts say of this curve. They say nothing if its data is unavailable."""
    revision = ""
    cells = []
    for receipt in receipts:
        entry = read_json(receipt).get("/".join(curve.names))
        if entry:
            share = typed(TrainedCells, entry)
            revision = share.revision
            cells += share.cells
    return TrainedCells(revision, cells)


def _aggregate_curve(
    curve: CurveSpec, trained: TrainedCells, manifest: Path, store: Store
) -> CurveResult:
    """Measure one curve from its stored cells. One whose models failed is marked as failed."""
    setup = _setup(curve, read_json(manifest))
    if setup.status != "ok":
        return CurveResult.without_models(setup)
    data = load_prepared(manifest)
    outcomes = _read_outcomes(store, trained.cells, data)
    origins, origin_of_cell = _distinct_origins(outcomes)
    setup = replace(setup, revision=trained.revision, origins=origins)
    try:
        curve_record, cells, warnings = _measure(curve, data, outcomes)
    except InputError as error:  # its models failed; the other curves go on
        failed = replace(setup, status="failed")
        return CurveResult.without_models(_with_warnings(failed, [str(error)]))

    entry = as_plain(_with_warnings(setup, warnings)) | as_plain(curve_record)
    names = pd.DataFrame(dict(zip(NAMES, curve.names, strict=True)), index=cells.index)
    return CurveResult(entry, pd.concat([names, cells.assign(origin=origin_of_cell)], axis=1))


def _measure(
    curve: CurveSpec, data: Dataset, outcomes: Outcomes
) -> tuple[CurveRecord, pd.DataFrame, list[str]]:
    """Return a curve's numbers, its table with a row per model, and any warnings."""
    scoring = curve.scoring
    models = Evaluation(
        curve.protocol,
        data,
        outcomes,
        noise_std=scoring.noise_std,
        pos_label=scoring.pos_label,
        floored=scoring.probability_floor,
    )
    curve_record = CurveRecord.of(models, Question(metric=scoring.metric).metric_for(data))
    # Further forms of the loss show how much of it comes from overconfidence.
    if data.task.has_probabilities:
        if not scoring.probability_floor:
            curve_record.other_losses["floored"] = models.measure(LOG_LOSS).measurement
        if scoring.calibration:
            curve_record.other_losses["calibrated"] = models.measure(CALIBRATED_LOSS).measurement
    return curve_record, models.cells, models.warnings


def _setup(curve: CurveSpec, manifest: Json) -> CurveSetup:
    """Return what a curve is made from, as far as that is known before its models are read."""
    return CurveSetup(
        dataset=curve.dataset,
        learner=curve.learner,
        protocol=curve.protocol.name,
        settings=curve.settings(),
        data_label=data_label(curve.source.title, manifest),
        learner_label=curve.kind.title,
        recipe=curve.kind.effort(),
        stand_in=curve.source.STAND_IN,
        status=manifest["status"],
        warnings=manifest["warnings"],
        rows=manifest.get("rows"),
        whole_rows=manifest.get("whole_rows"),
        checksum=manifest.get("checksum"),
    )


def _with_warnings(setup: CurveSetup, warnings: list[str]) -> CurveSetup:
    """Show the warnings, and return the setup with them added."""
    for warning in warnings:
        say(f"Warning: {'/'.join(setup.names)}: {warning}")
    return replace(setup, warnings=setup.warnings + warnings)


def _read_outcomes(store: Store, cells: list[StoredCell], data: Dataset) -> Outcomes:
    """Return the cells' predictions, which may spill to disk. Refuse if any has been lost."""
    path_by_key = {stored.key: store.root / stored.file for stored in cells}
    lost_paths = {path for path in set(path_by_key.values()) if not store.check(path)}
    if lost_paths:
        count = sum(path in lost_paths for path in path_by_key.values())
        raise InputError(f"{count} cell(s) are missing from the store. Run again to train them.")
    spill = DiskSpill()
    outcome_by_key = {key: spill.put(outcome) for key, outcome in read_located(path_by_key, data)}
    return Outcomes((stored.cell, outcome_by_key[stored.key]) for stored in cells)


def _distinct_origins(outcomes: Outcomes) -> tuple[list[Origin], np.ndarray]:
    """Return the distinct origins of the models, and each sorted cell's index among them."""
    as_text = [as_json(outcomes.facts[cell].origin) for cell in sorted(outcomes)]
    indices, distinct = pd.factorize(np.array(as_text), sort=True)
    return [typed(Origin, json.loads(text)) for text in distinct], indices


def _add_to_record(
    curve: CurveSpec,
    result: CurveResult,
    trained: TrainedCells,
    folder: Path,
    settings: RecordSettings,
) -> None:
    """Add the curve and its fit at once, so that a run which stops leaves a whole record."""
    from filelock import FileLock

    from .fit_capacity import fit_capacity

    with FileLock(_RECORD_LOCK):  # the experiment's curves share their files
        record = Record(folder)
        refusal = record.add_curve(curve.experiment, result, settings.curve_order)
        discard_unfinished(folder, {stored.key: stored.file for stored in trained.cells})
        fit_capacity(record.numbers / curve.experiment, settings.fitting)
    if refusal:
        say(f"Warning: {curve.name} keeps its earlier result, as {refusal}.")
    else:
        say(f"Recorded {curve.name}.")
