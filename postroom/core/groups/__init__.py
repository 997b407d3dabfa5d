"""Groups: addresses that are also shared mailboxes."""
