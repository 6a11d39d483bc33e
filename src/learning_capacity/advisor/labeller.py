"""The part of `advise` that is about labels: which rows to label next, and which to check.

*Chosen* rows are those that a model picked for labelling, and *suspects* are rows whose label the
models dispute. The *memory* is what the report's folder keeps of both between runs. It knows a row
by its *key*, a hash of its features. `first_y` holds the labels from before any correction.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..advice.case import Decision
from ..advice.phrases import about, the_goal
from ..data.dataset import Dataset
from ..errors import InputError
from ..estimate.first_labels import with_first_labels, with_labels
from ..labelling.corrections import Corrections
from ..labelling.folds import reserved_rows, testing_on_random_rows, without_chosen_rows
from ..labelling.lists import TO_CHECK, Lists
from ..labelling.memory import Memory, as_suspects, corrected_rows, rows_of
from ..labelling.suspects import mean_probabilities, suspects
from ..labelling.worth import rows_worth
from ..report.public import Report
from ..results.result import Result
from ..stats.interval import Interval
from ..tables.cell_text import name_key
from ..tables.chosen_rows import CHOSEN_BY, MODEL, RANDOM
from ..tables.user_table import UserTable
from ..wording import figure
from .rounds import ChosenRows, NextRound

_MOST_HASHED_COLUMNS = 64

# Measures the model of this name again, on the same features but other splits or labels.
Remeasure = Callable[[str, Callable[[Dataset], Dataset]], Result]


@dataclass(frozen=True, eq=False)
class Labeller:
    """`folder` is that of the report, which remembers the earlier lists."""

    table: UserTable
    folder: Path | None
    # The table's rows that the dataset has.
    rows: np.ndarray

    def prepared(self, data: Dataset, replicates: int | None, seed: int) -> Dataset:
        """Keep chosen rows out of the test sets, and score corrected rows by their first labels."""
        if self._is_chosen.any():
            data = testing_on_random_rows(
                data, self._is_chosen, self._is_reserved(data), replicates, seed
            )
            data.split_notes.append(
                f"{self._is_chosen.sum():,} rows were chosen by a model. They are trained on, and "
                "never scored."
            )
        first_y = self._first_y(data)
        if (first_y != data.y).any():
            data.first_y = first_y
            data.split_notes.append(
                f"{np.sum(first_y != data.y):,} suspect labels were corrected. Models are scored "
                "against the old labels, or the check would flatter them."
            )
        return data

    def for_measuring(self, data: Dataset) -> Dataset:
        """Return a `prepared` dataset with only as many corrections as do not flatter the score."""
        if data.first_y is None:
            return data
        counted_rows = self._corrected_rows[self._corrections.is_counted]
        y = data.first_y.copy()
        y[counted_rows] = data.y[counted_rows]
        return with_labels(data, y)

    def with_lists(
        self, report: Report, data: Dataset, remeasure: Remeasure, next_round: NextRound
    ) -> Report:
        """Add the lists to a report, with what the earlier ones have been worth.

        `data` has all the corrections. `remeasure` gives a model's result without the chosen rows
        or the corrections, to compare with.
        """
        chosen_rows = ChosenRows(int(self._is_chosen.sum()), data.rows_in_hand, None)
        if self._is_chosen.any():
            worth = _worth(report, remeasure, lambda d: without_chosen_rows(d, self._is_chosen))
            chosen_rows = replace(chosen_rows, worth=worth)
        row_worth = chosen_rows.row_worth(has_pool=next_round.pool is not None)
        report = replace(report, prices=replace(report.prices, row_worth=row_worth))

        lists = self._about_the_labels(report, data, remeasure)
        decision = lists.overruling or report.decision
        to_label, remark, chosen_keys = next_round.pick(
            decision, chosen_rows, self._memory, hidden_rows=partial(self._hidden_rows, data)
        )
        memory = lists.memory or self._memory
        memory = replace(memory, chosen=sorted({*memory.chosen, *chosen_keys}))
        _, to_check_separator = lists.separators
        lists = replace(
            lists,
            to_label=to_label,
            separators=(next_round.separator, to_check_separator),
            memory=memory if memory.chosen or memory.checked or memory.listed else None,
            remarks=(*lists.remarks, chosen_rows.finding, remark),
        )
        return replace(report, lists=lists)

    @cached_property
    def _memory(self) -> Memory:
        """The folder's memory, brought up to date with the checks that the labels now show."""
        memory = Memory.read(self.folder, self.table.target_name or "", self.table.features)
        if not memory.listed:
            return memory
        return memory.after_checks(memory.keys_of(self.table.features)[self.rows], self._labels)

    @cached_property
    def _keys(self) -> np.ndarray:
        return self._memory.keys_of(self.table.features)[self.rows]

    @cached_property
    def _labels(self) -> np.ndarray:
        """The labels as text, in which 1 and 1.0 are alike."""
        y = self.table.y
        return (y.astype(float) if y.dtype.kind in "iuf" else y).to_numpy().astype(str)[self.rows]

    @cached_property
    def _is_chosen(self) -> np.ndarray:
        """Where the column chosen_by was lost, as in a folder of images, the memory stands in."""
        if self.table.chosen_by is not None:
            is_chosen = self.table.chosen_by[self.rows] == MODEL
        elif self._memory.chosen:
            is_chosen = np.isin(self._keys, self._memory.chosen)
        else:
            is_chosen = np.zeros(len(self.rows), bool)
        is_chosen[len(is_chosen) - self.table.test_rows :] = False  # the user's test rows come last
        return is_chosen

    def _is_reserved(self, data: Dataset) -> np.ndarray:
        """Return a mask of the random rows that are kept for scoring.

        It is drawn from a hash of the file's cells, without those that change as rows are labelled.
        """
        assert self.table.reading
        cells = self.table.reading.grid.cells.iloc[self.rows]
        left_out = (name_key(self.table.target_name or ""), name_key(CHOSEN_BY))
        names = [name for name in cells if name_key(name) not in left_out]
        cells = cells[names[:_MOST_HASHED_COLUMNS]].copy()
        image_columns = self.table.images.keys() & set(cells)
        for name in image_columns:  # an image may move to its class's folder
            cells[name] = [Path(path).name for path in cells[name]]
        marks = self.table.chosen_by
        is_later_random = (
            np.zeros(len(cells), bool) if marks is None else marks[self.rows] == RANDOM
        )
        return reserved_rows(cells, is_later_random, data.groups)

    def _hidden_rows(self, data: Dataset) -> np.ndarray:
        """Return a mask of the rows that the model which chooses must not see."""
        if data.test_rows:
            return np.arange(len(data)) >= data.rows_in_hand
        return self._is_reserved(data) & ~self._is_chosen

    @cached_property
    def _corrected_rows(self) -> np.ndarray:
        """For each checked suspect, its row if its label has changed, and else -1."""
        if not self._memory.checked:
            return np.empty(0, int)
        return corrected_rows(self._memory.checked, self._keys, self._labels)

    @property
    def _corrections(self) -> Corrections:
        return Corrections(self._corrected_rows >= 0)

    def _first_y(self, data: Dataset) -> np.ndarray:
        """Return the class codes as they were before the user corrected any suspect."""
        first_y = data.y.copy()
        code_of = dict(zip(self._labels, data.y, strict=True)) if self._memory.checked else {}
        for suspect, row in zip(self._memory.checked, self._corrected_rows, strict=True):
            if row >= 0 and suspect.label in code_of:  # a misspelt class may be gone
                first_y[row] = code_of[suspect.label]
        return first_y

    def _about_the_labels(self, report: Report, data: Dataset, remeasure: Remeasure) -> Lists:
        """List the suspects, and say what the earlier ones came to."""
        probabilities = mean_probabilities(list(report.results.values()), data.y)
        if probabilities is None:
            return Lists(memory=self._memory)
        is_checked = np.zeros(len(data), bool)
        if self._memory.checked:
            checked_rows = rows_of(self._memory.checked, self._keys)
            is_checked[checked_rows[checked_rows >= 0]] = True
        listed = suspects(probabilities[~is_checked[probabilities.index]], data.y)
        assert self.table.reading
        lists = Lists(
            to_check=self._as_given(listed, data),
            separators=(",", self.table.reading.given.grid.separator or ","),
            memory=replace(
                self._memory, listed=as_suspects(listed.index, self._keys, self._labels)
            ),
        )
        if data.first_y is None:
            return lists

        corrections = self._corrections
        worth = _worth(report, remeasure, with_first_labels)
        of_chosen = mean_probabilities([report.chosen], data.y)
        if of_chosen is not None:
            probabilities = of_chosen
        low, high = corrections.true_accuracy(probabilities, data.y, is_checked)
        remarks = (
            corrections.finding(worth),
            corrections.price(worth),
            f"Against true labels, the accuracy should be {figure(low)} to {figure(high)}.",
        )
        overruling = _after_corrections(report, low, corrections.next_check(worth, len(listed)))
        return replace(lists, true_accuracy=(low, high), remarks=remarks, overruling=overruling)

    def _as_given(self, listed: pd.DataFrame, data: Dataset) -> pd.DataFrame:
        """Return the suspects in the user's own columns, with the suggestion beside them."""
        assert self.table.reading
        rows = self.table.reading.rows_as_given(self.rows[listed.index])
        label_of = dict(zip(data.y, self.table.target[self.rows], strict=True))
        suggested: Any = [label_of[code] for code in listed["suggested"]]
        labels = rows.get(self.table.target_name)
        if labels is not None and labels.dtype.kind in "iuf":  # as the user's own labels are
            suggested = pd.to_numeric(suggested)
        rows.insert(rows.shape[1], "suggested_label", suggested, allow_duplicates=True)
        probability = listed["probability"].round(4).to_numpy()
        rows.insert(rows.shape[1], "probability_of_label", probability, allow_duplicates=True)
        return rows


