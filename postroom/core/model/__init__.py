"""The words and values that every feature shares: names, times, fields, limits and tokens."""
