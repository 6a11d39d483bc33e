"""What a job should cost, from its settings alone. It sets priorities and cluster resources.

The constants are those of one modest core without the compiled kernels, so time limits hold
without them. `plan` measures the machine at hand instead.
"""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from ..data.catalogue import Extent
from ..protocols import FOLDS, Cell, Halving

_FLOPS = 30e9
_SECONDS_PER_STEP = 2e-4
_SECONDS_PER_TREE_OPERATION = 3e-8
_SECONDS_PER_UNIT, _OTHER_VARIANTS = 4e-9, 4
# Operations of one forward pass, per pixel.
_FLOPS_PER_PIXEL = {"lenet": 1_500, "allcnn": 80_000, "wide_resnet": 80_000}


def network_seconds(learner: dict[str, Any], extent: Extent, rows_seen: float) -> float:
    """Core-seconds for training passes over this many rows."""
    if learner["kind"] == "fc":
        widths = [math.prod(extent.shape), *learner["hidden"], extent.classes or 1]
        forward = 2 * sum(a * b for a, b in pairwise(widths))
    else:
        forward = _FLOPS_PER_PIXEL[learner["kind"]] * math.prod(extent.shape[1:])
    return rows_seen * (3 * forward / _FLOPS + _SECONDS_PER_STEP / learner["batch_size"])


def held_out_rows(cell: Cell, extent: Extent) -> int:
    return cell.nominal_n - cell.n or extent.rows // FOLDS


def cells_seconds(learner: dict[str, Any], extent: Extent, cells: Iterable[Cell]) -> float:
    sizes = Counter((cell.n, held_out_rows(cell, extent)) for cell in cells)
    return sum(count * _cell_seconds(learner, extent, *size) for size, count in sizes.items())


def _cell_seconds(learner: dict[str, Any], extent: Extent, n: int, test: int) -> float:
    features = math.prod(extent.shape)
    if "epochs" in learner:
        return network_seconds(learner, extent, learner["epochs"] * n + test / 3)
    if learner["kind"] == "knn":
        return 0.01 + n * test * (2 * features + 50) / _FLOPS
    operations = (n * math.sqrt(features) * 2 + test) * math.log2(n)
    return learner.get("trees", 50) * (1e-3 + operations * _SECONDS_PER_TREE_OPERATION)


def dynamics_seconds(part: str, settings: dict[str, Any], extent: Extent | None) -> float:
    if extent is None:  # the circles: tiny networks, so memory and calls set the pace
        runs = settings["seeds"] * (len(settings["penalties"]) + _OTHER_VARIANTS)
        units = runs * settings["train_rows"] * settings["width"]
        steps = settings["adam"]["steps"] + settings["descent"]["steps"]
        per_layer = 2 * _SECONDS_PER_STEP + units * _SECONDS_PER_UNIT
        return float(steps * sum(settings["matrices"]) * per_layer)
    rows = min(settings.get("max_rows") or settings["train_rows"], extent.rows * 4 // 5)
    if part == "link":
        sizes = [c.n for c in Halving(rows * 2, replicates=1, max_rows=rows).cells()]
        sizes *= settings["replicates"]
    else:
        sizes = [rows] * settings["seeds"] * len(settings.get("initial_norms", [1]))
    training, inputs = settings["training"], math.prod(extent.shape) / settings["pool"] ** 2
    seen = training["steps"] * sum(min(n, training["batch_size"] or n) for n in sizes)
    weights = sum(
        width * (inputs + width * (settings["matrices"] - 2) + extent.classes)
        for width in settings.get("widths") or [settings["width"]]
    )
    return float(weights * (6 * seen + 2 * len(sizes) * extent.rows) / _FLOPS)


def analysis_seconds(kind: str, settings: Any, learner: Any, extent: Extent) -> float:
    if kind == "pac_bayes":
        trained = (learner["epochs"] + 5) * sum(settings["sizes"])
        sampled = len(settings["sizes"]) * (settings["draws"] + 20 * settings["search_draws"]) / 3
        return network_seconds(learner, extent, settings["repeats"] * (trained + sampled))
    low, high, count = settings["smallest"], settings["largest"], settings["size_count"]
    sizes = (low * (high / low) ** (step / max(count - 1, 1)) for step in range(count))
    rows = sum(size for size in sizes if size <= extent.rows + 0.5)
    return 2 * network_seconds(
        learner, extent, rows * settings["epochs"] * (settings["chains"] - 1)
    )
