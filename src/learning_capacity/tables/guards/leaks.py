"""Runs the guards on a table, and acts on each proposal that would flatter a model.

The *probe* is a cheap model, which measures the share of its error that the rows of a proposed
group give away about each other. *Groups* are a code for each row, and rows that share one stay on
one side of every split.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ...errors import InputError
from ..codes import variances_between
from ..column_names import named_like_id
from .drift import drifting_time
from .duplicates import duplicate_groups, equal_rows
from .ids import could_be_id, is_id, is_named_as_id, is_plain_id
from .points import as_points, parts_of
from .probe import Probe, group_codes, group_sizes, joined_groups, target_matrix
from .target_copies import TargetCopies

_SAMPLE_ROWS = 50_000
_MOST_UNNAMED_IDS = 3
_CROWD = 50  # rows
_LEAST_HIDDEN_LEAK = 0.4  # of the squared error
_EASY_TASK = 0.25  # its features leave less than this share of the target's variance
_FEWEST_LATE_TIMES = 4  # one for each test window


@dataclass(kw_only=True)
class Guards:
    """`groups` and `order` start as the user gave them. The fields after those hold the findings.

    In the `table`, numbers and dates are float64, and the parts of a vector are float32.
    """

    table: pd.DataFrame
    target: np.ndarray
    classify: bool
    dates: Collection[str] = ()
    kept: Collection[str] = ()  # the columns that the user vouches for
    images: Sequence[np.ndarray] = ()  # for each column of images, their descriptors
    is_held_out: np.ndarray | None = None  # if the user has split the rows
    undo: str = "--independent"  # the option that switches the guards off
    groups: np.ndarray | None = None
    order: np.ndarray | None = None
    # Rows that a model chose come last and are the hard ones, which would look like a drift.
    may_order: bool = True

    id_groups: np.ndarray | None = None  # the groups without those of duplicates
    ids: list[str] = field(default_factory=list)  # they are no features
    copies: list[str] = field(default_factory=list)  # of the target
    grouped_by: str | None = None
    ordered_by: str | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def run(self, independent: bool, status: Callable[[str], None]) -> None:
        """If the rows are known to be `independent`, only copies of the target are looked for."""
        self.id_groups = self.groups
        self.has_known_ids = False
        self.probed_names: list[str] = []
        self.sample = np.random.RandomState(0).permutation(len(self.table))[:_SAMPLE_ROWS]
        status("Looking for columns that give the target away.")
        self._find_copies()
        if independent or not self._features():
            return
        status("Looking for repeated ids and duplicates.")
        names = [name for name in self._open() if name not in self.dates]
        names = [name for name in names if could_be_id(self.table[name])]
        # Near-duplicates can make any column look like an id, so all but plain ids come after them.
        plain = [name for name in names if is_plain_id(self.table[name])]
        self._group_by_ids(plain)
        self._group_duplicates()
        self._group_by_ids([name for name in names if name not in plain])
        if self.may_order and self.order is None and self.is_held_out is None:
            status("Looking for a drift in time.")
            self._order_by_drift()

    def _features(self) -> list[str]:
        return [name for name in self.table if name not in self.copies + self.ids]

    def _open(self, only_numbers: bool = False) -> list[str]:
        """Return the features that the user has not vouched for, and that are not in a vector."""
        dtypes = ["float64"] if only_numbers else ["float64", "category", "string"]
        closed = {*self.copies, *self.ids, *self.kept}
        return [name for name in self.table.iloc[:0].select_dtypes(dtypes) if name not in closed]

    def probe(self) -> Probe:
        """Return the probe for the features and the groups as they are now."""
        names = self._features() or list(self.table)
        if self.probed_names != names:
            self.probed_names = names
            points = as_points(self.table[names])
            target = target_matrix(self.target, self.classify)
            labels = group_codes(self.target) if self.classify else np.zeros(len(target), int)
            self.ungrouped = Probe(points, target, labels, np.arange(len(target)))
        return (
            self.ungrouped if self.groups is None else replace(self.ungrouped, groups=self.groups)
        )

    def _find_copies(self) -> None:
        """Find the columns that give the target away, and warn of those that nearly do."""
        tests = TargetCopies(self.target[self.sample], self.classify)
        columns = dict(self.table[self._open()].iloc[self.sample].items())
        sure = [name for name in columns if tests.is_copy(columns[name], name in self.dates)]
        # A late amount, such as a refund, leaves its usual value only after some outcomes.
        late = [
            name for name in columns if name not in sure and tests.is_late_amount(columns[name])
        ]
        self.copies = sure + late
        # Where the classes differ in everything, many a true feature is 0 for one of them.
        if late and self.probe().unexplained() < _EASY_TASK:
            self.copies = sure
        self.warnings = [
            f"{name!r} alone predicts the target almost exactly. If the target was worked out "
            "from it, leave it out."
            for name in self._open(only_numbers=True)
            if tests.nearly_decides(columns[name])
        ]

    def _group_by_ids(self, names: list[str]) -> None:
        """Group the rows by each of these columns that proves to be an id, such as a patient's."""
        probe = self.probe()
        sample = self.table[names].iloc[self.sample]
        sampled_target = probe.target[self.sample]

        def share_between_neighbours(name: str) -> float:
            """The share of the target's variance that lies between neighbouring values."""
            share, _ = variances_between(sample[name], sampled_target)
            return share

        # Only a few columns without an id's name are probed, so the likeliest go first.
        names.sort(key=lambda name: -share_between_neighbours(name))
        unnamed = [name for name in names if not is_named_as_id(name)]
        for name in [*filter(is_named_as_id, names), *unnamed[:_MOST_UNNAMED_IDS]]:
            groups = group_codes(self.table[name])
            if self.is_held_out is not None:
                shared = np.isin(groups[~self.is_held_out], groups[self.is_held_out])
                if shared.mean() > 0.5:  # so the model is meant for values that it knows
                    self.has_known_ids = True
                    continue
            probe = self.probe()
            if self.groups is None:  # exact duplicates share every value
                probe = replace(probe, groups=equal_rows(probe.features))
            if is_id(name, groups, probe):
                self._group_by(name, groups)
            elif named_like_id(name) and is_plain_id(self.table[name]):  # nothing to learn from it
                self.ids.append(name)

    def _group_by(self, name: str, groups: np.ndarray) -> None:
        """Keep the rows of each value together. Ids that cut across the groups stay categories."""
        joined = joined_groups(self.groups, groups)
        if joined is not None:
            self.groups = joined
            self.id_groups = joined_groups(self.id_groups, groups)
            if named_like_id(name):
                self.ids.append(name)
                self.grouped_by = name
            self._note(f"{name!r} repeats as an id, so its rows stay on one side of every split")
        elif self.grouped_by and named_like_id(name) and self.probe().shared_error(groups):
            raise InputError(
                f"Rows that share a {self.grouped_by!r} are alike, and so are rows that share a "
                f"{name!r}, but no split keeps both apart. With --groups, name the one of which "
                f"the model will meet new values. If neither, pass {self.undo}."
            )

    def _group_duplicates(self) -> None:
        """Group duplicate rows, texts and images, so that no split separates them."""
        for name in self.copies:  # it may be an id, whose values the other features tell apart
            groups = group_codes(self.table[name])
            has_many_repeated_values = 10 <= groups.max() < len(groups) / 3
            if has_many_repeated_values and self.probe().error_saved(groups) > _LEAST_HIDDEN_LEAK:
                self._group_by(name, groups)
        earlier_groups = self.groups
        earlier_count = len(np.unique(self.probe().groups))
        rows = self.probe().features
        for points in [rows, *self.images, *parts_of(self.table[self._features()], self.dates)]:
            exact_only = self.has_known_ids
            for groups in duplicate_groups(points, self.probe(), exact_only, self.is_held_out):
                if points is not rows:  # a text that many rows share is a category
                    groups = group_codes(np.where(group_sizes(groups) > _CROWD, np.nan, groups))
                joined = joined_groups(self.groups, self.probe().splittable(groups))
                if joined is not None:
                    self.groups = joined
                elif points is rows:
                    raise InputError(
                        "Duplicate rows tie most of the groups together, so no split keeps both "
                        f"apart. Remove the duplicates, or pass {self.undo}."
                    )
        count = earlier_count - len(np.unique(self.probe().groups))
        if not count:
            self.groups = earlier_groups
        else:
            self._note(
                f"{count:,} rows ({count / len(self.table):.0%}) are copies or near-duplicates of "
                "others, and stay on their side of every split"
            )

    def _order_by_drift(self) -> None:
        """Order the rows by the time with which the target drifts, if there is one."""
        time = drifting_time(self.table[self._open(only_numbers=True)], self.dates, self.probe())
        if time is None:
            return
        self.ordered_by = str(time.name)
        self.order = time.fillna(time.min() - 1).to_numpy()  # a row with no date is never scored
        last_third = np.sort(self.order)[len(time) * 2 // 3 :]
        if len(np.unique(last_third)) < _FEWEST_LATE_TIMES:
            raise InputError(
                f"The target drifts with {time.name!r}, which has too few dates to score models on "
                "later rows. To score them on new dates, name it as the groups. If new rows will "
                f"have these same dates, pass {self.undo}."
            )
        self._note(f"The target drifts with {time.name!r}, so models are scored only on later rows")

    def _note(self, finding: str) -> None:
        self.notes.append(f"{finding} ({self.undo} undoes that).")
