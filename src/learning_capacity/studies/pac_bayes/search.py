"""The search for the prior's precision."""

from collections.abc import Callable, Sequence

from .formulas import invert_binary_kl

_COARSE_STRIDE = 8


def best_candidate(limits: Sequence[float], train_error: Callable[[int], float]) -> int:
    """The index with the least bound, from a coarse pass and then ever finer steps.

    `limits` are the candidates' complexities. Errors are costly, so a candidate is passed over
    when it would lose even with no training error.
    """
    bounds: dict[int, float] = {}

    def best_after_trying(indices: Sequence[int]) -> int:
        for index in indices:
            if index in bounds or not 0 <= index < len(limits):
                continue
            if not bounds or invert_binary_kl(0, limits[index]) < min(bounds.values()):
                bounds[index] = invert_binary_kl(train_error(index), limits[index])
        return min(bounds, key=bounds.__getitem__)

    best = best_after_trying([*range(0, len(limits), _COARSE_STRIDE), len(limits) - 1])
    stride = _COARSE_STRIDE
    while stride := stride // 2:
        best = best_after_trying([best - stride, best + stride])
    return best
