"""The sigmoid (Eq. 16), the polynomial, the regime and the advice for an experiment's curves."""

from pathlib import Path

from ...files import read_json, write_json
from ...results.fits import Fits
from ...results.record import CurveRecord
from ...results.result import Result
from ...store.typed_json import as_plain, typed


def fit_capacity(energy: Path, goal: float | None, threshold: float | None, fits: Path) -> None:
    found = [
        Fits.of(Result("", [], typed(CurveRecord, curve), goal, threshold))
        if curve["status"] == "ok"
        else None
        for curve in read_json(energy)
    ]
    write_json(fits, as_plain(found))
