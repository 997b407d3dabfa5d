"""An HTTP client that costs far less than the server that it loads."""

import socket

import orjson

NO_REPLY = 0
_TIMEOUT_SECONDS = 30


class Connection:
    """One kept-alive connection on loopback. It never repeats a request."""

    def __init__(self, token):
        self._headers = f"Host: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
        self._port = self._socket = self._replies = None

    def request(self, port, method, path, body):
        """The status and content of the answer, or NO_REPLY."""
        content = b"" if body is None else body if isinstance(body, bytes) else orjson.dumps(body)
        head = f"{method} /v1{path} HTTP/1.1\r\n{self._headers}Content-Length: {len(content)}\r\n\r\n"
        try:
            if port != self._port:
                self._connect(port)
            self._socket.sendall(head.encode() + content)
            return self._read()
        except OSError:
            self.close()
            return NO_REPLY, b"null"

    def close(self):
        if self._port:
            self._replies.close()
            self._socket.close()
        self._port = None

    def _connect(self, port):
        self.close()
        self._socket = socket.create_connection(("127.0.0.1", port), _TIMEOUT_SECONDS)
        self._replies, self._port = self._socket.makefile("rb"), port

    def _read(self):
        status, length = int(self._line().split()[1]), 0
        while (line := self._line()) != b"\r\n":
            if line.lower().startswith(b"content-length:"):
                length = int(line.partition(b":")[2])
        if len(content := self._replies.read(length)) < length:
            raise ConnectionError("The answer was cut short.")
        return status, content

    def _line(self):
        if not (line := self._replies.readline()).endswith(b"\n"):
            raise ConnectionError("The answer was cut short.")
        return line
