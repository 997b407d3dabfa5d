"""Reservations: advisory claims on the paths of a repository."""
