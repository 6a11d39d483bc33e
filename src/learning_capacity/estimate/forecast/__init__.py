"""A curve beyond its measured sizes."""
