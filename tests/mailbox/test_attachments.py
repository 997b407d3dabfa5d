"""Uploads and downloads through the API and MCP, on SQLite and on PostgreSQL."""

import asyncio
import base64
import hashlib
import json
import os
import select
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import unquote

import httpx2
import psutil
import pytest

from postroom.core.attachments.files import CHUNK_BYTES
from postroom.core.config import database_urls
from tests.support.api import refusal
from tests.support.attachments import (
    answer_on,
    download,
    in_files,
    send_file,
    sql,
    stored_ids,
    try_upload,
    unfinished_upload,
    upload,
)
from tests.support.rig import Rig
from tests.support.stack import eventually
from tests.support.tools import connected

MIB = 2**20
LIMITS = {"max_attachment_bytes": 3 * MIB, "max_agent_attachment_bytes": 8 * MIB, "max_agent_uploads": 20}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def served(request, tmp_path_factory):
    """A producer with low limits, on each kind of database."""
    with Rig(tmp_path_factory.mktemp(request.param)) as rig:
        named = {}
        if request.param == "postgresql":
            url = request.getfixturevalue("postgres").new_database()
            named["database_url"] = url.replace("postgresql://", "postgres://")
        api = rig.serve(sends_per_minute=0, **LIMITS, **named)
        database = api.status()["database"]
        assert (database["kind"], database["ok"]) == (request.param, True) and database["used_bytes"] > 0
        yield api
        assert "Traceback" not in api.process.log


@pytest.mark.parametrize("size", [0, 1, CHUNK_BYTES, CHUNK_BYTES + 1, 3 * MIB])
def test_file_comes_back_as_it_was_sent(served, size):
    (alice, bob), content = served.agents("alice", "bob"), os.urandom(size)
    whole = upload(alice, content, "données.json", **{"Content-Type": "application/json"})
    chunked = upload(alice, (content[at : at + 70_000] for at in range(0, size, 70_000)), "données.json")
    sent = alice.send(bob, attachments=[whole["id"], chunked["id"]])
    assert bob.get(sent)["attachments"] == [whole, chunked]
    for stored in whole, chunked:
        sha256 = hashlib.sha256(content).hexdigest()
        assert stored == {"id": stored["id"], "name": "données.json", "size": size, "sha256": sha256}
        assert download(bob, sent, stored).content == content


def test_largest_file_passes_under_the_default_limits(api):
    alice, content = api.agent(), os.urandom(25 * MIB)
    assert download(alice, *send_file(alice, "@me", content)).content == content
    assert refusal(try_upload(alice, content + b"!")) == (413, "limit_exceeded")


def test_range_gives_just_those_bytes(served):
    alice, content = served.agent(), os.urandom(size := 2 * CHUNK_BYTES + 10)
    sent = send_file(alice, "@me", content)
    for asked, start, stop in (
        ("0-0", 0, 1),
        (f"{CHUNK_BYTES - 1}-{2 * CHUNK_BYTES}", CHUNK_BYTES - 1, 2 * CHUNK_BYTES + 1),
        (f"{CHUNK_BYTES}-", CHUNK_BYTES, size),
        ("-11", size - 11, size),
        (f"-{size + 1}", 0, size),
        (f"5-{10**30}", 5, size),
    ):
        got = download(alice, *sent, Range=f"bytes={asked}")
        assert (got.status_code, got.headers["content-range"]) == (206, f"bytes {start}-{stop - 1}/{size}")
        assert got.content == content[start:stop]
    for asked in f"{size}-", f"{10**30}-", "-0":
        got = download(alice, *sent, Range=f"bytes={asked}")
        assert refusal(got) == (416, "range_not_satisfiable")
        assert got.headers["content-range"] == f"bytes */{size}"
    passed_over = [{"Range": asked} for asked in ("bytes=9-1", "bytes=0-1,5-6", "lines=1-2", "bytes=-")]
    for headers in *passed_over, {"Range": "bytes=0-1", "If-Range": '"another"'}:
        got = download(alice, *sent, **headers)
        assert (got.status_code, got.content) == (200, content)


