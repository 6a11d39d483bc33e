"""Ten fine-tunings through `--export`, and their forecast against a larger one.

python -m benchmarks.fine_tuning FOLDER

It needs user-files/banking77.csv.gz under $LEARNING_CAPACITY_DATA, takes about 25 minutes on one
core, and resumes in FOLDER. The task is the 25 commonest of banking77's intents.
"""

import sys
from pathlib import Path

import pandas as pd

from benchmarks.pilots.tables import read
from examples.fine_tune import fine_tune
from learning_capacity import advise

INTENTS = 25
PILOT_ROWS = 600
FACTOR = 4


def main(folder: Path) -> None:
    table = read("user-files/banking77.csv.gz")[["text", "target"]]
    commonest = table["target"].value_counts().index[:INTENTS]
    table = table[table["target"].isin(commonest)].sample(frac=1, random_state=0)
    pilot = table[:PILOT_ROWS]

    advise(pilot, "target", metric="accuracy", export=folder)
    for job in pd.read_csv(folder / "jobs.csv").itertuples():
        if not (folder / job.out).exists():
            train = pd.read_csv(folder / job.train)
            test = pd.read_csv(folder / job.test)
            predicted = fine_tune(
                list(train["text"]), train["target"], list(test["text"]), job.seed
            )
            predicted.to_csv(folder / job.out, index=False)
    report = advise(pilot, "target", metric="accuracy", export=folder)
    print(report.first.metric().curve, report.decision.text, sep="\n")

    larger = table[: FACTOR * PILOT_ROWS]
    fresh = table[FACTOR * PILOT_ROWS :]
    predicted = fine_tune(list(larger["text"]), larger["target"], list(fresh["text"]), seed=0)
    accuracy = (predicted.idxmax(axis=1) == fresh["target"].to_numpy()).mean()
    value, low, high = report.first.metric().forecast(len(larger))
    print(
        f"With {len(larger):,} rows, the forecast is {value:.3f} ({low:.3f} to {high:.3f}). "
        f"Trained on that many, the model scores {accuracy:.3f} on {len(fresh):,} new rows."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
