"""Neural networks, the paper's and the user's, and the engines that train them.

`learner.py` is the way in. It hands the cells to `run.py`, which sets up the module on the data
(`problem.py`) and trains the models with the fastest trainer that fits: a compiled kernel
(`kernels/`), a stack of models (`stacked.py`) or a plain loop (`loop.py`).
"""
