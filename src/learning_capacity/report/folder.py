"""The report's files. A folder holds the report of one run, and those of its earlier pilots.

A user's own file is never touched.
"""

import base64
import json
import os
import re
import tempfile
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..files import atomic_path, checksum, file_digest, read_json, write_bytes
from ..plots.tables import csv_text
from ..results.result import Result
from ..results.saved import SAVED, SUMMARY, read_saved, saved_text
from .as_json import report_json
from .content import Report
from .figures import render_figures
from .page import render_page

PAGE = "report.html"
COMPARISON = "comparison.csv"
SEGMENTS = ("segments.png", "segments.csv")
PICTURES = ("decision.png", "capacity.png", "scores.png")
FILES = (SUMMARY, SAVED, PAGE, *PICTURES, "curve.csv", "cells.csv", COMPARISON, *SEGMENTS)
EARLIER = "earlier"
_WRITTEN = ".learning-capacity.json"  # the checksums of what was written here
_WRITING_SECONDS = 2
# How each file starts, for a folder that lacks that list.
_OPENINGS = {
    SUMMARY: rb'\{\s*"results": \[\s*\{\s*"model":',
    SAVED: rb'\{"format": \d+, "results": \[\{"name":',
    PAGE: rb"(?s)<!doctype html>.{0,400}<title>Learning capacity: ",
    "curve.csv": rb"model,n,(energy,energy_low,energy_high,capacity|(\w+),\2_low,\2_high)",
    "cells.csv": rb"model,n,nominal_n,bootstrap,fold,block,seed,energy",
    "segments.csv": rb"segment,rows,value,low,high,ahead",
    COMPARISON: rb"model_a,model_b,n,difference,difference_low",
}


def prepare_folder(folder: Path, names: Collection[str], *sources: Path | None) -> None:
    """Refuse a folder where writing these files would fail or destroy something."""
    for path in (folder / name for name in FILES):
        if path.exists() and any(source and path.samefile(source) for source in sources):
            raise InputError(f"The report would overwrite {path}. Choose another --out.")
        if path.name in names and (path.exists() or path.is_symlink()) and not _is_ours(path):
            raise InputError(
                f"The report would overwrite {path}, which is not part of an earlier report, or "
                "has been edited. Move it, or choose another folder."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {folder}: {error.strerror}. Choose another --out."
        ) from None


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with suppress(FileNotFoundError, ValueError):
        return file_digest(path) in read_json(path.with_name(_WRITTEN))
    written = min(own.stat().st_mtime for own in map(path.with_name, FILES) if own.exists())
    if path.stat().st_mtime > written + _WRITING_SECONDS:  # it has been edited since
        return False
    if path.name in _OPENINGS:
        return bool(re.match(_OPENINGS[path.name], path.read_bytes()))
    page = path.with_name(PAGE)  # it holds its pictures
    return _is_ours(page) and base64.b64encode(path.read_bytes()) + b'"' in page.read_bytes()


def with_checks(report: Report, folder: Path) -> Report:
    """Each model is checked against its largest earlier pilot in the folder, if it has one."""
    kept = [own for place in [folder, *folder.glob(f"{EARLIER}/*/")] for own in _held_by(place)]
    checks = {}
    for result in report.results:
        pilots = [own for own in kept if own.name == result.name and _is_pilot_of(result, own)]
        if pilots:
            with suppress(InputError):  # it was measured in another way
                checks[result.name] = result.check(max(pilots, key=lambda own: own.record.rows))
    return replace(report, checks=checks)


def _held_by(folder: Path) -> list[Result]:
    with suppress(InputError):
        return read_saved(folder)
    return []


def _is_pilot_of(result: Result, earlier: Result) -> bool:
    if result.facts and earlier.facts:
        is_same = result.facts.is_about_the_same(earlier.facts)
    else:  # curves that someone else measured
        is_same = (
            result.facts is earlier.facts and earlier.scores["n"].isin(result.scores["n"]).all()
        )
    return bool(is_same) and earlier.record.rows < result.record.rows


def _keep_earlier(report: Report, folder: Path, files: list[Path]) -> None:
    """A pilot's forecast cannot be made again once its table has grown, so its report stays."""
    held, result = _held_by(folder), report.results[0]
    if not (files and held and held[0].record.rows < result.record.rows):
        return
    name = f"{held[0].record.rows:.0f}-rows"
    places = (folder / EARLIER / (name if copy == 1 else f"{name}-{copy}") for copy in count(1))
    place = next(place for place in places if not place.exists())
    prepare_folder(place, ())
    for path in files:
        write_bytes(place / path.name, path.read_bytes())


def write_folder(report: Report, folder: Path, source: Path | None = None) -> Path:
    """Replace the earlier report, whatever table it was about, and return the page's path.

    Every file is written in full before any takes its place, so a full disk costs nothing.
    """
    figures = render_figures(report)
    texts = {SUMMARY: f"{report_json(report)}\n", PAGE: render_page(report, figures)}
    texts |= {name: csv_text(table, float_format=None) for name, table in _tables(report).items()}
    texts[SAVED] = saved_text([*report.results])  # last, to hold every metric that the rest shows
    contents = figures | {name: text.encode(errors="replace") for name, text in texts.items()}
    prepare_folder(folder, contents, source)
    earlier = [folder / name for name in FILES if _is_ours(folder / name)]
    _keep_earlier(report, folder, earlier)
    both = [*map(file_digest, earlier), *map(checksum, contents.values())]
    with ExitStack() as renames:
        for name, content in contents.items():
            with renames.enter_context(atomic_path(folder / name)).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # some disks say only now that they are full
        write_bytes(folder / _WRITTEN, json.dumps(both).encode())
    for path in earlier:
        if path.name not in contents:
            path.unlink()
    return folder / PAGE


def _tables(report: Report) -> dict[str, pd.DataFrame]:
    def stacked(parts: dict, labels: list[str]) -> pd.DataFrame:
        return pd.concat(parts, names=labels).reset_index(labels)

    tables = {"curve.csv": stacked({r.name: report.curve(r) for r in report.results}, ["model"])}
    if report.results[0].record.protocol:
        tables["cells.csv"] = stacked({r.name: r.cells for r in report.results}, ["model"])
    if report.segments:
        tables["segments.csv"] = report.segments.table
    if report.comparisons:
        in_loss = report.has_loss and report.lead != "log_loss"
        parts = {
            c.names: c.curve
            for c in (report.compared("log_loss") if in_loss else report.comparisons)
        }
        for own in report.comparisons if in_loss else ():
            named = own.curve.set_index("n").add_prefix(f"{report.lead}_")
            parts[own.names] = parts[own.names].join(named, on="n")
        tables[COMPARISON] = stacked(parts, ["model_a", "model_b"])
    return tables
