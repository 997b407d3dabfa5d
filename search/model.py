"""Runs a sentence-embedding model in ONNX form."""

import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from tokenizers import Tokenizer

from search.weights import weights

Vector = NDArray[np.float32]

# Sentence models are trained on short texts, and attention's cost grows with the square of the length.
WINDOW_TOKENS = 256
# Each mark of a rule such as "-----" would take a token.
_RULE = re.compile(r"([\W_])\1{3,}")


class Model:
    """Thread-safe. A text runs alone, unpadded, on the caller's thread, so its vector depends on no other."""

    def __init__(self, folder: Path, precision: str) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        limit = _config(folder / "tokenizer_config.json").get("model_max_length") or WINDOW_TOKENS
        self._room = int(min(limit, WINDOW_TOKENS)) - self._tokenizer.num_special_tokens_to_add(False)
        self._pool_first = bool(_config(folder / "1_Pooling/config.json").get("pooling_mode_cls_token"))

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every length of text.
        self._session = onnxruntime.InferenceSession(
            str(weights(folder, precision)), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name
        self.dimension = len(self.embed("dimension"))

    def embed(self, text: str) -> Vector:
        """A unit vector for all of the text: one with too many tokens is the mean of equal windows."""
        return self.embed_windows(self.windows(text))

    def embed_windows(self, windows: list[list[int]]) -> Vector:
        return _unit(np.sum([self._run(window) for window in windows], axis=0))

    def windows(self, text: str) -> list[list[int]]:
        """The text's token ids, in runs that each fit the model, with its special tokens around each."""
        encoding = self._tokenizer.encode(_RULE.sub(r"\1\1\1", text))
        ids = encoding.ids
        own = [i for i, sequence in enumerate(encoding.sequence_ids) if sequence is not None]
        if len(own) <= self._room:
            return [ids or [0]]
        before, tokens, after = ids[: own[0]], ids[own[0] : own[-1] + 1], ids[own[-1] + 1 :]
        step = math.ceil(len(tokens) / math.ceil(len(tokens) / self._room))
        return [before + tokens[i : i + step] + after for i in range(0, len(tokens), step)]

    def _run(self, window: list[int]) -> Vector:
        ids = np.array([window], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run([self._output], {name: feed[name] for name in self._inputs})[0][0]
        if output.ndim == 2:
            output = output[0] if self._pool_first else output.mean(axis=0)
        return _unit(output)


def _unit(vector: Vector) -> Vector:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)


def _config(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.is_file() else {}
