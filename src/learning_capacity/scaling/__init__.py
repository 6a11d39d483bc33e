"""A law for the loss in two variables, the size of the model and the amount of data."""