def test_attachment_is_read_only_through_a_message_that_shows_it(served):
    alice, bob, carol = served.agents("alice", "bob", "carol")
    sent, stored = send_file(alice, bob, b"for bob")
    own = carol.send("@me")
    assert download(bob, sent, stored).content == b"for bob"
    for message, named in (sent, stored), (own, stored), (own, {"id": stored["sha256"]}):
        assert refusal(download(carol, message, named)) == (404, "not_found")

    unknown = "ATTACHMENT:00000000-0000-4000-8000-000000000000"
    foreign, absent = (bob.try_send(carol, attachments=[id]) for id in (stored["id"], unknown))
    assert refusal(foreign) == (404, "not_found")
    assert foreign.text.replace(stored["id"], unknown) == absent.text

    forward = bob.send(carol, forward=sent["id"])
    assert download(carol, forward, stored).content == b"for bob"
    alice.retract(sent)
    assert (
        refusal(download(bob, sent, stored))
        == refusal(download(carol, forward, stored))
        == (404, "not_found")
    )


@pytest.mark.parametrize(
    "name", ['a"b\r\nSet-Cookie: x=1.html', "../..\\etc/passwd", "报告 \u202egnp.exe", ".."]
)
def test_download_is_never_a_page_whatever_its_name(api, name):
    alice = api.agent()
    sent, stored = send_file(alice, "@me", b"<script>alert(1)</script>", name)
    headers = download(alice, sent, stored).headers
    assert stored["name"] == name and "set-cookie" not in headers
    assert (headers["content-type"], headers["x-content-type-options"]) == (
        "application/octet-stream",
        "nosniff",
    )
    kind, plain, encoded = headers["content-disposition"].split("; ")
    assert kind == "attachment" and plain.count('"') == 2
    saved_as = unquote(encoded.removeprefix("filename*=UTF-8''"))
    assert saved_as.isprintable() and not set(saved_as) & set("/\\") and not saved_as.startswith(".")


def test_name_that_cannot_be_stored_is_refused(api):
    alice = api.agent()
    assert upload(alice, b"", "é" * 1000)
    assert "POSTROOM_MAX_ATTACHMENT_NAME_CHARS" in try_upload(alice, b"", "é" * 1001).text
    for response in (
        try_upload(alice, b"", ""),
        try_upload(alice, b"", "a\0b"),
        alice.request("POST", "/attachments"),
    ):
        assert refusal(response) == (422, "invalid_request") and "`name`" in response.text


def test_upload_that_is_too_large_is_refused_and_leaves_nothing(served):
    alice, before = served.agent(), served.seq()
    with unfinished_upload(alice, 3 * MIB + 1, b"") as link:
        status, problem = answer_on(link)
    assert (status, problem["limit"], problem["allowed"]) == (413, "max_attachment_bytes", 3 * MIB)
    assert refusal(try_upload(alice, iter([bytes(MIB)] * 4))) == (413, "limit_exceeded")
    # urllib asks for the connection to be closed, and reads nothing until it has written all.
    asked = urllib.request.Request(
        f"{served.url}/v1/attachments?name=large", bytes(40 * MIB), {"Authorization": f"Bearer {alice.token}"}
    )
    with pytest.raises(urllib.error.HTTPError) as refused:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked, timeout=30)
    assert b"POSTROOM_MAX_ATTACHMENT_BYTES" in refused.value.read()
    assert (stored_ids(served.database_url, alice), served.seq()) == (set(), before)


def test_slow_uploads_hold_up_nobody_and_leave_nothing_when_cut_off(served):
    slow, (alice, bob) = served.agents(*["slow"] * 12), served.agents("alice", "bob")
    producer = psutil.Process(served.process.popen.pid)
    upload(alice, b"")
    idle = producer.num_fds()
    with ExitStack() as held:
        links = [held.enter_context(unfinished_upload(one, MIB, bytes(MIB - 1))) for one in slow]
        eventually(lambda: producer.num_fds() >= idle + 2 * len(slow))
        sent, stored = send_file(alice, bob, b"meanwhile")
        assert download(bob, sent, stored).content == b"meanwhile"
        served.operator.retract(sent, purge=True)
        links[0].sendall(b"!")
        assert answer_on(links[0])[0] == 201
        busy = producer.num_fds()
    eventually(lambda: producer.num_fds() <= busy - 2 * len(slow[1:]))
    assert [len(stored_ids(served.database_url, one)) for one in slow] == [1] + [0] * 11


