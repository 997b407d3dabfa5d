"""Claiming, moving and listing tasks."""
