"""Finds the embedding model's files, and downloads them once: `python -P -m search.fetch`."""

import hashlib
import logging
import os
import re
import shutil
import sys
from pathlib import Path

from postroom.core.config.settings import Settings, load, variable
from postroom.core.errors import PostroomError, SetupError, TryLater
from search.weights import WEIGHTS, weights

_FILES = (
    *WEIGHTS,
    *(f"{name}_data" for name in WEIGHTS),
    "tokenizer.json",
    "tokenizer_config.json",
    "1_Pooling/config.json",
)
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def model_key(model: str) -> str:
    """Names a model in a file or collection name. A folder goes by its weights, since they can be swapped."""
    if file := weights(Path(model).expanduser()):
        with file.open("rb") as stream:
            return f"folder-{hashlib.file_digest(stream, 'sha256').hexdigest()[:12]}"
    readable = re.sub(r"[^a-z0-9]+", "-", Path(model).name.lower())[:48]
    return f"{readable}-{hashlib.sha256(model.encode()).hexdigest()[:12]}"


def fetch(settings: Settings, *, progress: bool = False) -> Path:
    """The folder of the whole model. It uses the network only if the model is not here yet."""
    model = settings.embedding_model
    given = Path(model).expanduser()
    if given.is_dir() or not _HUB_NAME.fullmatch(model):
        _require_files(given, model)
        return given
    folder = settings.cache_dir / "models" / model_key(model)
    if not _has_files(folder):
        try:
            _download(model, folder, progress=progress)
        except PostroomError:
            raise
        except Exception as error:
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise TryLater(f"The model {model} could not be fetched: {reason}") from error
    return folder


def _has_files(folder: Path) -> bool:
    return weights(folder) is not None and (folder / "tokenizer.json").is_file()


def _require_files(folder: Path, model: str) -> None:
    if not _has_files(folder):
        raise SetupError(
            f"{model} has no tokenizer.json, or neither {' nor '.join(WEIGHTS)}. "
            f"Set {variable('embedding_model')} to a model that has them."
        )


def _download(model: str, folder: Path, *, progress: bool) -> None:
    # Imported here so that finding a cached model stays quick.
    from filelock import FileLock
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    from search.model import Model

    if not progress:
        disable_progress_bars()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if _has_files(folder):
            return
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        try:
            snapshot_download(model, local_dir=partial, allow_patterns=list(_FILES))
            _require_files(partial, model)
            Model(partial)  # Only files that load and run get the final name.
            _sync(partial)
            shutil.rmtree(folder, ignore_errors=True)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _sync(folder: Path) -> None:
    for name in _FILES:
        if (folder / name).is_file():
            with (folder / name).open("rb") as stream:
                os.fsync(stream.fileno())


def main() -> None:
    # The hub's warnings would bury the one line that says what went wrong.
    logging.disable(logging.WARNING)
    try:
        fetch(load(), progress=True)
    except PostroomError as error:
        sys.exit(error.detail)


if __name__ == "__main__":
    main()
