"""Reservations through the commands, a git hook, the client and MCP."""

import asyncio
import json
import os
import shlex
import signal
import subprocess

import pytest

from postroom import Client, Conflict, Operator
from tests.support.cli import Cli
from tests.support.stack import POSTROOM
from tests.support.tools import connected

NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init")

    def git(self, *arguments, env=os.environ, under=""):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments]
        options = {"cwd": self.folder / under, "env": {**env, **NO_SETTINGS}}
        return subprocess.run(command, capture_output=True, text=True, **options)

    def stage(self, *names):
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(ascii(name))
        assert self.git("add", "--all").returncode == 0

    def hook(self, *options):
        file = self.folder / ".git/hooks/pre-commit"
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"#!/bin/sh\nexec {shlex.join([*POSTROOM, 'reservations', '--staged', *options])}\n")
        file.chmod(0o755)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


def cli_of(caller):
    return Cli(url=caller.api.url, token=caller.token)


def test_commands_reserve_list_and_release(quick, tmp_path):
    holder = quick.agent()
    coder, tester = cli_of(holder), cli_of(quick.agent())
    made = coder.json(
        "reserve", "lib/**", "/a.md", "--ttl", "2h", "--reason", "Port\x1b[2J\nit", cwd=tmp_path
    )
    assert coder.ok("reserve", "/a.md", "lib/**", "--ttl", "150m").startswith(f"Renewed {made['id']}")
    refused = tester.run("reserve", "lib/a.py")
    assert refused.returncode == 5 and f"{holder.name} holds 'lib/**'" in refused.stderr
    assert tester.run("reserve", "../a.py", cwd=tmp_path).returncode == 2
    (row,) = tester.ok("reservations", "lib/a.py").splitlines()
    assert row.split("  ") == [made["id"], holder.name, "2h left", "lib/**, /a.md", "Port\\x1b[2J it"]
    assert tester.ok("reservations", "b.md") == "No reservations.\n"
    assert tester.run("release", made["id"]).returncode == 3
    assert made["id"] in coder.run("release", "lib/**").stderr
    assert coder.ok("release", "lib/**", "a.md").startswith(f"Released {made['id']}")
    first, second = (coder.json("reserve", path)["id"] for path in ("lib/a.py", "lib/b.py"))
    tester.ok("reserve", "lib/c.py")
    cli_of(quick.operator).ok("release", first.removeprefix("RESERVATION:"), "--operator")
    assert [one["id"] for one in coder.json("release", "--all")["released"]] == [second]


def test_paths_are_taken_from_the_working_folder_as_a_shell_completes_them(quick, repository):
    coder, folder = cli_of(quick.agent()), repository.folder / "app"
    repository.stage("README.md", "app/[id]/page.tsx", "app/a.py", "app/lib/{a,b}.py")
    meant = {
        "lib/new.py": "app/lib/new.py",
        "lib/{a,b}.py": r"app/lib/\{a,b}.py",
        "[id]/page.tsx": r"app/\[id\]/page.tsx",
        "../README.md": "/README.md",
        "./new/*.py": "app/new/*.py",
        str(folder / "a.py"): "app/a.py",
        ".": "/app",
        "docs/**": "docs/**",
    }
    assert coder.json("reserve", *meant, cwd=folder)["paths"] == list(meant.values())
    assert len(coder.json("reservations", "[id]/page.tsx", cwd=folder)["reservations"]) == 1
    outside = coder.run("reserve", "../../a.py", cwd=folder)
    assert outside.returncode == 2 and "'../../a.py' leaves" in outside.stderr
    assert "leaves" in coder.run("reserve", __file__, cwd=folder).stderr
    assert "braces" in coder.run("reserve", "{c,d}.py", cwd=folder).stderr
    assert coder.ok("release", *meant, cwd=folder).startswith("Released")


