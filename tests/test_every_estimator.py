"""Whatever scikit-learn can fit has the same loss here on the same split, or a true refusal."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, linear_model, model_selection, multiclass
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC
from sklearn.utils import all_estimators

from learning_capacity.data.arrays import as_dataset
from learning_capacity.errors import InputError
from learning_capacity.learners.user_model import learner_for_task
from learning_capacity.measure.cells import Cells
from learning_capacity.protocols.halving import Halving

pytestmark = pytest.mark.filterwarnings("ignore")
_x, _codes = make_classification(150, 4, n_redundant=0, random_state=0)
X = pd.DataFrame(np.clip(_x + 4, 0, 7).round()).add_prefix("x")  # counts suit every estimator
X.iloc[:16] = np.tile(np.arange(8.0), 2)[:, None]
LABELS = np.array(["yes", "no"], dtype=object)[_codes ^ _codes[0]]  # not met in sorted order
AMOUNTS = np.exp(_x[:, 0] / 3) + _codes
SPLIT = Halving(replicates=1).on(len(X)).splits()[0]


def bare_estimators():
    for _, kind in all_estimators():
        try:
            with warnings.catch_warnings(action="ignore"):
                yield kind()
        except TypeError:
            continue  # it needs arguments


LOGISTIC, RIDGE = linear_model.LogisticRegression(), linear_model.Ridge()
AROUND_ANOTHER = [
    make_pipeline(StandardScaler(), LOGISTIC),
    CalibratedClassifierCV(SVC()),
    model_selection.GridSearchCV(
        LOGISTIC, {"C": [0.01, 1]}, scoring=make_scorer(f1_score, pos_label="no")
    ),
    model_selection.RandomizedSearchCV(RIDGE, {"alpha": [0.1, 1, 100]}, n_iter=2),
    model_selection.FixedThresholdClassifier(LOGISTIC, threshold=0.3, pos_label="no"),
    model_selection.TunedThresholdClassifierCV(LOGISTIC),
    ensemble.BaggingClassifier(LOGISTIC),
    ensemble.AdaBoostClassifier(LOGISTIC, n_estimators=5),
    ensemble.VotingClassifier(
        [("a", LOGISTIC), ("b", ensemble.RandomForestClassifier(5))], voting="soft"
    ),
    ensemble.VotingClassifier([("a", LOGISTIC)]),
    ensemble.StackingClassifier([("a", LOGISTIC)]),
    ensemble.VotingRegressor([("a", RIDGE)]),
    ensemble.StackingRegressor([("a", RIDGE)]),
    multiclass.OneVsRestClassifier(LOGISTIC),
    multiclass.OneVsOneClassifier(LOGISTIC),
    SelfTrainingClassifier(LOGISTIC),
    RFE(LOGISTIC),
    TransformedTargetRegressor(RIDGE, func=np.log, inverse_func=np.exp),
    FrozenEstimator(clone(LOGISTIC).fit(X, LABELS)),
    linear_model.LogisticRegression(class_weight={"yes": 5, "no": 1}),
]


def scikit_learns_own(model, y, classify):
    model = clone(model)
    seeded = [name for name in model.get_params() if name.endswith("random_state")]
    model.set_params(**dict.fromkeys(seeded, SPLIT.model_seed))
    model.fit(X.iloc[SPLIT.train], y[SPLIT.train])
    if not classify:
        return y[SPLIT.test] - np.ravel(model.predict(X.iloc[SPLIT.test]))
    if not hasattr(model, "predict_proba"):  # its choice is one vote
        return 1.0 * (model.predict(X.iloc[SPLIT.test]) == y[SPLIT.test])
    p = model.predict_proba(X.iloc[SPLIT.test])
    return p[range(len(p)), np.searchsorted(model.classes_, y[SPLIT.test])]


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [*bare_estimators(), *AROUND_ANOTHER], ids=lambda m: type(m).__name__
)
def test_the_loss_is_scikit_learns_own_or_the_refusal_is_true(model):
    classify = hasattr(model, "predict_proba") or not hasattr(model, "predict")
    predicts = hasattr(model, "predict") or hasattr(model, "final_estimator")
    if predicts and (is_classifier(model) or is_regressor(model)):
        classify = is_classifier(model)
    y = LABELS if classify else AMOUNTS

    def ours():
        cells = Cells(
            learner_for_task(model, "classification" if classify else "regression"),
            as_dataset(X, y, "classification" if classify else "regression"),
        )
        return cells.obtain([SPLIT], n_jobs=1)[SPLIT.cell]

    try:
        expected = scikit_learns_own(model, y, classify)
    except Exception as error:
        with pytest.raises(InputError) as refusal:
            ours()
        reasons = [str(error)[:25], *["has no predict"] * (not hasattr(model, "predict"))]
        reasons += ["no classes_"] * ("no attribute 'classes_'" in str(error))
        assert any(reason in str(refusal.value) for reason in reasons)
    else:
        if np.isnan(expected).any():
            assert ours().status == "diverged"
            return
        found = ours().score
        np.testing.assert_allclose(np.exp(found) if classify else found, expected, atol=1e-9)
