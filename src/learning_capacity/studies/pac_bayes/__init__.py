"""The PAC-Bayes bound of a trained network, and its effective dimensionality."""
