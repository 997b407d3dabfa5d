"""Embedding on an OpenAI-compatible server."""

import base64
import subprocess
import sys
import time
import traceback
from collections import defaultdict
from contextlib import ExitStack, closing
from email.utils import formatdate
from types import SimpleNamespace

import numpy as np
import pytest

from postroom.core.config.settings import Settings
from postroom.core.errors import Rejected, TryLater
from postroom.core.pipeline.health import Pulse
from producer import faults
from search import background, endpoint_embedder, outages
from search.embedder import open_embedder
from tests.support.embedding_server import EmbeddingServer
from tests.support.paths import ROOT
from tests.support.stack import eventually
from workers.watch import Watch

KEY = "sk-hunter2"


@pytest.fixture
def server():
    with EmbeddingServer(api_key=KEY) as server:
        yield server


@pytest.fixture
def connect(server):
    with ExitStack() as held:
        yield lambda **more: held.enter_context(closing(open_embedder(Settings(**server.settings | more))))


@pytest.fixture
def embedder(connect):
    return connect()


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Pauses end only when the test moves it."""
    clock = SimpleNamespace(seconds=0)
    for module in (endpoint_embedder, outages):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    return clock


def expected(server, texts):
    vectors = np.array([server.vector(text) for text in texts])
    return pytest.approx(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def outage(call, *arguments):
    with pytest.raises(TryLater) as caught:
        call(*arguments)
    assert caught.value.code == "embedding_down"
    shown = "".join(traceback.format_exception(caught.value.with_traceback(None)))
    assert "hunter2" not in shown
    return caught.value.detail


def test_vectors_come_in_the_order_of_their_texts_with_prefixes(server, connect):
    embedder = connect(embedding_query_prefix="query: ", embedding_document_prefix="passage: ")
    assert server.requests == []
    texts = [f"note {n}" for n in range(20)]
    assert np.array(embedder.embed_mail(texts)) == expected(server, [f"passage: {text}" for text in texts])
    assert np.array([embedder.embed_query("note")]) == expected(server, ["query: note"])
    assert [len(request.texts) for request in server.requests] == [16, 4, 1]


@pytest.mark.parametrize(
    "path", ["", "/", "/v1", "/v1/", "/v1/embeddings", "/v1/embeddings/", "/v1?version=1"]
)
def test_url_is_taken_as_people_type_it(server, connect, path):
    connect(embedding_url=f"http://127.0.0.1:{server.port}{path}").embed_query("hello")
    assert server.requests[0].path == "/v1/embeddings" + "".join(path.partition("?")[1:])


def test_login_in_the_url_is_sent_and_never_shown(server, connect, caplog):
    caplog.set_level("DEBUG")
    embedder = connect(embedding_url=server.url.replace("//", "//me:hunter2%40@"), embedding_api_key=None)
    assert f"127.0.0.1:{server.port} answered 401" in outage(embedder.warm)
    assert server.requests[0].headers["authorization"] == f"Basic {base64.b64encode(b'me:hunter2@').decode()}"
    assert "hunter2" not in caplog.text


def test_key_depends_on_the_model_and_the_document_prefix_only(connect):
    same = connect(embedding_url="http://127.0.0.1:1", embedding_api_key="other", embedding_query_prefix="q")
    others = ({}, {"embedding_model": "b"}, {"embedding_document_prefix": "p"}, {"embedding_url": None})
    assert same.key == connect().key
    assert len({connect(**other).key for other in others}) == 4


@pytest.mark.parametrize(
    ("settings", "unwanted"),
    [({"embedding_url": "http://127.0.0.1:1"}, {"onnxruntime", "tokenizers"}), ({}, {"httpx2"})],
)
def test_each_embedder_imports_only_what_it_needs(settings, unwanted):
    code = (
        "import sys; from search.embedder import Settings, open_embedder\n"
        f"open_embedder(Settings(**{settings})).key; print({unwanted} & {{*sys.modules}})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "set()"


def test_local_server_is_called_past_the_proxy_and_no_redirect_is_followed(server, connect, monkeypatch):
    with EmbeddingServer() as elsewhere:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{elsewhere.port}")
        server.status, server.headers = 307, {"location": f"{elsewhere.url}/embeddings"}
        assert "Redirects are not followed" in outage(connect().embed_mail, ["hunter2"])
        assert elsewhere.requests == []


def test_blank_text_gets_a_vector(embedder):
    assert len(embedder.embed_mail(["", " \n", "hello"])) == 3


def test_batch_limit_is_learnt_for_a_while(server, embedder, clock):
    server.max_batch, texts = 5, [f"note {n}" for n in range(16)]
    assert np.array(embedder.embed_mail(texts)) == expected(server, texts)
    server.requests.clear()
    embedder.embed_mail(texts)
    assert [len(request.texts) for request in server.requests] == [4, 4, 4, 4]
    clock.seconds += 3600
    assert embedder.piece == 16


@pytest.mark.parametrize("status", [400, 413, 422, 500])
def test_text_that_is_too_long_is_embedded_in_parts(server, embedder, status):
    server.max_chars, server.refusal = 500, status
    long = "walrus " * 150 + "zebra " * 150
    before, vector, after = embedder.embed_mail(["before", long, "after"])
    assert np.array([before, after]) == expected(server, ["before", "after"])
    assert np.dot(vector, server.vector("walrus")) > 0.5 < np.dot(vector, server.vector("zebra"))
    assert "".join(server.texts) == f"before{long}after"
    assert embedder.piece == 16


def test_only_a_text_that_is_refused_while_others_are_taken_is_rejected(server, connect):
    server.poison = "hunter2"
    with pytest.raises(Rejected) as caught:
        connect().embed_mail(["fine", "hunter2"])
    assert "hunter2" not in caught.value.detail
    assert "POSTROOM_EMBEDDING_MODEL" in outage(
        connect(embedding_model="typo").embed_mail, ["fine", "hunter2"]
    )


def test_refused_query_fails_alone(server, embedder):
    server.poison = "hunter2"
    assert "answered 400 to the query" in outage(embedder.embed_query, "hunter2")
    assert embedder.embed_query("fine")


@pytest.mark.parametrize(
    ("status", "advice"),
    [
        (401, "_API_KEY"),
        (403, "_API_KEY"),
        (404, "_URL"),
        (408, "log"),
        (429, "quota"),
        (500, "log"),
        (503, "log"),
    ],
)
def test_error_is_an_outage_that_passes(server, embedder, clock, status, advice):
    server.status = status
    assert advice in outage(embedder.embed_mail, ["hunter2", "other"])
    server.status, asked = None, len(server.requests)
    outage(embedder.embed_query, "hunter2")
    assert len(server.requests) == asked
    clock.seconds += 1
    assert embedder.embed_mail(["hello"])
    assert embedder.embed_query("hello")


@pytest.mark.parametrize(
    "answer",
    [
        b"<h1>hunter2</h1>",
        b'{"data": [{"index": 0, "embedding": [NaN]}, {"index": 1, "embedding": [1]}]}',
        {"error": "hunter2"},
        {"data": [{"index": 0, "embedding": [1]}]},
        {"data": [{"index": 0, "embedding": [1]}] * 2},
        *(
            {"data": [{"embedding": [1]}, {"embedding": bad}]}
            for bad in ([], [None], [[1]], "hunter2", [1, 2])
        ),
    ],
)
def test_malformed_answer_is_an_outage(server, embedder, answer):
    server.mangle = lambda _: answer
    assert "POSTROOM_EMBEDDING_MODEL" in outage(embedder.embed_mail, ["one", "two"])


@pytest.mark.parametrize("as_date", [False, True])
def test_nothing_is_sent_until_retry_after(server, embedder, clock, as_date):
    server.status = 429
    server.headers = {"retry-after": formatdate(time.time() + 120, usegmt=True) if as_date else 120}
    outage(embedder.embed_mail, ["hello"])
    server.status, clock.seconds = None, 60
    for call in (
        embedder.warm,
        lambda: embedder.embed_query("hello"),
        lambda: embedder.embed_mail(["hello"]),
    ):
        assert "429" in outage(call)
    assert len(server.requests) == 1
    clock.seconds = 121
    embedder.warm()
    assert embedder.embed_query("hello")


def test_server_that_keeps_refusing_is_asked_less_and_less(server, embedder, clock):
    server.status = 429
    for _ in range(120):
        outage(embedder.warm)
        clock.seconds += 0.5
    assert len(server.requests) == 6


def test_only_the_first_query_waits_for_a_hung_server(server, embedder, clock, monkeypatch):
    with server.held(), monkeypatch.context() as patch:
        patch.setattr(background, "QUERY_SECONDS", 0.1)
        for _ in range(3):
            assert "did not answer" in outage(embedder.embed_query, "hello")
            clock.seconds += 5
        eventually(lambda: len(server.waiting) == 2)
    assert [request.texts for request in server.requests] == [["hello"], [endpoint_embedder.PROBE_TEXT]]
    embedder.warm()
    assert embedder.embed_query("hello")


@pytest.mark.parametrize(("api_key", "embeddings"), [(KEY, 2), (None, 20)])
def test_idle_probes_seldom_embed_where_it_may_be_billed(server, connect, clock, api_key, embeddings):
    server.api_key = api_key
    embedder = connect()
    for _ in range(20):
        embedder.warm()
        embedder.warm()
        clock.seconds += 60
    assert len(server.requests) == 20
    assert [request.method for request in server.requests].count("POST") == embeddings


def test_free_probe_needs_no_list_of_models_and_notices_a_revoked_key(server, embedder, clock):
    server.lists_models = False
    for _ in range(5):
        embedder.warm()
        clock.seconds += 5
    assert [request.method for request in server.requests] == ["POST", "GET", "POST", "GET", "GET", "GET"]
    server.api_key = "another"
    assert "POSTROOM_EMBEDDING_API_KEY" in outage(embedder.warm)


@pytest.mark.parametrize("supervisor", ["none", "up", "compose"])
@pytest.mark.parametrize(("fault", "said"), [("down", "cannot be reached"), ("held", "did not answer")])
def test_idle_probe_blames_the_server_and_still_probes_the_index(
    server, embedder, clock, monkeypatch, tmp_path, supervisor, fault, said
):
    settings, claims = Settings(**server.settings, supervisor=supervisor, home=tmp_path), []
    view = SimpleNamespace(index=embedder, probe=lambda: claims.append(True))
    watch = Watch("index", SimpleNamespace(settings=settings, journal=SimpleNamespace(run=id), index=view))
    assert watch.look() is None

    clock.seconds += 5
    with getattr(server, fault)(), monkeypatch.context() as patch:
        patch.setattr(endpoint_embedder, "_PROBE_SECONDS", 0.1 if fault == "held" else 30)
        watch.look()
    pulses = defaultdict(lambda: Pulse(1, None), index=Pulse(1, None, (watch.trouble,)))
    [found] = faults.among(pulses, settings)
    assert (found["part"], len(claims)) == ("embedding", 2)
    assert said in found["problem"]
    assert "keywords" in found["remedy"]
    assert "POSTROOM_EMBEDDING_URL" in found["log"]

    clock.seconds += 1
    assert watch.look() is None
