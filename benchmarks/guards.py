"""What the guards against leaks do to real tables: as they are, and with a leak added.

python -m benchmarks.guards [tuned | unseen | speed]

docs/explanation/guards.md has the method and the results. `guard_tables.py` names the tables.
"""

import sys
import time
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from benchmarks.guard_tables import TUNED, UNSEEN
from learning_capacity import advise
from learning_capacity.errors import InputError
from learning_capacity.learners.scikit.preprocess import encoder_for
from learning_capacity.tables.guards.leaks import Guards
from learning_capacity.tables.user_table import load_table

FOLDS = 5
TREES = 30
ROWS_WITH_A_LEAK = 1500
LEAST_INFLATION = 0.1
CAUGHT_SHARE = 0.75  # of the difference between the flattered error and the true one


def splits_of(rows, groups, order):
    """Five folds of whole groups or, with an order, five windows through the last third."""
    rng = np.random.default_rng(0)
    groups = np.arange(rows) if groups is None else groups
    folds = rng.permutation(groups.max() + 1)[groups] % FOLDS
    if order is None:
        return [(folds != fold, folds == fold) for fold in range(FOLDS)]
    starts = np.quantile(order, np.linspace(2 / 3, 1, FOLDS + 1)[:-1], method="lower")
    splits = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        is_test = (start <= order) & (order < end)
        splits.append(((order < start) & ~np.isin(groups, groups[is_test]), is_test))
    return [(train, test) for train, test in splits if train.any() and test.any()]


def error_of(table, groups=None, order=None, without=()):
    """The held-out error of extra trees: the RMSE, or the Brier score for classes."""
    features = table.features.drop(columns=list(without), errors="ignore")
    losses = []
    for train, test in splits_of(len(features), groups, order):
        encoder = encoder_for(features).fit(features[train])
        x_train = encoder.transform(features[train])
        x_test = encoder.transform(features[test])
        if table.task == "regression":
            model = ExtraTreesRegressor(TREES, max_features=0.33, random_state=0)
            predicted = model.fit(x_train, table.target[train]).predict(x_test)
            losses += list((predicted - table.target[test]) ** 2)
        else:
            model = ExtraTreesClassifier(TREES, random_state=0).fit(x_train, table.target[train])
            is_true = table.target[test, None] == model.classes_
            squares = ((model.predict_proba(x_test) - is_true) ** 2).sum(axis=1)
            losses += list(squares + ~is_true.any(axis=1))
    return np.sqrt(np.mean(losses)) if table.task == "regression" else np.mean(losses)


def guarded_error(table):
    return error_of(table, table.split_groups, table.order)


def unguarded(frame, target, task=None, keep=()):
    """The table with no guard's action, and with the columns in `keep` as features."""
    table = load_table(frame, target, task=task, independent=True, keep=keep)
    if table.target_copies:
        return unguarded(frame, target, task, [*keep, *table.target_copies])
    return table


@dataclass
class Leaky:
    """A table with a leak, and the remedy that someone who knew of it would apply."""

    frame: pd.DataFrame
    groups: np.ndarray | None = None
    order: np.ndarray | None = None
    columns: list[str] = field(default_factory=list)


def altered(frame, target, rng, noise):
    """Add noise to the numbers that have many values, and drop a word of each long text."""
    frame = frame.copy()
    for name, values in frame.drop(columns=target).items():
        if values.dtype.kind in "fi" and values.nunique() > 20:
            spread = values.quantile(0.75) - values.quantile(0.25)
            moved = values + noise * spread * rng.normal(size=len(values))
            frame[name] = moved.round() if values.dtype.kind == "i" else moved.round(4)
        elif values.dtype.kind not in "fib" and values.astype(str).str.count(" ").mean() > 6:
            frame[name] = values.str.replace(r" \S+", "", n=1, regex=True)
    return frame


