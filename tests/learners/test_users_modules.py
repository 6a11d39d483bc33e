"""Whatever a user's module takes, gives or minimises, it trains as a plain loop would train it."""

import copy
import io

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch import nn
from torch.utils.data import StackDataset, TensorDataset

from learning_capacity import TorchLearner
from learning_capacity.data.arrays import as_dataset
from learning_capacity.errors import InputError
from learning_capacity.learners.networks.modules import fresh_module
from learning_capacity.learners.networks.recipe import Recipe, epoch_order
from learning_capacity.learners.user_model import learner_for_task
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.halving import Halving
from learning_capacity.protocols.paper import PAPER_SIZES

RNG = np.random.default_rng(0)
A, TOKENS = torch.tensor(RNG.normal(size=(200, 3))).float(), torch.tensor(RNG.integers(0, 5, 200))
Y = (A[:, 0] + TOKENS > 2).long()
SHARE = torch.sigmoid(2 * A[:, 0])
SPLIT, RECIPE = Halving().on(200).splits()[0], Recipe(epochs=3, lr=0.3)


def outcome(factory, x, y=Y, weights=None, **options):
    task = "regression" if y.is_floating_point() else "classification"
    options = options if "optimizer" in options else {"lr": RECIPE.lr} | options
    learner = learner_for_task(TorchLearner(factory, epochs=RECIPE.epochs, **options), task)
    (found,) = Cells(learner, as_dataset(x, y, task, weights=weights)).obtain([SPLIT]).values()
    return found


def by_hand(factory, loss):
    """`loss(module, rows)` is that of a batch."""
    module, batches = fresh_module(factory, SPLIT.model_seed), RECIPE.batches(160)
    sgd = torch.optim.SGD(module.parameters(), RECIPE.lr, 0.9, nesterov=True)
    for epoch in range(RECIPE.epochs):
        order = epoch_order(SPLIT.train, SPLIT.model_seed, epoch)
        for step, batch in enumerate(batches, epoch * len(batches)):
            rate = RECIPE.rate(step, RECIPE.epochs * len(batches))
            sgd.param_groups[0]["lr"] = rate * len(order[batch]) / RECIPE.batch_size
            sgd.zero_grad()
            loss(module, order[batch]).backward()
            sgd.step()
    return module.requires_grad_(False)


class Two(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 2)

    def logits(self, a, tokens):
        return self.layer(torch.cat([a, nn.functional.one_hot(tokens, 5)], 1))

    def forward(self, a, tokens):
        return self.logits(a, tokens)


def two(forward):
    return type("Other", (Two,), {"forward": forward})


@pytest.mark.parametrize(
    ("factory", "x"),
    [
        (Two, (A, TOKENS)),
        (Two, {"tokens": TOKENS.numpy(), "a": A.double().numpy()}),
        (Two, TensorDataset(A, TOKENS, Y)),
        (Two, TensorDataset(A, TOKENS)),
        (Two, StackDataset(TensorDataset(A, TOKENS), Y)),
        (Two, StackDataset(a=A, tokens=TOKENS, labels=Y)),
        (two(lambda m, pair: m.logits(*pair)), (pd.DataFrame(A.numpy()), TOKENS)),
        (two(lambda m, batch: m.logits(**batch)), {"a": A, "tokens": TOKENS}),
        (
            two(lambda m, a, words: m.logits(a, torch.tensor([len(w) for w in words]))),
            (A, ["x" * k for k in TOKENS]),
        ),
        (two(lambda m, a, t: (m.logits(a, t), a)), (A, TOKENS)),
        (two(lambda m, a, t: {"loss": None, "logits": m.logits(a, t)}), (A, TOKENS)),
        (two(lambda m, a, t: m.logits(a, t).softmax(1)), (A, TOKENS)),
        (two(lambda m, a, t: m.logits(a, t).diff()), (A, TOKENS)),
        (two(lambda m, a, t: m.logits(a, t).diff().sigmoid().squeeze(1)), (A, TOKENS)),
        (two(lambda m, a, t: m.logits(a, t).diff().sigmoid().clamp(1e-9, 1)), (A, TOKENS)),
        (two(lambda m, a, t: m.logits(a, t).softmax(1)[:, 1]), (A, TOKENS)),
        (two(lambda m, a, t: (1 + (m.logits(a, t).diff() / 2).tanh()) / 2), (A, TOKENS)),
    ],
)
def test_inputs_and_outputs_of_any_form(factory, x):
    plain = by_hand(
        Two, lambda m, rows: nn.functional.cross_entropy(m(A[rows], TOKENS[rows]), Y[rows])
    )
    expected = plain(A, TOKENS).log_softmax(1)[SPLIT.test, Y[SPLIT.test]]
    np.testing.assert_allclose(outcome(factory, x).score, expected, atol=1e-4)


