"""The next round of labelling: how many rows, whether the model chooses them, and which.

The *pool* holds the unlabelled rows, or *candidates*. Its table has the labelled rows first. A
candidate's *margin* is the gap between its two likeliest classes, and its *key* a hash of its
features.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..advice.case import Decision
from ..data.dataset import Dataset
from ..errors import InputError
from ..labelling.choice import RANDOM_SHARE, choose, margins, round_size
from ..labelling.corrections import as_random_rows
from ..labelling.memory import Memory, row_keys
from ..stats.interval import Interval
from ..tables.cell_text import name_key
from ..tables.chosen_rows import CHOSEN_BY, MODEL, RANDOM
from ..tables.pool import Pool, read_pool
from ..tables.user_table import UserTable
from ..wording import counted

# A plan takes a chosen row to be worth at most so many random ones.
_MOST_RATE = 3.0


@dataclass(frozen=True)
class ChosenRows:
    """The rows in hand that a model chose, and what they have been worth in random ones."""

    count: int
    rows_in_hand: int
    worth: Interval | None

    @property
    def has_not_paid(self) -> bool:
        """Whether they were worth less than random ones, by about one standard error or more."""
        if self.worth is None:
            return False
        # Halfway to the end of a 95% interval is about one standard error.
        return (self.worth.value + self.worth.high) / 2 < self.count

    @property
    def finding(self) -> str:
        """A sentence on what the chosen rows were worth, if that was measured."""
        if self.worth is None:
            return ""
        worth = as_random_rows(self.worth)
        text = f"The {self.count:,} rows that the model chose were worth {worth}."
        if self.worth.low < self.count and not self.has_not_paid:
            return f"{text} That does not show yet whether choosing pays."
        return text

    def row_worth(self, has_pool: bool) -> float:
        """Return how many of the rows in hand, as they are mixed, a new row will be worth."""
        if self.worth is None:
            return 1.0
        # The estimate is noisy, so a plan relies on it only as far as its lower half.
        cautious = (self.worth.value + max(self.worth.low, self.count)) / 2
        # The random rows that one chosen row is worth.
        rate = float(np.clip(min(self.worth.value, cautious) / self.count, 0.5, _MOST_RATE))
        of_rows_in_hand = 1 + (rate - 1) * self.count / self.rows_in_hand
        of_new_rows = 1.0
        if has_pool and not self.has_not_paid:
            of_new_rows = RANDOM_SHARE + (1 - RANDOM_SHARE) * rate
        return of_new_rows / of_rows_in_hand


@dataclass(frozen=True, eq=False, kw_only=True)
class NextRound:
    """Picks rows from the pool for the user to label. `data` holds the labelled ones."""

    pool: Pool | None
    # The number of rows that the user asked for, if they did.
    batch: int | None
    data: Dataset
    # Returns the model of this name, and its features for a table.
    model_for: Callable[[str, UserTable], tuple[Any, pd.DataFrame] | None]
    seed: int
    n_jobs: int | None

    @property
    def separator(self) -> str:
        return (self.pool and self.pool.given.grid.separator) or ","

    def pick(
        self,
        decision: Decision,
        earlier: ChosenRows,
        memory: Memory,
        hidden_rows: Callable[[], np.ndarray],
    ) -> tuple[pd.DataFrame | None, str, list[int]]:
        """Return the rows to label or None, a remark on them, and the keys of the chosen ones.

        `hidden_rows` gives a mask of the labelled rows that the model must not see.
        """
        pool = self.pool
        if pool is None or not (self.batch or decision.action == "buy"):
            return None, "", []
        keys = memory.keys_of(pool.table.features)
        candidates = np.flatnonzero(~repeats_labelled_rows(pool) & ~pool.is_blank)
        count = self.batch or min(decision.rows, round_size(self.data.rows_in_hand))
        count = min(count, len(candidates))
        if not count:
            return None, "No unlabelled row is left.", []

        rng = np.random.default_rng([self.seed, len(self.data)])
        by_model = np.empty(0, int)
        at_random = rng.permutation(candidates)[:count]
        reason, chooser = self._chooser(decision.model, earlier, np.flatnonzero(~hidden_rows()))
        if chooser:
            gaps, features = chooser
            picks = choose(gaps[candidates], features.iloc[candidates], count, rng)
            by_model, at_random = (candidates[positions] for positions in picks)

        picked = np.concatenate([by_model, at_random])
        marks = np.repeat([MODEL, RANDOM], [len(by_model), len(at_random)])
        order = rng.permutation(len(picked))  # so that any part of the list is a fair mix
        rows = _with_columns_to_fill(pool.given.take(pool.numbers[picked[order]]), pool.table)
        rows[CHOSEN_BY] = marks[order]
        # A key that a labelled row has too would mark that row as chosen.
        chosen_keys = np.setdiff1d(
            keys[pool.labelled_count + by_model], keys[: pool.labelled_count]
        )
        return rows, reason and f"The rows are drawn at random, as {reason}.", chosen_keys.tolist()

    def _chooser(
        self, name: str, earlier: ChosenRows, training_rows: np.ndarray
    ) -> tuple[str, tuple[np.ndarray, pd.DataFrame] | None]:
        """Return why the model cannot choose, or else the candidates' margins and features."""
        assert self.pool
        if not self.data.task.has_probabilities:
            return "choosing them is known to help only with classes", None
        if self.data.order is not None:
            return "chosen rows could not be scored in time order", None
        if earlier.has_not_paid:
            return "choosing them has not paid here", None
        model_and_features = self.model_for(name, self.pool.table)
        if model_and_features is None:
            return "choosing needs a model that gives probabilities, and that runs here", None
        model, features = model_and_features
        assert self.data.kept is not None
        labelled = features.iloc[np.flatnonzero(self.data.kept)[training_rows]]
        candidates = features.iloc[self.pool.labelled_count :]
        both = pd.concat([labelled, candidates], ignore_index=True)
        gaps = margins(model, self.data, training_rows, both, self.seed, self.n_jobs)
        if gaps is None:
            return "the model did not train", None
        return "", (gaps, candidates)


