"""The experiments, figures and claims of the two texts."""
