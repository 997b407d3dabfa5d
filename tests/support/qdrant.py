"""No Qdrant server can be fetched, so this stands in for the answers of one that has no collection."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class QdrantStandIn:
    """Gives its `version`, and answers all else with `status`, or for 200 with a gateway's page.

    As a proxy, it refuses every tunnel.
    """

    def __init__(self, version="1.19.0"):
        self.version, self.status, self.requests = version, 404, []
        self.running = threading.Event()
        self.running.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.running.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        server = self.server.stand_in
        server.requests.append(self.path)
        self.rfile.read(int(self.headers.get("content-length", 0)))
        server.running.wait()
        if self.path.endswith("/"):
            status, content = 200, {"title": "qdrant", "version": server.version}
        elif self.path.endswith("/exists") and server.status == 404:
            status, content = 200, {"result": {"exists": False}, "status": "ok", "time": 0}
        else:
            status, content = server.status, {"status": {"error": "As the test asked"}, "time": 0}
        body = b"<h1>Back soon</h1>" if server.status == 200 else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_CONNECT = _answer

    def log_message(self, *_):
        pass
