import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ShuffleSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from learning_capacity import estimate_capacity
from learning_capacity.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore")
QUIET = {"n_jobs": 1, "progress": False}


def sample(rows, seed=0, features=5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, features))
    return x, x.sum(1) + rng.normal(size=rows)


def least_squares(x, y, test, seed):
    return test @ np.linalg.lstsq(x, y)[0]


@pytest.mark.parametrize("box", [np.asarray, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_all_rows_train_and_the_test_set_scores(box):
    (x, y), (x_test, y_test) = sample(200), sample(90, 1)
    given = box(x_test)[[4, 3, 2, 1, 0]] if box is pd.DataFrame else box(x_test)
    result = estimate_capacity(
        Ridge(tol=1e-12), box(x), y, test=(given, y_test), replicates=2, **QUIET
    )
    rmse = np.mean((Ridge().fit(x, y).predict(x_test) - y_test) ** 2) ** 0.5
    assert result.metric().measured.value == pytest.approx(rmse, rel=1e-5)
    assert result.metric().top == result.metric().plan(0.5).steps["rows"][0] == 200


def test_each_split_is_a_replicate():
    (x, y), cv = sample(210), KFold(7)
    y[3] = np.nan  # indices count the rows as they are given
    pairs = [(train[train != 3], test[test != 3]) for train, test in cv.split(x)]
    result = estimate_capacity(LinearRegression(), x, y, cv=cv, metric="mae", **QUIET)
    top = {cell: result.models.outcomes[cell].rows for cell in result.models.kept if cell.n == 179}
    kept = np.delete(np.arange(210), 3)
    assert [kept[top[cell]].tolist() for cell in sorted(top)] == [t.tolist() for _, t in pairs]
    y[3] = 0
    mae = np.abs(cross_val_predict(LinearRegression(), x, y, cv=cv) - y).mean()
    for given in (cv, list(cv.split(x)), cv.split(x)):
        result = estimate_capacity(LinearRegression(), x, y, cv=given, metric="mae", **QUIET)
        assert result.metric().measured.value == pytest.approx(mae)


@pytest.mark.parametrize("split", ["test", "cv"])
@pytest.mark.slow
def test_intervals_cover(split):
    covered = []
    for seed in range(40):
        given = {
            "test": sample(100, 99 + seed, 10),
            "cv": ShuffleSplit(4, test_size=60, random_state=seed),
        }
        rows = sample(160 if split == "test" else 220, seed, 10)
        options = QUIET | {split: given[split], "replicates": 4, "noise_std": 1}
        top = estimate_capacity(least_squares, *rows, **options).curve.iloc[-1]
        covered.append(top.energy_low < (1 + 10 / 149) / 2 < top.energy_high)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("rows", [300, 20_000])
def test_copies_of_test_rows_do_not_train(rows):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(rows, 4)), rng.integers(2, size=rows)
    options = QUIET | {"test": (x[:60], y[:60]), "metric": "accuracy", "replicates": 1}
    result = estimate_capacity(KNeighborsClassifier(1), x, y, **options)
    assert result.metric().top == rows - 60 and result.metric().measured.value < 0.7
    assert any("60 training rows are copies of held-out rows" in note for note in result.warnings)
    leaky = estimate_capacity(KNeighborsClassifier(1), x, y, independent=True, **options)
    assert leaky.metric().measured.value == 1


def test_groups_reach_the_splitter_and_stay_on_one_side_without_its_help():
    (x, y), groups = sample(200), np.arange(200) // 2
    for cv in (4, GroupKFold(4), KFold(4, shuffle=True, random_state=0)):
        data = estimate_capacity(Ridge(), x, y, groups=groups, cv=cv, **QUIET).models.data
        assert [set(groups[train]) & set(groups[test]) for train, test in data.folds] == [set()] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": sample(50), "cv": KFold()}, "Give only one"),
        ({"test": sample(50), "order": range(300)}, "Give only one"),
        ({"test": sample(50, features=4)}, "does not fit"),
        ({"test": (sample(50)[0], np.zeros(49))}, "X_test has 50 rows"),
        ({"test": sample(50)[0]}, r"\(X_test, y_test\)"),
        ({"test": sample(50, 1), "protocol": "paper"}, "takes no test set"),
        ({"test": sample(0)}, "is empty"),
        ({"cv": LeaveOneOut()}, "1 to 200 splits"),
        ({"cv": [(range(200), range(150, 300))]}, "both trained on and scored"),
        ({"cv": [(range(200), [999])]}, "pairs of indices"),
        ({"cv": KFold(), "rtol": 0.2}, "cannot add any"),
        ({"cv": KFold(), "groups": np.arange(300) % 7}, "share a group"),
    ],
)
def test_a_split_that_cannot_work_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        estimate_capacity(Ridge(), *sample(300), **QUIET | options)


def test_a_few_test_rows_without_a_mistake_prove_little():
    x, y = sample(320, features=1)[0], np.arange(320) % 2
    x += 8 * y[:, None]
    options = QUIET | {"test": (x[300:], y[300:]), "metric": "accuracy", "replicates": 2}
    result = estimate_capacity(KNeighborsClassifier(), x[:300], y[:300], **options)
    assert result.metric().measured.low == pytest.approx(0.89, abs=0.02)
    assert "only 20 rows are held out" in result.advice and result.metric().chance(0.99, 300) < 0.7


def test_test_labels_that_no_training_row_has():
    x, y = sample(200)[0], np.array(["no", "yes"] * 100, dtype=object)
    with pytest.raises(InputError, match="no training row has, such as 'Yes'"):
        estimate_capacity(KNeighborsClassifier(), x, y, test=(-x, ["no", "Yes"] * 100), **QUIET)
    test = -x, ["maybe", *y[1:]]
    assert (
        "'maybe'" in estimate_capacity(KNeighborsClassifier(), x, y, test=test, **QUIET).warnings[0]
    )
