"""From cells to the store: what to train, what is there already, and when to stop."""
