"""The URLs that name a database. Light to import."""

from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

_SQLITE = ("sqlite", "sqlite+pysqlite")
_POSTGRESQL = ("postgresql", "postgres", "postgresql+psycopg")
_FORMS = "write it as sqlite:////PATH/TO/FILE or postgresql://USER:PASSWORD@HOST:PORT/NAME"


def of_file(path: Path) -> str:
    return f"sqlite:///{quote(str(path.absolute()))}"


def file_of(url: str) -> Path | None:
    """SQLite's file, or None for a server."""
    scheme, _, path = url.partition(":///")
    return Path(unquote(path)) if scheme in _SQLITE else None


def valid(url: str) -> str:
    """The URL, with a file's path made absolute. A ValueError repeats no part of it, since it may hold a password."""
    if (file := file_of(url)) is not None:
        if file.name in ("", ":memory:") or "?" in url:
            raise ValueError("name a file, with no options, as sqlite:////PATH/TO/FILE")
        return of_file(file.expanduser())
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise ValueError(f"{_FORMS}, with the password percent-encoded") from None
    if parts.scheme not in _POSTGRESQL or not url.startswith(f"{parts.scheme}://") or port == 0:
        raise ValueError(_FORMS)
    # The driver would take a part of such a password for the host, and name it in its errors.
    if parts.netloc.count("@") > 1 or "@" in parts.path + parts.fragment:
        raise ValueError("percent-encode each @, / and # in its password")
    return url
