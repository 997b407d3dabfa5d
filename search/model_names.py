"""The names of a model's cache folder and of its collection. A change here makes users embed their mail again."""

import hashlib
import json
import re
from pathlib import Path

from search.weights import FULL, INT8, first


def model_key(model: str) -> str:
    """A folder goes by its weights, since they can be swapped: the full ones, unless it has only int8."""
    if file := first(Path(model).expanduser(), (*FULL, *INT8)):
        with file.open("rb") as stream:
            return f"folder-{hashlib.file_digest(stream, 'sha256').hexdigest()[:12]}"
    return f"{_readable(model)}-{_digest(model)}"


def local_key(model: str, document_prefix: str) -> str:
    """The same at either precision, whose vectors are close enough to share a collection."""
    return model_key(model) + (f"-{_digest(document_prefix)}" if document_prefix else "")


def endpoint_key(model: str, document_prefix: str) -> str:
    # A local key has no underscore.
    return f"server_{_readable(model)}-{_digest(json.dumps([model, document_prefix]))}"


def _readable(model: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", Path(model).name.lower())[:48]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
