"""Sending, reading, marking and waiting for mail, and the sessions that tell old mail from new."""
