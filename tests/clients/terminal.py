"""Running a client: in a terminal of its own, or with none."""

import re
import subprocess
import uuid
from contextlib import suppress

from tests.clients import installing
from tests.support.stack import eventually


class Terminal:
    def __init__(self, command, *, cwd, env):
        self._tmux = [installing.tmux(), "-u", "-f", "/dev/null", "-L", f"postroom-{uuid.uuid4().hex[:8]}"]
        variables = [f"{name}={value}" for name, value in {"TERM": "xterm-256color", **env}.items()]
        self._run("new-session", "-d", "-x", "200", "-y", "60", "-c", cwd, "env", "-i", *variables, *command)
        self.pid = int(self._run("display-message", "-p", "#{pane_pid}"))

    @property
    def screen(self):
        """With what has scrolled off it."""
        return self._run("capture-pane", "-p", "-J", "-S", "-")

    def forgets(self, words):
        """Wait until they are no longer in view."""
        try:
            eventually(lambda: words not in self._run("capture-pane", "-p", "-J"))
        except AssertionError:
            raise AssertionError(f"The screen still shows {words!r}:\n{self.screen}") from None

    def shows(self, words, seconds=60):
        try:
            eventually(lambda: words in self.screen, seconds)
        except AssertionError:
            raise AssertionError(f"The screen never showed {words!r}:\n{self.screen}") from None

    def choose(self, option):
        """Move to this option of a dialog, and take it. A dialog ignores keys at first, so each is repeated."""

        def taken():
            view = self._run("capture-pane", "-p", "-J")
            if option not in view:
                return True
            is_marked = re.search(rf"[❯›] (\d\. )?{re.escape(option)}", view)  # noqa: RUF001
            self.press("Enter" if is_marked else "Down")
            with suppress(AssertionError):
                eventually(lambda: self._run("capture-pane", "-p", "-J") != view, 5)
            return False

        self.shows(option, 120)
        eventually(taken, 60)

    def type(self, text):
        self._run("send-keys", "-l", "--", text)
        self.shows(text)

    def press(self, *keys):
        self._run("send-keys", *keys)

    def close(self):
        """As when its window is closed."""
        subprocess.run([*self._tmux, "kill-server"], capture_output=True, timeout=30)

    def _run(self, *arguments):
        command = [*self._tmux, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout


def run_headless(command, *, cwd, env):
    """With no terminal and no input, to its end."""
    return subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=180
    )
