"""URLs that are called when an agent has waking mail."""
