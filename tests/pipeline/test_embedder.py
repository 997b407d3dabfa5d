"""The model: how it is fetched, and how it runs."""

import os
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest

from postroom.core.config.settings import Settings
from postroom.core.errors import TryLater
from search.fetch import fetch
from search.local_embedder import LocalEmbedder
from search.model import WINDOW_TOKENS
from search.weights import weights
from tests.support.paths import ROOT


@pytest.fixture(scope="module")
def embedder():
    embedder = LocalEmbedder(Settings())
    yield embedder
    embedder.close()


def fetch_with_no_hub(**settings):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        env = {name: value for name, value in os.environ.items() if not name.startswith("POSTROOM_")}
        env |= {f"POSTROOM_{name.upper()}": str(value) for name, value in settings.items()}
        env |= {
            "POSTROOM_ENV_FILE": "",
            "PYTHONPATH": str(ROOT),
            "HF_ENDPOINT": f"http://127.0.0.1:{reserved.getsockname()[1]}",
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-P", "-m", "search.fetch"]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def test_fetch_needs_the_hub_only_for_a_model_that_is_not_cached(tmp_path):
    fetch(Settings())
    assert fetch_with_no_hub(cache_dir=Settings().cache_dir).returncode == 0

    failed = fetch_with_no_hub(cache_dir=tmp_path)
    assert failed.returncode == 1
    [reason] = failed.stderr.splitlines()
    assert "could not be fetched" in reason
    assert [path for path in (tmp_path / "models").iterdir() if path.is_dir()] == []


def test_broken_model_folder_is_an_outage_until_it_is_mended(tmp_path):
    real = fetch(Settings())
    embedder = LocalEmbedder(Settings(embedding_model=str(tmp_path)))
    with pytest.raises(TryLater, match="has no tokenizer"):
        embedder.embed_query("hello")

    (tmp_path / "tokenizer.json").symlink_to(real / "tokenizer.json")
    (tmp_path / "model.onnx").write_bytes(b"cut short")
    with pytest.raises(TryLater, match="does not load"):
        embedder.embed_query("hello")

    (tmp_path / "model.onnx").unlink()
    (tmp_path / "model.onnx").symlink_to(weights(real, "int8"))
    assert embedder.model().dimension == len(embedder.embed_query("hello")) == 384


def test_text_past_the_token_limit_is_embedded(embedder):
    filler = "a b c " * 200
    windows = embedder.model().windows(filler)
    assert max(map(len, windows)) <= WINDOW_TOKENS
    assert sum(len(window) - 2 for window in windows) == 600

    puppies, taxes = embedder.embed_mail(
        [filler + "puppies and kittens " * 9, filler + "income tax form " * 9]
    )
    pets = embedder.embed_query("pets")
    assert np.dot(pets, puppies) > np.dot(pets, taxes)


def test_vector_does_not_depend_on_its_batch(embedder):
    _, batched = embedder.embed_mail(["a much longer neighbour " * 30, "hello"])
    assert np.array_equal(batched, embedder.embed_query("hello"))


def test_only_mail_is_embedded_at_a_lower_priority(embedder):
    before = os.getpriority(os.PRIO_PROCESS, 0)
    embedder.embed_mail(["hello"])
    assert os.getpriority(os.PRIO_PROCESS, 0) == before
    if sys.platform == "linux":
        threads = [each for each in threading.enumerate() if each.name.startswith("embed-mail")]
        assert {os.getpriority(os.PRIO_PROCESS, each.native_id) for each in threads} == {min(before + 10, 19)}
