"""Reading the record out of one journal, and replaying it into another."""
