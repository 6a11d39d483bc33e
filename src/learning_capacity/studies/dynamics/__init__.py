"""Capacity control by gradient descent: the norm and the direction of a network in training."""
