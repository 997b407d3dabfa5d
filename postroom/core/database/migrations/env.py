"""Alembic runs this file, inside the transaction that `schema.py` has begun."""

from alembic import context

from postroom.core.database.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
