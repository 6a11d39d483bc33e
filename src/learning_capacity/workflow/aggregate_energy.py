"""The step from stored cells to U(N), for every curve of an experiment."""

import sys
from collections import defaultdict
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.dataset import Dataset, load_prepared
from ..data.source import Source
from ..errors import InputError
from ..estimate.diagnosis import diagnose
from ..estimate.energy import Aggregate
from ..estimate.metrics import METRICS
from ..estimate.metrics.losses import CALIBRATED_LOSS, LOG_LOSS
from ..files import digest, read_json, summary_bytes, write_bytes, write_json
from ..learners.kind import LearnerKind
from ..protocols.base import Cell, Protocol
from ..settings import Json
from ..store.folder import Store, read_located
from ..store.shelf import Outcomes, Shelf
from .prepare_data import data_label
from .step import run_step, say


def aggregate_energy(
    datasets: dict[str, Source],
    learners: dict[str, LearnerKind],
    protocols: dict[str, Protocol],
    seed: int,
    noise_std: float | None,
    metric: str | None,
    pos_label: Any,
    probability_floor: bool,
    calibration: bool,
    data: Path,
    store: Path,
    energy: Path,
    cells: Path,
) -> None:
    """The receipts' paths come on standard input, as they can outgrow a command line."""
    receipts = defaultdict(list)
    for path in map(Path, sys.stdin.read().splitlines()):
        receipts[path.parts[-4:-1]].append(read_json(path))
    summaries, tables = [], []
    for curve in product(datasets, learners, protocols):
        source, learner, protocol = datasets[curve[0]], learners[curve[1]], protocols[curve[2]]
        manifest = read_json(manifest_path := data / curve[0] / "manifest.json")
        names = dict(zip(("dataset", "learner", "protocol"), curve, strict=True))
        summary: Json = {
            **names,
            "status": manifest["status"],
            "data_label": data_label(source.title, manifest),
            "learner_label": learner.title,
            "stand_in": source.STAND_IN,
            "recipe": learner.effort(),
            "settings": {
                "dataset": source.plain(),
                "learner": learner.plain(),
                "protocol": protocol.plain() | {"seed": seed},
            },
            **{key: manifest.get(key) for key in ("rows", "whole_rows", "checksum")},
        }
        if manifest["status"] == "ok":
            rows = load_prepared(manifest_path)
            outcomes = _read(Store(store), receipts[curve], rows)
            origins = {digest(asdict(o.origin)): o.origin for o in outcomes.facts.values()}
            summary["origins"] = [asdict(origins[key]) for key in sorted(origins)]
            try:
                found = Aggregate(protocol, rows, outcomes, noise_std, pos_label, probability_floor)
                summary["other_losses"] = _other_losses(found, calibration)
                if (lead := metric or ("log_loss" if rows.classes else "rmse")) != "log_loss":
                    own = found.measure(METRICS[lead])
                    summary |= {"metric": lead, "shortfall": own.measurement.to_json()}
                    summary["pos_label"] = found.label_for(METRICS[lead])
                    found.warnings += [note for note in own.notes if note not in found.warnings]
                summary |= {
                    "measurement": found.measurement.to_json(),
                    "scores": found.scores.to_dict("list"),
                    "noise_std": found.noise_std,
                    "diagnosis": diagnose(found)._asdict(),
                    "warnings": found.warnings,
                }
                tables.append(
                    pd.concat([pd.DataFrame(names, found.cells.index), found.cells], axis=1)
                )
            except InputError as error:  # its models failed; the other curves go on
                summary |= {"status": "failed", "warnings": [str(error)]}
            for warning in summary["warnings"]:
                say(f"Warning: {'/'.join(curve)}: {warning}")
            summary["warnings"] = manifest["warnings"] + summary["warnings"]
        summaries.append(summary)
    empty = pd.DataFrame(columns=["dataset", "learner", "protocol", *Cell._fields, "energy"])
    write_bytes(cells, summary_bytes(pd.concat(tables) if tables else empty))
    write_json(energy, summaries)


def _other_losses(found: Aggregate, calibration: bool) -> Json:
    """What a classifier's U would be with the floor that was left out, or after calibration."""
    wanted = {
        "floored": (LOG_LOSS, not found.floored),
        "calibrated": (CALIBRATED_LOSS, calibration),
    }
    return {
        name: found.measure(metric).measurement.to_json()
        for name, (metric, asked) in wanted.items()
        if asked and found.data.classes
    }


def _read(store: Store, receipts: list[Json], data: Dataset) -> Outcomes:
    listed = [cell for receipt in receipts for cell in receipt["cells"]]
    sound = {name for name in {file for *_, file in listed} if store.check(store.root / name)}
    if lost := sum(file not in sound for *_, file in listed):
        raise InputError(f"{lost} cell(s) are missing from the store. Run again to train them.")
    shelf, files = Shelf(), {key: store.root / file for *_, key, file in listed}
    stored = {key: shelf.put(outcome) for key, outcome in read_located(files, data)}
    return Outcomes((Cell(*cell), stored[key]) for *cell, key, _ in listed)


if __name__ == "__main__":
    run_step(aggregate_energy)