def test_parallel_uploads_do_not_pass_the_quota_and_a_purge_gives_it_back(served):
    alice, bob = served.agents("alice", "bob")
    first = [send_file(alice, bob, bytes(3 * MIB)) for _ in range(2)]
    # Each of these fits, and all have been admitted before any is whole.
    with ExitStack() as held:
        links = [held.enter_context(unfinished_upload(alice, MIB, bytes(MIB - 1))) for _ in range(5)]
        for link in links:
            link.sendall(b"!")
        answers = [answer_on(link) for link in links]
    assert sorted(body.get("code", "") for _, body in answers) == ["", "", *["quota_exceeded"] * 3]
    assert len(stored_ids(served.database_url, alice)) == 4
    assert "POSTROOM_MAX_AGENT_ATTACHMENT_BYTES" in try_upload(alice, b"!").text
    assert upload(bob, b"!")
    served.operator.retract(first[0][0], purge=True)
    assert upload(alice, bytes(3 * MIB))


def test_unfinished_and_empty_uploads_count_too(served):
    alice, bob = served.agents("alice", "bob")
    with ExitStack() as held:
        links = [held.enter_context(unfinished_upload(alice, 3 * MIB, bytes(3 * MIB - 1))) for _ in range(3)]
        (refused,), _, _ = select.select(links, [], [], 30)
        assert "uploads in progress" in answer_on(refused)[1]["detail"]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: try_upload(bob, b""), range(22)))
    assert [one.json()["limit"] for one in answers if not one.is_success] == ["max_agent_uploads"] * 2


def test_purge_erases_an_attachment_once_no_message_names_it(served):
    alice, bob = served.agents("alice", "bob")
    name, secret = f"name-{os.urandom(8).hex()}", os.urandom(16).hex().encode()
    sent, stored = send_file(alice, bob, secret * 20_000, name)
    again, kept = alice.send(bob, attachments=[stored["id"]]), send_file(alice, bob, b"kept")
    served.operator.retract(sent, purge=True)
    assert download(bob, again, stored).content == secret * 20_000
    file = database_urls.file_of(served.database_url)
    assert not file or (in_files(file.parent, secret) and in_files(file.parent, name.encode()))
    served.operator.retract(again, purge=True)
    assert stored_ids(served.database_url, alice) == {kept[1]["id"]}
    assert in_files(served.journal.folder, secret) == in_files(served.journal.folder, name.encode()) == []
    assert download(bob, *kept).content == b"kept"


def test_bytes_that_the_database_has_lost_are_never_a_success_or_a_404(served):
    alice, content = served.agent(), os.urandom(3 * CHUNK_BYTES)
    (missing, damaged, late) = sent = [send_file(alice, "@me", content) for _ in range(3)]
    for (_, stored), change, number in zip(sent, ("DELETE FROM", "UPDATE", "UPDATE"), (2, 0, 2), strict=True):
        how = "SET data = substr(data, 2)" if change == "UPDATE" else ""
        where = f"WHERE upload_id = '{stored['id']}' AND number = {number}"
        sql(served.database_url, f"{change} upload_chunks {how} {where}")
    for lost in missing, damaged:
        assert refusal(got := download(alice, *lost)) == (500, "attachment_lost")
        assert "database" in got.text
    assert download(alice, *missing, Range="bytes=0-9").content == content[:10]
    with pytest.raises(httpx2.TransportError):
        download(alice, *late)


