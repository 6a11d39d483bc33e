import copy

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sklearn.datasets import load_digits
from support import kind_of
from torch import nn

from learning_capacity.data.dataset import Dataset
from learning_capacity.errors import CapacityWarning, InputError
from learning_capacity.settings import checked
from learning_capacity.store.checkpoints import Checkpoints
from learning_capacity.studies.analyses import Sgld
from learning_capacity.studies.sgld import run as sgld
from learning_capacity.studies.sgld.chains import Chains
from learning_capacity.studies.sgld.curve import sgld_curve

FC = {"kind": "fc", "hidden": [20], "batch_norm": True}
LEARNERS = [FC, {"kind": "lenet"}, {"kind": "allcnn"}, {"kind": "wide_resnet"}]
SMALL = {"chains": 3, "smallest": 60, "largest": 240, "size_count": 3, "epochs": 4, "samples": 2}


def settings(**given):
    return checked(Sgld, {"dataset": "d", "learner": "l"} | given)


@pytest.fixture(scope="module")
def digits():
    images, labels = load_digits(return_X_y=True)
    x = images.reshape(-1, 1, 8, 8).repeat(2, 2).repeat(2, 3).astype(np.float32)
    return Dataset((x - x.mean()) / x.std(), labels % 2, 2)


def run(data, learner=FC, seed=0, checkpoint=None, **changes):
    given = settings(**SMALL | changes)
    return given.run(
        network=kind_of(learner),
        data=data,
        seed=seed,
        device="auto",
        checkpoints=Checkpoints(checkpoint),
    )


def test_chains_recover_the_posterior_and_predictive_loss_of_bayesian_linear_regression():
    torch.manual_seed(0)
    n, count, prior_std = 12, 200, 0.6
    x = torch.randn(n + 200, 3) @ torch.tensor([[1, 0.7, 0], [0, 0.7, 0], [0, 0, 0.5]])
    y = x @ torch.tensor([1.0, -1, 0.5]) + torch.randn(len(x))
    module = nn.Sequential(nn.Linear(3, 1, bias=False))
    centre = module[0].weight.detach()[0].clone()
    covariance = (x[:n].T @ x[:n] + torch.eye(3) / prior_std**2).inverse()
    mean = covariance @ (x[:n].T @ y[:n] + centre / prior_std**2)

    modules = [copy.deepcopy(module) for _ in range(count)]
    chains = Chains(modules, x, y, step_size=0.01, prior_std=prior_std, steps=6000)
    generator, samples = torch.Generator().manual_seed(0), []
    for step in range(6000):
        chains.step(torch.randint(n, (count, 8)), n, generator)
        if step >= 1000 and step % 100 == 0:
            samples += [m[0].weight.detach()[0].clone() for m in chains.modules]
    samples = torch.stack(samples)

    whitened = (samples - mean) @ torch.linalg.cholesky(covariance.inverse())
    torch.testing.assert_close(whitened.mean(0), torch.zeros(3), atol=0.06, rtol=0)
    torch.testing.assert_close(whitened.T.cov(), torch.eye(3), atol=0.08, rtol=0)
    spread = (1 + (x[n:] @ covariance * x[n:]).sum(1)).sqrt()
    exact = -stats.norm.logpdf(y[n:], x[n:] @ mean, spread).mean()
    log_p = torch.distributions.Normal(samples @ x[n:].T, 1).log_prob(y[n:])
    assert sgld.energies(log_p)["energy"] == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner["kind"])
def test_a_step_is_the_langevin_update_of_each_chain(learner):
    torch.manual_seed(0)
    x, y = torch.randn(2, 6, 1, 16, 16).double(), torch.randint(2, (2, 6))
    modules = [kind_of(learner).module(x.shape[2:], 2).double() for _ in range(2)]
    plain = copy.deepcopy(modules)
    chains = Chains(modules, x.flatten(0, 1), y.flatten(), step_size=0.1, prior_std=0.5, steps=1)
    chains.step(torch.arange(12).view(2, 6), 40, torch.Generator().manual_seed(1))
    noise = torch.empty_like(chains.weights).normal_(generator=torch.Generator().manual_seed(1))
    chains.weights -= noise * (2 * 0.1 / 40) ** 0.5
    for chain, module in enumerate(plain):
        nn.functional.cross_entropy(module(x[chain]), y[chain]).backward()
        for before, after in zip(module.parameters(), modules[chain].parameters(), strict=True):
            torch.testing.assert_close(after, before - 0.1 * before.grad)


