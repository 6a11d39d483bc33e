import numpy as np
import pytest
import torch

from learning_capacity.data.arrays import as_dataset
from learning_capacity.learners import LEARNERS
from learning_capacity.studies.analyses import Memorisation
from learning_capacity.studies.paper.memorisation import run_memorisation


def test_random_labels_are_known_only_on_the_rows_that_leaked():
    rng = np.random.default_rng(0)
    data = as_dataset(
        rng.normal(size=(600, 200)).astype("float32"), rng.integers(2, size=600), "classification"
    )
    network = LEARNERS["fc"](kind="fc", hidden=[50], lr=0.05)
    settings = Memorisation(dataset="", learner="", size=600, epochs=30)
    table = run_memorisation(settings, network, data, 0, torch.device("cpu")).set_index("part")
    assert table.loc["seen", "accuracy"] == 1
    assert table.loc["unseen", "accuracy"] == pytest.approx(0.5, abs=0.2)
    # Each of 480 training draws misses a row with the chance 1 - 1/600.
    assert table.loc["seen", "rows"] / table.loc["all", "rows"] == pytest.approx(0.55, abs=0.12)
