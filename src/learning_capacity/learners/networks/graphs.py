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

from ...errors import CapacityWarning, InputError, first_line

Action = Callable[[], None]
VARIABLE = "LEARNING_CAPACITY_GRAPHS"
_TRIAL_STEPS = 3
_SHAPES_KEPT = 2  # a full batch and a last one; each graph holds memory of its own


def record_on_cuda(work: Action) -> Action:
    """Record `work` as a graph, and return the function that replays it. Recording runs it too."""
    side_stream = torch.cuda.Stream()
    graph = torch.cuda.CUDAGraph()
    side_stream.wait_stream(torch.cuda.current_stream())
    was_collecting = gc.isenabled()
    gc.disable()  # freeing an old graph in the middle of a capture would spoil it
    try:
        with torch.cuda.stream(side_stream):  # also puts the stream back if the capture fails
            work()  # the libraries set up a stream's workspace on first use, which no graph may
            _run_without_synchronising(work)
            try:
                with torch.cuda.graph(graph, stream=side_stream):
                    work()
            except Exception as error:
                # Some versions of torch leave their allocator and generator in the capture.
                raise InputError(
                    f"A CUDA graph could not be recorded ({error}), after which it is not safe to "
                    f"go on. Set {VARIABLE}=never, and run again."
                ) from error
    finally:
        if was_collecting:
            gc.enable()
        torch.cuda.current_stream().wait_stream(side_stream)
    return graph.replay


def _run_without_synchronising(work: Action) -> None:
    """Run `work`, and raise an error if it waits for the GPU, which would spoil a capture."""
    previous_mode = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        work()
    finally:
        torch.cuda.set_sync_debug_mode(previous_mode)


# By the type of device.
RECORDERS: dict[str, Callable[[Action], Action]] = {"cuda": record_on_cuda}


@dataclass
class _Recording:
    """For inputs of one shape: the first few inputs, and then the graph tested on them."""

    trials: list[list[Tensor]] = field(default_factory=list)
    replay: Callable[..., None] | None = None


class Graphed:
    """A callable that does `step(*inputs)`, from a recorded graph where the device has them.

    `state()` lists the tensors that the step changes, or returns None if it changes anything else.
    """

    def __init__(
        self, step: Callable[..., None], state: Callable[[], list[Tensor] | None], device: str
    ) -> None:
        self.step = step
        self.state = state
        self.record = None if os.environ.get(VARIABLE) == "never" else RECORDERS.get(device)
        self.recordings: dict[tuple[torch.Size, ...], _Recording] = {}

    def __call__(self, *inputs: Tensor) -> None:
        if self.record is None:
            self.step(*inputs)
            return
        recording = self._recording_for(inputs)
        if recording.replay is not None:
            recording.replay(*inputs)
            return
        self.step(*inputs)
        recording.trials.append([tensor.clone() for tensor in inputs])
        if len(recording.trials) == _TRIAL_STEPS:
            recording.replay = self._tested_graph(recording.trials)
            recording.trials = []
            if recording.replay is None:  # give up on graphs for good
                self.record = None
                self.recordings = {}

    def _recording_for(self, inputs: Sequence[Tensor]) -> _Recording:
        """Return the recording for inputs of these shapes. A new one may displace the oldest."""
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self.recordings:
            if len(self.recordings) == _SHAPES_KEPT:
                oldest = next(iter(self.recordings))
                del self.recordings[oldest]
            self.recordings[shapes] = _Recording()
        return self.recordings[shapes]

    def _tested_graph(self, trials: list[list[Tensor]]) -> Callable[..., None] | None:
        """Record a graph, and return it if it does what the step does on these inputs.

        The state is left as it was.
        """
        state = self.state()
        if state is None:
            return None
        assert self.record is not None
        saved_state = _copies(state)
        input_buffers = _copies(trials[0])  # a graph always reads the same memory

        def replay(*inputs: Tensor) -> None:
            _copy_into(input_buffers, inputs)
            launch_graph()

        def run_trials(step: Callable[..., None]) -> None:
            _copy_into(state, saved_state)
            for inputs in trials:
                step(*inputs)

        try:
            launch_graph = self.record(lambda: self.step(*input_buffers))
            run_trials(self.step)
            expected = _copies(state)
            run_trials(replay)
            if all(map(_agree, state, expected)):
                return replay
            fault = "its steps differ from the eager ones"
        except InputError:
            raise
        except Exception as error:  # an operation that cannot be captured, or too little memory
            fault = first_line(error)
        finally:
            _copy_into(state, saved_state)
        warnings.warn(
            f"A CUDA graph is not used ({fault}). Training runs eagerly, which is slower.",
            CapacityWarning,
            stacklevel=1,
        )
        return None


def _copies(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor.detach().clone() for tensor in tensors]


@torch.no_grad()
def _copy_into(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)


def _agree(actual: Tensor, expected: Tensor) -> bool:
    """Whether the two differ by little more than rounding."""
    return torch.allclose(actual, expected, rtol=1e-4, atol=1e-6, equal_nan=True)
