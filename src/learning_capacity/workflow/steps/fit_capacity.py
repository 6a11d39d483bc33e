"""The step that fits the sigmoid (Eq. 16) and the polynomial, and finds the regime and advice.

Both fit the held-out loss against the size, which energy.json holds. The regime is the trend of the
learning capacity: growing, flat, falling or undetermined.
"""

from pathlib import Path

from ...files import digest, read_json, write_json
from ...results.fits import Fits
from ...results.record import CurveRecord
from ...results.result import Result
from ...settings import Json
from ...store.typed_json import as_plain, typed
from ..code_digest import code_digest
from ..config.curves import Fitting
from ..record.folder import reading


def fit_capacity(folder: Path, fitting: Fitting) -> list[Path]:
    """Write fits.json beside an experiment's energy.json, with an entry for each curve.

    A fit that the file already holds, of the same numbers by the same code, is kept as it is.
    """
    energy_path = folder / "energy.json"
    fits_path = folder / "fits.json"
    with reading(energy_path):
        curves = [
            typed(CurveRecord, entry) if entry["status"] == "ok" else None
            for entry in read_json(energy_path)
        ]
    earlier_fits = _fits_by_source(fits_path)

    fits: list[Json | None] = []
    for curve in curves:
        if curve is None:
            fits.append(None)
            continue
        made_from = digest([as_plain(curve), fitting.plain(), code_digest("fit_capacity")])
        fit = earlier_fits.get(made_from) or _fit(curve, fitting)
        fits.append(fit | {"made_from": made_from})
    write_json(fits_path, fits)
    return [energy_path, fits_path]


def _fit(curve: CurveRecord, fitting: Fitting) -> Json:
    result = Result(
        name="", warnings=[], record=curve, goal=fitting.goal, threshold=fitting.threshold
    )
    return as_plain(Fits.of(result, with_paper_protocol=fitting.estimate_paper_protocol))


def _fits_by_source(path: Path) -> dict[str, Json]:
    """Return a file's fits by their `made_from`. A missing or damaged file has none."""
    try:
        return {fit["made_from"]: fit for fit in read_json(path) if fit}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
