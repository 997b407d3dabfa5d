"""Postroom's rules in plain Python, written from its manual. It shares no code with the product."""
