"""A home: the folder that holds a local stack's data, and tells commands how to reach it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from postroom.core.config import environment
from postroom.core.errors import SetupError


class Home(NamedTuple):
    path: Path

    @classmethod
    def find(cls, path: str | os.PathLike[str] | None = None) -> "Home":
        """The given folder, else POSTROOM_HOME, else the user's data folder."""
        chosen = path or environment.variables().get("POSTROOM_HOME")
        if not chosen:
            import platformdirs

            chosen = platformdirs.user_data_path("postroom")
        return cls(Path(chosen).expanduser().absolute())

    @property
    def stack_file(self) -> Path:
        return self.path / "stack.json"

    @property
    def operator_token_file(self) -> Path:
        return self.path / "operator.token"

    @property
    def database_file(self) -> Path:
        return self.path / "database" / "postroom.sqlite3"

    def token_file(self, agent: str) -> Path:
        return self.path / "agents" / f"{agent}.token"

    def stack(self) -> dict[str, Any]:
        """What the last `postroom up` wrote about itself."""
        try:
            described: dict[str, Any] = json.loads(self.stack_file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise SetupError(
                f"No Postroom runs in {self.path}. Start one there with `postroom up`."
            ) from None
        except (OSError, ValueError) as error:
            raise SetupError(f"Cannot read {self.stack_file}: {error}. Run `postroom up` again.") from error
        if not isinstance(described, dict) or "url" not in described:
            raise SetupError(f"{self.stack_file} names no API. Run `postroom up` again.")
        return described


def write_private(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(text.encode())


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Replace a file whole and durably, readable by its owner alone, or on an error not at all."""
    import tempfile

    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
