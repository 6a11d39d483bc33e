"""What rows cost, and what the goal is worth."""

import math
from dataclasses import dataclass
from numbers import Real

from ..errors import InputError


@dataclass(frozen=True)
class Prices:
    """Amounts in any one currency. Each may be unknown."""

    cost_per_row: float | None = None
    # The most to spend on new rows.
    max_cost: float | None = None
    # What reaching the goal is worth.
    goal_value: float | None = None
    # How many of the rows in hand a new row is worth. It is more where a model chooses well.
    row_worth: float = 1.0

    def __post_init__(self) -> None:
        if self.cost_per_row is not None and not _is_between(0, self.cost_per_row, math.inf):
            raise InputError(
                f"The cost per row must be a number above 0, not {self.cost_per_row!r}."
            )
        if self.max_cost is not None:
            if not (isinstance(self.max_cost, Real) and self.max_cost >= 0):
                raise InputError(
                    f"The most to spend must be a number, 0 or more, not {self.max_cost!r}."
                )
            if self.cost_per_row is None:
                raise InputError("A limit on the cost needs the cost per row. Give both.")
        if self.goal_value is not None:
            if not _is_between(0, self.goal_value, math.inf):
                raise InputError(
                    f"The goal's value must be a number above 0, not {self.goal_value!r}."
                )
            if self.cost_per_row is None:
                raise InputError("The goal's value needs the cost per row. Give both.")

    @property
    def affordable_rows(self) -> float:
        """The most new rows that the money buys."""
        if self.cost_per_row is None or self.max_cost in (None, math.inf):
            return math.inf
        assert self.max_cost is not None
        return math.floor(self.max_cost / self.cost_per_row * (1 + 1e-12))  # 0.3 / 0.1 is under 3

    def cost_of(self, rows: float) -> float | None:
        """Return the price of so many new rows, if it is known."""
        return None if self.cost_per_row is None else rows * self.cost_per_row

    def check_has_goal(self, goal: float | None) -> None:
        """Refuse a value for a goal that was not given."""
        if self.goal_value is not None and goal is None:
            raise InputError("The goal's value needs a goal. Give both.")


def _is_between(low: float, amount: object, high: float) -> bool:
    return isinstance(amount, Real) and low < float(amount) < high
