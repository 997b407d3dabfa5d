"""Old mail: moving it from Redis to the database, and lending it back to the scripts."""
