"""Uploads and downloads as an outsider makes them, and a look into the database behind them."""

import json
import socket
import sqlite3
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from postroom.core.config import database_urls


def try_upload(agent, content, name="file.bin", **headers):
    headers["Authorization"] = f"Bearer {agent.token}"
    return agent.api.http.post("/v1/attachments", params={"name": name}, content=content, headers=headers)


def upload(agent, content, name="file.bin", **headers):
    response = try_upload(agent, content, name, **headers)
    assert response.status_code == 201, response.text
    return response.json()


def send_file(sender, to, content, name="file.bin"):
    """The message, and its one attachment."""
    stored = upload(sender, content, name)
    return sender.send(to, attachments=[stored["id"]]), stored


def download(agent, message, attachment, **headers):
    headers["Authorization"] = f"Bearer {agent.token}"
    return agent.api.http.get(f"/v1/messages/{message['id']}/attachments/{attachment['id']}", headers=headers)


@contextmanager
def unfinished_upload(agent, size, sent):
    """A socket on which an upload of `size` bytes has got as far as `sent`."""
    address = urlsplit(agent.api.url)
    with socket.create_connection((address.hostname, address.port), timeout=30) as link:
        head = f"POST /v1/attachments?name=slow HTTP/1.1\r\nHost: test\r\nContent-Length: {size}\r\n"
        link.sendall(f"{head}Authorization: Bearer {agent.token}\r\n\r\n".encode() + sent)
        yield link


def answer_on(link):
    """The status and the JSON of the next answer on a socket."""
    with link.makefile("rb") as lines:
        status = int(lines.readline().split()[1])
        headers = dict(line.rstrip().lower().split(b": ", 1) for line in iter(lines.readline, b"\r\n"))
        return status, json.loads(lines.read(int(headers[b"content-length"])))


def sql(url, statement):
    """Run a statement in either kind of database, and give its rows."""
    if file := database_urls.file_of(url):
        connection = sqlite3.connect(file, isolation_level=None, timeout=30)
    else:
        import psycopg

        connection = psycopg.connect(url, autocommit=True)
    with closing(connection):
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


def stored_ids(url, owner=None):
    """The uploads of which the database holds anything."""
    mine = f"SELECT id FROM uploads WHERE owner = '{owner.name}'" if owner else "SELECT id FROM uploads"
    strays = "SELECT upload_id FROM upload_chunks WHERE upload_id NOT IN (SELECT id FROM uploads)"
    return {id for (id,) in sql(url, f"{mine} UNION {strays}")}


def in_files(folder, text):
    """The names of the files under a folder that hold these bytes."""
    return [path.name for path in folder.rglob("*") if path.is_file() and text in path.read_bytes()]
