"""How a Qdrant server is reached, and what its answers are taken to mean."""

import pytest

from postroom.core.config import proxies
from postroom.core.errors import Rejected, SetupError, TryLater
from search.filters import Where
from search.server import ServerStore, connect
from search.store import Record
from tests.support.qdrant import QdrantStandIn

pytestmark = pytest.mark.filterwarnings("ignore:Api key is used")


@pytest.fixture
def server():
    with QdrantStandIn() as running:
        yield running


@pytest.fixture
def proxy(monkeypatch):
    with QdrantStandIn() as running:
        for name, value in ("http_proxy", running.url), ("https_proxy", running.url), ("no_proxy", ""):
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        yield running


def store_at(url):
    return ServerStore(connect(url, "the-key"), "mail")


def test_only_a_refusal_of_the_points_themselves_is_their_fault(server):
    store = store_at(server.url)

    def error_at(status, call=lambda: store.upsert([Record("1", {}, [1.0])], Where())):
        server.status = status
        with pytest.raises((Rejected, TryLater)) as raised:
            call()
        return raised.value

    assert {type(error_at(status)) for status in (400, 413, 422)} == {Rejected}
    assert {error_at(status).code for status in (200, 403, 404, 408, 429, 500, 503, 507)} == {"index_down"}
    assert "POSTROOM_QDRANT_API_KEY" in error_at(401).detail
    assert error_at(400, lambda: store.retrieve(["1"])).code == "index_down"
    with pytest.raises(AttributeError):
        store.retrieve([None])


def test_server_older_than_scoped_idf_is_refused_even_if_it_replaces_a_newer_one(server):
    store = store_at(server.url)
    assert store.retrieve(["1"]) == []
    server.status = 503
    with pytest.raises(TryLater):
        store.retrieve(["1"])
    server.status, server.version = 404, "1.9.7"
    for refusing in store, store_at(server.url):
        with pytest.raises(SetupError, match=r"version 1\.9\.7, and Postroom needs 1\.19"):
            refusing.nearest({1: 1.0}, Where(), Where(), 1)
    assert not any("query" in path for path in server.requests)


def test_local_name_is_called_without_the_proxy(server, proxy):
    assert not store_at(f"http://localhost:{server.port}").exists()
    assert (bool(server.requests), proxy.requests) == (True, [])
    assert not store_at("http://qdrant.invalid:6333").exists()
    assert proxy.requests[0] == "http://qdrant.invalid:6333/"

    local = (
        "qdrant",
        "127.0.0.2",
        "[::1]",
        "a.localhost",
        "qdrant.mail.svc",
        "qdrant.mail.svc.cluster.local",
    )
    remote = ("qdrant.invalid", "192.0.2.1", "[2001:db8::1]", "127.invalid")
    assert tuple(host for host in local + remote if proxies.is_local(f"http://{host}:1")) == local


def test_url_without_a_port_goes_to_6333_and_its_error_says_so(proxy):
    with pytest.raises(TryLater, match=r"at qdrant\.invalid:6333 failed.*names no port.*:443"):
        store_at("https://qdrant.invalid").exists()
    assert proxy.requests == ["qdrant.invalid:6333"]
