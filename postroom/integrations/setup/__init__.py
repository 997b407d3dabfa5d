"""A client's settings: what `connect` writes there, `disconnect` removes, and `doctor` checks."""
