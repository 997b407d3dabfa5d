"""Every table, as the newest migration leaves it."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

# One row: the journal that this database belongs to.
stamp = Table("journal_stamp", metadata, Column("journal_id", Text, primary_key=True))

# Whatever a purge must erase lies in the columns after `padding`. See `engines.padding`.
uploads = Table(
    "uploads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("sha256", Text, nullable=False),
    # True until the journal is known to have recorded the upload.
    Column("pending", Boolean, nullable=False),
    Column("padding", LargeBinary, nullable=False),
    Column("name", Text, nullable=False),
    Index("uploads_by_pending", "pending"),
)

upload_chunks = Table(
    "upload_chunks",
    metadata,
    Column("upload_id", Text, ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("crc32", BigInteger, nullable=False),
    Column("padding", LargeBinary, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# In SQLite, only an INTEGER key is the row's own number.
_SEQ = BigInteger().with_variant(Integer, "sqlite")

# The rest is old mail. This has one row, which `cold/position.py` describes.
moves = Table(
    "moves",
    metadata,
    Column("version", BigInteger, nullable=False),
    Column("base", BigInteger, nullable=False),
    Column("through", BigInteger, nullable=False),
    Column("sum", Text, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("seq", _SEQ, primary_key=True, autoincrement=False),
    Column("at", BigInteger, nullable=False),
    Column("event", LargeBinary, nullable=False),
    Column("sum", Text, nullable=False),
)

# A row counts for nothing while Redis has its message.
messages = Table(
    "messages",
    metadata,
    Column("seq", _SEQ, primary_key=True, autoincrement=False),
    # The bytes of its UUID.
    Column("id", LargeBinary, nullable=False),
    # Where its text is in `texts`. A purged one has no block.
    Column("block", BigInteger),
    Column("start", Integer, nullable=False),
    Column("size", Integer, nullable=False),
    # A `cold.rows.State`, as JSON.
    Column("state", LargeBinary, nullable=False),
    Index("messages_by_id", "id", unique=True),
)

texts = Table(
    "texts",
    metadata,
    Column("block", _SEQ, primary_key=True, autoincrement=False),
    Column("padding", LargeBinary, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# What has left the journal's sorted sets. A set is known by a hash of its name.
members = Table(
    "members",
    metadata,
    Column("set", BigInteger, primary_key=True, autoincrement=False),
    Column("score", BigInteger, primary_key=True, autoincrement=False),
    Column("seq", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Idempotency keys, by a hash of their names in Redis.
retries = Table(
    "retries",
    metadata,
    Column("name", LargeBinary, primary_key=True),
    Column("value", Text, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    Index("retries_by_expiry", "expires_at"),
    sqlite_with_rowid=False,
)
