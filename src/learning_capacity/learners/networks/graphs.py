"""CUDA graphs: a step's kernels are recorded once, and then launched with a single call.

A small network spends its time launching kernels, not running them. A graph repeats the same
kernels on the same memory, so it is right only if the step changes nothing but tensors, in place,
and takes all that varies from tensors. It is therefore tried against the step before it is used.
"""

import gc
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from ...errors import CapacityWarning, InputError

Work = Callable[[], None]
VARIABLE = "LEARNING_CAPACITY_GRAPHS"
_TRIAL_STEPS = 3
_SHAPES_KEPT = 2  # a full batch and a last one; each graph holds memory of its own


def record_on_cuda(work: Work) -> Work:
    """A function that repeats `work`. Recording also runs it."""
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    collecting = gc.isenabled()
    gc.disable()  # freeing an old graph in the middle of a capture would spoil it
    try:
        with torch.cuda.stream(side):  # also puts the stream back if the capture fails
            work()  # the libraries set up a stream's workspace on first use, which no graph may
            _without_waiting(work)
            try:
                with torch.cuda.graph(graph, stream=side):
                    work()
            except Exception as error:
                # Some versions of torch leave their allocator and generator in the capture.
                raise InputError(
                    f"A CUDA graph could not be recorded ({error}), after which it is not safe to "
                    f"go on. Set {VARIABLE}=never, and run again."
                ) from error
    finally:
        if collecting:
            gc.enable()
        torch.cuda.current_stream().wait_stream(side)
    return graph.replay


def _without_waiting(work: Work) -> None:
    """A step that waits for the GPU cannot be recorded. This finds it while nothing is at stake."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        work()
    finally:
        torch.cuda.set_sync_debug_mode(before)


RECORDERS: dict[str, Callable[[Work], Work]] = {"cuda": record_on_cuda}


@dataclass
class _Shape:
    trials: list[list[Tensor]] = field(default_factory=list)
    replay: Callable[..., None] | None = None


class Graphed:
    """`step(*inputs)`, from a graph where the device has them.

    `state()` lists the tensors that the step changes. It gives None if the step does more.
    """

    def __init__(
        self, step: Callable[..., None], state: Callable[[], list[Tensor] | None], device: str
    ) -> None:
        self.step, self.state = step, state
        self.record = None if os.environ.get(VARIABLE) == "never" else RECORDERS.get(device)
        self.shapes: dict[tuple[torch.Size, ...], _Shape] = {}

    def __call__(self, *inputs: Tensor) -> None:
        if self.record is None:
            self.step(*inputs)
            return
        key = tuple(tensor.shape for tensor in inputs)
        if key not in self.shapes:
            self.shapes = dict([*self.shapes.items(), (key, _Shape())][-_SHAPES_KEPT:])
        shape = self.shapes[key]
        (shape.replay or self.step)(*inputs)
        if shape.replay is None:
            shape.trials.append([tensor.clone() for tensor in inputs])
            if len(shape.trials) == _TRIAL_STEPS:
                shape.replay, shape.trials = self._checked_graph(shape.trials), []
                if shape.replay is None:
                    self.record, self.shapes = None, {}

    def _checked_graph(self, trials: list[list[Tensor]]) -> Callable[..., None] | None:
        """A graph that does what the step does on these inputs. The state is left as it was."""
        if (state := self.state()) is None:
            return None
        assert self.record is not None
        saved, slots = _copies(state), _copies(trials[0])

        def replay(*inputs: Tensor) -> None:
            _fill(slots, inputs)
            repeat()

        def run_trials(step: Callable[..., None]) -> None:
            _fill(state, saved)
            for inputs in trials:
                step(*inputs)

        try:
            repeat = self.record(lambda: self.step(*slots))
            run_trials(self.step)
            expected = _copies(state)
            run_trials(replay)
            if all(map(_agree, state, expected)):
                return replay
            fault = "its steps differ from the eager ones"
        except InputError:
            raise
        except Exception as error:  # an operation that cannot be captured, or too little memory
            fault = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        finally:
            _fill(state, saved)
        warnings.warn(
            f"A CUDA graph is not used ({fault}). Training runs eagerly, which is slower.",
            CapacityWarning,
            stacklevel=1,
        )
        return None


def _copies(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor.detach().clone() for tensor in tensors]


@torch.no_grad()
def _fill(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)


def _agree(found: Tensor, expected: Tensor) -> bool:
    """The kernels are the same ones, so little more than the last digit may differ."""
    return torch.allclose(found, expected, rtol=1e-4, atol=1e-6, equal_nan=True)
