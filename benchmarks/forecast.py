"""The forecast against its trend and the simple laws on published curves.

Run `python -m benchmarks.forecast`. Each curve is forecast by the networks whose training left out
its dataset.
"""

import pandas as pd

from benchmarks import published_curves
from benchmarks.pilots.measured import blind_to
from benchmarks.printing import show
from benchmarks.published_curves import Task, cut, score
from benchmarks.simple_laws import SIMPLE_LAWS
from learning_capacity.estimate.forecast.forecaster import Forecast
from learning_capacity.estimate.forecast.hints import Hints

# A fine-tuning curve is cut at each of these shares of its largest size.
FINE_TUNING_ENDS = (1, 1 / 4, 1 / 16)


def blind_forecasts(curves: pd.DataFrame, tasks: list[Task], family: str = "") -> list[Forecast]:
    folds = published_curves.folds(curves)
    hints = Hints(family)
    return [task.forecast(hints=hints, networks=blind_to(folds[task.dataset])) for task in tasks]


def compare(curves: pd.DataFrame, tasks: list[Task], family: str = "") -> pd.DataFrame:
    """Score each method on the tasks. A simple law has no interval."""
    scores = {
        "the forecast": score(tasks, blind_forecasts(curves, tasks, family)),
        "its trend alone": score(tasks, [task.forecast(is_corrected=False) for task in tasks]),
    }
    for name, predict in SIMPLE_LAWS.items():
        values = [predict(task) for task in tasks]
        of_law = score(tasks, [Forecast(value, value, value) for value in values])
        scores[name] = {key: of_law[key] for key in ("median error", "mean error", "too little")}
    return pd.DataFrame(scores).T


def main() -> None:
    losses = published_curves.lcdb_losses()
    settings = published_curves.settings(losses)
    scores = {
        name: score(tasks, blind_forecasts(losses, tasks)) for name, tasks in settings.items()
    }
    show("LCDB's log-losses", scores)
    show("LCDB's log-losses at 4x", compare(losses, settings["4x"]))

    errors = published_curves.lcdb_errors()
    show("LCDB 1.1's errors at 4x", compare(errors, cut(errors, fewest_points=6), "count"))

    fine_tuning = published_curves.fine_tuning()
    for horizon in (4, 16):
        tasks = [task for end in FINE_TUNING_ENDS for task in cut(fine_tuning, horizon, end=end)]
        show(f"Fine-tuning at {horizon}x", compare(fine_tuning, tasks))

    medical = published_curves.medical()
    show("Medical images at 4x", compare(medical, cut(medical), "rank"))


if __name__ == "__main__":
    main()