def lenet():
    return kind_of({"kind": "lenet"}).module((1, 20, 16), 3)


def convolution_and_batch_norm():
    stage = [nn.Conv2d(1, 3, 5), nn.Tanh(), nn.AvgPool2d(2), nn.Flatten()]
    return nn.Sequential(*stage, nn.Linear(144, 7), nn.BatchNorm1d(7), nn.Tanh(), nn.Linear(7, 3))


@pytest.mark.slow
@pytest.mark.parametrize("network", [lenet, convolution_and_batch_norm])
def test_chains_on_a_compiled_kernel_take_the_steps_of_those_on_torch(network, monkeypatch):
    def weights_after_steps(kernels):
        monkeypatch.setenv("LEARNING_CAPACITY_KERNELS", kernels)
        torch.manual_seed(0)
        x = torch.randn(200, 1, 20, 16)
        y = torch.randint(3, (200,))
        modules = [network() for _ in range(3)]
        chains = Chains(modules, x, y, step_size=0.3, prior_std=0.5, steps=18)
        if kernels == "always":
            chains.fill_gradients = None  # so that torch cannot step in
        generator = torch.Generator().manual_seed(1)
        for batch_size in (5, 17, 16, 70, 64, 3):
            chains.step(torch.randint(200, (3, batch_size)), 10_000, generator)
        return chains.weights

    compiled = weights_after_steps("always")
    torch.testing.assert_close(compiled, weights_after_steps("never"), atol=2e-5, rtol=0)


def test_eq_17_as_printed_misses_the_capacity_of_the_add_half_rule():
    truth, rows = np.array([0.4, 0.3, 0.15, 0.1, 0.05]), []
    for n in (1000, 1100):
        counts = np.arange(n + 1)
        row = {"nominal_n": n, "n": n, "chain": 0, "status": "ok", "energy": 0, "energy_printed": 0}
        for share in truth:  # the exact mean over the test label and its count in the data
            for count, chance in zip(counts, stats.binom.pmf(counts, n, share), strict=True):
                # Two samples whose mean is the posterior's, which is all that either form uses.
                p = (count + 0.5) / (n + 2.5) * torch.tensor([[0.9], [1.1]], dtype=torch.float64)
                for name, value in sgld.energies(p.log()).items():
                    row[name] += share * chance * value
        rows.append(row)
    first = sgld_curve(pd.DataFrame(rows)).iloc[0]
    assert first["capacity"] == pytest.approx(2, abs=0.01)
    assert first["capacity_printed"] == pytest.approx(2.5 * (truth @ truth) - 0.5, rel=0.01)
    assert first["capacity_printed"] == pytest.approx(0.21, abs=0.005)


@pytest.mark.parametrize(("chains", "largest"), [(3, 49_998), (7, 49_994), (10, 50_000)])
def test_rounding_to_equal_folds_keeps_the_largest_size(chains, largest):
    sizes = sgld.sgld_sizes(settings(chains=chains), 50_000)
    assert (len(sizes), sizes[-1]) == (63, largest)


def test_default_sizes_and_folds():
    sizes = sgld.sgld_sizes(settings(), 60_000)
    assert (len(sizes), sizes[0], sizes[-1]) == (63, 100, 50_000)
    assert sgld.sgld_sizes(settings(), 1797) == [size for size in sizes if size <= 1797]
    train, test = sgld.folds(np.arange(100), 10)
    more_train, more_test = sgld.folds(np.arange(120), 10)
    assert sorted(test.ravel()) == list(range(100))
    for chain in range(10):
        assert sorted([*train[chain], *test[chain]]) == list(range(100))
        assert set(train[chain]) < set(more_train[chain])
        assert set(test[chain]) < set(more_test[chain])


