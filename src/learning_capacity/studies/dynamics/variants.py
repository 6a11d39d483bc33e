"""The ways to train W_k = ρ_k V_k, all in one stack.

With G_k = ∂R/∂W_k and S_k = I - V_k V_kᵀ, gradient flow is

    fixed_norm     (case 1)   ρ̇_k = 0           V̇_k = -ρ_k S_k G_k
    lagrange       (case 2)   ρ̇_k = -V_k · G_k   V̇_k = -ρ_k S_k G_k
    unconstrained  (case 3)   ρ̇_k = -V_k · G_k   V̇_k = -S_k G_k / ρ_k   (from Ẇ_k = -G_k)

`renormalised` and `penalty` approximate case 2: the first divides V_k by its norm after each
step, and the second adds λ Σ (‖V_k‖ - 1)² to the risk.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .network import Layers, Optimiser, inner, norm, norm_product, product


class Variant(NamedTuple):
    """One of the ways above. `penalty` is λ."""

    name: str
    penalty: float = 0.0


def all_variants(penalties: Sequence[float]) -> list[Variant]:
    """Return the four variants that have no penalty, and one for each of these."""
    names = ("unconstrained", "fixed_norm", "lagrange", "renormalised")
    return [Variant(name) for name in names] + [Variant("penalty", value) for value in penalties]


class Runs:
    """One network per variant, started from the norms `rho` and the unit matrices `v`."""

    def __init__(self, variants: Sequence[Variant], rho: Layers, v: Layers) -> None:
        def mask_of(*names: str) -> Tensor:
            is_named = [variant.name in names for variant in variants]
            return torch.tensor(is_named, device=v[0].device).view(-1, 1, 1)

        self._is_unconstrained = mask_of("unconstrained")
        self._rho_is_fixed = mask_of("unconstrained", "fixed_norm")
        self._has_multiplier = mask_of("fixed_norm", "lagrange")
        self._is_renormalised = mask_of("renormalised")
        self._penalty = v[0].new_tensor([variant.penalty for variant in variants]).view(-1, 1, 1)
        # An unconstrained network keeps all of W_k in `v`, with `rho` held at 1.
        self.v = [
            torch.where(self._is_unconstrained, rho_k * v_k, v_k)
            for rho_k, v_k in zip(rho, v, strict=True)
        ]
        self.rho = [torch.where(self._is_unconstrained, 1.0, rho_k) for rho_k in rho]

    def weights(self) -> Layers:
        """Return each W_k."""
        return [rho * v for rho, v in zip(self.rho, self.v, strict=True)]

    def rho_product(self) -> Tensor:
        """Return Π ρ_k. Under a penalty ‖V_k‖ drifts from 1, and this is not Π ‖W_k‖."""
        return torch.where(
            self._is_unconstrained.flatten(), norm_product(self.v), product(self.rho)
        )

    def gradients(self, in_weights: Layers) -> tuple[Layers, Layers]:
        """Return the gradients of each variant's objective in `rho` and `v`, given R's in W."""
        in_rho = []
        in_v = []
        for rho, v, gradient in zip(self.rho, self.v, in_weights, strict=True):
            radial = inner(v, gradient)
            # Both terms are along V_k. The multiplier, 2λ_k = -ρ_k V_k · G_k, makes V_k · V̇_k = 0.
            pull = torch.where(
                self._has_multiplier, -rho * radial, 2 * self._penalty * (1 - 1 / norm(v))
            )
            in_rho.append(torch.where(self._rho_is_fixed, 0.0, radial))
            in_v.append(rho * gradient + pull * v)
        return in_rho, in_v

    def advance(self, in_weights: Layers, optimiser: Optimiser) -> None:
        """Take one step, given the gradients of R in W."""
        in_rho, in_v = self.gradients(in_weights)
        steps = optimiser.step(in_rho + in_v)
        depth = len(in_rho)
        self.rho = [rho + step for rho, step in zip(self.rho, steps[:depth], strict=True)]
        self.v = [self._constrain(v, step) for v, step in zip(self.v, steps[depth:], strict=True)]

    def _constrain(self, v: Tensor, step: Tensor) -> Tensor:
        """Return V_k after a step, as each variant keeps it on the unit sphere or lets it go."""
        moved = v + step
        # A finite step leaves the sphere even along a tangent. The multiplier of the step itself
        # is the multiple of V_k that lands on it exactly; it tends to λ_k as the rate tends to 0.
        unit = v / norm(v)
        tangent = step - inner(unit, step) * unit
        on_sphere = (1 - inner(tangent, tangent)).sqrt() * unit + tangent
        moved = torch.where(self._is_renormalised, moved / norm(moved), moved)
        return torch.where(self._has_multiplier, on_sphere, moved)
