"""`postroom run`, in a folder of the test's own."""

from tests.support.rig import Process
from tests.support.stack import POSTROOM, alive, clean_env, eventually

# A command that runs its mail's body as a script, so that one runner can be shown many kinds of command.
OBEY = ("sh", "-c", 'eval "$(sed "1,/^$/d")"')


class Runner(Process):
    def __init__(self, folder, agent, *options, command=OBEY, url=None, **settings):
        settings = {"url": url or agent.api.url, "token": agent.token, "home": folder / "home"} | settings
        super().__init__([*POSTROOM, "run", *options, "--", *command], folder, clean_env(**settings))

    def says(self, words):
        try:
            eventually(lambda: words in self.log, 60)
        except AssertionError:
            raise AssertionError(f"The runner never said {words!r}:\n{self.log}") from None
        return self

    def pid_in(self, name):
        """The process id that a command has written to this file."""
        path = self.folder / name
        return int(eventually(lambda: path.exists() and path.read_text().strip(), 60))


def gate(name):
    """A script that notes its process id in NAME.pid, and goes on once the file NAME is there."""
    return f"echo $$ > {name}.pid; until [ -e {name} ]; do sleep 0.05; done; "


def dies(pid):
    eventually(lambda: not alive(pid))


def ended(sender, task):
    """The task, once it has ended."""
    return eventually(
        lambda: (found := sender.get(task)["task"])["state"] in ("completed", "failed", "rejected") and found,
        60,
    )


def answer(sender, question):
    return eventually(lambda: sender.wait(5, in_reply_to=question["id"]), 60)[0]["body"]
