"""What `make test` does on a machine that lacks something. Every program on PATH here is a stand-in."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

from tests.support import prerequisites
from tests.support.paths import ROOT
from tests.support.stack import clean_env


class Machine:
    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        (folder / "env").symlink_to(shutil.which("env"))
        (folder / "calls").touch()
        self._copy = shutil.which("cp")
        monkeypatch.setenv("PATH", str(folder))
        monkeypatch.setattr(prerequisites, "BROWSERS", ("chromium",))
        monkeypatch.setattr(prerequisites, "PTRACE_SCOPE", folder / "ptrace_scope")

    def program(self, name, script=""):
        (path := self.folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "$PATH/calls"\n{script}\n')
        path.chmod(0o755)

    def apt_with_chromium(self):
        self.program("packaged")
        self.program(
            "apt-get", f'case "$*" in *install*) {self._copy} "$PATH/packaged" "$PATH/chromium";; esac'
        )

    def provide(self, *names, root):
        self._monkeypatch.setattr(os, "geteuid", lambda: 0 if root else 1000)
        prerequisites.main(names)

    def calls(self, name):
        return [line for line in (self.folder / "calls").read_text().splitlines() if line.startswith(name)]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


@pytest.mark.parametrize("root", [True, False])
def test_missing_chromium_is_installed_once(machine, root):
    machine.apt_with_chromium()
    machine.program("sudo", 'shift; exec "$@"')
    for _ in range(2):
        machine.provide("chromium", root=root)
    assert prerequisites.chromium() == str(machine.folder / "chromium")
    assert sum("install" in call for call in machine.calls("apt-get")) == 1
    assert bool(machine.calls("sudo")) != root


@pytest.mark.parametrize(
    "programs",
    [
        pytest.param({}, id="no apt-get"),
        pytest.param({"apt-get": ""}, id="no sudo"),
        pytest.param({"apt-get": "", "sudo": "exit 1"}, id="sudo wants a password"),
        pytest.param({"apt-get": '[ "$1" = --version ]', "sudo": 'shift; exec "$@"'}, id="the install fails"),
        pytest.param({"chromium": "exit 1"}, id="a stub"),
    ],
)
def test_chromium_that_cannot_be_had_is_named_and_no_password_is_asked_for(machine, programs):
    for name, script in programs.items():
        machine.program(name, script)
    with pytest.raises(SystemExit, match="apt-get install chromium"):
        machine.provide("chromium", root=False)
    assert all(call.startswith("sudo -n ") for call in machine.calls("sudo"))


def test_kernel_that_forbids_attaching_is_named_along_with_all_else_that_is_missing(machine):
    prerequisites.PTRACE_SCOPE.write_text("0\n")
    machine.provide("ptrace", root=False)
    prerequisites.PTRACE_SCOPE.write_text("1\n")
    machine.provide("ptrace", root=True)
    with pytest.raises(SystemExit, match=r"install chromium.*\n.*ptrace_scope=0"):
        machine.provide("chromium", "ptrace", root=False)


@pytest.mark.skipif(sys.platform != "linux", reason="strace exists only on Linux")
def test_strace_that_cannot_be_fetched_is_named(tmp_path):
    with socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        offline = {"HTTPS_PROXY": f"http://127.0.0.1:{dead_proxy.getsockname()[1]}", "NO_PROXY": ""}
        env = clean_env(cache_dir=tmp_path) | offline | {k.lower(): v for k, v in offline.items()}
        command = [sys.executable, "-m", "tests.support.programs"]
        done = subprocess.run(
            command, cwd=ROOT, env=env | {"PATH": str(tmp_path)}, capture_output=True, text=True, timeout=120
        )
    assert done.returncode == 1
    assert "apt-get install strace" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("target", "needs"), [("test", ["chromium ptrace"]), ("chaos", ["ptrace"]), ("test-fast", [])]
)
def test_make_checks_what_a_target_needs_before_it_installs_anything(target, needs):
    command = ["make", "--dry-run", "--always-make", "--no-print-directory", target]
    steps = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    checks = [step for step in steps if "tests.support.prerequisites" in step]
    assert [check.partition("prerequisites ")[2] for check in checks] == needs
    assert steps[: len(checks)] == checks
