"""The sigmoid (Eq. 16), the polynomial, the regime and the advice for an experiment's curves."""

from pathlib import Path

from ...files import digest, read_json, write_json
from ...results.fits import Fits
from ...results.record import CurveRecord
from ...results.result import Result
from ...settings import Json
from ...store.source_files import own_code
from ...store.typed_json import as_plain, typed


def fit_capacity(energy: Path, goal: float | None, threshold: float | None, fits: Path) -> None:
    """Fits that the file already holds of the same numbers, by the same code, are kept."""
    earlier = filter(None, read_json(fits) if fits.exists() else [])
    known = {one.get("made_from"): one for one in earlier}

    def fitted(entry: Json) -> Json:
        record = typed(CurveRecord, entry)
        key = digest([as_plain(record), goal, threshold, own_code("results/fits.py")])
        if key in known:
            return known[key]
        return as_plain(Fits.of(Result("", [], record, goal, threshold))) | {"made_from": key}

    write_json(fits, [fitted(one) if one["status"] == "ok" else None for one in read_json(energy)])
