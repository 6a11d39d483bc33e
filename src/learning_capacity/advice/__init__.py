"""From a learning curve to one decision: buy more rows or not, how many, and why."""
