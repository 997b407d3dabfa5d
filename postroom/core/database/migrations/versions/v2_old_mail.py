"""Old mail."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Text

revision = "2"
down_revision = "1"

_SEQ = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    moves = op.create_table(
        "moves",
        Column("version", BigInteger, nullable=False),
        Column("base", BigInteger, nullable=False),
        Column("through", BigInteger, nullable=False),
        Column("sum", Text, nullable=False),
    )
    op.bulk_insert(moves, [{"version": 0, "base": 0, "through": 0, "sum": ""}])
    op.create_table(
        "events",
        Column("seq", _SEQ, primary_key=True, autoincrement=False),
        Column("at", BigInteger, nullable=False),
        Column("event", LargeBinary, nullable=False),
        Column("sum", Text, nullable=False),
    )
    op.create_table(
        "messages",
        Column("seq", _SEQ, primary_key=True, autoincrement=False),
        Column("id", LargeBinary, nullable=False),
        Column("block", BigInteger),
        Column("start", Integer, nullable=False),
        Column("size", Integer, nullable=False),
        Column("state", LargeBinary, nullable=False),
    )
    op.create_index("messages_by_id", "messages", ["id"], unique=True)
    op.create_table(
        "texts",
        Column("block", _SEQ, primary_key=True, autoincrement=False),
        Column("padding", LargeBinary, nullable=False),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "members",
        Column("set", BigInteger, primary_key=True, autoincrement=False),
        Column("score", BigInteger, primary_key=True, autoincrement=False),
        Column("seq", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "retries",
        Column("name", LargeBinary, primary_key=True),
        Column("value", Text, nullable=False),
        Column("expires_at", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("retries_by_expiry", "retries", ["expires_at"])
    if op.get_bind().dialect.name == "postgresql":
        # Part of a value can be read alone only if it is not compressed.
        op.execute("ALTER TABLE texts ALTER COLUMN data SET STORAGE EXTERNAL")
