"""More data, or another model? The decision, and its words."""
