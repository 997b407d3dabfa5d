"""Where a model's folder keeps its weights."""

from pathlib import Path

WEIGHTS = ("onnx/model.onnx", "model.onnx")


def weights(folder: Path) -> Path | None:
    """The ONNX file of a model's folder."""
    return next((folder / name for name in WEIGHTS if (folder / name).is_file()), None)
