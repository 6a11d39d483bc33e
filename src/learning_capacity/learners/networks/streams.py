"""CUDA streams, on which a GPU runs the kernels of several networks at the same time.

One network's step on a small batch leaves most of a large GPU idle. Unlike vmap, streams leave each
network's kernels as they are, so its result is the same to the last bit, alone or among others.
"""

from collections.abc import Callable

import torch


class Streams:
    """Runs `count` independent pieces of work: side by side on a GPU, and in turn elsewhere."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.count = count
        self._streams = []
        if device.type == "cuda" and count > 1:
            self._streams = [torch.cuda.Stream(device) for _ in range(count)]

    def run(self, work: Callable[[int], None]) -> None:
        """Call `work` with each piece's index. All pieces end before any later work starts."""
        if not self._streams:
            for index in range(self.count):
                work(index)
            return
        main_stream = torch.cuda.current_stream()
        try:
            for index, stream in enumerate(self._streams):
                stream.wait_stream(main_stream)
                with torch.cuda.stream(stream):
                    work(index)
        finally:
            for stream in self._streams:
                main_stream.wait_stream(stream)
