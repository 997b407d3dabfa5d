"""The commands of the README and the tutorial, and the manual's example, are run as they are written."""

import json
import os
import re
import shlex
import subprocess
import sys

from tests.support import pages, tutorial
from tests.support.paths import ROOT
from tests.support.rig import Process, free_port
from tests.support.stack import START_SECONDS, clean_env, eventually

# `make test` is what runs this file, and test_chaos.py runs a short `make chaos`. The real clients stay outside CI.
RUN_ELSEWHERE = {"make test", "make test-clients", "make chaos"}
COMMANDS = pages.commands("README.md")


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


class StandIns:
    """The tutorial's coding agents, as commands. tests/clients/test_tutorial.py has the real ones."""

    def open(self, name, shell):
        return name, shell

    def ask(self, opened, prompt):
        name, shell = opened
        if name == "codex":
            return
        fix, test = map(shlex.quote, tutorial.subjects(prompt))
        seq = json.loads(shell.run(f"postroom send fixer {fix} --kind task --as planner --json"))["seq"]
        shell.run(f"""
            postroom send tester {test} --kind task --depends-on {seq} --as planner
            postroom claim --as fixer
            {tutorial.FIX}
            postroom task {seq} completed --as fixer
        """)

    def quit(self, opened):
        pass


def work_until_idle(command, rig, folder, env):
    """With a `claude` that only repeats its input."""
    tutorial.write_program(programs := folder / "programs", "claude", "exec cat")
    env = env | {"PATH": f"{env['PATH'].split(os.pathsep)[0]}{os.pathsep}{programs}{os.pathsep}{os.defpath}"}
    runner = rig.own(Process(shlex.split(command), folder, env))
    eventually(lambda: "completed" in runner.log)
    runner.kill()


def follow_readme(api, rig, folder, env):
    up, *later = [command for command in COMMANDS if command.startswith("postroom ")]
    assert {"pip install .", up} <= set(pages.commands(tutorial.PAGE)), "The tutorial has run these two."
    said = {}
    for command in later:
        api.settle(START_SECONDS)
        if command.startswith("postroom run"):
            work_until_idle(command, rig, folder, env)
        else:
            said[command.split()[1]] = run(command, folder, env)
    assert re.search(r"Completed \(\d\)\n.*Login is broken", said["tasks"])
    assert "Login is broken" in said["inbox"]
    assert "Sessions expire after five minutes." in said["search"]
    assert (folder / ".mcp.json").exists()
    api.http.get(said["console"].split()[-1], follow_redirects=True).raise_for_status()
    assert "Login is broken" in api.http.get("/mail?box=all").text
    assert api.http.get("/static/console.css").status_code == 200
    (example,) = pages.blocks("docs/python.md", "python")
    assert run(shlex.join([sys.executable, "-P", "-c", example]), folder, env).endswith("Merged.\n")


def test_tutorial_and_readme_work_from_the_wheel_beside_a_users_own_modules(rig, tmp_path):
    """They are one test because they share the install and the stack, which take most of its time."""
    for module in ("graph", "search", "workers", "producer"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit('shadowed')")
    with tutorial.Reader(rig, StandIns()) as reader:
        reader.follow()
        assert list(reader.user.glob("postroom-venv/lib/*/site-packages/postroom"))
        follow_readme(reader.api, rig, tmp_path, reader.terminals[1].env)
        reader.clean_up()
