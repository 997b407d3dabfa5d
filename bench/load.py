"""Requests, and a client on bare sockets for what wrk cannot do, such as to make each of a list once."""

import json
import pydoc_data.topics
import random
import selectors
import socket
import statistics
import time
from datetime import UTC, datetime
from urllib.parse import urlsplit

BODY_BYTES = 1024
# Real technical prose that every Python has.
_PROSE = " ".join(" ".join(pydoc_data.topics.topics.values()).encode("ascii", "ignore").decode().split())
_random = random.Random(1)


def prose(length):
    start = _random.randrange(len(_PROSE) - length)
    return _PROSE[start : start + length]


def time_in(seconds):
    return datetime.fromtimestamp(time.time() + seconds, UTC).isoformat(timespec="milliseconds")


def draft(to, **fields):
    return {"to": to, "subject": prose(40), "body": prose(BODY_BYTES), **fields}


def request(method, path, token, body=None, **headers):
    content = b"" if body is None else json.dumps(body).encode()
    lines = {
        "Host": "127.0.0.1",
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Content-Length": len(content),
        **{name.replace("_", "-"): value for name, value in headers.items()},
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in lines.items())
    return f"{method} {path} HTTP/1.1\r\n{head}\r\n".encode() + content


def send(agent, to, **fields):
    return request("POST", "/v1/messages", agent.token, draft(to, **fields))


class Connection:
    def __init__(self, url):
        address = urlsplit(url)
        self.socket = socket.create_connection((address.hostname, address.port), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def answer(self):
        """The body of the next answer, which must be a success."""
        data = b""
        while b"\r\n\r\n" not in data:
            data += self._more()
        head, _, body = data.partition(b"\r\n\r\n")
        length = int(head.lower().partition(b"content-length: ")[2].partition(b"\r\n")[0])
        while len(body) < length:
            body += self._more()
        assert head[9:10] == b"2", data
        return body

    def call(self, asked):
        self.socket.sendall(asked)
        return self.answer()

    def _more(self):
        data = self.socket.recv(1 << 20)
        assert data, "The server closed the connection."
        return data


def median_seconds(action, count):
    spans = []
    for number in range(count):
        started = time.perf_counter()
        action(number)
        spans.append(time.perf_counter() - started)
    return statistics.median(spans)


def p50(url, requests):
    with Connection(url) as connection:
        return median_seconds(lambda number: connection.call(requests[number]), len(requests))


def flood(url, requests, clients=16):
    """Make every request, over so many connections."""
    waiting, open_count = iter(requests), 0
    with selectors.DefaultSelector() as selector:
        for _, asked in zip(range(clients), waiting, strict=False):
            connection, open_count = Connection(url), open_count + 1
            selector.register(connection.socket, selectors.EVENT_READ, connection)
            connection.socket.sendall(asked)
        while open_count:
            ready = selector.select(60)
            assert ready, "No answer in a minute."
            for key, _ in ready:
                key.data.answer()
                if asked := next(waiting, None):
                    key.fileobj.sendall(asked)
                else:
                    selector.unregister(key.fileobj).fileobj.close()
                    open_count -= 1
