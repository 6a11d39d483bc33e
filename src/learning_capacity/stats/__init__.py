"""Measured curves and their uncertainty, with no knowledge of models or data."""
