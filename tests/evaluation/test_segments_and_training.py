import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.naive_bayes import GaussianNB

from learning_capacity import estimate_capacity
from learning_capacity.errors import CapacityWarning, InputError
from learning_capacity.estimate.training import seconds_at

RNG = np.random.default_rng(0)
X = RNG.normal(size=(500, 3))
Y = np.array(["low", "mid", "top"])[np.digitize(X.sum(1) + RNG.normal(size=500), [-1, 1])]
SIDE = np.where(X[:, 0] > 0.3, "right", "left")
FITTED = GaussianNB().fit(X[:200], Y[:200])
SAID, TRUE = FITTED.predict(X[200:]), Y[200:]


@pytest.fixture(scope="module")
def result():
    test = X[200:], TRUE
    return estimate_capacity(GaussianNB(), X[:200], Y[:200], test=test, replicates=3, n_jobs=1)


@pytest.mark.parametrize("name", ["accuracy", "mcc", "f1_weighted"])
@pytest.mark.parametrize("segments", [SIDE, SIDE[200:]], ids=["of all rows", "of the test rows"])
@pytest.mark.slow
def test_a_segment_is_scored_on_its_own_rows(result, name, segments):
    scorer = metrics.get_scorer({"mcc": "matthews_corrcoef"}.get(name, name))
    found = result.by(segments, name)
    assert list(found) == ["left", "right"] and found.table["rows"].sum() == 300
    for side, curve in found.items():
        own = SIDE[200:] == side
        assert curve.measured.value == pytest.approx(scorer(FITTED, X[200:][own], TRUE[own]))


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("accuracy", metrics.recall_score),
        ("precision", metrics.precision_score),
        ("f1", metrics.f1_score),
    ],
)
def test_a_class_gets_its_own_score(result, name, function):
    found = {label: curve.measured.value for label, curve in result.by(TRUE, name).items()}
    expected = dict(zip(FITTED.classes_, function(TRUE, SAID, average=None), strict=True))
    assert found == pytest.approx(expected, abs=2e-3 if name == "f1" else 1e-9)


def test_the_segments_of_the_loss_add_up_to_the_whole():
    y = np.where(np.arange(500) == 7, None, Y)
    with pytest.warns(CapacityWarning, match="blank target"):
        whole = estimate_capacity(GaussianNB(), X, y, replicates=5, n_jobs=1)
    found = whole.by(y)
    total = sum(found.rows[label] * curve.curve["value"] for label, curve in found.items())
    np.testing.assert_allclose(total / 499, whole.curve["energy"])
    assert [
        line.get_label() for line in found.plot().axes[0].lines if line.get_marker() != "None"
    ] == list(found)


def test_small_and_blank_segments(result):
    segments = pd.Series(SIDE[200:]).mask(np.arange(300) < 40).mask(np.arange(300) < 3, "rare")
    with pytest.warns(CapacityWarning, match="'rare'"):
        assert set(result.by(segments)) == {"left", "right", "(blank)"}
    for bad, message in [(SIDE[:7], "one per row"), (np.arange(300), "the limit is 200")]:
        with pytest.raises(InputError, match=message):
            result.by(bad)


def test_the_training_score_is_that_on_the_training_rows(result):
    table = result.training("accuracy")
    assert table["value"].iloc[-1] == pytest.approx(FITTED.score(X[:200], Y[:200]))
    assert (table["seconds"] > 0).all() and table["n"].tolist() == result.curve["n"].tolist()
    assert "on training rows" in [line.get_label() for line in result.plot().axes[0].lines]


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_the_time_follows_a_power_with_a_fixed_cost(power):
    n = 100 * 2 ** np.arange(5)
    table = pd.DataFrame({"n": n, "seconds": 0.1 + (n / 400) ** power})
    assert seconds_at(table, 12_800) == pytest.approx(0.1 + 32**power)


def test_a_series_of_segments_is_paired_by_its_index():
    index = 1 + RNG.permutation(500)
    result = estimate_capacity(GaussianNB(), pd.DataFrame(X, index), Y, replicates=2, n_jobs=1)
    assert result.by(pd.Series(SIDE, index).sort_index()).table.equals(result.by(SIDE).table)


def test_a_long_name_leaves_the_plot_its_width(result):
    figure = result.by(np.where(SIDE == "left", "a very long name " * 8, SIDE), "accuracy").plot()
    figure.draw_without_rendering()
    assert figure.axes[0].get_position().width > 0.5
