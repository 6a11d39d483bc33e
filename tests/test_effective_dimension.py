"""The paper's instruments on a user's own network."""

import numpy as np
import pandas as pd
import pytest
import yaml
from support import prepare

torch = pytest.importorskip("torch")
from torch import nn  # noqa: E402

from learning_capacity import CapacityWarning, InputError, TorchLearner, effective_dimension  # noqa: E402
from learning_capacity.advisor import effective_dimension as module  # noqa: E402
from learning_capacity.studies.sgld import on_halves  # noqa: E402
from learning_capacity.studies.sgld.chains import Chains  # noqa: E402
from learning_capacity.workflow import calls  # noqa: E402
from learning_capacity.workflow.config.load import load_config  # noqa: E402
from learning_capacity.workflow.config.study import Study  # noqa: E402
from learning_capacity.workflow.steps.draw_output import draw_output  # noqa: E402
from learning_capacity.workflow.steps.run_analysis import run_analysis  # noqa: E402

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 8)).astype(np.float32)
Y = np.where(X[:, 0] + X[:, 1] + RNG.logistic(size=300) / 4 > 0, "yes", "no")
TOKENS = np.digitize(X[:, :3], [-0.8, -0.25, 0.25, 0.8])


@pytest.mark.slow
def test_a_logistic_regression_has_half_its_free_weights_as_both_capacities():
    features = 10
    x = RNG.normal(size=(5000, features))
    y = x @ np.full(features, 0.5) + RNG.logistic(size=len(x)) > 0
    learner = TorchLearner(lambda: nn.Linear(features, 2), device="cpu")
    table = effective_dimension(learner, x, y, n_jobs=1)
    assert list(table) == ["measure", "value", "low", "high"]
    values = table.set_index("measure")["value"]
    free_weights = features + 1
    assert values.to_dict() == {
        "weights": 2 * free_weights,
        "capacity": pytest.approx(free_weights / 2, rel=0.25),
        "sgld_capacity": pytest.approx(free_weights / 2, rel=0.4),
        "pac_bayes": free_weights,
    }


@pytest.fixture
def measure(monkeypatch):
    """`effective_dimension` with few replicates and samples."""
    for name in ("_USUAL_REPLICATES", "_REPLICATES_OF_A_SMALL_NETWORK", "_PAC_BAYES_REPEATS"):
        monkeypatch.setattr(module, name, 2)
    monkeypatch.setattr(module, "_SEARCH_DRAWS", 500)
    for name in ("_BURN_IN_STEPS", "_SAMPLES", "_STEPS_PER_SAMPLE"):
        monkeypatch.setattr(on_halves, name, 2)

    def run(factory, x=X, y=Y, **training):
        learner = TorchLearner(factory, epochs=4, batch_size=32, device="cpu", **training)
        return effective_dimension(learner, x, y, n_jobs=1).set_index("measure")

    return run


def chain(*middle):
    return lambda: nn.Sequential(nn.Linear(8, 6), *(make() for make in middle), nn.Linear(6, 2))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(5, 4)
        self.encoder = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
        self.head = nn.Linear(12, 2)

    def forward(self, tokens):
        return self.head(self.encoder(self.embedding(tokens)).flatten(1))


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 3, batch_first=True)
        self.head = nn.Linear(3, 1)
        self.unused = nn.Linear(2, 2)

    def forward(self, x):
        states, _ = self.lstm(x.view(-1, 2, 4))
        return {"logits": self.head(states[:, -1])}


class TwoInputs(nn.Module):
    def __init__(self):
        super().__init__()
        self.left = nn.Linear(4, 2)
        self.right = nn.Linear(4, 2, bias=False).requires_grad_(False)

    def forward(self, left, right):
        return self.left(left) + self.right(right)


class Pairs(torch.utils.data.Dataset):
    def __len__(self):
        return len(X)

    def __getitem__(self, row):
        return {"left": X[row, :4], "right": X[row, 4:]}


def convolutional():
    layers = [
        nn.Conv2d(1, 4, 2),
        nn.GroupNorm(2, 4),
        nn.ReLU(inplace=True),
        nn.Conv2d(4, 4, 1, groups=4),
    ]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(12, 2), nn.Softmax(1))


