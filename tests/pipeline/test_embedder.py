"""The model: how it is fetched, and how it runs."""

import hashlib
import os
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest

from postroom.core.config.settings import Settings
from postroom.core.errors import TryLater
from search import background
from search.fetch import fetch, fetch_best
from search.local_embedder import LocalEmbedder
from search.model import WINDOW_TOKENS
from search.weights import weights
from tests.support.paths import ROOT
from tests.support.stack import eventually

RELEASED_KEY = "all-minilm-l6-v2-6f1b7d474d1f"
FULL, INT8 = "onnx/model.onnx", "onnx/model_quantized.onnx"


class Hub:
    """Stands in for the hub's client. Both of its weights are the real int8 ones, which load quickly."""

    def __init__(self):
        self._real = fetch_best(Settings())
        self.files = [FULL, INT8, "onnx/model_fp16.onnx", "tokenizer.json"]
        self.asked, self.downloads = 0, []
        self.answering = threading.Event()
        self.answering.set()

    def model_info(self, model, timeout):
        self.asked += 1
        assert self.answering.wait(30)
        return SimpleNamespace(sha="0", siblings=[SimpleNamespace(rfilename=name) for name in self.files])

    def hf_hub_download(self, model, name, revision, local_dir):
        self.downloads.append(name)
        self.fill(local_dir, name)

    def fill(self, folder, *names):
        (folder / "onnx").mkdir(parents=True, exist_ok=True)
        for name in names:
            (folder / name).symlink_to(self._real / (INT8 if name == FULL else name))
        return folder


@pytest.fixture
def hub(monkeypatch):
    hub = Hub()
    monkeypatch.setattr(huggingface_hub, "model_info", hub.model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", hub.hf_hub_download)
    return hub


@pytest.fixture(scope="module")
def embedder():
    fetch_best(Settings())
    embedder = LocalEmbedder(Settings())
    embedder.warm()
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
    fetch_best(Settings())
    assert fetch_with_no_hub(cache_dir=Settings().cache_dir).returncode == 0

    failed = fetch_with_no_hub(cache_dir=tmp_path)
    assert failed.returncode == 1
    [reason] = failed.stderr.splitlines()
    assert "could not be fetched" in reason
    assert [path for path in (tmp_path / "models").iterdir() if path.is_dir()] == []


def test_nothing_is_fetched_for_an_embedding_server(tmp_path):
    assert fetch_with_no_hub(cache_dir=tmp_path, embedding_url="http://127.0.0.1:1").returncode == 0
    assert list(tmp_path.iterdir()) == []


def test_each_precision_downloads_only_its_own_weights(hub, tmp_path):
    for precision, file in (("int8", INT8), ("full", FULL)):
        hub.downloads.clear()
        folder = fetch(Settings(cache_dir=tmp_path, embedding_precision=precision))
        assert hub.downloads == [file, "tokenizer.json"]
        assert weights(folder, precision) == folder / file


def test_model_without_int8_weights_runs_its_full_ones_and_is_not_asked_for_again(hub, tmp_path):
    hub.files.remove(INT8)
    folder = fetch(Settings(cache_dir=tmp_path))
    assert weights(folder, "int8") == folder / FULL
    assert fetch_best(Settings(cache_dir=tmp_path)) == folder
    assert hub.asked == 1


def test_cache_of_the_first_release_serves_until_the_int8_weights_arrive(hub, tmp_path):
    old = hub.fill(tmp_path / "models" / RELEASED_KEY, FULL, "tokenizer.json")
    before = {file: file.lstat().st_mtime_ns for file in old.rglob("*")}
    hub.answering.clear()
    embedder = LocalEmbedder(Settings(cache_dir=tmp_path))
    full = embedder.model()
    assert len(embedder.embed_query("hello")) == 384

    hub.answering.set()
    eventually(lambda: embedder.model() is not full)
    assert weights(fetch(Settings(cache_dir=tmp_path)), "int8").name == "model_quantized.onnx"
    assert {file: file.lstat().st_mtime_ns for file in old.rglob("*")} == before


def test_cache_of_the_first_release_is_enough_offline(hub, tmp_path):
    hub.fill(tmp_path / "models" / RELEASED_KEY, FULL, "tokenizer.json")
    fetched = fetch_with_no_hub(cache_dir=tmp_path)
    assert fetched.returncode == 0
    assert "The full weights will serve" in fetched.stderr


def test_query_does_not_wait_for_a_download(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(background, "QUERY_SECONDS", 0.05)
    hub.answering.clear()
    embedder = LocalEmbedder(Settings(cache_dir=tmp_path))
    with pytest.raises(TryLater, match="still being fetched"):
        embedder.embed_query("hello")
    hub.answering.set()
    embedder.warm()
    assert len(embedder.embed_query("hello")) == 384


def test_key_is_the_first_releases_at_either_precision_until_a_document_prefix_is_set(tmp_path):
    def key(**settings):
        return LocalEmbedder(Settings(**settings)).key

    assert key() == key(embedding_precision="full") == key(embedding_query_prefix="q: ") == RELEASED_KEY
    assert len({key(), key(embedding_document_prefix="a: "), key(embedding_document_prefix="b: ")}) == 3

    (tmp_path / "onnx").mkdir()
    (tmp_path / FULL).write_bytes(b"full")
    (tmp_path / INT8).write_bytes(b"int8")
    assert key(embedding_model=str(tmp_path)) == f"folder-{hashlib.sha256(b'full').hexdigest()[:12]}"


def test_prefixes_go_before_queries_and_mail(embedder):
    prefixed = LocalEmbedder(
        Settings(embedding_query_prefix="query: ", embedding_document_prefix="passage: ")
    )
    assert prefixed.embed_mail(["hello"]) == embedder.embed_mail(["passage: hello"])
    assert prefixed.embed_query("hello") == embedder.embed_query("query: hello")
    prefixed.close()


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
