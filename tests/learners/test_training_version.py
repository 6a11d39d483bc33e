"""Stored cells are only valid while training gives what it gave.

If this fails because a learner's results changed on purpose, raise its `version`, or the REVISION
of its kind, and add the new results: cd tests && python -m learners.test_training_version
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import kind_of

from learning_capacity.data.dataset import Dataset
from learning_capacity.estimate.metrics.losses import LARGEST_LOSS
from learning_capacity.learners.scikit.named import NAMED_MODELS
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.halving import Halving
from learning_capacity.tasks import Classification

RECORD = Path(__file__).with_name("training_results.json")
RECIPE = {
    "epochs": 2,
    "lr": 0.02,
    "batch_size": 16,
    "momentum": 0.9,
    "weight_decay": 0.01,
    "warmup": 0.3,
}
SPECS = {
    "fc": {"kind": "fc", "hidden": [5, 4], "batch_norm": True, **RECIPE},
    **{kind: {"kind": kind, **RECIPE} for kind in ("lenet", "allcnn", "wide_resnet")},
    "forest": {"kind": "forest", "trees": 5, "max_leaves": None},
    "knn": {"kind": "knn", "neighbours": 3},
    **{f"named {name}": {"kind": "model", "model": name} for name in NAMED_MODELS},
}


def result(name):
    rng = np.random.RandomState(0)
    x, y = (
        rng.randint(-9, 9, (60, 1, 16, 16)).astype(np.float32) / 4,
        rng.randint(3, size=60, dtype=np.int64),
    )
    if name.startswith("named"):
        x = pd.DataFrame(rng.standard_normal((60, 3))).add_prefix("x")
    data, protocol = Dataset(x, y, 3), Halving(replicates=1).on(60)
    cells = Cells(kind_of(SPECS[name]).learner(data, "cpu"), data)
    splits = protocol.splits(protocol.cells[:1])
    (outcome,), (key,) = cells.obtain(splits, n_jobs=1).values(), cells.keys(splits, cells.study)
    losses = Classification(np.arange(3)).losses(outcome, LARGEST_LOSS)[:4].round(5).tolist()
    return str(cells.learner.version), {"key": key, "losses": losses}


@pytest.mark.parametrize("name", SPECS)
def test_results_and_keys_are_those_of_this_version(name):
    version, now = result(name)
    recorded = json.loads(RECORD.read_text())[version][name]
    np.testing.assert_allclose(now["losses"], recorded["losses"], rtol=5e-3, err_msg=__doc__)
    if not name.startswith("named"):  # a frame's checksum is pandas' hash
        assert now["key"] == recorded["key"], "Cell keys changed, which orphans every store."


if __name__ == "__main__":
    record = json.loads(RECORD.read_text())
    for name in SPECS:
        version, now = result(name)
        record.setdefault(version, {}).setdefault(name, now)
    RECORD.write_text(json.dumps(record, indent=1) + "\n")
