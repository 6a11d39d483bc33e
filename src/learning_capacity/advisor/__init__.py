"""From a user's table, or measured curves, to a report. The commands are thin shells around it."""
