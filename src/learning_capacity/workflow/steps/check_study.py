"""The step between data and training: refuse a run that its data cannot serve.

A *manifest* describes a prepared dataset. Its status is "ok", or "unavailable".
"""

from pathlib import Path

from ...data.dataset import load_prepared
from ...errors import InputError
from ...estimate.question import Question
from ...files import read_json, write_json
from ..config.curves import CurveSpec

_FEWEST_SIZES = 3


def check_study(
    curves: list[CurveSpec], experiments_that_need_data: list[str], data_dir: Path
) -> list[Path]:
    """Check each curve against its prepared data in `data_dir`, and write checked.json there."""
    for experiment in experiments_that_need_data:
        datasets = [curve.dataset for curve in curves if curve.experiment == experiment]
        _require_some_data(experiment, list(dict.fromkeys(datasets)), data_dir)
    for curve in curves:
        try:
            _check_curve(curve, data_dir / curve.dataset / "manifest.json")
        except InputError as error:
            raise InputError(f"{curve.name}: {error}") from error
    checked = data_dir / "checked.json"
    write_json(checked, [curve.name for curve in curves])
    return [checked]


def _require_some_data(experiment: str, datasets: list[str], data_dir: Path) -> None:
    """Refuse an experiment none of whose datasets is available, and say why for each."""
    reasons = []
    for dataset in datasets:
        manifest = read_json(data_dir / dataset / "manifest.json")
        if manifest["status"] == "ok":
            return
        reasons.append(f"The dataset {dataset} is unavailable.")
        reasons += manifest["warnings"]
    raise InputError(f"The experiment {experiment} has no data. {' '.join(reasons)}")


def _check_curve(curve: CurveSpec, manifest_path: Path) -> None:
    """Refuse a curve with too few sizes, or whose learner or metric does not suit its data."""
    manifest = read_json(manifest_path)
    if manifest["status"] != "ok":
        return
    data = load_prepared(manifest_path)
    layout = curve.protocol.on_data(data, whole_rows=manifest["whole_rows"])
    if len(layout.sizes) < _FEWEST_SIZES:
        raise InputError(
            f"Its {len(data):,} rows allow fewer than {_FEWEST_SIZES} sizes. Add rows."
        )
    curve.kind.check(data)
    question = Question(metric=curve.scoring.metric, pos_label=curve.scoring.pos_label)
    question.settled(data, type(curve.protocol))  # only for its refusals