def with_copies(frame, target, rng, noise=0.0):
    copied = rng.choice(len(frame), len(frame) * 3 // 10, replace=False)
    copies = frame.iloc[copied]
    copies = altered(copies, target, rng, noise) if noise else copies
    return Leaky(pd.concat([frame, copies]), groups=np.r_[np.arange(len(frame)), copied])


def with_near_copies(frame, target, rng):
    return with_copies(frame, target, rng, noise=0.02)


def with_visits(frame, target, rng):
    """Each of a fifth of the rows becomes five noisy visits, and no column says whose."""
    who = rng.permutation(len(frame) // 5 * 5) // 5
    return Leaky(altered(frame.iloc[who], target, rng, noise=0.1), groups=who)


def with_an_id(frame, target, rng):
    """Rows with a like target share a code, under a name that says nothing."""
    who = (target_ranks(frame, target, rng) * len(frame)).astype(int) // 10
    codes = rng.permutation(who.max() + 1)[who]
    written = codes * 7 + 1000 if rng.random() < 0.5 else [f"K{code}" for code in codes]
    return Leaky(frame.assign(ref=written), groups=codes)


def drifting_steps(frame, target, rng):
    """A step for each row, over which the target follows a random walk with noise."""
    walk = rng.normal(size=len(frame)).cumsum()
    level = walk + 0.3 * walk.std() * rng.normal(size=len(frame))
    return level.argsort()[target_ranks(frame, target, rng).argsort().argsort()]


def with_a_date(frame, target, rng):
    steps = drifting_steps(frame, target, rng)
    days = pd.Timestamp("2015-01-01") + pd.to_timedelta(steps, "D")
    return Leaky(frame.assign(logged=days), order=steps)


def with_a_counter(frame, target, rng):
    steps = drifting_steps(frame, target, rng)
    return Leaky(frame.assign(elapsed=0.25 * steps), order=steps)


def with_a_row_number(frame, target, rng):
    """The table is sorted by its target and numbered, and then loses a fifth of its rows."""
    in_order = frame.iloc[target_ranks(frame, target, rng).argsort()]
    numbered = in_order.assign(line=np.arange(len(frame)))
    return Leaky(numbered[rng.random(len(frame)) < 0.8], columns=["line"])


def with_a_target_copy(frame, target, rng):
    values = frame[target]
    if values.dtype.kind in "fi":
        return Leaky(frame.assign(later=(0.12 * values + 3).round(2)), columns=["later"])
    return Leaky(frame.assign(later=[f"was {value}" for value in values]), columns=["later"])


def with_a_late_column(frame, target, rng):
    """A reason that is filled in for 85% of the rows with some outcomes, and for no other."""
    values = frame[target]
    if values.dtype.kind in "fi" and values.nunique() > 2:
        has_outcome = values > values.quantile(0.6)
    else:
        has_outcome = values.isin(values.value_counts().index[1::2])
    is_filled = has_outcome & (rng.random(len(frame)) < 0.85)
    reasons = np.where(is_filled, rng.choice(["price", "moved", "other"], len(frame)), None)
    return Leaky(frame.assign(reason=reasons), columns=["reason"])


def target_ranks(frame, target, rng):
    """Ranks from 0 to 1, with ties in random order."""
    codes = pd.factorize(frame[target], sort=True)[0]
    return np.lexsort((rng.random(len(codes)), codes)).argsort() / len(codes)


LEAKS = {
    "copies": with_copies,
    "near-copies": with_near_copies,
    "visits without an id": with_visits,
    "an id": with_an_id,
    "a date": with_a_date,
    "a counter": with_a_counter,
    "a row number": with_a_row_number,
    "a copy of the target": with_a_target_copy,
    "a column filled in later": with_a_late_column,
}


def as_it_is(entry):
    """Print what the guards do to a table, and return by what share that changes its error."""
    frame = entry.read()
    try:
        table = load_table(frame, entry.target)
    except InputError as refusal:
        print(f"{entry.source} [{entry.leak}]: refused. {refusal}")
        return np.inf
    if not table.guards:
        print(f"{entry.source} [{entry.leak}]: nothing")
        return 0.0
    change = guarded_error(table) / error_of(unguarded(frame, entry.target)) - 1
    print(f"{entry.source} [{entry.leak}]: {change:+.1%}", *table.guards, sep="\n    ")
    return change


def with_a_leak(entry, kind):
    """Return "harmless", "caught", "missed" or "refused"."""
    frame = entry.read()
    frame = frame.sample(min(len(frame), ROWS_WITH_A_LEAK), random_state=0)
    task = load_table(frame, entry.target, independent=True).task
    leaky = LEAKS[kind](frame, entry.target, np.random.default_rng(0))
    plain = unguarded(leaky.frame, entry.target, task, keep=leaky.columns)
    flattered = error_of(plain)
    true = error_of(plain, leaky.groups, leaky.order, without=leaky.columns)
    if true <= (1 + LEAST_INFLATION) * flattered:
        return "harmless"
    try:
        guarded = guarded_error(load_table(leaky.frame, entry.target, task=task))
    except InputError:
        return "refused"
    if guarded >= flattered + CAUGHT_SHARE * (true - flattered):
        return "caught"
    print(f"{entry.source}, {kind}: {flattered:.3g} flattered, {guarded:.3g}, {true:.3g} true")
    return "missed"


def score(entries):
    changes = {entry: as_it_is(entry) for entry in entries}
    honest = [entry for entry in entries if not entry.leak]
    changed = [entry.source for entry in honest if abs(changes[entry]) > 0.03]
    print(f"Of {len(honest)} honest tables, the error changes by over 3% in {changed}.")
    total = Counter()
    for kind in LEAKS:
        outcomes = Counter(with_a_leak(entry, kind) for entry in honest)
        total += outcomes
        print(f"{kind}: {dict(outcomes)}", flush=True)
    harmful = total.total() - total["harmless"]
    print(f"Caught {total['caught']} of {harmful} ({total['caught'] / harmful:.1%}).")


def timed_table(rows, numbers):
    """Numbers, counts, categories and a date, with a tenth of the rows there again, altered."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows * 9 // 10, numbers)).round(4)).add_prefix("x")
    frame = frame.assign(
        count=rng.poisson(100, len(frame)),
        shop=[f"shop {k}" for k in rng.integers(0, 300, len(frame))],
        date=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, len(frame)), "D"),
        y=frame["x0"] * frame["x1"] + frame["x2"] + rng.normal(size=len(frame)) > 0,
    )
    decimals = dict.fromkeys(frame.select_dtypes(float), 2)
    return pd.concat([frame, frame[: rows // 10].round(decimals)])


def speed():
    """Print the guards' CPU time beside that of a whole default run on one core."""
    run_guards = Guards.run
    seconds = []

    def timed(*arguments, **options):
        started = time.process_time()
        run_guards(*arguments, **options)
        seconds.append(time.process_time() - started)

    Guards.run = timed
    for rows, numbers in [(10_000, 17), (100_000, 17), (1000, 997)]:
        frame = timed_table(rows, numbers)
        load_table(frame[: rows * 9 // 10], "y")
        started = time.process_time()
        advise(frame, "y", n_jobs=1, progress=False)
        print(
            f"{rows:,} rows, {numbers + 3} columns: guards {seconds[-1]:.2f} s of "
            f"{time.process_time() - started:.0f} s; {seconds[-2]:.2f} s with no duplicates"
        )


if __name__ == "__main__":
    parts = {"tuned": lambda: score(TUNED), "unseen": lambda: score(UNSEEN), "speed": speed}
    for part in sys.argv[1:] or parts:
        parts[part]()
