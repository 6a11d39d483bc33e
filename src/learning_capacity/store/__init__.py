"""What is kept of training: finished cells, checkpoints, and what tells one model from another."""
