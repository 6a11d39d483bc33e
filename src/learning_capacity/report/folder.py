"""The report's files. A folder holds the report of one run, and those of its earlier pilots.

A user's own file is never overwritten or deleted.

A *pilot* is an earlier run on fewer rows, whose forecast a later run can check.
"""

import base64
import json
import math
import os
import re
import tempfile
from collections.abc import Collection, Iterable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from ..errors import InputError
from ..files import atomic_path, checksum, file_digest, read_json, write_bytes
from ..labelling import memory
from ..labelling.lists import TO_CHECK, TO_LABEL
from ..plots.tables import csv_text
from ..results.check import Check
from ..results.result import Result
from ..results.saved import SAVED, SUMMARY, read_saved, saved_text
from .as_json import report_json
from .content import ReportContent
from .csv_tables import COMPARISON, csv_tables
from .figures import render_figures
from .page import render_page

PAGE = "report.html"
SEGMENT_FILES = ("segments.png", "segments.csv")
PLOTS = ("decision.png", "capacity.png", "scores.png")
CURVE_FILES = (SUMMARY, SAVED, PAGE, *PLOTS, "curve.csv", "cells.csv", COMPARISON, *SEGMENT_FILES)
# A scaling law's report has these beside its summary.
LAW_PLOT = "law.png"
PLAN_PLOT = "plan.png"
CAPACITIES = "capacities.csv"
# Users fill these in.
LISTS = (TO_LABEL, TO_CHECK)
FILES = (*CURVE_FILES, LAW_PLOT, PLAN_PLOT, CAPACITIES, *LISTS, memory.FILE)
EARLIER = "earlier"
# Lists the checksums of what was written into the folder.
_MANIFEST = ".learning-capacity.json"

# The first two releases wrote no manifest. Their files are known by how they start,
_OPENINGS = {
    SUMMARY: rb'\{\s*"results": \[\s*\{\s*"model":',
    SAVED: rb'\{"format": \d+, "results": \[\{"name":',
    PAGE: rb"(?s)<!doctype html>.{0,400}<title>Learning capacity: ",
    "curve.csv": rb"model,n,(energy,energy_low,energy_high,capacity|(\w+),\2_low,\2_high)",
    "cells.csv": rb"model,n,nominal_n,bootstrap,fold,block,seed,energy",
    "segments.csv": rb"segment,rows,value,low,high,ahead",
    COMPARISON: rb"model_a,model_b,n,difference,difference_low",
}
# and by having been written within so many seconds of each other.
_WRITING_SECONDS = 2


def files_to_write(has_comparison: bool, has_segments: bool) -> list[str]:
    """Name the files that a report may have."""
    names = list(CURVE_FILES)
    if not has_comparison:
        names.remove(COMPARISON)
    if not has_segments:
        names = [name for name in names if name not in SEGMENT_FILES]
    return names


def check_folder(folder: Path, names: Collection[str], input_files: Iterable[Path] = ()) -> None:
    """Create a folder, or refuse it if writing these files would fail or destroy something."""
    for name in FILES:
        path = folder / name
        if path.exists() and any(file.exists() and path.samefile(file) for file in input_files):
            raise InputError(f"The report would overwrite {path}. Choose another --out.")
        if name in names and os.path.lexists(path) and not _is_ours(path):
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


def write_folder(report: ReportContent, folder: Path) -> Path:
    """Replace the earlier report, whatever table it was about, and return the page's path."""
    write_files(folder, _render(report), report.input_files, report.first.record.rows)
    return folder / PAGE


def write_files(
    folder: Path, contents: dict[str, bytes], input_files: Iterable[Path], rows: float = math.inf
) -> None:
    """Replace the earlier report by these files. One on fewer `rows` is archived first.

    Every file is written in full before any takes its place, so a full disk costs nothing.
    """
    check_folder(folder, contents.keys() - LISTS, input_files)
    for name in contents.keys() & LISTS:
        _set_aside_if_edited(folder / name)
    old_files = [folder / name for name in FILES if _is_ours(folder / name)]
    _archive_pilot(rows, folder, old_files)

    # Until the last file is renamed, the folder holds some of each report.
    checksums = [*map(file_digest, old_files), *map(checksum, contents.values())]
    with ExitStack() as renames:
        for name, content in contents.items():
            partial = renames.enter_context(atomic_path(folder / name))
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())  # some disks say only now that they are full
        write_bytes(folder / _MANIFEST, json.dumps(checksums).encode())
    for path in old_files:
        if path.name not in contents:
            path.unlink()


