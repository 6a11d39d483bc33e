"""What the default run decides where the labels are coin flips: `python -m benchmarks.coin_flips`.

It should neither buy, nor call a goal above chance met.
"""

import warnings
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.printing import show
from learning_capacity import advise

ROWS = (150, 400, 1000)
FEATURES = 10
DRAWS = 10
QUESTIONS = (("accuracy", 0.52), ("roc_auc", 0.55), ("accuracy", 0.7), ("log_loss", None))


def main() -> None:
    decisions = []
    for seed, (rows, (metric, goal), _) in enumerate(product(ROWS, QUESTIONS, range(DRAWS))):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(rows, FEATURES))).add_prefix("x")
        table["y"] = rng.integers(2, size=rows)
        report = advise(table, "y", metric=metric, goal=goal, n_jobs=1, progress=False)
        decisions.append({"rows": rows, "action": report.decision.action})
    found = pd.DataFrame(decisions)
    show("Decisions on coin flips", pd.crosstab(found["rows"], found["action"], margins=True))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
