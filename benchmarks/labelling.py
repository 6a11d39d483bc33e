"""Rounds of labelling and of checking, played through `advise`.

python -m benchmarks.labelling FOLDER [rows] [corrections] [crowd] [blame]

It needs the pilots' datasets, and `pip install --no-deps scikit-activeml cleanlab termcolor`.
`rows` takes about half an hour on one core, and resumes in FOLDER. No setting of the choice was
made on these datasets.
"""

import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from PIL import Image
from sklearn.model_selection import cross_val_predict

from benchmarks.pilots.tables import TABLES, data_folder, load, read
from benchmarks.printing import show
from learning_capacity import advise
from learning_capacity.advisor.embedding import Embedding
from learning_capacity.advisor.listener import Listener
from learning_capacity.learners.scikit.named import build_model
from learning_capacity.tables.user_table import load_table

PILOT = 600
LAST = 3 * PILOT
FRESH_ROWS = 4000
MOST_POOL_ROWS = 16_000
SEEDS = 2
# Random buying is measured at these multiples of `LAST`, as far as the pool allows.
RANDOM_FACTORS = np.array([0.5, 1, 1.5, 2.5, 4, 8])
QUIET = {"metric": "accuracy", "replicates": 5, "n_jobs": 1, "progress": False, "embed": "none"}
# Each dataset with a default model that suits it.
MODELS = {
    "adult": "boosting",
    "covertype": "extra-trees",
    "magic": "boosting",
    "higgs": "boosting",
    "connect4": "linear",
    "letters": "extra-trees",
    "storms": "extra-trees",
    "pen digits": "extra-trees",
    "rodents": "extra-trees",
    "banking77": "linear",
    "tweets": "linear",
    "mnist images": "extra-trees",
}


