"""What is kept of training: finished cells, checkpoints, and the descriptions behind their keys."""
