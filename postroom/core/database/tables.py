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
