"""The default models against good ones: `python -m benchmarks.default_models FOLDER`.

The reference is the best of CatBoost, 100 extra trees and a linear model, each with its library's
settings. It needs `pip install catboost`, takes about 5 minutes on one core, and resumes in
FOLDER. The defaults were chosen on the pilots' tables, and are scored here on others.
"""

import sys
import time
import warnings
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, metrics
from threadpoolctl import threadpool_limits

from benchmarks.pilots.tables import Table
from learning_capacity.advisor.candidates import default_models_for
from learning_capacity.learners.scikit.named import NAMED_MODELS

# No choice was made on these.
TABLES = {
    "bank": Table("user-files/bank_additional.csv", "y"),
    "miniboone": Table("tables/miniboone_5044.csv.gz", "signal"),
    "satellite": Table("KEEL:satimage", "36"),
    "phoneme": Table("KEEL:phoneme", "5"),
    "rings": Table("KEEL:ring", "20"),
    "textures": Table("KEEL:texture", "40"),
    "third child": Table("R:AER/Fertility", "morekids"),
    "earnings": Table("R:AER/CPSSW8", "earnings"),
    "food budget": Table("R:Ecdat/BudgetFood", "wfood"),
    "self-rated health": Table("R:Ecdat/DoctorContacts", "health"),
    "medical spending": Table("R:Ecdat/VietNamI", "lnhhexp"),
    "birthplace": Table("R:carData/GSSvocab", "nativeBorn"),
    "military branch": Table("R:openintro/military", "branch"),
    "body mass": Table("R:survival/nafld1", "bmi", drop="id case.id"),
    "household income": Table("R:COUNT/rwm", "hhninc"),
    "loan interest": Table(
        "R:openintro/loans_full_schema", "interest_rate", drop="grade sub_grade"
    ),
}
DRAWS_BY_ROWS = {1000: 2, 12_000: 1}
MOST_TEST_ROWS = 5000
REFERENCES = ("CatBoost", "100 extra trees", "plain linear")
# Where a model gives no votes, so many stand for them, to keep a probability of 0 finite.
MANY_VOTES = 1000


@cache
def load(name):
    """Return the features, the target, and whether that holds classes."""
    x, y = TABLES[name]()
    has_classes = y.dtype.kind != "f"
    if has_classes:
        y = np.unique(y, return_inverse=True)[1]
    return x, y, has_classes


def build(model_name, task):
    is_classifier = task == "classification"
    if model_name == "CatBoost":
        import catboost

        booster = catboost.CatBoostClassifier if is_classifier else catboost.CatBoostRegressor
        return booster(verbose=0, thread_count=1, allow_writing_files=False)
    if model_name == "100 extra trees":
        forest = ensemble.ExtraTreesClassifier if is_classifier else ensemble.ExtraTreesRegressor
        return forest(random_state=0)
    if model_name == "plain linear":
        if is_classifier:
            return linear_model.LogisticRegression(max_iter=500)
        return linear_model.Ridge()
    return NAMED_MODELS[model_name][task]().set_params(random_state=0)


def errors_of(model, x, y, classes):
    """Return the log-loss, the error rate and 1 - AUC. A regression has its RMSE for each."""
    if not classes:
        return [metrics.root_mean_squared_error(y, model.predict(x))] * 3
    shares = np.zeros((len(y), classes))
    shares[:, model.classes_] = model.predict_proba(x)
    votes = len(getattr(model, "estimators_", ())) or MANY_VOTES
    probabilities = (votes * shares + 1 / classes) / (votes + 1)
    log_loss = -np.log(probabilities[np.arange(len(y)), y]).mean()
    error_rate = np.mean(probabilities.argmax(axis=1) != y)
    if classes > 2:
        return [log_loss, error_rate, error_rate]
    return [log_loss, error_rate, 1 - metrics.roc_auc_score(y, probabilities[:, 1])]


def measure(table_name, rows, model_name):
    """Return a model's mean errors over the draws, and its seconds."""
    x, y, has_classes = load(table_name)
    order = np.random.default_rng(0).permutation(len(y))
    test, pool = np.split(order, [min(MOST_TEST_ROWS, len(y) // 4)])
    results = []
    for draw in range(DRAWS_BY_ROWS[rows]):
        train = pool[draw * rows : (draw + 1) * rows]
        started = time.process_time()
        model = build(model_name, "classification" if has_classes else "regression")
        model.fit(x[train], y[train])
        errors = errors_of(model, x[test], y[test], y.max() + 1 if has_classes else 0)
        results.append([*errors, time.process_time() - started])
    columns = ["log-loss", "error rate", "1 - AUC", "seconds"]
    return pd.DataFrame(results, columns=columns).mean()


def main(folder):
    measure_once = joblib.Memory(folder, verbose=0).cache(measure)
    for rows in DRAWS_BY_ROWS:
        ratios = {}
        for name in TABLES:
            _, y, has_classes = load(name)
            if len(y) < 4 * rows // 3:
                continue
            defaults = default_models_for(rows, classes=y.max() + 1 if has_classes else 0)
            ours = pd.DataFrame({model: measure(name, rows, model) for model in defaults})
            theirs = pd.DataFrame({model: measure_once(name, rows, model) for model in REFERENCES})
            ratios[name] = ours.min(axis=1) / theirs.min(axis=1)
            ratios[name]["seconds"] = ours.loc["seconds"].sum() / theirs.loc["seconds"].sum()
        by_table = pd.DataFrame(ratios).T
        summary = {"geometric mean": np.exp(np.log(by_table).mean()), "most": by_table.max()}
        print(f"\nOurs over the reference, at {rows:,} rows")
        print(pd.concat([by_table, pd.DataFrame(summary).T]).round(3).to_string(), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(Path(sys.argv[1]))
