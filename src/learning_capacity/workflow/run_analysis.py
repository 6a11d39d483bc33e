"""The jobs that train networks but are not cells: SGLD, PAC-Bayes and the dynamics."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..data.dataset import Dataset, load_prepared
from ..errors import require_torch
from ..files import atomic_path, digest, read_json, write_json, write_summary
from .labels import data_label
from .local_gpus import device_for, own_gpu
from .provenance import environment

_DECIDES_THE_RESULT = ("settings", "learner", "seed", "code")


def run_analysis(
    job: dict[str, Any], table_path: str, about_path: str, device: str, manifest_path: str = ""
) -> None:
    manifest = read_json(manifest_path) if manifest_path else {"status": "ok"}
    about = {key: job[key] for key in ("settings", "learner", "seed", "learner_label")}
    about |= {
        "job": digest(job),
        "status": manifest["status"],
        "checksum": manifest.get("checksum"),
        "data": data_label(job["data_label"], manifest) if manifest_path else "",
    }
    if manifest["status"] == "ok":
        # Snakemake reruns this whenever the data is prepared again, even to the same checksum.
        key = digest([about["checksum"], *(job[name] for name in _DECIDES_THE_RESULT)])
        stem = Path(job["checkpoint"]).with_suffix(f".{key}")
        kept_table, kept_environment = Path(f"{stem}.csv.gz"), Path(f"{stem}.json")
        if not (kept_table.exists() and kept_environment.exists()):
            _run(job, manifest_path, device, kept_table, kept_environment)
        with atomic_path(Path(table_path)) as partial:
            partial.write_bytes(kept_table.read_bytes())
        about["environment"] = read_json(kept_environment)
    else:
        write_summary(pd.DataFrame({"status": pd.Series(dtype=str)}), Path(table_path))
        about["environment"] = environment()
    write_json(Path(about_path), about)


def _run(job: dict[str, Any], manifest_path: str, device: str, table: Path, where: Path) -> None:
    require_torch(f"The {job['kind']} experiment")
    from ..learners.networks.devices import device_name, resolve_device

    checkpoint = Path(job["checkpoint"])
    data = load_prepared(manifest_path) if manifest_path else None
    with own_gpu(device):
        chosen = resolve_device(device_for(device))
        write_summary(_compute(job, data, str(chosen), checkpoint), table)
    write_json(where, environment() | {"device": device_name(chosen)})
    checkpoint.unlink(missing_ok=True)


def _compute(job: dict[str, Any], data: Dataset | None, device: str, checkpoint: Path) -> Any:
    options = {"seed": job["seed"], "device": device}
    if job["kind"] == "dynamics":
        from ..studies.dynamics.run import run_part

        return run_part(job["name"], job["settings"], data, **options)
    assert data is not None
    if job["kind"] == "pac_bayes":
        from ..studies.pac_bayes.run import run_pac_bayes

        return run_pac_bayes(job["settings"], job["learner"], data, **options)
    from ..studies.sgld.run import run_sgld

    return run_sgld(job["settings"], job["learner"], data, checkpoint=checkpoint, **options)
