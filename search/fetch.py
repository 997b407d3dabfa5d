"""Finds the embedding model's files, and downloads them once: `python -P -m search.fetch`.

Each precision has a cache folder of its own, which is never changed once it is whole.
"""

import argparse
import logging
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from postroom.core.config.settings import Settings, load, variable
from postroom.core.errors import PostroomError, SetupError, TryLater
from search.model_names import model_key
from search.weights import FULL, INT8, USABLE, weights

_TOKENIZER = "tokenizer.json"
_OPTIONAL = ("tokenizer_config.json", "1_Pooling/config.json")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_HUB_SECONDS = 30


def fetch(settings: Settings, *, progress: bool = False) -> Path:
    """The folder of a model that can serve. It uses the network only if there is none here."""
    model, precision = settings.embedding_model, settings.embedding_precision
    if not _is_named(model):
        if not _is_whole(given := Path(model).expanduser(), precision):
            raise _unfit(model, precision)
        return given
    return _cached(settings) or _download(settings, progress=progress)


def lacks_int8(settings: Settings) -> bool:
    """Whether the hub may have int8 weights that are wanted and are not here."""
    if settings.embedding_precision != "int8" or not _is_named(settings.embedding_model):
        return False
    return not (_is_whole(_folder(settings, "int8"), "int8") or _no_int8_mark(settings).exists())


def fetch_best(settings: Settings, *, progress: bool = False) -> Path:
    """As `fetch`, but it does not make do with cached full weights where the hub has int8 ones."""
    if lacks_int8(settings):
        return _download(settings, progress=progress)
    return fetch(settings, progress=progress)


def _is_named(model: str) -> bool:
    return bool(_HUB_NAME.fullmatch(model)) and not Path(model).is_dir()


def _folder(settings: Settings, precision: str) -> Path:
    name = model_key(settings.embedding_model)
    return settings.cache_dir / "models" / (name if precision == "full" else f"{name}-{precision}")


def _no_int8_mark(settings: Settings) -> Path:
    return _folder(settings, "int8").with_suffix(".none")


def _cached(settings: Settings) -> Path | None:
    precision = settings.embedding_precision
    folders = (_folder(settings, precision), _folder(settings, "full"))
    return next((folder for folder in folders if _is_whole(folder, precision)), None)


def _is_whole(folder: Path, precision: str) -> bool:
    return weights(folder, precision) is not None and (folder / _TOKENIZER).is_file()


def _unfit(model: str, precision: str) -> SetupError:
    return SetupError(
        f"{model} has no {_TOKENIZER}, or none of {', '.join(USABLE[precision])}. "
        f"Set {variable('embedding_model')} to a model that has them, "
        f"or {variable('embedding_url')} to a server that runs this one."
    )


def _download(settings: Settings, *, progress: bool) -> Path:
    # Imported here so that finding a cached model stays quick.
    from huggingface_hub import hf_hub_download, model_info
    from huggingface_hub.utils.tqdm import disable_progress_bars

    if not progress:
        disable_progress_bars()
    model, wanted = settings.embedding_model, settings.embedding_precision
    with _fetching(model):
        (settings.cache_dir / "models").mkdir(parents=True, exist_ok=True)
        info = model_info(model, timeout=_HUB_SECONDS)
        offered = {file.rfilename for file in info.siblings or ()}
        chosen = next((name for name in USABLE[wanted] if name in offered), None)
        if chosen is None or _TOKENIZER not in offered:
            raise _unfit(model, wanted)
        if offered.isdisjoint(INT8):
            _no_int8_mark(settings).touch()
        precision = "full" if chosen in FULL else "int8"
        folder = _folder(settings, precision)
        with _locked(folder):
            if not _is_whole(folder, precision):
                with _filling(folder, precision) as partial:
                    for name in sorted(offered & {chosen, f"{chosen}_data", _TOKENIZER, *_OPTIONAL}):
                        hf_hub_download(model, name, revision=info.sha, local_dir=partial)
        return folder


@contextmanager
def _fetching(model: str) -> Iterator[None]:
    try:
        yield
    except PostroomError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise TryLater(f"The model {model} could not be fetched: {reason}") from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock

    with FileLock(folder.with_suffix(".lock")):
        yield


@contextmanager
def _filling(folder: Path, precision: str) -> Iterator[Path]:
    """Gives a folder to fill. Only files that load and run get the final name."""
    from search.model import Model

    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        yield partial
        Model(partial, precision)
        for file in filter(Path.is_file, partial.rglob("*")):
            with file.open("rb") as stream:
                os.fsync(stream.fileno())
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _prefetch(settings: Settings, *, any_precision: bool) -> None:
    if settings.embedding_url:
        return
    try:
        (fetch if any_precision else fetch_best)(settings, progress=True)
    except PostroomError as error:
        if not (lacks_int8(settings) and _cached(settings)):
            raise
        print(f"The full weights will serve in place of the int8 ones. {error.detail}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description="Download the embedding model, unless a server runs it.")
    parser.add_argument("--any-precision", action="store_true", help="make do with cached full weights")
    arguments = parser.parse_args()
    # The hub's warnings would bury the one line that says what went wrong.
    logging.disable(logging.WARNING)
    try:
        _prefetch(load(), any_precision=arguments.any_precision)
    except PostroomError as error:
        sys.exit(error.detail)


if __name__ == "__main__":
    main()
