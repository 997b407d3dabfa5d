"""A model that does as a test says. Each client's module puts it into that client's wire format."""

import json
import queue
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.stack import eventually


@dataclass(frozen=True)
class Say:
    """End the turn."""

    text: str = "Done."


@dataclass(frozen=True)
class Use:
    """Call one of Postroom's tools."""

    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Shell:
    """Call the client's own shell tool."""

    command: str
    background: bool = False


@dataclass(frozen=True)
class Refuse:
    """Answer with an API error."""


@dataclass(frozen=True)
class Request:
    at: float
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class Model:
    """`wire` has `is_turn(path, body)`, which is false for a side request such as a title's, and
    `answer(path, body, step)`, which gives a content type and the bytes. The step of a side request is None.
    """

    def __init__(self, wire):
        self.requests = []
        self._steps = queue.SimpleQueue()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or b"{}")
                step = model._next(body) if wire.is_turn(self.path, body) else None
                if step == Refuse():
                    self.send_error(400)
                    return
                kind, content = wire.answer(self.path, body, step)
                self.send_response(200)
                self.send_header("content-type", kind)
                self.send_header("content-length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def will(self, *steps):
        """The answers to the next requests. A step may be a function of the request. Then it ends each turn."""
        for step in steps:
            self._steps.put(step)

    def hears(self, words, *, since=0, seconds=60):
        """The first request, from the index `since` on, that holds these words."""
        return eventually(
            lambda: next((one for one in self.requests[since:] if words in one.text), None), seconds
        )

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _next(self, body):
        self.requests.append(request := Request(time.perf_counter(), body))
        try:
            step = self._steps.get_nowait()
        except queue.Empty:
            return Say()
        return step(request) if callable(step) else step


def events(*data, named=True):
    """Server-sent events, as a content type and bytes. `named` puts each one's `type` in an `event` line."""
    frames = (f"event: {one['type']}\n" if named else "" for one in data)
    body = "".join(f"{name}data: {json.dumps(one)}\n\n" for name, one in zip(frames, data, strict=True))
    return "text/event-stream", body.encode()