def _worth(
    report: Report, remeasure: Remeasure, undo: Callable[[Dataset], Dataset]
) -> Interval | None:
    """Return what something was worth in random rows, by measuring the best model without it."""
    best = report.ranking.best
    with suppress(InputError):  # too few rows may be left for a curve
        return rows_worth(best, remeasure(best.name, undo))
    return None


def _after_corrections(report: Report, least_accuracy: float, next_check: int) -> Decision | None:
    """Return a decision that the corrections force, if they do.

    `least_accuracy` is the lower bound on the accuracy against true labels, and `next_check` the
    number of suspects that are worth checking before rows are bought.
    """
    case = report.ranking.case
    decision = report.decision
    if decision.action == "goal met":
        return None
    if case.curve.name == "accuracy" and case.goal is not None and least_accuracy >= case.goal:
        headline = f"The goal is met on true labels: you need no more rows for {the_goal(case)}."
        return case.decided(
            "goal met",
            headline,
            "The table and the picture score against the old labels, whose errors hold the "
            f"accuracy at {about(case.curve, case.curve.present)}.",
            "Once all the labels are checked, measure in a new report folder.",
        )
    if next_check:
        headline = f"Check the first {next_check:,} labels in {TO_CHECK} before you buy rows."
        return case.decided("cannot tell", headline)
    return None
