"""Erasing finished mail that is older than some age. To erase a message is to purge it."""
