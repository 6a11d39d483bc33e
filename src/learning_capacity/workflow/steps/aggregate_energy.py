"""The step from stored cells to U(N), for every curve of an experiment."""

import json
import sys
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.dataset import Dataset, load_prepared
from ...errors import InputError
from ...estimate.energy import Aggregate
from ...estimate.metrics.losses import CALIBRATED_LOSS, LOG_LOSS
from ...files import read_json, summary_bytes, write_bytes, write_json
from ...origin import Origin
from ...protocols.base import Cell
from ...results.record import CurveRecord
from ...settings import Json
from ...store.folder import Store, read_located
from ...store.spill import DiskSpill, Outcomes
from ...store.typed_json import as_json, as_plain, typed
from ...studies.setups import NAMES, CurveSetup, Summing
from .prepare_data import data_label
from .step import say


def aggregate_energy(
    experiment: Summing, data: Path, store: Path, energy: Path, cells: Path
) -> None:
    entries, table = sum_up(experiment, data, store)
    write_bytes(cells, summary_bytes(table))
    write_json(energy, entries)


def sum_up(experiment: Summing, data: Path, store: Path) -> tuple[list[Json], pd.DataFrame]:
    """An entry per curve, and a row per model. The receipts' paths come on standard input."""
    receipts = defaultdict(list)
    for path in map(Path, sys.stdin.read().splitlines()):
        receipts[path.parts[-4:-1]].append(read_json(path))
    entries, tables = [], []
    for names in product(experiment.datasets, experiment.learners, experiment.protocols):
        manifest = data / names[0] / "manifest.json"
        setup, record = _setup(experiment, *names, read_json(manifest)), None
        if setup.status == "ok":
            rows = load_prepared(manifest)
            outcomes = _read(Store(store), receipts[names], rows)
            each = [as_json(outcomes.facts[cell].origin) for cell in sorted(outcomes)]
            places, origins = pd.factorize(np.array(each), sort=True)
            setup = replace(setup, revision=receipts[names][0]["revision"])
            setup.origins.extend(typed(Origin, json.loads(origin)) for origin in origins)
            try:
                found, record = _measure(experiment, setup.protocol, rows, outcomes)
                labels = pd.DataFrame(dict(zip(NAMES, names, strict=True)), found.cells.index)
                tables.append(pd.concat([labels, found.cells.assign(origin=places)], axis=1))
                warnings = found.warnings
            except InputError as error:  # its models failed; the other curves go on
                setup, warnings = replace(setup, status="failed"), [str(error)]
            for warning in warnings:
                say(f"Warning: {'/'.join(names)}: {warning}")
            setup.warnings.extend(warnings)
        entries.append(as_plain(setup) | as_plain(record or {}))
    empty = pd.DataFrame(columns=[*NAMES, *Cell._fields, "energy"])
    return entries, pd.concat(tables) if tables else empty


def _setup(
    experiment: Summing, dataset: str, learner: str, protocol: str, manifest: Json
) -> CurveSetup:
    source, kind = experiment.datasets[dataset], experiment.learners[learner]
    return CurveSetup(
        dataset=dataset,
        learner=learner,
        protocol=protocol,
        settings=experiment.entries(dataset, learner, protocol),
        data_label=data_label(source.title, manifest),
        learner_label=kind.title,
        recipe=kind.effort(),
        stand_in=source.STAND_IN,
        status=manifest["status"],
        warnings=manifest["warnings"],
        rows=manifest.get("rows"),
        whole_rows=manifest.get("whole_rows"),
        checksum=manifest.get("checksum"),
    )


def _measure(
    experiment: Summing, protocol: str, data: Dataset, outcomes: Outcomes
) -> tuple[Aggregate, CurveRecord]:
    own = experiment.scoring
    arguments = (own.noise_std, own.pos_label, own.probability_floor)
    found = Aggregate(experiment.protocols[protocol], data, outcomes, *arguments)
    record = CurveRecord.of(found, own.metric or ("log_loss" if data.classes else "rmse"))
    if data.classes and not own.probability_floor:
        record.other_losses["floored"] = found.measure(LOG_LOSS).measurement
    if data.classes and own.calibration:
        record.other_losses["calibrated"] = found.measure(CALIBRATED_LOSS).measurement
    return found, record


def _read(store: Store, receipts: list[Json], data: Dataset) -> Outcomes:
    listed = [cell for receipt in receipts for cell in receipt["cells"]]
    sound = {name for name in {file for *_, file in listed} if store.check(store.root / name)}
    if lost := sum(file not in sound for *_, file in listed):
        raise InputError(f"{lost} cell(s) are missing from the store. Run again to train them.")
    shelf, files = DiskSpill(), {key: store.root / file for *_, key, file in listed}
    stored = {key: shelf.put(outcome) for key, outcome in read_located(files, data)}
    return Outcomes((Cell(*cell), stored[key]) for *cell, key, _ in listed)