NETWORKS = {
    "LayerNorm and dropout": (chain(lambda: nn.LayerNorm(6), nn.GELU, nn.Dropout), X, {}),
    "a data frame and Adam": (chain(nn.PReLU), pd.DataFrame(X), {"optimizer": torch.optim.Adam}),
    "attention": (Transformer, TOKENS, {}),
    "an LSTM with one output": (Recurrent, X, {}),
    "a torch Dataset and a frozen layer": (TwoInputs, Pairs(), {}),
    "convolutions and GroupNorm": (convolutional, X.reshape(-1, 1, 2, 4), {}),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*was not measured")
@pytest.mark.parametrize("name", NETWORKS)
def test_every_measure_is_taken_of_common_layers(measure, name):
    factory, x, training = NETWORKS[name]
    table = measure(factory, x, **training)
    weights = sum(p.numel() for p in factory().parameters() if p.requires_grad)
    assert np.isfinite(table).all(axis=None)
    assert (table["low"] <= table["value"]).all() and (table["value"] <= table["high"]).all()
    assert 0 <= table["value"]["pac_bayes"] < table["value"]["weights"] == weights


def test_batch_norm_is_named_and_the_other_measures_are_still_taken(measure):
    with pytest.warns(
        CapacityWarning, match=r"pac_bayes.*layer '1' \(BatchNorm1d\) takes statistics"
    ):
        table = measure(chain(lambda: nn.BatchNorm1d(6), nn.ReLU))
    assert table["value"].isna().tolist() == [False, False, False, True]


def test_a_warning_about_the_training_points_to_the_callers_line(measure):
    with pytest.warns(CapacityWarning) as caught:
        measure(chain(nn.ReLU), lr=1e-9)
    (at_chance,) = (warning for warning in caught if "chance" in str(warning.message))
    assert at_chance.filename == __file__


def test_a_regression_gets_its_weights_and_its_capacity(measure):
    with pytest.warns(CapacityWarning, match="needs classes"):
        table = measure(lambda: nn.Linear(8, 1), y=X[:, 0] + RNG.normal(size=len(X)))
    assert table["value"].isna().tolist() == [False, False, True, True]


def test_a_step_that_is_too_long_for_the_inputs_is_shortened(measure, monkeypatch):
    monkeypatch.setattr(on_halves, "STEP_SIZES", (1e4, 0.05))
    assert abs(measure(chain(nn.ReLU))["value"]["sgld_capacity"]) < 100


def test_classes_that_were_read_as_a_quantity_are_named_as_the_cause():
    learner = TorchLearner(lambda: nn.Linear(3, 10), epochs=1, device="cpu")
    with pytest.raises(InputError, match="if they are classes, give them as text"):
        effective_dimension(
            learner, np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 10, n_jobs=1
        )


def test_another_model_is_refused():
    with pytest.raises(InputError, match="must be a TorchLearner, not Linear"):
        effective_dimension(nn.Linear(8, 2), X, Y)


def test_chains_that_advance_in_one_pass_have_each_their_own_gradient():
    torch.manual_seed(0)
    modules = [chain(lambda: nn.LayerNorm(6), nn.Dropout)() for _ in range(3)]
    x = torch.randn(3, 5, 8)
    y = torch.randint(2, (3, 5))
    chains = Chains(modules, x[0], y[0], step_size=0.1, prior_std=1, steps=1)
    chains.fill_gradients(x, y)
    for network, inputs, labels, gradient in zip(
        modules, x, y, chains.grads.view(3, -1), strict=True
    ):
        loss = nn.functional.cross_entropy(network.eval()(inputs), labels)
        expected = torch.autograd.grad(loss, list(network.parameters()))
        torch.testing.assert_close(gradient, nn.utils.parameters_to_vector(expected))


OWN_NETWORK = """
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn
from learning_capacity import TorchLearner

def build():
    network = TorchLearner(
        lambda: nn.Sequential(nn.Linear(13, {0}), nn.LayerNorm({0}), nn.Tanh(), nn.Linear({0}, 3)),
        epochs=10,
    )
    return make_pipeline(StandardScaler(), network)
"""


def write_config(folder, learner):
    entry = {"dataset": "wine", "learner": "mine"}
    brief_chains = {"chains": 2, "smallest": 40, "largest": 160, "size_count": 3, "epochs": 60}
    brief_chains["prior_std"] = 1  # the default would hold so few weights at their start
    config = {
        "learners": {"mine": learner},
        "experiments": {"certified": None},
        "sgld": dict.fromkeys(["fc", "lenet", "allcnn", "wide-resnet"])
        | {"mine": entry | brief_chains},
        "pac_bayes": {"fc": None, "lenet": None, "mine": entry | {"sizes": [140], "draws": 5000}},
    }
    config["pac_bayes"]["mine"]["search_draws"] = 500
    (folder / "mine.yaml").write_text(yaml.safe_dump(config))
    return folder / "mine.yaml"


@pytest.mark.slow
def test_a_config_takes_the_users_network_and_notices_an_edit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Study(load_config(write_config(tmp_path, {"kind": "model", "model": "own.py:build"})))
    prepare(study.settings.datasets["wine"].plain(), tmp_path, False, study.manifest("wine"))

    def run(name):
        arguments = calls.run_analysis(study, study.analyses[name]).arguments
        assert run_analysis(**arguments, device="cpu") == []  # so the job runs every time
        return pd.read_csv(study.folder / f"numbers/{name}.csv.gz")

    (tmp_path / "own.py").write_text(OWN_NETWORK.format(4))
    at_largest_size = run("sgld/mine").query("nominal_n == 160")
    assert at_largest_size["accuracy"].mean() > 0.8  # the commonest class has 0.4
    (bound,) = run("pac_bayes/mine").itertuples()
    assert bound.weights == 79 and bound.posterior_test_error < bound.bound
    for target, name in [("figure5", "pac_bayes/mine"), ("figure9", "sgld/mine")]:
        draw_output(target, "quick", [], [name], study.folder)
        assert set(pd.read_csv(study.folder / f"{target}.csv")["model"]) == {"own.py:build"}

    (tmp_path / "own.py").write_text(OWN_NETWORK.format(5))
    assert run("pac_bayes/mine")["weights"].item() == 98


def test_a_config_refuses_a_learner_that_is_no_network(tmp_path):
    with pytest.raises(InputError, match=r"sgld\.mine\.learner must name a network"):
        Study(load_config(write_config(tmp_path, {"kind": "knn"})))
