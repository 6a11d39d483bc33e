"""Training under joblib's Dask backend, on a cluster on loopback whose worker has two threads."""

import threading
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from learning_capacity import TorchLearner
from learning_capacity.data.dataset import Dataset
from learning_capacity.errors import CapacityWarning
from learning_capacity.learners.base import ModelError
from learning_capacity.learners.user_model import learner_for_task
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.halving import Halving

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

X, Y = make_classification(100, 5, random_state=0)
DATA = Dataset(pd.DataFrame(X), Y.astype(np.int64), 2)


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def outcomes(model, n_jobs=None):
    splits = Halving(replicates=1).on(len(DATA)).splits()
    return list(
        Cells(learner_for_task(model, "classification"), DATA).obtain(splits, n_jobs).values()
    )


def outcomes_on_dask(model):
    with joblib.parallel_config(backend="dask"):
        return outcomes(model)


def assert_same_on_dask(model):
    for remote, local in zip(outcomes_on_dask(model), outcomes(model, n_jobs=1), strict=True):
        np.testing.assert_array_equal(remote.score, local.score)


def test_a_model_that_uses_joblib_itself_does_not_deadlock(client):
    scalers = make_column_transformer((StandardScaler(), [0, 1]), (MinMaxScaler(), [2, 3]))
    assert_same_on_dask(make_pipeline(scalers, ExtraTreesClassifier(3, n_jobs=2)))


def test_threads_do_not_share_the_global_generators(client):
    def draws_slowly(X_train, y_train, X_test, seed):
        time.sleep(0.01)
        return np.random.rand(len(X_test))  # noqa: NPY002

    assert_same_on_dask(draws_slowly)


def test_models_train_on_the_worker_and_their_errors_come_back(client):
    def names_its_worker(X_train, y_train, X_test, seed):
        import distributed

        raise ValueError(distributed.get_worker().address)

    with pytest.raises(ModelError, match=r"ValueError: tcp://127\.0\.0\.1"):
        outcomes_on_dask(names_its_worker)


def test_a_model_that_cannot_be_pickled_trains_here(client):
    lock = threading.Lock()

    def holds_a_lock(X_train, y_train, X_test, seed):
        with lock:
            return np.random.rand(len(X_test))  # noqa: NPY002

    assert_same_on_dask(holds_a_lock)


def test_a_network_says_that_it_does_not_use_the_cluster(client):
    nn = pytest.importorskip("torch.nn")
    learner = TorchLearner(lambda: nn.Linear(5, 2), epochs=1, device="cpu")
    with pytest.warns(CapacityWarning, match="do not use joblib's DaskDistributedBackend"):
        assert_same_on_dask(learner)