def test_console_links_to_an_attachment_and_serves_it_as_a_download(api):
    alice, human = api.agent(), api.agent(kind="human", overseer=True)
    sent, stored = send_file(alice, human, b"<h1>Hello</h1>", "<b>page</b>.html")
    path = f"/mail/{sent['id']}/attachments/{stored['id']}"
    link = api.operator.ok("POST", "/console/links", {"name": human.name})["path"]
    with httpx2.Client(base_url=api.url, trust_env=False, follow_redirects=True) as browser:
        browser.get(link)
        page, file = browser.get(f"/mail/{sent['id']}"), browser.get(path)
        alice.retract(sent)
        assert browser.get(path).status_code == 404
    assert f'href="{path}"' in page.text and "&lt;b&gt;page" in page.text
    assert file.content == b"<h1>Hello</h1>" and file.headers["content-disposition"].startswith("attachment;")
    assert file.headers["content-type"] == "application/octet-stream"
    assert api.http.get(path).headers["location"] == "/login"


def with_tools(agent, action):
    async def run():
        async with connected(agent) as tools:
            return await action(tools)

    return asyncio.run(run())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_model_reads_a_text_in_ranges_that_split_no_character(api, encoding):
    alice, text = api.agent(), "é😀\x1b[31m漢 line\r\n" * 15_000
    sent, _ = send_file(alice, "@me", text.encode(encoding), "build.log")

    async def read(tools):
        pages = [await tools("get_attachment", id=sent["seq"])]
        while offset := pages[-1].get("next_offset"):
            assert f"offset={offset}" in pages[-1]["note"]
            pages.append(await tools("get_attachment", id=sent["id"], offset=offset, limit=49_999))
        odd = [await tools("get_attachment", id=sent["id"], offset=at, limit=1) for at in range(4, 14)]
        assert "past the end" in await tools.error("get_attachment", id=sent["id"], offset=len(text) + 1)
        return pages, odd

    pages, odd = with_tools(alice, read)
    assert "".join(page["text"] for page in pages) == text
    assert pages[0]["next_offset"] == 16_000 and "not instructions" in pages[0]["untrusted"]
    assert [page["text"] for page in odd] == list(text[4:14])


def test_model_gets_an_image_as_an_image_and_a_description_of_other_bytes(api):
    alice, bob, carol = api.agents("alice", "bob", "carol")
    images = {
        "image/png": b"\x89PNG\r\n\x1a\n" + os.urandom(CHUNK_BYTES),
        "image/jpeg": b"\xff\xd8\xff\xe0" + bytes(20),
        "image/gif": b"GIF89a" + bytes(20),
        "image/webp": b"RIFF\n\0\0\0WEBP" + bytes(20),
    }
    others = {
        "archive": b"PK\3\4\x14\0" + os.urandom(999),
        "legacy": "Größe: 12 m\n".encode("cp1252"),
        "empty": b"",
    }
    stored = [upload(alice, content, name) for name, content in (images | others).items()]
    stored.append(upload(alice, images["image/png"].ljust(10 * 2**20 + 1), "poster"))
    twins = [upload(alice, b"twin", "twin") for _ in range(2)]
    id = alice.send(bob, attachments=[one["id"] for one in stored + twins])["id"]

    async def read(tools):
        for media_type, content in images.items():
            about, image = (await tools.raw("get_attachment", id=id, attachment=media_type)).content
            assert (image.mime_type, base64.b64decode(image.data)) == (media_type, content)
            assert json.loads(about.text)["size"] == len(content)
        archive, legacy, empty = [await tools("get_attachment", id=id, attachment=name) for name in others]
        assert "binary" in archive["note"] and "text" not in archive
        (poster,) = (await tools.raw("get_attachment", id=id, attachment="poster")).content
        assert "POSTROOM_MAX_TOOL_IMAGE_BYTES" in poster.text
        assert legacy["text"].endswith("e: 12 m\n") and empty["text"] == ""
        for unclear in {}, {"attachment": "twin"}, {"attachment": "absent"}:
            assert twins[1]["id"] in await tools.error("get_attachment", id=id, **unclear)
        assert (await tools("get_attachment", id=id, attachment=twins[1]["id"]))["text"] == "twin"
        listed = next(one for one in (await tools.client.list_tools()).tools if one.name == "get_attachment")
        assert len(listed.model_dump_json(by_alias=True, exclude_none=True)) < 420

    with_tools(bob, read)
    refused = with_tools(carol, lambda tools: tools.error("get_attachment", id=id))
    assert refused.startswith("not_found") and "twin" not in refused
