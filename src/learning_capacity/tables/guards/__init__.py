"""The guards against leaks: anything that would let a model see the rows that it is scored on.

Each module proposes something from the data: groups, an order in time, or columns that copy the
target. `probe.py` measures whether a proposal matters, and `leaks.py` acts on those that do.
"""
