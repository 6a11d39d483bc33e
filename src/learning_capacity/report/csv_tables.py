"""The tables that a report's folder holds as CSV files."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from .content import ReportContent

COMPARISON = "comparison.csv"


def csv_tables(report: ReportContent) -> dict[str, pd.DataFrame]:
    """Return each table under its file's name."""
    results = report.results
    curves = {name: report.curve(result) for name, result in results.items()}
    tables = {"curve.csv": _stacked(curves, ["model"])}
    if report.task:
        cells = {name: result.cells for name, result in results.items()}
        tables["cells.csv"] = _stacked(cells, ["model"])
    if report.segments:
        tables["segments.csv"] = report.segments.table
    if report.comparisons:
        tables[COMPARISON] = _stacked(_differences(report), ["model_a", "model_b"])
    return tables


def _differences(report: ReportContent) -> dict[tuple[str, str], pd.DataFrame]:
    """For each pair of models, tabulate the difference in the loss and in the leading metric."""
    in_lead = {comparison.names: comparison.curve for comparison in report.comparisons}
    if report.lead == "log_loss" or not report.has_loss:
        return in_lead
    tables = {}
    for in_loss in report.compared("log_loss"):
        lead_columns = in_lead[in_loss.names].set_index("n").add_prefix(f"{report.lead}_")
        tables[in_loss.names] = in_loss.curve.join(lead_columns, on="n")
    return tables


def _stacked(tables: Mapping[Any, pd.DataFrame], key_columns: list[str]) -> pd.DataFrame:
    """Put tables one under another, with their keys in the first columns."""
    return pd.concat(tables, names=key_columns).reset_index(key_columns)
