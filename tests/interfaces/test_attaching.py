"""Attachments through the clients and the CLI."""

import asyncio
import hashlib
import json
import os
from itertools import count
from urllib.parse import urlsplit

import pytest

import postroom
from tests.support.cli import Cli
from tests.support.lossy import LossyLink

LARGE = os.urandom(3_000_000)


def client(agent, kind=postroom.Client, **options):
    return kind(**{"url": agent.api.url, "token": agent.token, **options})


def cli_of(agent):
    return Cli(url=agent.api.url, token=agent.token)


def tree(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")}


def test_common_slips_in_attaching_are_named(api, tmp_path):
    ann = api.agent()
    for name in ("a.log", "b.log"):
        (tmp_path / name).write_text(name)
    done = cli_of(ann).run("send", "@me", "Logs", "--attach", "a.log", "b.log", cwd=tmp_path)
    assert done.returncode == 0 and "b.log was taken for the BODY" in done.stderr
    with client(ann) as mail, (tmp_path / "a.log").open() as text:
        with pytest.raises(postroom.InvalidRequest, match="what `upload` gave"):
            mail.send("@me", "Bytes", attachments=[b"bytes"])
        with pytest.raises(postroom.InvalidRequest, match="open as text"):
            mail.upload(text, "a.log")


def test_files_go_from_one_command_line_to_another_and_a_repeated_send_is_one_message(api, tmp_path):
    ann, ben, stranger = api.agents("ann", "ben", "stranger")
    contents = {"Zoë's log.txt": LARGE, "empty": b""}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    send = ("send", ben.name, "Logs", "--key", "k", "--attach=~/Zoë's log.txt", "--attach", "empty")
    sent, again = (cli_of(ann).json(*send, cwd=tmp_path, HOME=str(tmp_path)) for _ in range(2))
    assert (again["id"], again["duplicate"], ben.ids()) == (sent["id"], True, [sent["id"]])
    (tmp_path / "empty").write_text("changed")
    assert cli_of(ann).run(*send, cwd=tmp_path, HOME=str(tmp_path)).returncode == 5

    assert "+2 files" in cli_of(ben).ok("inbox")
    assert "3,000,000 bytes Zoë's log.txt" in cli_of(ben).ok("read", sent["seq"])
    saved = cli_of(ben).ok("save", sent["seq"], "--to", "new/folder", cwd=tmp_path).splitlines()
    assert saved == ["new/folder/Zoë_s log.txt", "new/folder/empty"]
    assert [(tmp_path / path).read_bytes() for path in saved] == list(contents.values())
    (one,) = cli_of(ben).json("save", sent["seq"], "empty", cwd=tmp_path)["saved"]
    assert (one["path"], (tmp_path / "empty").read_text()) == ("empty-2", "changed")

    before = tree(tmp_path)
    for agent, words, code in ((stranger, (), 4), (ben, ("other",), 4), (ben, ("--to", "empty"), 2)):
        assert cli_of(agent).run("save", sent["seq"], *words, cwd=tmp_path).returncode == code
    assert tree(tmp_path) == before


def test_no_file_is_uploaded_unless_all_can_be_and_one_that_is_too_large_is_named(api, tmp_path):
    ann = api.agent()
    (good := tmp_path / "good").write_text("text")
    os.mkfifo(tmp_path / "pipe")
    with (large := tmp_path / "large").open("wb") as file:
        file.truncate(200 * 2**20)
    with LossyLink(urlsplit(api.url).port, lambda: True) as link:
        cut_off = client(ann, url=f"http://127.0.0.1:{link.port}", retry_seconds=0)
        for bad in ("missing", "pipe", ".", "nul\0"):
            with pytest.raises(postroom.InvalidRequest, match="Cannot attach"):
                cut_off.send("@me", "Files", attachments=[good, tmp_path / bad])
        assert link.lost == 0
        with pytest.raises(postroom.TryLater, match="no message was sent") as raised:
            cut_off.send("@me", "Files", attachments=good)
        assert link.lost == 1 and not isinstance(raised.value, postroom.Unconfirmed)
    refused = cli_of(ann).run("send", "@me", "Large", "--attach", large)
    assert refused.returncode == 2 and "POSTROOM_MAX_" in refused.stderr and "'large'" in refused.stderr
    assert ann.ids() == []


def test_lost_replies_make_one_message_and_a_broken_download_is_resumed(api, tmp_path):
    ann, losses = api.agent(), iter(())
    (file := tmp_path / "large").write_bytes(LARGE)
    with LossyLink(urlsplit(api.url).port, lambda: next(losses, False)) as link:
        mail = client(ann, url=f"http://127.0.0.1:{link.port}")
        # The upload's first reply, and then the send's.
        losses = (number == 0 or (link.lost == 1 and bool(ann.ids())) for number in count())
        sent = mail.send("@me", "Once", attachments=[file])
        assert (link.lost, sent["duplicate"], ann.ids()) == (2, True, [sent["id"]])

        (listed,) = ann.get(sent)["attachments"]
        losses = (number in (5, 15) for number in count())
        assert mail.save(sent["id"], listed, tmp_path / "whole").read_bytes() == LARGE
        assert link.lost == 4

        losses = (number > 5 for number in count())
        with pytest.raises(postroom.TryLater):
            client(ann, url=mail.url, retry_seconds=0).save(sent["id"], listed, tmp_path / "failed")
    with pytest.raises(postroom.PostroomError, match="damaged"):
        client(ann).save(sent["id"], listed | {"sha256": "0" * 64}, tmp_path / "failed")
    assert tree(tmp_path / "failed") == set()


def test_saving_never_overwrites_or_leaves_the_folder_whatever_the_name(api, tmp_path):
    mail, folder = client(api.agent()), tmp_path / "a/b"
    folder.mkdir(parents=True)
    (folder / "link").symlink_to(tmp_path / "target")
    (folder / "folder").mkdir()
    sent = mail.send("@me", "One", attachments=mail.upload(b"theirs", "plain"))
    (listed,) = mail.get(sent["id"])["attachments"]
    # The names are changed here, since a client must not depend on what its server refuses.
    for name, expected in (
        ("../../up.txt", "up.txt"),
        (f"{tmp_path}/absolute", "absolute"),
        ("..\\..\\up.txt", "up-2.txt"),
        ("..", "attachment"),
        (" . /", "attachment-2"),
        ("", "attachment-3"),
        ("-rf", "_rf"),
        (".bashrc", "_bashrc"),
        ("a\n\x1b[2J\0\u202e\ud800b", "a__[2J___b"),
        ("$(x);y", "_(x)_y"),
        ("é" * 300 + ".tar.gz", "é" * 96 + ".tar.gz"),
        ("link", "link-2"),
        ("folder", "folder-2"),
    ):
        before = tree(tmp_path)
        assert mail.save(sent["id"], listed | {"name": name}, folder) == folder / expected
        assert tree(tmp_path) - before == {f"a/b/{expected}"}
        assert (folder / expected).read_bytes() == b"theirs"


def test_two_attachments_of_one_name_are_both_saved_and_a_name_is_shown_as_text(api, tmp_path):
    ann = api.agent()

    async def send():
        async with client(ann, postroom.AsyncClient) as mail:
            uploads = [await mail.upload(content, "a\u202e.txt") for content in (b"first", LARGE)]
            assert uploads[1]["sha256"] == hashlib.sha256(LARGE).hexdigest()
            sent = await mail.send("@me", "Two", attachments=uploads)
            assert b"".join([chunk async for chunk in mail.download(sent["seq"], uploads[1]["id"])]) == LARGE
            return sent

    sent = asyncio.run(send())
    assert "a\\u202e.txt" in cli_of(ann).ok("read", sent["id"])
    saved = json.loads(cli_of(ann).ok("save", sent["id"], "a\u202e.txt", "--json", cwd=tmp_path))["saved"]
    assert {one["path"]: (tmp_path / one["path"]).read_bytes() for one in saved} == {
        "a_.txt": b"first",
        "a_-2.txt": LARGE,
    }
