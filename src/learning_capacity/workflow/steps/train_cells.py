"""The training step: fill the store with a share of a curve's cells, and leave a receipt."""

import sys
import time
from contextlib import nullcontext
from pathlib import Path

from ...data.dataset import load_prepared
from ...files import read_json, write_json
from ...learners.kind import LearnerKind
from ...measure.cells import Cells
from ...progress import lines
from ...protocols.base import Protocol
from ...store.folder import Store
from ..config.shares import cells_of
from .local_gpus import device_for, own_gpu
from .receipts import stamp
from .step import say


def train_cells(
    manifest: Path,
    learner: LearnerKind,
    protocol: Protocol,
    share: str,
    seed: int,
    store: Path,
    receipt: Path,
    device: str,
    threads: int,
) -> None:
    """The receipt lists each cell with its key, and with the file of the store that holds it."""
    about = read_json(manifest)
    if about["status"] != "ok":
        write_json(receipt, {"status": about["status"], "cells": [], "files": {}})
        return
    data = load_prepared(manifest)
    layout = protocol.on_data(data, seed, about["whole_rows"])
    splits = layout.splits(cells_of(share, layout.cells))
    cells = Cells(learner.learner(data, device_for(device)), data, Store(store))
    title, started = "/".join(receipt.with_suffix("").parts[-5:]), time.perf_counter()
    places, missing = cells.locate(splits), []
    if len(places) < len(splits) or cells.learner.may_change_unseen:
        with own_gpu(device) if learner.uses_torch or "torch" in sys.modules else nullcontext():
            places = cells.confirm(splits, threads)
            for note in cells.notes:
                say(f"Warning: {title}: {note}")
            missing = [split for split in splits if split not in places]
            print(f"{len(splits)} cells: {len(places)} stored, {len(missing)} to train", flush=True)
            cells.train(missing, threads, lines(title, say))
        places |= cells.locate(missing)
    files = {place.file: place.file.relative_to(store).as_posix() for place in places.values()}
    content = {
        "status": "ok",
        "revision": learner.revision() or cells.study,
        "cells": [[*s.cell, places[s].key, files[places[s].file]] for s in splits],
        "files": {name: stamp(file) for file, name in sorted(files.items())},
        "trained": len(missing),
        "seconds": time.perf_counter() - started,
    }
    write_json(receipt, content)
