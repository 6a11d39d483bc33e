"""The step for experiments that give a table of their own: SGLD, PAC-Bayes and the dynamics.

A *setup* notes what a table was made from, and its *origins* the software and hardware. A *record*
is a folder of finished results that runs add to.
"""

import io
import json
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...data.dataset import load_prepared
from ...data.source import Source
from ...errors import require_torch
from ...files import digest, read_json, summary_bytes
from ...learners.kind import LearnerKind
from ...origin import Origin, origin_here
from ...settings import Json
from ...store.checkpoints import Checkpoints
from ...store.folder import Store
from ...store.typed_json import as_json, as_plain, typed
from ...studies.analyses import Analysis, network_revision
from ...studies.setups import AnalysisSetup, precision_of
from ..record.folder import Record
from .local_gpus import device_for, own_gpu
from .prepare_data import data_label
from .step import say


def run_analysis(
    *,
    name: str,
    settings: Analysis,
    learner: LearnerKind | None,
    source: Source | None,
    manifest: Path | None,
    seed: int,
    revision: str,
    store: Path,
    checkpoints: Path,
    folder: Path,
    device: str,
) -> list[Path]:
    """Write the analysis's table and its setup into the `numbers` of `folder`.

    A copy of the table stays in `checkpoints`, under a hash of the settings, the data and the
    revision. So this step can run again, as it does whenever the data is prepared, at no cost.
    """
    description: Json = read_json(manifest) if manifest else {"status": "ok"}
    setup = AnalysisSetup(
        settings=as_plain(settings.plain()),
        learner=learner.plain() if learner else {},
        source=source.plain() if source else {},
        seed=seed,
        revision=revision,
        rows=description.get("rows"),
        whole_rows=description.get("whole_rows"),
        status=description["status"],
        data=data_label(source.title, description) if source else "",
        learner_label=learner.title if learner else "",
        checksum=description.get("checksum"),
    )
    if setup.status != "ok":
        empty_table = summary_bytes(pd.DataFrame({"status": pd.Series(dtype=str)}))
        return _write(folder, name, setup, empty_table)

    runs_users_code = bool(learner and learner.runs_users_code)
    if learner and manifest and runs_users_code:
        require_torch(f"The experiment {name}")
        users_revision = network_revision(learner, load_prepared(manifest))
        setup = replace(setup, revision=f"{revision}-{users_revision}")

    saved = Checkpoints(checkpoints)
    key = digest([setup.settings, setup.learner, seed, setup.checksum, setup.revision])
    finished = _load_finished(saved, key)
    if finished:
        table, origins = finished
    else:
        require_torch(f"The experiment {name}")
        from ...learners.networks.devices import device_name, resolve_device

        with own_gpu(device):
            torch_device = resolve_device(device_for(device))
            frame = settings.run(
                data=load_prepared(manifest) if manifest else None,
                device=str(torch_device),
                network=learner,
                seed=seed,
                store=Store(store),
                checkpoints=saved,
            )
        table = summary_bytes(frame)
        engine = ""  # left unknown, as one analysis may use several
        origins = [origin_here(engine, precision_of(setup.learner), device_name(torch_device))]
        saved.save(f"{key}-table", 0, table)
        saved.save(f"{key}-origins", 0, as_json(origins).encode())

    if learner:
        _warn_of_divergence(name, table, remedy=settings.IF_DIVERGED)
    files = _write(folder, name, replace(setup, origins=origins), table)
    if runs_users_code:
        return []  # that code can change at any time, and only this step can find out
    return files


def _load_finished(saved: Checkpoints, key: str) -> tuple[bytes, list[Origin]] | None:
    """Return the gzipped table and the origins that an earlier run saved under this key."""
    table_checkpoint = saved.latest(f"{key}-table")
    origins_checkpoint = saved.latest(f"{key}-origins")
    if not (table_checkpoint and origins_checkpoint):
        return None
    _, table = table_checkpoint
    _, origins = origins_checkpoint
    return table, typed(list[Origin], json.loads(origins))


def _warn_of_divergence(name: str, table: bytes, remedy: str) -> None:
    """Warn of the rows of a gzipped table whose training diverged."""
    statuses = pd.read_csv(io.BytesIO(table), compression="gzip")["status"]
    diverged = int((statuses == "diverged").sum())
    if diverged:
        say(
            f"Warning: {name}: training diverged in {diverged} of {len(statuses)} cases, which "
            f"the outputs leave out. {remedy}"
        )


def _write(folder: Path, name: str, setup: AnalysisSetup, table: bytes) -> list[Path]:
    """Write the setup and the table unless a better result is there, and return their paths.

    Outside a record, Snakemake has deleted any earlier result, so none is kept in its place.
    """
    record = Record(folder)
    refusal = record.add_analysis(name, setup, table)
    if refusal:
        say(f"Warning: {name} keeps its earlier result, as {refusal}.")
    return list(record.analysis_files(name))
