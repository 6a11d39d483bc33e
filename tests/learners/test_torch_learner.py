import copy

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import make_classification
from sklearn.kernel_approximation import RBFSampler
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from torch import nn

from learning_capacity import TorchLearner, estimate_capacity
from learning_capacity.errors import InputError
from learning_capacity.learners.networks import run as network_run
from learning_capacity.learners.networks.architectures import fully_connected

pytestmark = pytest.mark.filterwarnings("ignore::learning_capacity.errors.CapacityWarning")
X, Y = make_classification(325, 6, n_redundant=0, random_state=0)  # sizes 260, 130, 65, ...


def network():
    return fully_connected(6, [8], 2)


def estimate(factory=network, x=X, y=Y, cache=None, **recipe):
    learner = TorchLearner(factory, **{"epochs": 5} | recipe)
    return estimate_capacity(learner, x, y, replicates=2, n_jobs=1, cache=cache)


def test_batch_norm_trains_on_65_rows_and_the_callers_state_is_kept():
    state = torch.get_rng_state()
    result = estimate()
    assert 65 in result.curve["n"].tolist()
    assert result.scores["accuracy"].iloc[-1] > 0.75
    assert set(result.cells["weights"]) == {90}
    assert torch.equal(state, torch.get_rng_state())


def test_a_module_gets_fresh_weights_for_each_cell_and_stays_untouched():
    module = network()
    before = copy.deepcopy(module.state_dict())
    assert estimate(module).curve.equals(estimate(network).curve)
    torch.testing.assert_close(module.state_dict(), before)


def test_regression_in_any_units():
    result = estimate(
        lambda: fully_connected(6, [8], 1), y=1e5 * (X[:, 0] + X[:, 1] / 5) + 1e7, epochs=20
    )
    assert result.scores["rmse"].iloc[-1] < 3e4


def test_preprocessing_is_fitted_inside_each_training_set():
    frame = pd.DataFrame({"rare": np.arange(325) % 20, "label": Y})
    learner = TorchLearner(lambda: nn.Linear(22, 2), lr=0.5)
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), learner)
    result = estimate_capacity(model, frame, Y, replicates=2, keep="label")
    assert result.scores["accuracy"].iloc[-1] == 1


def test_out_of_memory_halves_the_stack_and_changes_nothing(monkeypatch):
    def in_double():
        return network().double()

    whole, train, sizes = estimate(in_double), network_run.train_epochs, []

    def cramped(engine, trainees, *rest):
        sizes.append(len(trainees))
        if len(trainees) > 4:
            raise torch.OutOfMemoryError
        train(engine, trainees, *rest)

    monkeypatch.setattr(network_run, "train_epochs", cramped)
    np.testing.assert_allclose(estimate(in_double).curve, whole.curve, rtol=1e-8)
    assert sizes[:3] == [16, 8, 4]


def test_divergence_and_death_are_reported():
    with pytest.raises(InputError, match="models diverged"):
        estimate(lambda: fully_connected(6, [8, 8], 1, batch_norm=False), y=X.sum(1), lr=1e6)

    def dead():
        module = fully_connected(6, [8], 2, batch_norm=False)
        module[1].bias.data.fill_(-100)
        return module

    result = estimate(dead)
    assert set(result.cells["status"]) == {"chance"}
    assert "ended at chance" in result.warnings[0]
    assert result.advice.startswith("Training failed") and "100% did not train" in result.advice


def test_editing_the_network_or_its_recipe_retrains_it(tmp_path):
    for factory, epochs in [(network, 1), (network, 1), (network, 2), (lambda: nn.Linear(6, 2), 1)]:
        estimate(factory, cache=tmp_path, epochs=epochs)
    assert len({path.parent for path in tmp_path.glob("*/*.parquet")}) == 3


SHARED = network()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"factory": lambda: nn.Linear(6, 5)}, "one logit for each of the 2 classes"),
        ({"factory": lambda: nn.Linear(4, 2)}, r"failed in the cell \(n="),
        ({"factory": lambda: SHARED}, "the same module every time"),
        ({"factory": lambda: 3}, "must return a torch module"),
        ({"x": np.where(X > 2, np.nan, X)}, "blanks"),
        ({"epochs": 0}, "epochs must be"),
        ({"device": "gpu"}, "auto, cpu or cuda"),
    ],
)
def test_bad_input_names_its_cause(options, words):
    with pytest.raises(InputError, match=words):
        estimate(**options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_a_gpu_that_is_not_there_fails_at_once():
    with pytest.raises(InputError, match="A GPU was asked for"):
        estimate(device="cuda")


def test_a_layer_that_the_factory_closes_over_is_not_shared_between_cells():
    rng = np.random.default_rng(0)
    x, coins = rng.standard_normal((200, 50)), rng.integers(2, size=200)
    torch.manual_seed(0)
    encoder = nn.Sequential(nn.Linear(50, 32), nn.Dropout(0.05))
    before = encoder[0].weight.clone()
    result = estimate(lambda: nn.Sequential(encoder, nn.Linear(32, 2)), x, coins)
    assert result.curve["energy"].min() > np.log(2)
    assert torch.equal(encoder[0].weight, before)


def test_the_steps_before_a_network_are_seeded():
    model = make_pipeline(RBFSampler(n_components=6), TorchLearner(network, epochs=1))
    first, second = (estimate_capacity(model, X, Y, replicates=1, n_jobs=1) for _ in range(2))
    pd.testing.assert_frame_equal(first.curve, second.curve)


def test_lazy_layers_train():
    result = estimate(lambda: nn.Sequential(nn.LazyLinear(8), nn.ReLU(), nn.Linear(8, 2)))
    assert result.scores["accuracy"].iloc[-1] > 0.75


def test_a_rate_given_as_text_is_refused():
    with pytest.raises(InputError, match="lr must be a number"):
        estimate(lr="0.1")
