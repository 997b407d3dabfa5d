"""Tasks: their moves, claims, leases and dependencies, and who owes what."""
