"""Trainings that the user runs elsewhere: writing them out, and reading what comes back."""
