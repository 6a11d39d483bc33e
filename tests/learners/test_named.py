import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from learning_capacity.data.dataset import Dataset
from learning_capacity.errors import InputError
from learning_capacity.estimate.metrics.losses import LARGEST_LOSS
from learning_capacity.learners.scikit import preprocess
from learning_capacity.learners.scikit.named import NAMED_MODELS, build_model
from learning_capacity.learners.scikit.preprocess import TableEncoder
from learning_capacity.learners.user_model import Model
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.cell import Cell, Split
from learning_capacity.store.source_files import Source, source_digest
from learning_capacity.tables import terms
from learning_capacity.tables.user_table import load_table
from learning_capacity.tasks import Classification

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": rng.normal(1e6, 1e3, 400),
            "weight": np.where(rng.random(400) < 0.2, np.nan, rng.normal(size=400)),
            "late": [np.nan] * 16 + [1.0] * 384,
            "colour": pd.Categorical([*rng.choice(["red", "green", None], 399), "seen once"]),
            "note": pd.array([*(f"word{k} other{k}" for k in range(399)), None], dtype="string"),
        }
    )
    return frame, ((frame["size"] - 1e6) / 1e3 + 2 * (frame["colour"] == "red")).to_numpy()


@pytest.mark.parametrize("name", NAMED_MODELS)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_named_models_work_on_16_rows_and_learn_from_300(table, name, task):
    X, signal = table
    y = signal * 1e4 + 1e5 if task == "regression" else np.digitize(signal, [0.7, 3.5])
    model = build_model(name, X, task).set_params(
        **{key: 0 for key in build_model(name, X, task).get_params() if "random_state" in key}
    )
    assert np.isfinite(clone(model).fit(X[:16], y[:16]).predict(X[300:])).all()
    assert model.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.75


@pytest.mark.parametrize("name", NAMED_MODELS)
def test_named_models_accept_a_single_class(table, name):
    X = table[0]
    data = Dataset(X, (np.arange(len(X)) != 310).astype(np.int64), 2)
    split = Split(Cell(16, 16, 0, 0, 0, 0), np.arange(16), np.arange(300, 320), 0)
    cells = Cells(Model(model=name).learner(data), data)
    (outcome,) = cells.obtain([split], n_jobs=1).values()
    assert outcome.right.tolist() == [row != 310 for row in split.test]
    assert np.isfinite(Classification(np.arange(2)).losses(outcome, LARGEST_LOSS)).all()


