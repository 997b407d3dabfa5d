"""The errors for a database that is down, or that was never named."""

from postroom.core.errors import SetupError, TryLater


def down(reason: str) -> TryLater:
    return TryLater(
        f"The database in POSTROOM_DATABASE_URL is not available ({reason.rstrip('.')}). Try again.",
        code="database_down",
    )


def unnamed() -> SetupError:
    return SetupError(
        "Attachments need a database, and this Postroom has none. Set POSTROOM_DATABASE_URL for every process, to "
        "sqlite:////PATH/TO/FILE on one host or postgresql://USER:PASSWORD@HOST:PORT/NAME on several, and restart "
        "them. `postroom up` makes one by itself.",
        code="no_database",
        # Not a 503, which a client would try again.
        status=501,
    )
