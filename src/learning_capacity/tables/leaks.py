"""A look at a table before it is split: for anything that would let a model see its test rows."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_text import counted
from .columns import Column
from .drift import drift, times_among
from .ids import as_groups, is_repeated_id, named_like_id, shows_in
from .likeness import clear_likeness, joined_groups, target_columns
from .target_copies import follows_from_target, names_the_class, nearly_decides

_UNDO = "--independent undoes that"
_FEWEST_LATE_TIMES = 4  # one for each test window


@dataclass
class Guards:
    """`groups` and `order` start as the user gave them. A column that leaks changes its kind.

    `notes` say what was found, for the summary.
    """

    columns: dict[str, Column]
    target: np.ndarray
    classify: bool
    kept: Collection[str]
    groups: np.ndarray | None
    order: np.ndarray | None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    ordered_by: str | None = None  # the column that was found to give the order

    def run(self, independent: bool, is_split: bool = False) -> None:
        """If the user has split the rows already, no drift orders them."""
        self._leave_out([n for n, values in self._open() if self._follows(n, values)])
        if not independent:
            self._group_by_ids()
        if self.classify:
            self._leave_out(
                [n for n, values in self._open() if names_the_class(values, self.target)]
            )
        if not (independent or is_split) and self.order is None:
            self._order_by_drift()
        self.warnings += [
            f"{name!r} alone predicts the target almost exactly. If the target was worked out "
            "from it, leave it out with --drop."
            for name, values in self._open()
            if self.columns[name].kind == "number"
            and nearly_decides(values, self.target, self.classify)
        ]

    def _features(self) -> pd.DataFrame:
        used = {name: column.values for name, column in self.columns.items() if column.is_feature}
        return pd.DataFrame(used).reset_index(drop=True)

    def _open(self) -> list[tuple[str, pd.Series]]:
        """The features that the user has not vouched for."""
        return [(str(n), values) for n, values in self._features().items() if n not in self.kept]

    def _follows(self, name: str, values: pd.Series) -> bool:
        # Only its blanks can come from the target. A target that follows a date is a trend.
        own = values.isna() if self.columns[name].kind == "date" else values
        return follows_from_target(own, self.target, self.classify)

    def _leave_out(self, names: list[str]) -> None:
        for name in names:
            self.columns[name].kind = "leak"
            self.notes.append(
                f"{name!r} follows from the target, so it is not a feature. If it is known "
                "beforehand, --keep COLUMN keeps it."
            )

    def _distinct_rows(self, features: pd.DataFrame) -> np.ndarray:
        """Copies would make every column look like an id, and every date like a drift."""
        rows = pd.DataFrame(
            {"x": pd.util.hash_pandas_object(features, index=False), "y": self.target}
        )
        return np.flatnonzero(~rows.duplicated())

    def _group_by_ids(self) -> None:
        features, were_given = self._features(), self.groups is not None
        if features.empty:
            return
        rows = self._distinct_rows(features)
        table, target = features.iloc[rows], target_columns(self.target[rows], self.classify)
        found = {}
        for name, column in self.columns.items():
            if column.kind in ("number", "category", "text", "id") and name not in self.kept:
                values = column.values.iloc[rows]
                if is_repeated_id(name, values, target, table.drop(columns=name, errors="ignore")):
                    found[name] = clear_likeness(target, [as_groups(values)], 0.02)
            if name not in found and self._is_id_behind_leak(name, table, rows):
                found[name] = 1.0
        first = None
        for name in sorted(found, key=lambda name: -found[name]):
            own = as_groups(self.columns[name].values)
            both = own if self.groups is None else joined_groups(self.groups, own)
            if both is None and found[name] and not were_given:
                raise InputError(
                    f"Rows that share a {first!r} are alike, and so are rows that share a "
                    f"{name!r}, but no split keeps both apart. With --groups, name the one of "
                    "which the model will meet new values. If neither, pass --independent."
                )
            if both is None:  # it cuts across the groups, so it stays a category
                continue
            self.groups, first = both, first or name
            if named_like_id(name):
                self.columns[name].kind = "id"
            self.notes.append(
                f"{name!r} repeats as an id does, with {counted(own.max() + 1, 'value')}. Rows "
                f"that share one stay on one side of every split ({_UNDO})."
            )

    def _is_id_behind_leak(self, name: str, table: pd.DataFrame, rows: np.ndarray) -> bool:
        """Leaving such a column out is not enough, as the other features tell its values apart."""
        column, target = self.columns[name], self.target[rows]
        if name in self.kept or not (column.is_feature or column.kind == "leak"):
            return False
        values = column.values.iloc[rows]
        gives_it_away = column.kind == "leak" or (self.classify and names_the_class(values, target))
        return gives_it_away and shows_in(table.drop(columns=name, errors="ignore"), values, target)

    def _order_by_drift(self) -> None:
        features = self._features()
        dates = [name for name, column in self.columns.items() if column.kind == "date"]
        if not (times := times_among(features.drop(columns=[*self.kept], errors="ignore"), dates)):
            return
        rows = self._distinct_rows(features)
        table, target = features.iloc[rows], target_columns(self.target[rows], self.classify)
        groups = None if self.groups is None else self.groups[rows]
        others = table.drop(columns=[*times])
        drifts = {n: drift(own.iloc[rows], target, others, groups) for n, own in times.items()}
        if not drifts[name := max(drifts, key=lambda name: drifts[name])]:
            return
        values = times[name]
        late = values.sort_values(na_position="first").iloc[len(values) * 2 // 3 :]
        if values.isna().mean() > 0.5 or late.nunique() < _FEWEST_LATE_TIMES:
            raise InputError(
                f"The target drifts with {name!r}, which has too few dates to score models on "
                "later rows. To score them on dates that they have not seen, pass it as --groups. "
                "If new rows will have these same dates, pass --keep with its name."
            )
        # A row with no date can train a model, and is never scored.
        self.order, self.ordered_by = values.fillna(values.min() - 1).to_numpy(), name
        self.notes.append(
            f"The target drifts with {name!r}, so models are scored only on later rows ({_UNDO})."
        )
