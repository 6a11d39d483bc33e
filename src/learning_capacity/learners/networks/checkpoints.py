"""Models saved between epochs, a file each, so that any later stack can take them up."""

import hashlib
import io
import warnings
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import torch

from ...errors import CapacityWarning
from ...files import atomic_path
from .engines import Trainee


class Checkpoints:
    """Files are named MODEL.EPOCH.CHECKSUM.pt. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.names: WeakKeyDictionary[Trainee, str] = WeakKeyDictionary()

    def restore(self, trainee: Trainee, rows: np.ndarray) -> None:
        """Take up the model of these rows of the data set. This comes before `save`.

        The trainee's own row numbers will not do, as they can depend on its place in a stack.
        """
        self.names[trainee] = _checksum(rows.tobytes() + str(trainee.seed).encode())
        for path in reversed(self._files(trainee)):
            _, epoch, checksum, _ = path.name.split(".")
            try:
                content = path.read_bytes()
            except FileNotFoundError:  # another job trains this model too, and has moved on
                continue
            if _checksum(content) == checksum:
                state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
                trainee.module.load_state_dict(state["module"])
                for name, velocity in trainee.velocity.items():
                    velocity.copy_(state["velocity"][name])
                trainee.epoch, trainee.seconds = int(epoch), state["seconds"]
                return
            warnings.warn(f"{path} is damaged and is not used.", CapacityWarning, stacklevel=2)

    def save(self, trainee: Trainee) -> None:
        if self.folder is None:
            return
        older, buffer = self._files(trainee), io.BytesIO()
        state = {"module": trainee.module.state_dict(), "velocity": trainee.velocity}
        torch.save(state | {"seconds": trainee.seconds}, buffer)
        content = buffer.getvalue()
        path = self.folder / f"{self.names[trainee]}.{trainee.epoch:06}.{_checksum(content)}.pt"
        with atomic_path(path) as partial:
            partial.write_bytes(content)
        for stale in set(older) - {path}:
            stale.unlink(missing_ok=True)

    def discard(self, trainee: Trainee) -> None:
        for path in self._files(trainee):
            path.unlink(missing_ok=True)

    def _files(self, trainee: Trainee) -> list[Path]:
        if self.folder is None or not self.folder.exists():
            return []
        return sorted(self.folder.glob(f"{self.names[trainee]}.*.*.pt"))


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
