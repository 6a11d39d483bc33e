"""Saves a half-trained network, so that a later process can go on with it."""

import io

import torch

from ...files import checksum
from ...protocols.cell import Split
from ...store.checkpoints import Checkpoints
from .engines import Trainee
from .recipe import Design
from .signature import has_signature


def checkpoint_name(design: Design, split: Split) -> str:
    """Return the name of one model's checkpoint. Any later stack of models can take it up."""
    variant = "".join(design.recipe.variant(len(split.train)))
    return checksum(split.train.tobytes() + f"{split.model_seed}{variant}".encode())


def save_checkpoint(
    checkpoints: Checkpoints, name: str, trainee: Trainee, signature: dict[str, float]
) -> None:
    state = {
        "module": trainee.module.state_dict(),
        "velocity": trainee.velocity,
        "optimiser": trainee.optimiser.state_dict() if trainee.optimiser else None,
        "seconds": trainee.seconds,
        "facts": signature,
    }
    buffer = io.BytesIO()
    torch.save(state, buffer)
    checkpoints.save(name, trainee.epoch, buffer.getvalue())


def restore_checkpoint(
    checkpoints: Checkpoints, name: str, trainee: Trainee, signature: dict[str, float]
) -> None:
    """Load the latest checkpoint into the trainee, unless it is of a network that has changed."""
    latest = checkpoints.latest(name)
    if latest is None:
        return
    epoch, content = latest
    state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    if signature and not has_signature(state.get("facts", {}), signature):
        return
    trainee.module.load_state_dict(state["module"])
    for key, velocity in trainee.velocity.items():
        velocity.copy_(state["velocity"][key])
    if trainee.optimiser:
        trainee.optimiser.load_state_dict(state["optimiser"])
    trainee.epoch = epoch
    trainee.seconds = state["seconds"]
