"""A finished analysis is only valid while its code gives what it gave.

If this fails because its results changed on purpose, raise the REVISION of its class, and add the
new results: cd tests && python -m test_analysis_revisions
"""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits
from support import kind_of

from learning_capacity.data.dataset import Dataset
from learning_capacity.settings import checked
from learning_capacity.studies.analyses import ANALYSES

RECORD = Path(__file__).with_name("analysis_results.json")
NETWORK = {"kind": "fc", "hidden": [8], "batch_norm": False, "epochs": 3, "lr": 0.05}
NAMED = {"dataset": "digits", "learner": "fc"}
BRIEF = {"dataset": "digits", "training": {"steps": 5}}
# Each with its settings, and the columns that hold its findings.
CASES = {
    "sgld": (
        NAMED | {"chains": 3, "smallest": 60, "largest": 60, "epochs": 2, "samples": 2},
        ["energy", "energy_printed"],
    ),
    "pac_bayes": (
        NAMED | {"sizes": [300], "search_draws": 64, "draws": 500},
        ["kl", "bound", "analytic_bound", "dimension"],
    ),
    "memorisation": (NAMED | {"size": 500, "epochs": 2}, ["energy", "rows"]),
    "trajectories": (
        {"seeds": 1, "train_rows": 20, "matrices": [4], "penalties": [0.5], "records": 2}
        | {"adam": {"steps": 5}, "descent": {"steps": 5}},
        ["rho", "margin"],
    ),
    "normalisation": (BRIEF | {"seeds": 1, "width": 4}, ["rho", "test_loss", "test_excess"]),
    "width": (BRIEF | {"seeds": 1, "widths": [4]}, ["rho", "normalised_margin"]),
    "link": (BRIEF | {"replicates": 2, "max_rows": 128, "widths": [4]}, ["rho", "energy"]),
}


def result(name):
    x, y = load_digits(return_X_y=True)
    data = Dataset((x.reshape(-1, 1, 8, 8) / 16).astype(np.float32), y % 2, 2)
    entry, columns = CASES[name]
    table = checked(ANALYSES[name], entry).run(network=kind_of(NETWORK), data=data, seed=0)
    return {column: float(f"{table[column].abs().mean():.5g}") for column in columns}


@pytest.mark.parametrize("name", ANALYSES)
def test_the_results_are_those_of_this_revision(name):
    pytest.importorskip("torch")
    recorded = json.loads(RECORD.read_text())[f"{name} {ANALYSES[name].REVISION}"]
    assert result(name) == pytest.approx(recorded, rel=5e-3), __doc__


if __name__ == "__main__":
    record = json.loads(RECORD.read_text())
    for name in ANALYSES:
        record.setdefault(f"{name} {ANALYSES[name].REVISION}", result(name))
    RECORD.write_text(json.dumps(record, indent=1) + "\n")
