"""A real client in a connected project, with its scripted model."""

import re
import shutil
import sys
import time
from contextlib import suppress

import psutil

from tests.clients import claude, codex, gemini, opencode
from tests.clients.model import Model, Say, Shell
from tests.support.project import Project
from tests.support.stack import alive, eventually

CLIENTS = {module.Driver.name: module for module in (claude, codex, gemini, opencode)}


class Client:
    """A real client in a folder, with its scripted model. `user` is its HOME."""

    def __init__(self, client, folder, user):
        self.wire, self._user = CLIENTS[client], user
        self.model = Model(self.wire)
        self.driver = self.wire.Driver(folder, user, self.model)
        self._terminals = []

    def open(self, *options, **env):
        self._terminals.append(self.driver.open(*options, **env))
        return self._terminals[-1]

    def open_first_time(self):
        self._terminals.append(self.driver.open_first_time())
        return self._terminals[-1]

    def close(self):
        for terminal in self._terminals:
            terminal.close()
        self.model.close()
        # Codex's daemon, and its updater, outlive their terminals.
        for process in psutil.process_iter(["cmdline"]):
            if (process.info["cmdline"] or [""])[0].startswith(f"{self._user}/.codex/"):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        # The daemon copies 400 MB there.
        shutil.rmtree(self._user / ".codex/packages", ignore_errors=True)


class Stage(Client):
    """A client in a project of its own, which is connected as `name`."""

    def __init__(self, client, name, folder, api, *options):
        (folder := folder / name).mkdir()
        self.project = Project(folder, api)
        done = self.project.connect(client, name, *options)
        assert (done.returncode, done.stderr) == (0, "")
        self.agent = self.project.agent(name)
        super().__init__(client, self.project.folder, folder / "user")

    def turn(self, terminal, prompt, *steps):
        """A whole turn, at the user's prompt."""
        self.model.will(*steps, *self.ending(f"Ended: {prompt}"))
        self.driver.ask(terminal, prompt)
        terminal.shows(f"Ended: {prompt}")

    def ending(self, words):
        """A turn's last steps. Gemini's model starts the watcher, as the prompt's hook has asked it to."""

        def start_watcher(request):
            *_, command = re.findall(r"do not wait for it:\n(.*?)</hook_context>", _texts(request.body))
            return Shell(command.strip(), background=True)

        def end_once_watched(_):
            self.until_watched()
            return Say(words)

        return [start_watcher, end_once_watched] if self.driver.name == "gemini" else [Say(words)]

    def clear(self, terminal, words):
        """Start a new conversation, in a terminal that shows these words of the old one."""
        terminal.type("/new" if self.driver.name == "opencode" else "/clear")
        # Its list of commands must have opened, and the new thread must have loaded. No screen tells either.
        time.sleep(1)
        terminal.press("Enter")
        terminal.forgets(words)
        time.sleep(3)

    def processes(self, words=""):
        """Postroom's own, that this project's client has started."""
        found = []
        for process in psutil.process_iter(["cmdline"]):
            command = process.info["cmdline"] or [""]
            ours = command[0] == sys.executable and str(self.project.home) in command
            if ours and words in " ".join(command) and alive(process.pid):
                found.append(process)
        return found

    def until_watched(self):
        def connected(watcher):
            # One that has just been replaced may end as it is asked.
            with suppress(psutil.NoSuchProcess):
                return watcher.net_connections()

        eventually(lambda: any(map(connected, self.processes("hook wake"))))


def _texts(value):
    if isinstance(value, dict | list):
        return "".join(map(_texts, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""
