"""The names of the experiments and their outputs. It imports nothing, as the Snakefile reads it."""

PARTS = ("trajectories", "normalisation", "width", "link")
CLAIMS = "dynamics_claims"

FIGURES: dict[str, str] = {
    "dynamics_separation": "When each run separates the two circles, and the runs that do not.",
    "dynamics_norm": "The product of the layers' norms, with the band in which the runs separate.",
    "dynamics_direction": "The distance of V from the final V of the unconstrained run.",
    "dynamics_margin": "The smallest training margin of the network as it is.",
    "dynamics_normalised_margin": "The smallest training margin with every layer normalised.",
    "dynamics_support": "The margin of one run, with every change of support vector marked.",
    "dynamics_normalisation": "Test against training loss, before and after normalising layers.",
    "dynamics_width": "The generalisation gap against width, beside the Rademacher margin bound.",
    "dynamics_link": "The learning capacity of the networks, beside their norm, margin and bound.",
}
