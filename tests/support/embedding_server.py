"""An OpenAI-compatible embedding server on loopback, which a test can make misbehave.

with EmbeddingServer() as server:
    Settings(**server.settings)
"""

import json
import re
import socket
import threading
import time
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from search.endpoint_embedder import PROBE_TEXT

MODEL = "bag-of-words"


class EmbeddingServer:
    """A text's vector counts its words. Set the attributes at any time."""

    def __init__(self, *, api_key=None, dimension=256):
        self.api_key, self.dimension = api_key, dimension
        # Words that count as another, so that a search can find by meaning: {"automobile": "car"}.
        self.synonyms = {}
        # The status of every answer, such as 429 or 503, and headers such as Retry-After.
        self.status, self.headers = None, {}
        # A batch of more texts gets 413. A longer text, or one with the word `poison`, gets `refusal`.
        self.max_batch, self.max_chars, self.poison, self.refusal = 2048, 100_000, None, 400
        self.seconds_per_text, self.lists_models = 0, True
        # Turns a good answer into what is sent: an object, or bytes.
        self.mangle = lambda answer: answer
        # Every request as it arrives, with its method, path, headers and texts.
        self.requests = []
        # The texts that were given vectors, in order, without the probes'.
        self.texts = []
        # The requests that are being held.
        self.waiting = []
        self._holds, self._changed = None, threading.Condition()
        self._listener, self._connections, self.port = None, set(), 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.release()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    @property
    def settings(self):
        key = {"embedding_api_key": self.api_key} if self.api_key else {}
        return {"embedding_url": self.url, "embedding_model": MODEL, **key}

    def start(self):
        """After `stop`, on the same port."""
        self._listener = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._listener.owner, self.port = self, self._listener.server_port
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        """Refuses connections, and breaks those that are open."""
        if listener := self._listener:
            self._listener = None
            listener.shutdown()
            listener.server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def hold(self, containing=None):
        """Answers nothing until `release`. With `containing`, holds only requests in which a text has that."""
        with self._changed:
            self._holds = lambda request: containing is None or any(containing in t for t in request.texts)
            self._changed.notify_all()

    def release(self):
        with self._changed:
            self._holds = None
            self._changed.notify_all()

    @contextmanager
    def held(self, containing=None):
        self.hold(containing)
        try:
            yield
        finally:
            self.release()

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def vector(self, text):
        """Not of unit length, as some servers' are not."""
        counts = [0.0] * self.dimension
        for word in re.findall(r"\w+", text.lower()) or [""]:
            counts[zlib.crc32(self.synonyms.get(word, word).encode()) % self.dimension] += 1
        return counts

    def answer(self, request):
        self.requests.append(request)
        with self._changed:
            self.waiting.append(request)
            self._changed.wait_for(lambda: not (self._holds and self._holds(request)))
            self.waiting.remove(request)
        if status := self._fault(request):
            # As real servers do, it quotes what it was sent.
            return status, {"error": {"message": f"{request.texts} {request.headers.get('authorization')}"}}
        if request.method == "GET":
            return 200, {"object": "list", "data": [{"id": MODEL}]}
        time.sleep(self.seconds_per_text * len(request.texts))
        self.texts += [text for text in request.texts if not text.endswith(PROBE_TEXT)]
        data = [{"index": n, "embedding": self.vector(text)} for n, text in enumerate(request.texts)]
        # The API promises indexes, and no order.
        return 200, self.mangle({"object": "list", "model": MODEL, "data": data[::-1]})

    def _fault(self, request):
        if self.status:
            return self.status
        if self.api_key and request.headers.get("authorization") != f"Bearer {self.api_key}":
            return 401
        route = request.method, request.path.partition("?")[0]
        if route != ("POST", "/v1/embeddings"):
            return None if route == ("GET", "/v1/models") and self.lists_models else 404
        if request.model != MODEL or not request.texts or not all(request.texts):
            return 400
        if len(request.texts) > self.max_batch:
            return 413
        if any(len(text) > self.max_chars or (self.poison and self.poison in text) for text in request.texts):
            return self.refusal
        return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.owner._connections.add(self.connection)
        with suppress(OSError):  # The client gave up.
            super().handle()
        self.server.owner._connections.discard(self.connection)

    def _answer(self):
        owner = self.server.owner
        sent = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        request = SimpleNamespace(
            method=self.command,
            path=self.path,
            headers=self.headers,
            model=sent.get("model"),
            texts=sent.get("input", []),
        )
        status, content = owner.answer(request)
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"content-length": len(body), **owner.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = _answer

    def log_message(self, *_):
        pass
