"""A reader of docs/tutorial.md, who does what the page says and expects to see what it shows.

An `sh` block is typed into a terminal, a `text` block must appear there, and a quote is typed into the coding agent
that runs there. The terminal is the last that the prose has named.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import sysconfig
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from postroom.core.config.settings import Settings
from tests.support import pages
from tests.support.api import Api, Caller
from tests.support.paths import ROOT
from tests.support.rig import Process
from tests.support.stack import START_SECONDS, clean_env, eventually

PAGE = "docs/tutorial.md"
CODING_AGENTS = ("claude", "codex")
# What the fixer does to the page's bug.
FIX = r"printf 'def discounted(price, percent):\n    return price * (100 - percent) / 100\n' > prices.py"
# These keep their terminal, so each is the last line of its block.
_STAYS = re.compile(rf"(postroom (up|run)|{'|'.join(CODING_AGENTS)})\b")
_INLINE_COMMAND = re.compile(rf"`((?:postroom|pip|python3?|git|make|cd|rm|{'|'.join(CODING_AGENTS)}) [^`]*)`")
_ANOTHER_BLOCK = re.compile(r"^(?: {4}|\t| *(?:```|~~~|>|\$ )).*", re.MULTILINE)
_PRINT_STATE = "import json, os; print(); print(json.dumps([os.getcwd(), dict(os.environ)]))"


@dataclass(frozen=True)
class Step:
    terminal: int
    kind: str
    text: str


def steps(markdown):
    """Fails if the page has a command that a reader would not run."""
    found, terminal = [], None
    for block in pages.parse(markdown):
        assert block.kind in ("sh", "text", pages.QUOTE), f"No test runs this block: {block.text}"
        *_, terminal = terminal, *map(int, re.findall(r"\*\*[Tt]erminal (\d)\*\*", block.lead_in))
        found.append(Step(terminal, block.kind, block.text))
    prose = pages.prose(markdown)
    typed = [line for step in found if step.kind == "sh" for line in step.text.splitlines()]
    left_out = _ANOTHER_BLOCK.findall(prose) + [
        command
        for command in _INLINE_COMMAND.findall(prose)
        if not any(line.startswith(command) for line in typed)
    ]
    assert not left_out, f"No test runs {left_out}"
    return found


def subjects(prompt):
    """Of the tasks that the planner is asked to send."""
    return re.findall(r'the task "(.*?)"', prompt)


def is_shown(sample, output):
    """Numbers, ages and spacing may differ, and `...` stands for anything."""
    free = {r"\.\.\.": ".*", r"\d+[smh]\b": r"\w+", r"(?<=seq )\d+|(?<=Task )\d+|(?<=:)\d+": r"\d+"}
    # The runner begins each line with the time.
    free[r"\s+"] = r"\s+(?:\d\d:\d\d:\d\d )?"
    patterns = list(free.values())
    pattern = re.sub(
        "|".join(f"({one})" for one in free) + "|.",
        lambda match: patterns[match.lastindex - 1] if match.lastindex else re.escape(match[0]),
        sample.strip(),
    )
    return re.search(pattern, output, re.DOTALL) is not None


def write_program(folder, name, script):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh -e\n{script}\n")
    (folder / name).chmod(0o755)


class Shell:
    """A terminal. It keeps its folder and its environment from one block to the next."""

    def __init__(self, folder, env):
        self.folder, self.env = folder, env
        self.printed, self.program = "", None

    @property
    def output(self):
        return self.printed + (self.program.log if self.program else "")

    def run(self, script):
        state = shlex.join([sys.executable, "-I", "-S", "-c", _PRINT_STATE])
        done = subprocess.run(
            ["sh", "-ec", f"{script}\n{state}"],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=START_SECONDS,
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        self.printed, _, state = done.stdout.rstrip().rpartition("\n")
        folder, self.env = json.loads(state)
        self.folder = Path(folder)
        return self.printed

    def shows(self, sample):
        try:
            eventually(lambda: is_shown(sample, self.output), 120)
        except AssertionError:
            raise AssertionError(f"The page shows:\n{sample}\nThe terminal shows:\n{self.output}") from None


class Reader:
    """Has a new user's folder. `agents` plays the coding agents, with `open(name, shell)`, which gives what
    `ask(opened, prompt)` and `quit(opened)` take.
    """

    def __init__(self, rig, agents, **variables):
        self.user, self.home = rig.folder / "user", rig.folder / "home"
        self._rig, self._agents, self._opened = rig, agents, {}
        *self._steps, self._cleaning, self._stopped = steps(pages.read(PAGE))
        self.user.mkdir(exist_ok=True)
        self._borrow_pip_settings()
        programs = rig.folder / "programs"
        # The new environment borrows this one's dependencies, so that pip installs Postroom's wheel alone.
        packages = shlex.quote(sysconfig.get_path("purelib"))
        write_program(
            programs,
            "python3",
            f'{shlex.quote(sys.executable)} "$@"\ncd "$3"/lib/*/site-packages\necho {packages} > borrowed.pth',
        )
        env = clean_env(home=self.home, port=0, cache_dir=Settings().cache_dir) | variables
        env |= {"HOME": str(self.user), "BROWSER": "true"}
        # No terminal may find this environment's `postroom`.
        path = [folder for folder in env["PATH"].split(os.pathsep) if not Path(folder, "postroom").exists()]
        env["PATH"] = os.pathsep.join([str(programs), *path])
        self.terminals = defaultdict(lambda: Shell(self.user, env), {1: Shell(ROOT, env)})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if stack := self.terminals[1].program:
            stack.popen.terminate()
            stack.exit_code()

    @property
    def api(self):
        url = json.loads((self.home / "stack.json").read_text())["url"]
        return Api(url, (self.home / "operator.token").read_text().strip())

    def agent(self, name):
        return Caller(self.api, (self.home / f"agents/{name}.token").read_text().strip(), name)

    def follow(self):
        """All but the cleaning up, so Postroom still runs afterwards."""
        for step in self._steps:
            self._take(step)

    def clean_up(self):
        for terminal in self.terminals.keys() - {1}:
            self._free(terminal)
        self._take(self._cleaning)
        self._take(self._stopped)
        assert self.terminals[1].program.exit_code() == 0

    def _take(self, step):
        shell = self.terminals[step.terminal]
        if step.kind == "text":
            shell.shows(step.text)
        elif step.kind == pages.QUOTE:
            self._agents.ask(self._opened[step.terminal], step.text)
        else:
            self._free(step.terminal)
            *lines, last = step.text.splitlines()
            shell.run("\n".join(lines) if _STAYS.match(last) else step.text)
            if last in CODING_AGENTS:
                self._opened[step.terminal] = self._agents.open(last, shell)
            elif _STAYS.match(last):
                # A process writes its log in its folder, so the clone gives way to the test's own folder.
                folder = self._rig.folder if shell.folder == ROOT else shell.folder
                shell.program = self._rig.own(Process(["sh", "-c", f"exec {last}"], folder, shell.env))

    def _free(self, terminal):
        """End the program that holds the terminal, as the page says to."""
        if terminal in self._opened:
            self._agents.quit(self._opened.pop(terminal))
        if program := (shell := self.terminals[terminal]).program:
            program.signal(signal.SIGINT)
            assert program.exit_code() == 0, program.log
            shell.program = None

    def _borrow_pip_settings(self):
        for name in (".pip", ".config/pip"):
            if (settings := Path.home() / name).exists():
                (self.user / name).parent.mkdir(exist_ok=True)
                (self.user / name).symlink_to(settings)
