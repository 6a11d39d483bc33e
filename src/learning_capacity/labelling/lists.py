"""The two lists that a user works through, and what they add to the decision."""

from dataclasses import dataclass, replace

import pandas as pd

from ..advice.case import Decision
from ..plots.tables import csv_text
from ..wording import money
from .memory import FILE, Memory

TO_LABEL = "to_label.csv"
TO_CHECK = "to_check.csv"


@dataclass(frozen=True, eq=False, kw_only=True)
class Lists:
    """The unlabelled rows to label next, and the labelled ones whose labels look wrong."""

    to_label: pd.DataFrame | None = None
    to_check: pd.DataFrame | None = None
    # Each list is written with the separator of the file that its rows come from.
    separators: tuple[str, str] = (",", ",")
    memory: Memory | None = None
    # After corrections, bounds on the accuracy against true labels.
    true_accuracy: tuple[float, float] | None = None
    # Sentences for the decision's end.
    remarks: tuple[str, ...] = ()
    # A decision that takes the place of the one about rows.
    overruling: Decision | None = None

    @property
    def meets_goal_on_true_labels(self) -> bool:
        """Whether only the labels that were found wrong keep the measured score from the goal."""
        return self.overruling is not None and self.overruling.action == "goal met"

    def decision_after(self, decision: Decision, cost_per_row: float | None) -> Decision:
        """Turn a purchase into its first round, and add the remarks."""
        decision = self.overruling or decision
        if self.to_label is None:
            return decision.with_reasons(*self.remarks)
        count = len(self.to_label)
        if decision.action != "buy":
            return decision.with_reasons(
                f"{TO_LABEL} has the {count:,} rows that you asked for.", *self.remarks
            )
        cost = None if cost_per_row is None else count * cost_per_row
        price = "" if cost is None else f" (cost: {money(cost)})"
        return replace(
            decision,
            rows=count,
            cost=cost,
            headline=f"Label the {count:,} rows in {TO_LABEL}{price}, and then measure again.",
            reasons=("Add them to your table, with their column chosen_by.",),
        ).with_reasons(
            _in_rounds(decision, count),
            *decision.reasons,
            *self.remarks,
            "Stop once the decision is no longer to label more.",
        )

    def files(self) -> dict[str, bytes]:
        """Return the content of each file for the report's folder."""
        texts = {}
        tables = {TO_LABEL: self.to_label, TO_CHECK: self.to_check}
        for (name, table), separator in zip(tables.items(), self.separators, strict=True):
            if table is not None:
                has_data_in_index = any(level is not None for level in table.index.names)
                rows = table.reset_index(allow_duplicates=True) if has_data_in_index else table
                texts[name] = csv_text(rows, float_format=None, separator=separator)
        if self.memory:
            texts[FILE] = self.memory.as_text()
        return {name: text.encode(errors="replace") for name, text in texts.items()}


def _in_rounds(purchase: Decision, round_size: int) -> str:
    """Say that a round is part of a larger purchase, if it is."""
    if purchase.rows <= round_size:
        return ""
    price = "" if purchase.cost is None else f" (cost: {money(purchase.cost)})"
    return f"They are one round of a purchase of up to {purchase.rows:,} rows{price}."
