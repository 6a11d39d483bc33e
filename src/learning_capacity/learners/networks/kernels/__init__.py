"""Compiled training of small networks on a CPU, several times as fast as torch.

`choice.py` decides whether to use a kernel, and `chain.py` whether the module fits one. The other
files need numba. `network.py` copies the module into flat matrices, and `engine.py` runs a kernel
from `steps.py` on them. The layers are in `dense.py`, `sparse.py` and `convolution.py`, written in
the vector operations of `vectors.py`. `gradients.py` gets gradients alone from a kernel, for SGLD.
"""
