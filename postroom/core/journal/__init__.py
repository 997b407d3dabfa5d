"""Reaching the journal's Redis, and running Lua scripts in it."""
