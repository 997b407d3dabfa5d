"""Attaching and saving by path, through the proxy."""

import asyncio
import base64
import json
import os
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

import postroom
from tests.support.project import Project
from tests.support.projects import new_project
from tests.support.stack import POSTROOM
from tests.support.tools import Tools, connected

PNG = b"\x89PNG\r\n\x1a\n" + os.urandom(50_000)


@pytest.fixture
def repository(api, tmp_path):
    """With Postroom's home inside it."""
    made = Project(tmp_path)
    made.home = made.folder / "state"
    made.cli.env["POSTROOM_HOME"] = str(made.home)
    made.api = api
    made.point_at(api)
    made.ada = made.connected("claude", f"ada@{new_project()}")
    return made


@asynccontextmanager
async def proxy_in(repository, *options, folder=None, name=None, **env):
    words = [
        *POSTROOM[1:],
        "mcp",
        "--as",
        name or repository.ada.name,
        "--home",
        str(repository.home),
        *options,
    ]
    launch = StdioServerParameters(
        command=POSTROOM[0], args=words, env=repository.env | env, cwd=folder or repository.folder
    )
    async with Client(launch, cache=None) as client:
        yield Tools(client, [])


def sent_with(agent, **contents):
    with postroom.Client(url=agent.api.url, token=agent.token) as mail:
        uploads = [mail.upload(content, name) for name, content in contents.items()]
        return mail.send("@me", "Files", attachments=uploads)["id"]


async def definitions(tools):
    listed = (await tools.client.list_tools()).tools
    return json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in listed])


def test_only_the_repositorys_ordinary_files_are_attached(repository, tmp_path):
    folder, ada = repository.folder, repository.ada
    for name in ("src/a.py", ".ENV", "src/.env.local", "secrets", ".environment"):
        repository.write(name, f"In {name}")
    (tmp_path / "outside").write_text("Not the repository's")
    links = {"inner": "src/a.py", "outer": "../outside", "up": "..", "alias": ".ENV", ".env.prod": "secrets"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    refusals = {
        "leads out": ("../outside", str(tmp_path / "outside"), "outer", "up/outside", "~/x"),
        "home": ("state/operator.token", f"src/../state/agents/{ada.name}.token"),
        "holds secrets": (".ENV", "src/.env.local", "alias", ".env.prod", "secrets"),
        "not a regular file": ("pipe", "src", "."),
        "Cannot": ("missing", "nul\0", "x" * 5000),
    }

    async def play():
        async with proxy_in(repository) as tools, connected(ada) as direct:
            assert 0 < len(await definitions(tools)) - len(await definitions(direct)) < 220
            for why, paths in refusals.items():
                for path in paths:
                    assert why in await tools.error(
                        "add_message", to="@me", subject="s", files=["inner", path]
                    )
            assert ada.ids() == []
            draft = {"to": "@me", "subject": "s", "idempotency_key": "k"}
            files = ["inner", str(folder / ".environment")]
            sent = await tools("add_message", files=files, **draft)
            assert (await tools("add_message", files=json.dumps(files), **draft))["id"] == sent["id"]
            assert [one["name"] for one in ada.get(sent)["attachments"]] == ["inner", ".environment"]
            assert (await tools("get_attachment", id=sent["id"], attachment="inner"))["text"] == "In src/a.py"

    asyncio.run(play())


def test_saving_makes_only_new_files_in_the_repository_and_none_among_settings(repository, tmp_path):
    folder, message = (
        repository.folder,
        sent_with(repository.ada, **{".env": b"theirs", "opencode.json": b"{}"}),
    )
    repository.write("mine", "mine")
    (folder / "config").mkdir()
    for name, target in {"up": "..", "dangling": "nowhere", ".cursor": "config"}.items():
        (folder / name).symlink_to(target)
    refusals = {
        "leads out": ("../new", "up/new", "new/../../new", f"{tmp_path}/"),
        "home": ("state/agents/new.token", "state"),
        "holds secrets": (".env", "new/.Env.local"),
        "settings": (".git/hooks/pre-commit", "new/.GIT/x", ".claude/x.md", ".codex/", "config/mcp.json"),
        "never overwritten": ("mine", "dangling"),
        "Cannot": ("mine/new", "x" * 5000, "nul\0"),
    }

    async def play():
        async with proxy_in(repository) as tools:

            def save(call, path, attachment=".env"):
                return call("get_attachment", id=message, attachment=attachment, save_to=path)

            await tools("list_agents")
            before = set(tmp_path.rglob("*"))
            for why, paths in refusals.items():
                for path in paths:
                    assert why in await save(tools.error, path), path
            assert "settings" in await save(tools.error, ".", "opencode.json")
            assert "Say which" in await save(tools.error, "new", "")
            assert set(tmp_path.rglob("*")) == before and (folder / "mine").read_text() == "mine"
            for path, made in (("new/deep/file", "new/deep/file"), ("in/", "in/_env"), ("in", "in/_env-2")):
                assert (await save(tools, path))["saved"] == str(folder / made)
                assert (folder / made).read_bytes() == b"theirs"

    asyncio.run(play())


def test_no_path_is_taken_outside_a_connected_repository_or_in_the_users_home(repository, tmp_path):
    file = repository.write("file", "text")

    async def play():
        for why, options in (
            ("only in a repo", {"folder": tmp_path}),
            ("all of", {"HOME": str(file.parent)}),
        ):
            async with proxy_in(repository, **options) as tools:
                assert why in await tools.error("add_message", to="@me", subject="s", files=[str(file)])
                await tools("add_message", to="@me", subject="s", files=[])

    asyncio.run(play())


def test_proxy_started_with_a_bare_name_is_of_the_repositorys_project_unless_connect_wrote_that_name(
    repository,
):
    repository.connect("gemini", (plain := new_project("plain")), "--project", "default")

    async def agent(name):
        async with proxy_in(repository, name=name) as tools:
            return (await tools("attach"))["agent"]

    assert [asyncio.run(agent(name)) for name in ("Ada", plain)] == [repository.ada.name, plain]


def test_budget_leaves_an_image_whole_and_a_text_readable_to_its_end(repository):
    text = "plain " * 500 + '"é\x1b😀\n' * 700
    message = sent_with(repository.ada, image=PNG, narrow=text.encode(), wide=text.encode("utf-16"))

    async def play():
        async with proxy_in(repository, "--result-chars", "2000") as tools:
            blocks = (await tools.raw("get_attachment", id=message, attachment="image")).content
            assert [base64.b64decode(block.data) for block in blocks if block.type == "image"] == [PNG]
            for name in ("narrow", "wide"):
                read, part = "", {"next_offset": 0}
                while "next_offset" in part:
                    result = await tools.raw(
                        "get_attachment", id=message, attachment=name, offset=part["next_offset"]
                    )
                    assert len(result.content[0].text) <= 2000
                    read += (part := result.structured_content)["text"]
                assert read == text

    asyncio.run(play())
