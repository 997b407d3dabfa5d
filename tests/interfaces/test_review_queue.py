"""docs/review-queue.md is run as it is written."""

import os
import re
import shlex
import subprocess

from tests.support import pages
from tests.support.project import Project
from tests.support.rig import Process
from tests.support.stack import POSTROOM, clean_env, eventually

# It only repeats its input.
PROGRAMS = {"claude": "exec cat", "postroom": f'exec {shlex.join(POSTROOM)} "$@"'}


def changed_repository(folder, env):
    folder.mkdir()
    script = f"git init -q; echo old > file; git add file; echo 'new in {folder.name}' > file"
    subprocess.run(["sh", "-ec", script], cwd=folder, env=env, check=True)


def test_how_to_takes_two_repositories_to_a_shared_review_queue(api, rig, tmp_path):
    (user := tmp_path / "user").mkdir()
    for name, line in PROGRAMS.items():
        (user / name).write_text(f"#!/bin/sh\n{line}\n")
        (user / name).chmod(0o755)
    env = clean_env(home=Project(tmp_path, api).home)
    env |= {"HOME": str(user), "PATH": f"{user}{os.pathsep}{env['PATH']}"}
    for name in ("shop", "web"):
        changed_repository(user / name, env)

    said, folder = [], user
    for block in pages.blocks("docs/review-queue.md", "sh"):
        if block.startswith("postroom run"):
            runner = rig.own(Process(shlex.split(block), folder, env))
            eventually(lambda: "Running as" in runner.log)  # noqa: B023
            continue
        done = subprocess.run(
            ["sh", "-ec", f"{block}pwd"],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert (done.returncode, done.stderr) == (0, ""), block
        output, _, folder = done.stdout.rstrip().rpartition("\n")
        folder = user / folder
        said.append(output)

    review, board, history = said[-3:]
    assert "Totals were a cent off." in review and "+new in shop" in review
    assert re.search(r"coder@web -> .*Review the new banner +by reviewer@qa", board)
    assert "Review the rounding fix" in history and "Review the new banner" in history
