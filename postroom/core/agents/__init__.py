"""The roster, tokens and permissions."""
