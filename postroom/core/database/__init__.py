"""The SQL database, which holds the part of the record that does not belong in Redis."""
