"""Compiled training of small networks on a CPU. `choice` decides when; the rest needs numba."""