def test_ctrl_c_does_not_leave_a_half_trained_mlp(table, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    model = build_model("mlp", table[0], "classification")
    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(table[0], table[1] > 0)


def test_encoder_matches_scikit_learn(table):
    X = table[0][["size", "colour"]][:399].dropna()
    by_count = list(X["colour"].value_counts().index[:2])
    reference = make_column_transformer(
        (StandardScaler(), ["size"]), (OneHotEncoder(categories=[by_count]), ["colour"])
    )
    np.testing.assert_allclose(TableEncoder().fit_transform(X), reference.fit_transform(X))


def test_encoder_learns_from_training_rows_alone():
    def frame(x, kind, text):
        return pd.DataFrame({"x": x, "kind": pd.Categorical(kind), "text": text})

    train = frame([0, 0, 2, 2], list("bbcd"), ["Fine day", "fine", "FINE night", "dull"])
    test = frame([3, np.nan, 1e9], list("abc"), ["fine", "dull", "new"])
    expected = [[2, 0, *[12.5**0.5] * 2], [0, 1, 0, 0], [4, 0, 0, 0]]
    # x, cut 3 beyond its range; "b"; "fine" and its stem
    np.testing.assert_allclose(TableEncoder().fit(train).transform(test), expected)


def test_encoder_ignores_column_order_letter_case_and_category_names(table):
    X = table[0]
    other = X.assign(colour=pd.Categorical(X["colour"].str[::-1])).iloc[:, ::-1]
    other = other.rename(columns={"weight": "WEIGHT"})
    encoded = TableEncoder().fit_transform(X)
    np.testing.assert_array_equal(TableEncoder().fit_transform(other), encoded)


def test_a_misspelt_model_gets_the_nearest_name(table):
    with pytest.raises(InputError, match="Did you mean 'forest'"):
        build_model("forrest", table[0], "regression")


MINE = """
from sklearn.linear_model import Ridge
from sklearn.datasets import make_friedman1
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from my_parts.settings import ALPHA

def ridge(): return Ridge(ALPHA)
def whole(): return make_pipeline(Ridge())
def nothing(): pass
def broken(): return 1 / 0
instance = Ridge(7)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "my_parts").mkdir()
    (tmp_path / "my_parts/__init__.py").write_text("")
    (tmp_path / "my_parts/settings.py").write_text("from .deep import ALPHA\n")
    (tmp_path / "my_parts/deep.py").write_text("ALPHA = 3\n")
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name in [name for name in sys.modules if name.startswith(("my_parts", "mine"))]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("name", "alpha"),
    [
        ("mine:ridge", 3),
        ("./mine.py:ridge", 3),
        ("mine:instance", 7),
        ("sklearn.linear_model:Ridge", 1),
    ],
)
def test_a_users_estimator_gets_the_preprocessing(project, table, name, alpha):
    model = pickle.loads(pickle.dumps(build_model(name, table[0], "regression")))
    assert model["model"].alpha == alpha
    assert model.fit(*table).score(*table) > 0.99


def test_a_users_pipeline_is_left_alone(project, table):
    assert list(build_model("mine:whole", table[0], "regression").named_steps) == ["ridge"]


@pytest.mark.parametrize(
    ("name", "task", "message"),
    [
        ("mien:ridge", "regression", "Did you mean 'mine'"),
        ("mien.py:ridge", "regression", r"Did you mean 'mine\.py'"),
        ("mine:hole", "regression", "Did you mean 'whole'"),
        ("mine:nothing", "regression", "returned NoneType"),
        ("mine:broken", "regression", "ZeroDivisionError"),
        ("mine:ridge", "classification", "not a model for classification"),
    ],
)
def test_faults_in_a_users_model(project, table, name, task, message):
    with pytest.raises(InputError, match=message):
        build_model(name, table[0], task)


def test_the_source_hash_follows_code_and_local_imports(project):
    def hashed():
        return source_digest(Source((project / "mine.py",), project))

    before = hashed()
    (project / "unrelated.py").write_text("x = 1\n")
    (project / "mine.py").write_text(MINE + "# a comment\n")
    assert hashed() == before
    (project / "my_parts/deep.py").write_text("ALPHA = 4\n")
    deeper = hashed()
    (project / "mine.py").write_text(MINE.replace("7", "8"))
    assert len({before, deeper, hashed()}) == 3


@pytest.mark.parametrize("most", [5, 500])
def test_words_are_chosen_and_weighted_as_scikit_learn_does_it(most):
    words = np.random.default_rng(0).zipf(1.3, (200, 6)) % 90
    notes = pd.DataFrame(
        {"note": [" ".join(f"w{w}" for w in row) for row in words]}, dtype="string"
    )
    plain = TfidfVectorizer(sublinear_tf=True, min_df=2, max_features=most).fit(notes["note"][:150])
    expected = 5 * plain.transform(notes["note"][150:]).toarray()
    TableEncoder().fit(notes)  # the counts of held-out texts are cached, and must not leak
    found = TableEncoder(max_words=most).fit(notes[:150]).transform(notes[150:])
    assert found.shape == expected.shape
    np.testing.assert_allclose(found @ found.T, expected @ expected.T)  # in any order of columns
    thin = TableEncoder(max_words=most, sparse=True).fit(notes[:150]).transform(notes[150:])
    np.testing.assert_allclose(thin.toarray(), found)


@pytest.mark.parametrize("name", ["boosting", "mlp"])
def test_the_default_models_go_on_learning_at_a_steady_pace(name):
    x, y = make_friedman1(12_000, noise=1.0, random_state=0)
    errors = []
    for n in (125, 500, 2000, 8000):
        model = NAMED_MODELS[name]["regression"]().fit(x[:n] - 0.5, 1e9 + y[:n])
        errors.append(np.std(model.predict(x[8000:] - 0.5) - y[8000:]))
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 1.3  # the noise alone gives 1


@pytest.mark.parametrize("name", ["boosting", "mlp"])
def test_the_default_models_heed_weights(name):
    x = np.random.default_rng(0).normal(size=(2000, 2))
    y = np.arange(2000) % 2
    model = NAMED_MODELS[name]["classification"]().fit(x, y, sample_weight=1 + 3 * y)
    assert model.predict_proba(x)[:, 1].mean() == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("name", ["boosting", "mlp"])
def test_early_stopping_is_not_fooled_by_groups(name):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 40)).repeat(4, axis=0)
    y = rng.integers(2, size=400).repeat(4)
    model = NAMED_MODELS[name]["classification"]().fit(x, y)
    assert model.predict_proba(rng.normal(size=(500, 40))).max(axis=1).mean() < 0.8


def test_a_text_is_split_once_for_all_models(monkeypatch):
    split_texts = []
    monkeypatch.setattr(terms, "terms_of", lambda text: split_texts.append(text) or text.split())
    notes = pd.DataFrame({"note": [f"split only once {k}" for k in range(9)]}, dtype="string")
    for rows in (4, 8):
        TableEncoder().fit(notes[:rows]).transform(notes)
    assert split_texts == list(notes["note"])


@pytest.mark.parametrize(
    ("deciding", "filling", "space"),
    [
        ("बुरा बारी", "यह खाना बहुत है और आज का मेरा था भी", " "),
        ("แย่ อร่อย", "อาหาร ร้าน นี้ วันนี้ ที่ ฉัน กิน ข้าว น้ำ ราคา", ""),
        ("难吃 好吃", "今天 我 在 这家 饭店 点 了 米饭 和 茶", ""),
        ("😡 😀", "🍕 🍔 🍟 🌮 🍜 🍣 🍩 🍪 ☕ ⚽", ""),
        (":( :)", "the food was served at our table today with tea", " "),
    ],
)
def test_texts_in_any_script_are_learnt(deciding, filling, space):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    words = [[*rng.choice(filling.split(), 6), deciding.split()[label]] for label in y]
    frame = pd.DataFrame({"text": [space.join(rng.permutation(row)) for row in words], "y": y})
    X = load_table(frame, "y").features
    model = build_model("linear", X, "classification").fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.97


def test_a_large_matrix_is_float32_with_the_same_values(table, monkeypatch):
    original = table[0].copy()
    expected = TableEncoder().fit_transform(table[0])
    monkeypatch.setattr(preprocess, "_MOST_DOUBLE_CELLS", 100)
    found = TableEncoder().fit_transform(table[0])
    assert (expected.dtype, found.dtype) == (np.float64, np.float32)
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    pd.testing.assert_frame_equal(table[0], original)
