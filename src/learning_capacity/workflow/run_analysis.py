"""The step for experiments that give a table of their own: SGLD, PAC-Bayes and the dynamics."""

import json
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from ..data.dataset import load_prepared
from ..errors import require_torch
from ..files import digest, read_json, summary_bytes, write_bytes, write_json
from ..learners.kind import LearnerKind
from ..store.checkpoints import Checkpoints
from ..store.folder import Store
from ..store.origin import origin_here
from ..studies.analyses import Analysis
from .local_gpus import device_for, own_gpu
from .prepare_data import data_label
from .step import run_step, say


def run_analysis(
    manifest: Path | None,
    data_title: str,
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
    data = read_json(manifest) if manifest else {"status": "ok"}
    record = {
        "settings": settings.plain(),
        "learner": learner.plain() if learner else None,
        "seed": seed,
        "checksum": data.get("checksum"),
    }
    key, kept = digest([record, code]), Checkpoints(checkpoints)
    if data["status"] != "ok":
        result, where = summary_bytes(pd.DataFrame({"status": pd.Series(dtype=str)})), []
    elif (saved := kept.latest(f"{key}-table")) and (noted := kept.latest(f"{key}-origins")):
        # Snakemake reruns this whenever the data is prepared again, even to the same checksum.
        result, where = saved[1], json.loads(noted[1])
    else:
        require_torch(f"The experiment {about.parent.name}/{about.stem}")
        from ..learners.networks.devices import device_name, resolve_device

        means = {"network": learner, "seed": seed, "store": Store(store), "checkpoints": kept}
        with own_gpu(device):
            chosen = resolve_device(device_for(device))
            rows = load_prepared(manifest) if manifest else None
            result = summary_bytes(settings.run(data=rows, device=str(chosen), **means))
        where = [asdict(origin_here("torch", "float32", device_name(chosen)))]
        kept.save(f"{key}-table", 0, result)
        kept.save(f"{key}-origins", 0, json.dumps(where).encode())
    write_bytes(table, result)
    statuses = pd.read_csv(table)["status"]
    if learner and (lost := int((statuses == "diverged").sum())):
        say(
            f"Warning: {about.parent.name}/{about.stem}: training diverged in {lost} of "
            f"{len(statuses)} cases, which the outputs leave out. {settings.IF_DIVERGED}"
        )
    record |= {
        "learner_label": learner.title if learner else None,
        "data": data_label(data_title, data) if manifest else "",
    }
    write_json(about, record | {"job": key, "status": data["status"], "origins": where})


if __name__ == "__main__":
    run_step(run_analysis)
