"""Reads users' tables and learning curves, as people save them.

Every format first becomes a `Grid` of text (table_file.py, frames.py, folders.py). From a grid,
`user_table.load_table` makes features and a target, and `curve_file.read_curves` makes curves.
"""