def repeats_labelled_rows(pool: Pool) -> np.ndarray:
    """Return a mask of the candidates that the table has already, each as often as it has them."""
    labelled, candidates = np.split(row_keys(pool.table.features), [pool.labelled_count])
    candidate_keys = pd.Series(candidates)
    times_labelled = candidate_keys.map(pd.Series(labelled).value_counts()).fillna(0)
    earlier_copies = candidate_keys.groupby(candidate_keys).cumcount()
    return (earlier_copies < times_labelled).to_numpy()


def candidates_of(table: UserTable, pool: Any, batch: int | None, seed: int) -> Pool | None:
    """Read the unlabelled rows. A few blank targets are taken for gaps, and not for a pool."""
    assert table.reading
    is_asked_for = pool is not None or batch is not None
    if not is_asked_for and len(table.reading.unlabelled) < round_size(len(table.target)):
        return None
    candidates = read_pool(table, pool, batch, seed)
    if candidates is None:
        raise InputError("There are no unlabelled rows to choose from. Give some with --pool.")
    if is_asked_for and repeats_labelled_rows(candidates).all():
        raise InputError("Every unlabelled row is already labelled in the table. Give new ones.")
    return candidates


def describe_pool(pool: Pool | None) -> tuple[list[str], list[str]]:
    """Return the lines for the summary, and the warnings."""
    if pool is None:
        return [], []
    repeats = repeats_labelled_rows(pool).sum()
    lines = [f"{counted(pool.count - repeats, 'unlabelled row')} could be labelled next."]
    if not repeats:
        return lines, pool.warnings
    rows = counted(repeats, "row")
    return lines, [*pool.warnings, f"Left out {rows} of the pool, already labelled in the table."]


def _with_columns_to_fill(rows: pd.DataFrame, table: UserTable) -> pd.DataFrame:
    """Add an empty target if the rows have none, and drop any earlier marks."""
    keys = {name_key(str(name)): name for name in rows.columns}
    if name_key(table.target_name or "") not in keys:
        rows[table.target_name] = None
    return rows.drop(columns=[name for key, name in keys.items() if key == name_key(CHOSEN_BY)])
