"""The report's files. A folder holds the report of one run, and never parts of two."""

import tempfile
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..files import atomic_path
from ..plots.tables import write_csv
from .content import Report
from .figures import render_figures
from .page import render_page

PAGE = "report.html"
JSON = "result.json"
FILES = (JSON, PAGE, "capacity.png", "scores.png", "curve.csv", "cells.csv", "comparison.csv")


def prepare_folder(folder: Path, source: Path | None = None) -> None:
    """Refuse, before any training, a folder where writing would fail or destroy something."""
    present = [folder / name for name in FILES if (folder / name).is_file()]
    if source and any(path.samefile(source) for path in present):
        raise InputError(f"The report would overwrite {source}. Choose another --out.")
    if present and not _holds_a_report(folder):
        raise InputError(
            f"The report would overwrite {present[0]}, which is not part of an earlier report. "
            "Choose another --out."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {folder}: {error.strerror}. Choose another --out."
        ) from None


def _holds_a_report(folder: Path) -> bool:
    """Any of its parts shows that, so that deleting one does not disown the rest."""
    signs = {JSON: b'"regime":', PAGE: b"learning-capacity ", "curve.csv": b"capacity_low"}
    marked = (
        sign in (folder / n).read_bytes() for n, sign in signs.items() if (folder / n).is_file()
    )
    return any(folder.glob("store/**/format-*")) or any(marked)


def write_folder(report: Report, folder: Path) -> Path:
    """Replace the earlier report, whatever table it was about, and return the page's path."""
    figures = render_figures(report)
    page = render_page(report, figures)
    contents = {JSON: f"{report.to_json()}\n".encode(), PAGE: page.encode(errors="replace")}
    tables = _tables(report)
    for name in FILES[1:]:  # the JSON stays meanwhile, as a sign that the folder is a report's
        (folder / name).unlink(missing_ok=True)
    for name, content in (contents | figures).items():
        with atomic_path(folder / name) as partial:
            partial.write_bytes(content)
    for name, table in tables.items():
        with atomic_path(folder / name) as partial:
            write_csv(table, partial, float_format=None)
    return folder / PAGE


def _tables(report: Report) -> dict[str, pd.DataFrame]:
    def stacked(parts: dict, labels: list[str]) -> pd.DataFrame:
        return pd.concat(parts, names=labels).reset_index(labels)

    tables = {"curve.csv": stacked({r.name: report.curve(r) for r in report.results}, ["model"])}
    if report.data is not None:
        tables["cells.csv"] = stacked({r.name: r.cells for r in report.results}, ["model"])
    if report.comparisons:
        in_loss = report.has_loss and report.lead != "log_loss"
        parts = {
            c.names: c.curve
            for c in (report.compared("log_loss") if in_loss else report.comparisons)
        }
        for own in report.comparisons if in_loss else ():
            named = own.curve.set_index("n").add_prefix(f"{report.lead}_")
            parts[own.names] = parts[own.names].join(named, on="n")
        tables["comparison.csv"] = stacked(parts, ["model_a", "model_b"])
    return tables
