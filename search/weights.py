"""Where a model's folder keeps its weights."""

from collections.abc import Iterable
from pathlib import Path

FULL = ("onnx/model.onnx", "model.onnx")
INT8 = ("onnx/model_quantized.onnx", "model_quantized.onnx")
# The files that each value of the precision setting can run, best first.
USABLE = {"int8": (*INT8, *FULL), "full": FULL}


def weights(folder: Path, precision: str) -> Path | None:
    """The ONNX file to run."""
    return first(folder, USABLE[precision])


def first(folder: Path, names: Iterable[str]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)
