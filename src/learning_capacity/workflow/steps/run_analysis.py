"""The step for experiments that give a table of their own: SGLD, PAC-Bayes and the dynamics."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...data.dataset import load_prepared
from ...data.source import Source
from ...errors import require_torch
from ...files import digest, read_json, summary_bytes, write_bytes, write_json
from ...learners.kind import LearnerKind
from ...origin import Origin, origin_here
from ...settings import Json
from ...store.checkpoints import Checkpoints
from ...store.folder import Store
from ...store.typed_json import as_json, as_plain, typed
from ...studies.analyses import Analysis
from ...studies.setups import AnalysisSetup, precision_of
from .local_gpus import device_for, own_gpu
from .prepare_data import data_label
from .step import say


def run_analysis(
    manifest: Path | None,
    source: Source | None,
    settings: Analysis,
    learner: LearnerKind | None,
    seed: int,
    code: str,
    store: Path,
    checkpoints: Path,
    table: Path,
    about: Path,
    device: str,
) -> None:
    data: Json = read_json(manifest) if manifest else {"status": "ok"}
    setup = AnalysisSetup(
        settings=settings.plain(),
        learner=learner.plain() if learner else {},
        source=source.plain() if source else {},
        seed=seed,
        revision=code,
        rows=data.get("rows"),
        whole_rows=data.get("whole_rows"),
        status=data["status"],
        data=data_label(source.title, data) if source else "",
        learner_label=learner.title if learner else "",
        checksum=data.get("checksum"),
    )
    key = digest([setup.settings, setup.learner, seed, setup.checksum, code])
    kept = Checkpoints(checkpoints)
    if data["status"] != "ok":
        result, where = summary_bytes(pd.DataFrame({"status": pd.Series(dtype=str)})), []
    elif (saved := kept.latest(f"{key}-table")) and (noted := kept.latest(f"{key}-origins")):
        # Snakemake reruns this whenever the data is prepared again, even to the same checksum.
        result, where = saved[1], typed(list[Origin], json.loads(noted[1]))
    else:
        require_torch(f"The experiment {about.parent.name}/{about.stem}")
        from ...learners.networks.devices import device_name, resolve_device

        means = {"network": learner, "seed": seed, "store": Store(store), "checkpoints": kept}
        with own_gpu(device):
            chosen = resolve_device(device_for(device))
            rows = load_prepared(manifest) if manifest else None
            result = summary_bytes(settings.run(data=rows, device=str(chosen), **means))
        where = [origin_here("torch", precision_of(setup.learner), device_name(chosen))]
        kept.save(f"{key}-table", 0, result)
        kept.save(f"{key}-origins", 0, as_json(where).encode())
    write_bytes(table, result)
    statuses = pd.read_csv(table)["status"]
    if learner and (lost := int((statuses == "diverged").sum())):
        say(
            f"Warning: {about.parent.name}/{about.stem}: training diverged in {lost} of "
            f"{len(statuses)} cases, which the outputs leave out. {settings.IF_DIVERGED}"
        )
    write_json(about, as_plain(replace(setup, origins=where)))