def test_energy_falls_as_rows_are_added(digits):
    table = run(digits, largest=3840, size_count=4, epochs=10, samples=5)
    assert table["nominal_n"].tolist() == [60] * 3 + [240] * 3 + [960] * 3
    assert (table["n"] == table["nominal_n"] * 2 / 3).all()
    assert (table["energy_printed"] < table["energy"]).all()
    assert (sgld_curve(table)["capacity"][:2] > 0).all()
    assert table["accuracy"][-3:].min() > 0.85


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: learner["kind"])
def test_a_step_100_times_too_large_is_flagged(digits, learner):
    short = {"chains": 2, "smallest": 40, "largest": 60, "size_count": 2, "epochs": 3}
    assert (run(digits, learner, **short)["status"] == "ok").all()
    table = run(digits, learner, **short, step_size=100 * settings().step_size)
    assert (table["status"] == "diverged").all()
    assert table["energy"].isna().all()
    assert sgld_curve(table)["diverged"].tolist() == [2, 2]


@pytest.mark.parametrize("batch_norm", [True, False])
def test_a_chain_that_ends_finite_but_at_chance_is_flagged(digits, batch_norm):
    learner, late = FC | {"batch_norm": batch_norm}, {"smallest": 1500, "largest": 1500}
    assert (run(digits, learner, **late)["status"] == "ok").all()
    assert (run(digits, learner, **late, step_size=5)["status"] == "diverged").all()


@pytest.mark.parametrize("learner", LEARNERS[:2], ids=lambda learner: learner["kind"])
def test_an_interrupted_run_resumes_to_the_same_table(digits, learner, tmp_path, monkeypatch):
    expected, save, saved = run(digits, learner), Checkpoints.save, []

    def save_and_stop_once(checkpoints, name, step, content):
        save(checkpoints, name, step, content)
        saved.append(step)
        if len(saved) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "save", save_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        run(digits, learner, checkpoint=tmp_path / "state")
    resumed = run(digits, learner, checkpoint=tmp_path / "state")
    assert saved == [1, 2, 3]
    pd.testing.assert_frame_equal(resumed, expected, check_exact=True)


def test_a_foreign_or_damaged_checkpoint_is_ignored(digits, tmp_path, monkeypatch):
    monkeypatch.setattr(Checkpoints, "discard", lambda *_: None)
    path, expected = tmp_path / "state", run(digits)
    for other in ({"seed": 1}, {"step_size": 0.02}, {"learner": FC | {"hidden": [5]}}):
        assert not run(digits, checkpoint=path, **other).equals(expected)
        assert run(digits, checkpoint=path).equals(expected)
    run(digits, checkpoint=tmp_path / "alone")
    (file,) = (path := tmp_path / "alone").iterdir()
    whole = file.read_bytes()
    for damaged in (b"", whole[:5000], whole[:5000] + b"flip" + whole[5004:]):
        file.write_bytes(damaged)
        with pytest.warns(CapacityWarning, match="damaged"):
            assert run(digits, checkpoint=path).equals(expected)


def test_curve_of_chains_with_known_capacities():
    rows = [
        {"nominal_n": size, "n": size * 0.8, "chain": chain, "status": "ok"}
        | {"energy": chain + capacity / (size * 0.8), "energy_printed": 1 / (size * 0.8)}
        for size in (100, 130, 400)
        for chain, capacity in enumerate([10, 20, 60])
    ]
    rows[-1]["status"] = "diverged"
    curve = sgld_curve(pd.DataFrame(rows))
    np.testing.assert_allclose(curve["capacity"], [30, 15, np.nan])
    np.testing.assert_allclose(curve["capacity_stderr"], [stats.sem([10, 20, 60]), 5, np.nan])
    np.testing.assert_allclose(curve["capacity_printed"], [1, 1, np.nan])
    assert curve["diverged"].tolist() == [0, 0, 1]
    assert curve["energy"][2] == pytest.approx(0.5 + 15 / 320)
    wide = sgld_curve(pd.DataFrame(rows), axis="nominal_n", span=2).iloc[0]
    assert (wide["capacity_n"], wide["capacity"]) == pytest.approx((200, 15 / 0.8))


def test_bad_input(digits):
    with pytest.raises(InputError, match="has 1,797 rows"):
        run(digits, smallest=3000, largest=3000)