def test_hook_warns_of_each_staged_file_that_another_agent_holds(quick, repository):
    holder, committer = quick.agents("holder", "committer")
    cli = cli_of(committer)
    repository.stage("held/old.py", "held/untouched.py")
    repository.git("commit", "-m", "First")
    for agent, paths, shared in (
        (holder, ["held/**"], False),
        (committer, ["mine/**"], False),
        (holder, ["both/**", "theirs/**"], True),
        (committer, ["both/**"], True),
    ):
        agent.ok("POST", "/reservations", {"paths": paths, "shared": shared, "reason": "Porting"})
    odd = ["held/a b.py", "held/new\nline\x1b.py", 'held/"é".py', "held/-[x]*", "theirs/a.py"]
    repository.stage(*odd, "mine/a.py", "both/a.py", "free/held/a.py")
    repository.git("mv", "held/old.py", "free/new.py")
    repository.git("config", "diff.relative", "true")
    found = cli.json("reservations", "--staged", cwd=repository.folder / "free")["held"]
    assert sorted(one["path"] for one in found) == sorted([*odd, "held/old.py"])

    repository.hook("--strict")
    assert repository.git("commit", "-m", "Stopped", env=cli.env).returncode == 1
    repository.hook()
    warned = repository.git("commit", "-m", "Warned", env=cli.env, under="mine")
    lines = warned.stderr.splitlines()
    assert (warned.returncode, len(lines), "\x1b" in warned.stderr) == (0, 6, False)
    assert all(f"reserved by {holder.name}" in line and line.endswith("Porting") for line in lines)
    repository.stage("mine/b.py")
    assert repository.git("commit", "-m", "Quiet", env=cli.env).stderr == ""


def test_postroom_that_hangs_or_is_down_or_absent_stops_no_commit(quick, repository, tmp_path):
    cli = cli_of(quick.agent())
    repository.hook("--strict")

    def commit(name, env):
        repository.stage(name)
        done = repository.git("commit", "-m", name, env=env)
        assert done.returncode == 0 and done.stderr.startswith("Warning: Reservations were not checked.")
        return done.stderr

    quick.process.signal(signal.SIGSTOP)
    assert "more than 3 s" in commit("hangs", cli.env)
    quick.process.kill()
    commit("down", cli.env)
    commit("absent", Cli(home=tmp_path / "no-home").env)


def test_clients_reserve_list_and_release(rig):
    api = rig.serve(max_page=2)
    coder, tester = (Client(url=api.url, token=agent.token) for agent in api.agents("coder", "tester"))
    with coder, tester, Operator(url=api.url, token=api.operator.token) as operator:
        made = [coder.reserve(f"src/{name}.py")["id"] for name in "abc"]
        with pytest.raises(Conflict) as refused:
            tester.reserve(["src/**"], shared=True)
        assert [one["id"] for one in refused.value.extra["conflicts"]] == made
        assert [one["id"] for one in operator.reservations()] == made
        assert operator.release(made[0])["id"] == made[0]
        assert tester.reservations("src/a.py") == []


def test_one_small_tool_reserves_lists_and_releases(quick):
    holder, other = quick.agents("holder", "other")

    async def use():
        async with connected(holder) as coder, connected(other, "stdio") as tester:
            (tool,) = [one for one in (await coder.client.list_tools()).tools if "reserv" in one.name]
            assert len(json.dumps(tool.model_dump(by_alias=True, exclude_none=True))) <= 900
            made = await coder("reserve_paths", paths='["src/**"]', reason="Porting", task="", id="")
            refused = await tester.error("reserve_paths", action="reserve", paths=["src/a.py"])
            assert f"{holder.name} holds 'src/**', for 'Porting'" in refused
            (shown,) = (await tester("reserve_paths"))["reservations"]
            assert (shown["id"], shown["holder"]) == (made["id"], holder.name)
            assert (await tester("reserve_paths", action="list", paths=["docs/a.md"]))["total"] == 0
            assert "`id`" in await coder.error("reserve_paths", action="release")
            assert "`paths`" in await coder.error("reserve_paths", action="reserve")
            assert await coder("reserve_paths", action="release", id=made["id"]) == {"released": made["id"]}
            (told,) = (await tester("wait_for_messages", timeout=0))["messages"]
            assert told["notice"] == "clear"

    asyncio.run(use())
