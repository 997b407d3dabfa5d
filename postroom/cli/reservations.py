"""Reserving paths."""
