"""The step between data and training: refuse sizes and learners that the data cannot take."""

from pathlib import Path

from ...data.dataset import load_prepared
from ...errors import InputError
from ...estimate.labels import positive_class
from ...estimate.metric_curve import checked_metric
from ...files import read_json, write_json
from ..config.jobs import CurveSpec


def check_study(curves: list[CurveSpec], checked: Path) -> None:
    for curve in curves:
        manifest = checked.parent / curve.dataset / "manifest.json"
        if (about := read_json(manifest))["status"] != "ok":
            continue
        data = load_prepared(manifest)
        try:
            layout = curve.protocol.on_data(data, whole_rows=about["whole_rows"])
            if len(layout.sizes) < 3:
                raise InputError(f"Its {len(data):,} rows allow fewer than 3 sizes. Add rows.")
            curve.kind.check(data)
            checked_metric(curve.metric or "log_loss", data, 0)
            positive_class(data, curve.pos_label)
        except InputError as error:
            raise InputError(f"{curve.name}: {error}") from error
    write_json(checked, [curve.name for curve in curves])
