"""The README's commands and the manual's example are run as they are written."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support.api import Api
from tests.support.paths import ROOT
from tests.support.rig import Process, free_port
from tests.support.stack import START_SECONDS, clean_env, eventually

# `make test` is what runs this file, and test_chaos.py runs a short `make chaos`. The real clients stay outside CI.
RUN_ELSEWHERE = {"make test", "make test-clients", "make chaos"}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


COMMANDS = [
    line.partition("  #")[0].strip() for block in blocks("README.md", "sh") for line in block.splitlines()
]


def run(command, cwd, env):
    done = subprocess.run(
        command, shell=True, cwd=cwd, env=env, capture_output=True, text=True, timeout=START_SECONDS
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def test_no_command_is_left_out():
    others = {command for command in COMMANDS if not command.startswith("postroom ")}
    assert others == {"make demo", "pip install .", "make bench", *RUN_ELSEWHERE}


def test_make_demo_shows_the_whole_way_and_reaches_none_of_the_users_servers():
    nowhere = f"127.0.0.1:{free_port()}"
    out = run("make demo", ROOT, clean_env(url=f"http://{nowhere}", journal_url=f"redis://{nowhere}"))
    assert "-[SENT_TO]-> Agent coder" in out
    assert "Login sessions expire early\n   Users are signed off" in out
    assert "0 hits" in out
    assert "claimed by night-1" in out and "completed by night-2" in out
    assert "completed on attempt 2: 5 words" in out


def test_make_bench_prints_its_table():
    assert "| Send p50, one client, to the plain floor |" in run(
        "make bench ARGS='acks --rounds 1'", ROOT, clean_env()
    )


@pytest.fixture
def installed(tmp_path):
    """An environment with Postroom installed from its wheel. It borrows this one's dependencies."""
    venv.create(tmp_path / "venv", with_pip=True)
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    env = clean_env(home=tmp_path / "home", port=0)
    env |= {"PATH": f"{tmp_path / 'venv/bin'}{os.pathsep}{env['PATH']}", "BROWSER": "true"}
    run("pip install .", ROOT, env)
    assert (packages / "postroom").is_dir()
    return env


def work_until_idle(command, rig, folder, env):
    """With a `claude` that only repeats its input."""
    (programs := folder / "programs").mkdir()
    (programs / "claude").write_text("#!/bin/sh\nexec cat\n")
    (programs / "claude").chmod(0o755)
    env = env | {"PATH": f"{env['PATH'].split(os.pathsep)[0]}{os.pathsep}{programs}{os.pathsep}{os.defpath}"}
    runner = rig.own(Process(shlex.split(command), folder, env))
    eventually(lambda: "completed" in runner.log)
    runner.kill()


def test_first_run_works_from_the_wheel_beside_a_users_own_modules(installed, rig, tmp_path):
    for module in ("graph", "search", "workers", "producer"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit('shadowed')")
    up, *later = [command for command in COMMANDS if command.startswith("postroom ")]
    stack = rig.own(Process(shlex.split(up), tmp_path, installed))
    try:
        url = eventually(lambda: re.search(r"ready at (\S+)\.", stack.log), START_SECONDS)[1]
        api, said = Api(url, (tmp_path / "home/operator.token").read_text().strip()), {}
        for command in later:
            api.settle(START_SECONDS)
            if command.startswith("postroom run"):
                work_until_idle(command, rig, tmp_path, installed)
            else:
                said[command.split()[1]] = run(command, tmp_path, installed)
        assert re.search(r"Completed \(1\)\n.*Login is broken", said["tasks"])
        assert "Login is broken" in said["inbox"]
        assert "Sessions expire after five minutes." in said["search"]
        assert (tmp_path / ".mcp.json").exists()
        console = api.http.get(said["console"].split()[-1], follow_redirects=True)
        assert "Login is broken" in console.text
        assert api.http.get("/static/console.css").status_code == 200
        (example,) = blocks("docs/python.md", "python")
        assert run(shlex.join([sys.executable, "-P", "-c", example]), tmp_path, installed).endswith(
            "Merged.\n"
        )
    finally:
        run("postroom down", tmp_path, installed)
