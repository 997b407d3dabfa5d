"""The stamp, and uploads with their chunks."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table("journal_stamp", Column("journal_id", Text, primary_key=True))
    op.create_table(
        "uploads",
        Column("id", Text, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("sha256", Text, nullable=False),
        Column("pending", Boolean, nullable=False),
        Column("padding", LargeBinary, nullable=False),
        Column("name", Text, nullable=False),
    )
    op.create_index("uploads_by_pending", "uploads", ["pending"])
    op.create_table(
        "upload_chunks",
        Column("upload_id", Text, ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True),
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("crc32", BigInteger, nullable=False),
        Column("padding", LargeBinary, nullable=False),
        Column("data", LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Compressing a chunk takes longer than storing it, and many files are compressed already.
        op.execute("ALTER TABLE upload_chunks ALTER COLUMN data SET STORAGE EXTERNAL")
