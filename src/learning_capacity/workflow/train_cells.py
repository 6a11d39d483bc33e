"""The training job: fill the store with a chunk's cells, and leave a receipt."""

import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ..data.dataset import load_prepared
from ..files import digest, read_json, write_json
from ..learners import base
from ..learners.build import learner_from_spec
from ..learners.networks.learner import NetworkLearner
from ..store import Store
from .chunks import build_protocol, chunk_cells
from .local_gpus import device_for, own_gpu
from .provenance import environment
from .receipts import stamp
from .step import progress_lines


def train_cells(
    job: dict[str, Any],
    manifest_path: str,
    receipt: str,
    store_root: str,
    device: str,
    threads: str,
) -> None:
    manifest = read_json(manifest_path)
    content = {"job": digest(job), "status": manifest["status"], "cells": [], "files": {}}
    if manifest["status"] == "ok":
        data, store = load_prepared(manifest_path), Store(store_root)
        learner = learner_from_spec(job["learner"], data, device_for(device))
        protocol = build_protocol(job["protocol"], len(data), manifest["whole_rows"], data.groups)
        splits = list(protocol.splits(chunk_cells(protocol.cells(), job["chunk"])))
        study = base.study_name(data, learner)
        wanted = dict(zip(base.cell_keys(study, splits), splits, strict=True))
        stored = store.locate(study, wanted)
        missing = {key: split for key, split in wanted.items() if key not in stored}
        print(f"{len(wanted)} cells: {len(stored)} stored, {len(missing)} to train", flush=True)
        started = time.perf_counter()
        progress = progress_lines("/".join(Path(receipt).with_suffix("").parts[-5:]))
        on_gpu = missing and isinstance(learner, NetworkLearner)
        with own_gpu(device) if on_gpu else nullcontext():
            for _ in base.train_cells(
                learner,
                data,
                missing,
                store=store,
                study=study,
                n_jobs=int(threads),
                progress=progress,
            ):
                pass
        seconds = time.perf_counter() - started
        files = set((store.locate(study, wanted) if missing else stored).values())
        content |= {
            "study": study,
            "cells": [[*split.cell, key] for key, split in wanted.items()],
            "files": {f"{study}/{path.name}": stamp(path) for path in sorted(files)},
            "trained": len(missing),
            "seconds": seconds,
            "environment": environment(),
        }
    write_json(Path(receipt), content)
