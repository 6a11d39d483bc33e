"""The options that several commands share."""

import re
from typing import Annotated

import typer

_SECONDS_PER_UNIT = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def seconds(text: str) -> float:
    """Parse a duration such as 90s, 10m or 2h."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|)", text.strip().lower())
    if not match or not float(match[1]):
        raise typer.BadParameter(f"{text!r} is not a time. Write it as 90s, 10m or 2h.")
    return float(match[1]) * _SECONDS_PER_UNIT[match[2]]


Metric = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The metric to give the advice in: log_loss, calibrated_loss, brier, accuracy, "
        "error_rate, balanced_accuracy, f1, recall, precision, mcc, roc_auc, average_precision, "
        "rmse, mae, mape or r2. estimate also takes the name of any scikit-learn scorer.",
    ),
]
Goal = Annotated[
    float | None,
    typer.Option(metavar="VALUE", help="The value of the metric that you want to reach."),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        metavar="GAIN",
        help="The least gain in the metric that is worth doubling the data for.  "
        "[default: 3% of the way to its best value]",
    ),
]
Forecast = Annotated[
    list[float] | None,
    typer.Option(
        metavar="N",
        help="Forecast the metric with N rows. Can be repeated.  [default: 2 and 4 times the rows]",
    ),
]
CostPerRow = Annotated[
    float | None, typer.Option(metavar="AMOUNT", help="What one more row costs, in any currency.")
]
MaxCost = Annotated[
    float | None, typer.Option(metavar="AMOUNT", help="The most to spend on new rows.")
]
GoalValue = Annotated[
    float | None,
    typer.Option(
        metavar="AMOUNT",
        help="What reaching the goal is worth, in the same currency. The plan then has the highest "
        "expected gain.",
    ),
]
Details = Annotated[
    bool, typer.Option("--details", help="Also print each model's learning curve and the plan.")
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The file's encoding, such as cp1250.  [default: detected]"),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the text.")]
