"""Cheaper ways than random rows: which rows to label next, and which labels to check."""
