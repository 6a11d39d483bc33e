"""How often each guard against a leak fires on independent rows, and on rows that do leak.

python benchmarks/guards.py [TABLES]    (with $LEARNING_CAPACITY_DATA, the real files too)
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from learning_capacity.data.source import data_folder
from learning_capacity.data.table_dataset import dataset_of
from learning_capacity.errors import InputError
from learning_capacity.tables.user_table import load_table

GUARDS = {
    "copies": "are copies of",
    "id": "repeats as an id",
    "drift": "drifts with",
    "target": "follows from the target",
}
REAL = {
    "titanic.csv": "Survived",
    "penguins_raw.csv": "Species",
    "bank_additional.csv": "y",
    "telco_churn.csv": "Churn",
    "higgs_35298.csv.gz": "class",
    "jannis_30145.csv.gz": "class",
    "covertype_60000.csv.gz": "class",
    "miniboone_5044.csv.gz": "signal",
}


def independent_rows(rng):
    """Correlated columns of many kinds, all of which but the date move the target.

    A third of the tables are coarse, so that their rows repeat by chance.
    """
    n, is_coarse = int(rng.choice([100, 300, 1000, 4000])), rng.random() < 1 / 3
    shared, table, effects = rng.normal(size=n), {}, []
    kinds = ["flag", "level", "count", "real", "age", "amount", "zeros", "many"]
    for index in range(rng.integers(3, 13)):
        z = rng.normal(size=n) + rng.uniform(0, 1) * shared
        kind = rng.choice(kinds[:3] if is_coarse else kinds)
        levels = rng.integers(3, 9) if kind == "level" else rng.integers(20, 120)
        level = (pd.Series(z).rank() * levels // (n + 1)).to_numpy(int)
        values, effect = {
            "flag": (1 * (z > rng.normal()), z),
            "level": ([f"level {k}" for k in level], rng.normal(size=levels)[level]),
            "count": (rng.poisson(np.exp(z / 2)), z),
            "real": (z.round(rng.integers(1, 5)), z),
            "age": ((45 + 12 * z).round(), np.abs(z)),
            "amount": (np.exp(5 + z).round(), z),
            "zeros": (np.maximum(z, 0).round(2), z),
            "many": ([f"k{k}" for k in level], 0.3 * rng.normal(size=levels)[level]),
        }[kind]
        table[f"{kind}{index}"] = values
        effects.append(effect * rng.normal())
    if not is_coarse:
        days = rng.integers(0, rng.choice([30, 400, 3000]), n)
        table["day"] = pd.Timestamp("2015-01-01") + pd.to_timedelta(np.sort(days), "D")
    signal = np.sum(effects, axis=0)
    y = signal / signal.std() + rng.uniform(0.2, 2) * rng.normal(size=n)
    cuts = np.quantile(y, np.sort(rng.uniform(0.1, 0.9, rng.integers(1, 5))))
    targets = [y.round(2), np.exp(y).round(3), np.digitize(y, cuts), 1 * (y > cuts[0])]
    return pd.DataFrame(table).assign(y=targets[rng.integers(4)])


def with_copies(table, rng):
    return pd.concat([table, table.sample(frac=0.3, random_state=rng)])


def with_an_id(table, rng):
    """Each of a fifth of the rows becomes a customer, with five rows and one target."""
    who = rng.permutation(len(table)) // 5
    return table.assign(who=[f"w{k}" for k in who], y=table["y"].to_numpy()[who])


def with_a_drift(table, rng):
    time = (table["y"].rank(pct=True) + 0.6 * rng.normal(size=len(table))).rank(method="first")
    return table.assign(day=pd.Timestamp("2015-01-01") + pd.to_timedelta(time, "D"))


def with_the_target(table, rng):
    return table.assign(later=(np.sqrt(table["y"] + 10) * 100).round(rng.integers(1, 4)))


def findings(path, target):
    try:
        return dataset_of(load_table(path, target), False, False).splitting
    except InputError as refusal:
        return [str(refusal).replace("are alike", GUARDS["id"])]


def fired(table):
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "table.csv"), index=False)
        said = " ".join(findings(path, "y"))
    return [guard for guard, words in GUARDS.items() if words in said]


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    leaks = dict(zip(GUARDS, [with_copies, with_an_id, with_a_drift, with_the_target], strict=True))
    falsely, rightly = Counter(), Counter()
    for seed in range(count):
        honest = independent_rows(rng := np.random.default_rng(seed))
        falsely.update(fired(honest))
        guard = list(GUARDS)[seed % 4]
        rightly[guard] += guard in fired(leaks[guard](honest, rng))
    for guard in GUARDS:
        print(
            f"{guard}: fires on {falsely[guard] / count:.1%} of {count} honest tables, "
            f"and on {4 * rightly[guard] / count:.0%} of {count // 4} with that leak"
        )
    for path in sorted(
        [*data_folder(None).glob("user-files/*"), *data_folder(None).glob("tables/*")]
    ):
        print(path.name, *findings(path, REAL.get(path.name, "target")) or ["-"], sep="\n  ")