@pytest.mark.parametrize(
    "forward",
    [
        lambda m, a, t: m.logits(a[:, None].expand(-1, 2, -1)[:, 0], t).mean(1) / 2,
        lambda m, a, t: m.logits(a, t)[:, :1] + a[:, :1],
        lambda m, a, t: m.layer(a.repeat(1, 8).view(-1, 3, 8).transpose(0, 1))[-1, :, 0],
    ],
)
def test_an_unbounded_output_reaches_a_target_of_any_size(forward):
    small, large = (outcome(two(forward), (A, TOKENS), y) for y in (SHARE, 3e5 + 1e4 * SHARE))
    np.testing.assert_allclose(large.score, 1e4 * small.score, atol=2)


def test_an_item_whose_inputs_are_unclear_is_refused():
    with pytest.raises(InputError, match=r"Make each item \(inputs, target\)"):
        outcome(two(lambda m, a, t=None: m.logits(a, t)), TensorDataset(A, TOKENS, A))


@pytest.mark.parametrize(
    ("last", "loss", "weights"),
    [
        (nn.Sigmoid(), None, None),
        (nn.Softplus(), None, None),
        (nn.Identity(), nn.L1Loss(), None),
        (nn.Identity(), nn.L1Loss(), 1 + np.arange(200) % 3),
    ],
)
def test_a_bounded_output_and_an_own_loss_keep_the_targets_units(last, loss, weights):
    def network():
        return nn.Sequential(nn.Linear(3, 1), last)

    shares = (
        torch.ones(200) if weights is None else torch.tensor(weights / weights[SPLIT.train].mean())
    )

    def of_batch(module, rows):
        errors = module(A[rows])[:, 0] - SHARE[rows]
        return (shares[rows] * (errors.abs() if loss else errors**2 / 2)).mean()

    expected = (SHARE - by_hand(network, of_batch)(A)[:, 0])[SPLIT.test]
    found = outcome(network, A, SHARE, weights, loss=loss)
    np.testing.assert_allclose(found.score, expected, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"optimizer": torch.optim.Adam},
        {"weights": np.ones(200)},
        {"loss": nn.CrossEntropyLoss()},
    ],
)
def test_every_way_of_training_has_the_same_checks_and_statuses(options):
    def dead():
        module = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 2))
        module[0].bias.data.fill_(-100)
        return module

    holed = A.index_fill(0, torch.tensor(7), torch.nan)
    for x, words in [
        (holed, "blanks"),
        (TensorDataset(holed), "blanks"),
        (sparse.csr_matrix(A.numpy()), "dense"),
    ]:
        with pytest.raises(InputError, match=words):
            outcome(dead, x, **options)
    assert outcome(dead, pd.DataFrame(A.numpy()).astype({2: bool}), **options).status == "chance"


def trained(module):
    sgd = torch.optim.SGD(module.parameters(), 0.5)
    for _ in range(30):
        sgd.zero_grad()
        nn.functional.cross_entropy(module(A), Y).backward()
        sgd.step()
    return module


def test_a_module_with_weights_of_its_own_is_refused_and_a_new_one_is_not():
    def network():
        return nn.Sequential(nn.Linear(3, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Linear(32, 2))

    loaded = nn.Linear(3, 2)
    loaded.load_state_dict(trained(nn.Linear(3, 2)).state_dict())
    torch.save(trained(network()), saved := io.BytesIO())
    whole = torch.load(io.BytesIO(saved.getvalue()), weights_only=False)
    for module in (trained(network()), copy.deepcopy(trained(network())), loaded, whole):
        with pytest.raises(InputError, match=r"lambda: copy\.deepcopy\(module\)"):
            TorchLearner(module)
    layers = [
        nn.Conv2d(3, 8, 3),
        nn.LSTM(4, 4),
        nn.Embedding(9, 4, padding_idx=0),
        nn.LayerNorm(4),
        nn.MultiheadAttention(8, 2),
    ]
    for module in [
        *(network() for _ in range(50)),
        network().double(),
        copy.deepcopy(network()),
        *layers,
    ]:
        assert TorchLearner(module)


@pytest.mark.parametrize("size", [2, 16, 64])
def test_no_batch_has_under_half_the_rows_of_a_full_one(size):
    for rows in range(size, 5 * size):
        batches = [np.arange(rows)[batch] for batch in Recipe(batch_size=size).batches(rows)]
        assert np.concatenate(batches).tolist() == list(range(rows))
        assert max(2, size / 2) <= min(map(len, batches)) <= max(map(len, batches)) <= 1.5 * size


def test_only_sizes_whose_last_batch_is_joined_have_another_key():
    printed = [size * 4 // 5 for size in PAPER_SIZES]
    sizes = [*printed, 40, 65, 1250, 2500, 10_000]
    assert [n for n in sizes if Recipe().variant(n)] == [2500, 10_000]


def test_the_steps_of_an_own_network_grow_evenly_with_its_rows():
    learner = learner_for_task(TorchLearner(Two), "classification")
    for rows in range(64, 300):
        assert learner.design.recipe.step_scales(rows).sum() == pytest.approx(rows / 64)
    assert [n for n in (40, 64, 65, 96, 128) if learner.variant(n)] == [65, 96]
