import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from sklearn.datasets import load_digits
from support import kind_of

from learning_capacity.data.dataset import Dataset
from learning_capacity.errors import InputError
from learning_capacity.settings import checked
from learning_capacity.studies.analyses import PacBayes

FC = {"kind": "fc", "hidden": [20], "batch_norm": False, "epochs": 10, "lr": 0.05}


@pytest.fixture(scope="module")
def digits():
    images, labels = load_digits(return_X_y=True)
    x = images.reshape(-1, 1, 8, 8).repeat(2, 2).repeat(2, 3).astype(np.float32)
    return Dataset((x - x.mean()) / x.std(), labels % 2, 2)


def run(data, learner=FC, seed=0, **changes):
    given = {"sizes": [600], "search_draws": 256, "draws": 2000} | changes
    settings = checked(PacBayes, {"dataset": "d", "learner": "l"} | given)
    return settings.run(network=kind_of(learner), data=data, seed=seed, device="auto")


@pytest.mark.parametrize("learner", [FC, {"kind": "lenet", "epochs": 10, "lr": 0.05}])
def test_the_bound_covers_the_test_error(digits, learner):
    (row,) = run(digits, learner, sizes=[1400]).itertuples()
    assert max(row.posterior_train_error, row.posterior_test_error) < row.bound < 0.5
    assert 0 < row.dimension < row.rank < row.weights
    assert not row.epsilon_on_edge


def test_a_row_follows_from_its_seed_and_size_alone(digits):
    both = run(digits, sizes=[600, 100], repeats=2)
    assert both[["n", "seed"]].to_numpy().tolist() == [[100, 0], [100, 1], [600, 0], [600, 1]]
    pd.testing.assert_series_equal(run(digits).iloc[0], both.iloc[2], check_names=False)
    assert len({*both["kl"], *run(digits, seed=1)["kl"]}) == 5


def test_memorised_coin_flips_are_not_certified(digits):
    flips = Dataset(digits.x, np.random.default_rng(0).integers(2, size=len(digits)), 2)
    assert run(flips, FC | {"epochs": 60}, sizes=[100])["bound"].item() > 0.5


@pytest.mark.parametrize("grid", [{"epsilon_min": 200}, {"epsilon_max": 2}])
def test_an_optimum_on_an_edge_is_flagged(digits, grid):
    assert run(digits, **grid)["epsilon_on_edge"].item()


def test_diverged_training_gives_no_bound(digits):
    (row,) = run(digits, FC | {"lr": 1e12}).itertuples()
    assert row.status == "diverged"
    assert np.isnan(row.bound)


@pytest.mark.parametrize(
    "learner", [FC | {"batch_norm": True}, {"kind": "allcnn"}, {"kind": "wide_resnet"}]
)
def test_batch_norm_is_refused(digits, learner):
    with pytest.raises(InputError, match=r"layer '[\w.]+' \(BatchNorm[12]d\).*batch_norm: false"):
        run(digits, learner)


def test_other_bad_input(digits):
    with pytest.raises(InputError, match="leaves none of the 1,797 rows"):
        run(digits, sizes=[1797])
    with pytest.raises(InputError, match="needs classes"):
        run(Dataset(digits.x, digits.y * 1.0, 0))
    with pytest.raises(InputError, match="numeric array"):
        run(Dataset(pd.DataFrame({"a": digits.y}), digits.y, 2))
    with pytest.raises(ValidationError, match="epsilon_min is above"):
        run(digits, epsilon_min=10, epsilon_max=1)


@pytest.mark.slow
def test_the_bound_on_mnist_is_not_vacuous():
    raw = Path(os.environ.get("LEARNING_CAPACITY_DATA", "data")) / "MNIST" / "raw"
    files = raw / "train-images-idx3-ubyte.gz", raw / "train-labels-idx1-ubyte.gz"
    if not all(file.exists() for file in files):
        pytest.skip("MNIST is not under $LEARNING_CAPACITY_DATA")
    images, labels = (np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8) for f in files)
    x = images[16:].reshape(-1, 1, 28, 28).astype(np.float32)
    mnist = Dataset((x - x.mean()) / x.std(), labels[8:] % 2, 2)
    cost = {"search_draws": 2000, "draws": 20_000, "curvature_rows": 10_000}
    (row,) = run(mnist, FC | {"hidden": [100], "lr": 0.1}, sizes=[40_000], **cost).itertuples()
    assert row.posterior_test_error <= row.bound <= 0.25
