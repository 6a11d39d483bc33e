"""What SGLD and the PAC-Bayes bound both need before they start."""

import numpy as np
import torch
from torch import Tensor

from ...data.dataset import Dataset
from ...errors import InputError


def class_tensors(data: Dataset, device: torch.device, purpose: str) -> tuple[Tensor, Tensor]:
    """Features and class codes on the device."""
    if not data.classes:
        raise InputError(f"{purpose} needs classes, not real targets. Use another data set.")
    if not isinstance(data.x, np.ndarray) or data.x.dtype.kind not in "fiub":
        raise InputError(f"{purpose} needs a numeric array. Use images or the synthetic data.")
    x = torch.from_numpy(np.require(data.x, np.float32, ["C", "W"]))
    return x.to(device), torch.tensor(data.y, dtype=torch.long, device=device)
