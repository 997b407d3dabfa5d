"""Tasks: their moves, their expiry, and who owes what."""
