"""Attachments. The database holds their bytes, and the journal says whose they are and who may read them."""
