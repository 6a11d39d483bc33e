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
    name: str
    penalty: float = 0.0


def all_variants(penalties: Sequence[float]) -> list[Variant]:
    exact = [Variant(name) for name in ("unconstrained", "fixed_norm", "lagrange", "renormalised")]
    return exact + [Variant("penalty", penalty) for penalty in penalties]


class Runs:
    """One network per variant, started from the norms `rho` and the unit matrices `v`."""

    def __init__(self, variants: Sequence[Variant], rho: Layers, v: Layers) -> None:
        def among(*names: str) -> Tensor:
            chosen = [variant.name in names for variant in variants]
            return torch.tensor(chosen, device=v[0].device).view(-1, 1, 1)

        self._plain = among("unconstrained")
        self._rho_is_fixed = among("unconstrained", "fixed_norm")
        self._has_multiplier = among("fixed_norm", "lagrange")
        self._renormalised = among("renormalised")
        self._penalty = v[0].new_tensor([variant.penalty for variant in variants]).view(-1, 1, 1)
        # An unconstrained network keeps all of W_k in `v`, with `rho` held at 1.
        self.v = [torch.where(self._plain, r * u, u) for r, u in zip(rho, v, strict=True)]
        self.rho = [torch.where(self._plain, 1.0, r) for r in rho]

    def weights(self) -> Layers:
        return [rho * v for rho, v in zip(self.rho, self.v, strict=True)]

    def rho_product(self) -> Tensor:
        """Π ρ_k. Under a penalty ‖V_k‖ drifts from 1, and this is not Π ‖W_k‖."""
        return torch.where(self._plain.flatten(), norm_product(self.v), product(self.rho))

    def gradients(self, in_weights: Layers) -> tuple[Layers, Layers]:
        """The gradients of each variant's own objective in `rho` and `v`, from those of R in W."""
        in_rho, in_v = [], []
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
        in_rho, in_v = self.gradients(in_weights)
        steps, depth = optimiser.step(in_rho + in_v), len(in_rho)
        self.rho = [rho + step for rho, step in zip(self.rho, steps[:depth], strict=True)]
        self.v = [self._constrain(v, step) for v, step in zip(self.v, steps[depth:], strict=True)]

    def _constrain(self, v: Tensor, step: Tensor) -> Tensor:
        moved = v + step
        # A finite step leaves the sphere even along a tangent. The multiplier of the step itself
        # is the multiple of V_k that lands on it exactly; it tends to λ_k as the rate tends to 0.
        unit = v / norm(v)
        tangent = step - inner(unit, step) * unit
        on_sphere = (1 - inner(tangent, tangent)).sqrt() * unit + tangent
        moved = torch.where(self._renormalised, moved / norm(moved), moved)
        return torch.where(self._has_multiplier, on_sphere, moved)