def earlier_checks(report: ReportContent, folder: Path) -> dict[str, Check]:
    """Check each model against the forecast of its largest pilot in the folder, if it has one."""
    saved = _saved_results(folder)
    for archive in folder.glob(f"{EARLIER}/*/"):
        saved += _saved_results(archive)
    checks = {}
    for name, result in report.results.items():
        pilots = [earlier for earlier in saved if _is_pilot_of(result, earlier)]
        if pilots:
            with suppress(InputError):  # it was measured in another way
                checks[name] = result.check(max(pilots, key=lambda pilot: pilot.record.rows))
    return checks


def _render(report: ReportContent) -> dict[str, bytes]:
    """Return the content of each file."""
    figures = render_figures(report)
    texts = {SUMMARY: f"{report_json(report)}\n", PAGE: render_page(report, figures)}
    for name, table in csv_tables(report).items():
        texts[name] = csv_text(table, float_format=None)
    texts[SAVED] = saved_text(report.results.values())  # last, to hold every metric that is shown
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    return figures | files | report.lists.files()


def _set_aside_if_edited(path: Path) -> None:
    """Rename a list that the user has worked in, as to_label.csv to to_label-1.csv."""
    if os.path.lexists(path) and not _is_ours(path):
        numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(1))
        path.rename(next(other for other in numbered if not os.path.lexists(other)))


def _is_ours(path: Path) -> bool:
    """Whether a report wrote this file, and nobody has edited it since."""
    if path.is_symlink() or not path.is_file():
        return False
    with suppress(FileNotFoundError, ValueError):
        return file_digest(path) in read_json(path.with_name(_MANIFEST))

    # There is no manifest to read, so the file may be of one of the first two releases.
    siblings = [path.with_name(name) for name in FILES]
    first_written = min(file.stat().st_mtime for file in siblings if file.exists())
    if path.stat().st_mtime > first_written + _WRITING_SECONDS:
        return False
    if path.name in _OPENINGS:
        return bool(re.match(_OPENINGS[path.name], path.read_bytes()))
    page = path.with_name(PAGE)  # it embeds its plots
    return _is_ours(page) and base64.b64encode(path.read_bytes()) + b'"' in page.read_bytes()


def _saved_results(folder: Path) -> list[Result]:
    """Return the results that a folder holds, or none if it has no readable report."""
    try:
        return read_saved(folder)
    except InputError:
        return []


def _is_pilot_of(result: Result, earlier: Result) -> bool:
    """Whether the earlier result is of the same model and problem, on fewer rows."""
    if earlier.name != result.name or earlier.record.rows >= result.record.rows:
        return False
    if result.facts and earlier.facts:
        return result.facts.is_same_problem(earlier.facts)
    # Someone else's curves name no target or columns, so the later must have the earlier's sizes.
    are_given_curves = result.facts is None and earlier.facts is None
    return are_given_curves and bool(earlier.scores["n"].isin(result.scores["n"]).all())


def _archive_pilot(rows: float, folder: Path, old_files: list[Path]) -> None:
    """Keep the report of a run with fewer rows, whose forecast cannot be made again.

    It is copied under a temporary name and then renamed, so that no half of one is left.
    """
    saved = _saved_results(folder)
    if not (old_files and saved and saved[0].record.rows < rows):
        return
    name = f"{saved[0].record.rows:.0f}-rows"
    archive = folder / EARLIER / name
    number = 1
    while archive.exists():
        if all(_have_same_bytes(path, archive / path.name) for path in old_files):
            return  # a run that failed later has archived it
        number += 1
        archive = archive.with_name(f"{name}-{number}")

    check_folder(archive.parent, ())
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as temporary:
        copy = Path(temporary, name)
        for path in old_files:
            write_bytes(copy / path.name, path.read_bytes())
        copy.rename(archive)


def _have_same_bytes(path: Path, other: Path) -> bool:
    return other.is_file() and path.read_bytes() == other.read_bytes()
