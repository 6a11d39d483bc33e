"""The scaling law on published runs: `python -m benchmarks.scaling`.

It reads scaling/*.csv and curves/finetuning_flan.csv under $LEARNING_CAPACITY_DATA. Each table is
fitted up to a share of its top compute, and scored on the runs with over a third of it.
"""

import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from learning_capacity import fit_scaling_law

FOLDER = Path(os.environ.get("LEARNING_CAPACITY_DATA", "data"))
SHARES = {"a ninth": 1 / 9, "a 27th": 1 / 27}
SCORED_SHARE = 1 / 3
FEWEST_FITTED = 10
# Data that is repeated up to so many times is about as good as new (Muennighoff et al.).
MOST_EPOCHS = 4
# Under so many examples, fine-tuning has not reached its power law (Lin et al.).
FEWEST_EXAMPLES = 6400


def read(name):
    return pd.read_csv(FOLDER / name).astype({"parameters": float})


def tables():
    """Return the tables of runs by name. Each has `parameters`, `tokens` and `loss`."""
    repeated = read("scaling/datablations.csv").drop_duplicates("name")
    fine_tuned = read("curves/finetuning_flan.csv").rename(columns={"n": "tokens"})
    fine_tuned = fine_tuned[fine_tuned["tokens"] >= FEWEST_EXAMPLES]
    by_name = {
        "Gemstones": read("scaling/gemstones.csv"),
        "Chinchilla": read("scaling/chinchilla_epoch.csv").query("not excluded_by_epoch"),
        "OLMo": read("scaling/olmo_ladder.csv"),
        "Datablations": repeated[repeated["tokens"] <= MOST_EPOCHS * repeated["unique_tokens"]],
    }
    for corpus, runs in read("scaling/gadre_overtraining.csv").groupby("corpus"):
        by_name[f"Gadre et al., {corpus}"] = runs
    for family in ("opt-", "Cerebras", "gpt2"):
        by_name[f"fine-tuned {family}"] = fine_tuned[fine_tuned["model"].str.contains(family)]
    return by_name


def scores(runs, share):
    """Return each form's mean error in percent, and the default's coverage and width."""
    compute = runs["parameters"] * runs["tokens"]
    fitted = runs[compute <= share * compute.max()]
    scored = runs[compute > SCORED_SHARE * compute.max()]
    if len(fitted) < FEWEST_FITTED or fitted["parameters"].nunique() < 3:
        return None
    row = {"fitted": len(fitted), "scored": len(scored)}
    for form in ("additive", "coupled", "tempered"):
        law = fit_scaling_law(fitted["parameters"], fitted["tokens"], fitted["loss"], form=form)
        value, low, high = law.forecast(scored["parameters"], scored["tokens"])
        row[form] = 100 * np.abs(np.log(value / scored["loss"])).mean()
    row["covered"] = 100 * scored["loss"].between(low, high).mean()
    row["half-width"] = 50 * np.log(high / low).mean()
    return row


def seconds_for_1000_runs():
    rng = np.random.default_rng(0)
    size, n = np.exp(rng.uniform([16, 19], [22, 26], (1000, 2))).T
    loss = (1.7 + 400 / size**0.34 + 410 / n**0.28) * rng.lognormal(0, 0.01, 1000)
    started = time.process_time()
    fit_scaling_law(size, n, loss).forecast(1e10, 1e12)
    return time.process_time() - started


def main():
    runs_by_name = tables()
    chinchilla = runs_by_name["Chinchilla"]
    published = fit_scaling_law(
        *chinchilla[["parameters", "tokens", "loss"]].T.values, form="additive"
    )
    table = published.parameters
    print(table.assign(stderr=(table["high"] - table["low"]) / 3.92).to_string())
    for title, share in SHARES.items():
        rows = {name: scores(runs, share) for name, runs in runs_by_name.items()}
        table = pd.DataFrame({name: row for name, row in rows.items() if row}).T
        table.loc["mean of the other language models"] = table.filter(
            regex="^(?!Gem|fine)", axis=0
        ).mean()
        print(f"\nFitted up to {title} of the top compute\n{table.round(1).to_string()}")
    print(f"\n1,000 runs, with intervals: {seconds_for_1000_runs():.1f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
