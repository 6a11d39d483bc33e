"""Data sets: the paper's sources, the synthetic teacher, and arrays given in Python."""
