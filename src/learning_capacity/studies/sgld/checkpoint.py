"""The state of an SGLD run between two sizes."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...errors import CapacityWarning
from ...files import atomic_path


def save_state(path: Path, key: str, weights: Tensor, rows: list[dict[str, Any]]) -> None:
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, key=key, weights=weights.cpu().numpy(), rows=json.dumps(rows))


def restore_state(path: Path, key: str, weights: Tensor) -> list[dict[str, Any]]:
    """Fill `weights` and return the finished rows; no rows, if the file is not this run's."""
    if not path.exists():
        return []
    try:
        with path.open("rb") as file, np.load(file) as saved:  # checks each array's CRC
            if saved["key"].item() != key:
                return []
            rows = json.loads(saved["rows"].item())
            values = torch.from_numpy(saved["weights"]).view_as(weights)
    except Exception:  # a broken archive fails in many ways
        warnings.warn(f"{path} is damaged and is not used.", CapacityWarning, stacklevel=2)
        return []
    weights.copy_(values)
    return rows