@cache
def population(name: str, folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a dataset as a user's table with the target `y`, and the features that models get."""
    if name == "mnist images":
        x, y, _ = load("mnist")
        count = MOST_POOL_ROWS + FRESH_ROWS
        table = pd.DataFrame({"image": write_images(255 * x[:count].reshape(-1, 14, 14), folder)})
        y = y[:count]
    else:
        x, y, _ = load(name)
        table = pd.DataFrame({"text": x}) if x.ndim == 1 else pd.DataFrame(x).add_prefix("x")
    table = table.assign(y=y).sample(frac=1, random_state=0)[: MOST_POOL_ROWS + FRESH_ROWS]
    table = table.reset_index(drop=True)
    return table, load_table(
        table, "y", independent=True, keep=list(table.filter(like="x"))
    ).features


def write_images(pixels: np.ndarray, folder: Path) -> list[str]:
    folder = folder / f"images-{joblib.hash(pixels)}"
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{index}.png" for index in range(len(pixels))]
    for path, image in zip(paths, pixels, strict=True):
        if not path.exists():
            Image.fromarray(image.astype(np.uint8)).save(path)
    return [str(path.resolve()) for path in paths]


class Game:
    """One dataset, shuffled by a seed into fresh rows and rows that can be bought."""

    def __init__(self, name: str, seed: int, folder: Path) -> None:
        self.table, self.features = population(name, folder)
        self.model = MODELS[name]
        self.y = self.table["y"].to_numpy()
        order = np.random.default_rng(seed).permutation(len(self.table))
        self.fresh, self.buyable = np.split(order, [min(FRESH_ROWS, len(order) // 4)])

    def fitted(self, rows, y=None):
        model = build_model(self.model, self.features, "classification")
        model.set_params(model__random_state=0)
        y = self.y[rows] if y is None else np.asarray(y)
        order = np.random.default_rng(0).permutation(len(y))  # a model may stop on its last rows
        return model.fit(self.features.iloc[np.asarray(rows)[order]], y[order])

    def accuracy(self, rows) -> float:
        return self.fitted(rows).score(self.features.iloc[self.fresh], self.y[self.fresh])

    def by_advise(self) -> tuple[np.ndarray, list[bool]]:
        """Return the rows in the end, and whether each round's interval held the truth."""
        labelled = self.table.loc[self.buyable[:PILOT]]
        covered = []
        while True:
            pool = self.table.loc[np.setdiff1d(self.buyable, labelled.index)].drop(columns="y")
            batch = min(len(labelled) // 4, LAST - len(labelled))
            asked = {"pool": pool, "batch": batch} if batch else {}
            report = advise(labelled, "y", model=self.model, **asked, **QUIET)
            if len(labelled) > PILOT:
                _, low, high = report.first.metric().forecast(len(labelled))
                covered.append(low <= self.accuracy(labelled.index) <= high)
            if not batch:
                return labelled.index.to_numpy(), covered
            bought = report.to_label
            labelled = pd.concat([labelled, bought.assign(y=self.y[bought.index])])

    def by_peer(self) -> np.ndarray:
        """Return the rows that plain margin sampling buys, in rounds of the same sizes."""
        from skactiveml.pool import uncertainty_scores

        rows = self.buyable[:PILOT]
        while len(rows) < LAST:
            pool = np.setdiff1d(self.buyable, rows)
            probabilities = self.fitted(rows).predict_proba(self.features.iloc[pool])
            scores = uncertainty_scores(probabilities, method="margin_sampling")
            batch = min(len(rows) // 4, LAST - len(rows))
            rows = np.concatenate([rows, pool[np.argsort(-scores, kind="stable")[:batch]]])
        return rows

    def random_curve(self) -> pd.Series:
        """Return the accuracy of random buying, by the multiple of `LAST`."""
        most = len(self.buyable) / LAST
        factors = np.unique(np.minimum(RANDOM_FACTORS, most))
        rng = np.random.default_rng(0)
        orders = [self.buyable, rng.permutation(self.buyable)]
        return pd.Series(
            {f: np.mean([self.accuracy(o[: round(f * LAST)]) for o in orders]) for f in factors}
        )


def play(name: str, seed: int, folder: Path) -> dict:
    game = Game(name, seed, folder)
    ours, covered = game.by_advise()
    return {
        "ours": game.accuracy(ours),
        "peer": game.accuracy(game.by_peer()),
        "random": game.random_curve(),
        "covered": covered,
    }


def rows(folder: Path) -> None:
    """Print how many times our rows random buying needs. The ends of its curve cap that."""
    play_once = joblib.Memory(folder, verbose=0).cache(play)
    results = {}
    for name in MODELS:
        games = [play_once(name, seed, folder) for seed in range(SEEDS)]
        curve = pd.concat([game["random"] for game in games], axis=1).mean(axis=1).cummax()
        results[name] = {"accuracy at random": curve[1]}
        for buyer in ("ours", "peer"):
            accuracy = np.mean([game[buyer] for game in games])
            results[name][f"accuracy, {buyer}"] = accuracy
            results[name][buyer] = np.exp(np.interp(accuracy, curve, np.log(curve.index)))
        results[name]["covered"] = np.mean([game["covered"] for game in games])
        print(name, results[name], file=sys.stderr, flush=True)
    table = pd.DataFrame(results).T
    table.loc["geometric mean"] = np.exp(np.log(table[["ours", "peer"]]).mean())
    table.loc["mean"] = table[["covered"]].mean()
    show("Rows that random buying needs, over those of each buyer", table)


def corrections(folder: Path) -> None:
    """With 15% of the labels wrong, correct 150 suspects, and see whether the intervals hold."""
    outcomes = []
    for name in ("pen digits", "letters", "rodents", "magic", "tweets"):
        for seed in range(10):
            game = Game(name, seed, folder)
            rng = np.random.default_rng(seed)
            classes = game.y.max() + 1
            is_wrong = rng.random(len(game.y)) < 0.15
            noisy = (game.y + is_wrong * rng.integers(1, classes, len(game.y))) % classes
            table = game.table.assign(y=noisy).loc[game.buyable[:1200]]
            with tempfile.TemporaryDirectory() as out:
                options = {"model": game.model, "out": out, **QUIET}
                before = advise(table, "y", **options)
                checked = before.to_check.index[:150]
                table.loc[checked, "y"] = game.y[checked]
                after = advise(table, "y", **options)
            predicted = game.fitted(table.index, table["y"]).predict(game.features.iloc[game.fresh])
            value, low, high = after.first.metric().forecast(len(table))
            on_fresh_rows = np.mean(predicted == noisy[game.fresh])
            true_low, true_high = after.lists.true_accuracy
            outcomes.append(
                {
                    "dataset": name,
                    "blamed": before.first.record.wrong_labels is not None,
                    "errors found": is_wrong[checked].mean(),
                    "flattered by": value - on_fresh_rows,
                    "covers": low <= on_fresh_rows <= high,
                    "covers, true labels": true_low
                    <= np.mean(predicted == game.y[game.fresh])
                    <= true_high,
                    "width, true labels": true_high - true_low,
                }
            )
    table = pd.DataFrame(outcomes).groupby("dataset").mean()
    show("After corrections", pd.concat([table, table.mean().to_frame("mean").T]))


def crowd(folder: Path, count: int = 3000) -> None:
    """Count the true errors among the first suspects in CIFAR-10N, beside cleanlab's."""
    from cleanlab.filter import find_label_issues

    pixels = np.load(data_folder() / "cifar10/cifar10_first10000.npz")["x"][:count]
    images = pd.DataFrame({"image": write_images(pixels, folder)})
    labels = read("cifar10/cifar10n.csv.gz")[:count]
    clean = labels["clean_label"].to_numpy()
    workers = labels.filter(like="random_label").to_numpy().T
    results = {}
    for worker, y in enumerate(workers, start=1):
        table = images.assign(y=y)
        out = folder / "crowd"
        report = advise(table, "y", metric="accuracy", n_jobs=1, progress=False, out=out)
        (out / "labelling.json").unlink()  # the next worker's labels are no corrections
        ours = report.to_check.index

        vectors, _ = Embedding(load_table(table, "y"), None, out / "vectors", Listener()).features()
        model = build_model("linear", vectors, "classification")
        probabilities = cross_val_predict(model, vectors, y, cv=5, method="predict_proba")
        theirs = find_label_issues(
            y, probabilities, return_indices_ranked_by="self_confidence", n_jobs=1
        )
        for length in (100, 300, min(len(theirs), len(ours))):
            results[worker, length] = {
                "ours": np.sum((y != clean)[ours[:length]]),
                "cleanlab": np.sum((y != clean)[theirs[:length]]),
                "blamed": report.chosen.record.wrong_labels is not None,
            }
    show("True errors, by worker and length of the list", results)


def blame(folder: Path) -> None:
    """Name the real datasets, with their own labels, on which the decision blames the labels."""
    blamed = {}
    for name in TABLES:
        x, y, task = load(name)
        if task != "classification" or x.ndim == 1:
            continue
        model = "boosting" if y.max() < 3 else "extra-trees"
        for count in (1000, 8000):
            table = pd.DataFrame(x[:count]).add_prefix("x").assign(y=y[:count])
            report = advise(
                table, "y", model=["linear", model], trainings=10, **QUIET | {"replicates": None}
            )
            share = report.chosen.record.wrong_labels
            blamed.setdefault(name, {})[count] = share.value if share else 0.0
    show("The share of labels that is said to be wrong", blamed)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    parts = {part.__name__: part for part in (rows, corrections, crowd, blame)}
    for part in sys.argv[2:] or parts:
        parts[part](folder)
