"""Each page of the console at 100,000 stored messages, beside a second stack with 10,000."""

import signal
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlencode

import httpx2

from bench import load, scale
from bench.report import compare
from bench.stack import OPTIONS
from postroom.core.config.settings import Settings
from postroom.core.journal.blocking import Journal
from tests.support.busy_fleet import spend_night
from tests.support.console import form_session
from tests.support.fleet import Fleet
from tests.support.stack import START_SECONDS, Stack, eventually
from tests.support.timed import Deadlines

_REQUESTS = 5


class Office(scale.Office):
    """All that is over grows with the mail: notes, ended tasks, and one standing thread. The open work does not."""

    def __init__(self, stack, count):
        super().__init__(stack, 0)
        self.api.journal = SimpleNamespace(client=stack.journal())
        fleet, (lead, worker, *_) = Fleet(self.api), self.agents
        self.standing = fleet.send([(lead, worker)] * (count // 20), body=load.prose(300), thread="standing")
        # With its two notices, a task is three messages. One in ten fails.
        tasks = fleet.send([(lead, worker)] * (count // 20), body=load.prose(300), kind="task")
        fleet.move(worker, tasks, "working")
        fleet.move(worker, tasks[::10], "failed", "It did not build.")
        fleet.move(worker, [task for number, task in enumerate(tasks) if number % 10], "completed", "Merged.")
        # These come last, so that the newest mail is of one kind in both stacks.
        load.flood(stack.url, [self.send(number) for number in range(count * 8 // 10)])

        link = self.api.operator.ok("POST", "/console/links", {})["path"]
        self.cookies = {"operator": _cookie(httpx2.get(stack.url + link, trust_env=False))}
        # One with no task of its own must look furthest for them.
        self.cookies["agent"] = _cookie(form_session(self.agents[-1])[1])
        deadlines = Deadlines(stack.journal(), Journal.open(Settings(journal_url=stack.info["journal_url"])))
        self.night = spend_night(self.api, deadlines, "operator")

    def pages(self):
        night, today = self.night, load.time_in(0)[:10]
        return {
            "What needs me": "/",
            "What needs me, for an agent": "/",
            "Work": "/work",
            "Work, for an agent": "/work",
            "A task and its dependencies": f"/work/{night.tests['seq']}",
            "Reservations": "/work/reservations",
            "Agents": "/agents",
            "All mail": "/mail?box=all",
            "All mail of today": f"/mail?box=all&since={today}&until={today}",
            "All mail that is urgent": "/mail?box=all&priority=urgent",
            "An agent's mailbox": f"/mail?mailbox={self.reader.name}",
            "A conversation of 40": f"/mail/{night.talk[4]['seq']}",
            "A thread with a twentieth of the mail": f"/mail/{self.standing[-100]['seq']}",
            "Compose": "/compose",
            "Pipeline": "/pipeline",
            "The search box": "/search",
            "A search": f"/search?{urlencode({'q': 'how are exceptions handled in a loop'})}",
            "Topics": "/topics",
            "A topic": "/topic?name=%2317",
            "Context": f"/mail/{night.talk[8]['seq']}/context",
        }

    def page_p50(self, name):
        cookie = self.cookies["agent" if name.endswith("for an agent") else "operator"]
        asked = load.request("GET", self.pages()[name], "", Cookie=cookie)
        return load.p50(self.stack.url, [asked] * _REQUESTS)


def _cookie(response):
    return response.headers["set-cookie"].partition(";")[0]


def run(folder):
    with ExitStack() as held:
        offices = []
        for count in (10_000, 100_000):
            stack = held.enter_context(Stack(folder / str(count), **OPTIONS))
            held.callback(stack.process.send_signal, signal.SIGCONT)
            offices.append(office := Office(stack, count))
            scale.fill_index(office)
            stack.process.send_signal(signal.SIGCONT)
            eventually(office.caught_up, 900)
            office.api.settle(START_SECONDS)
        small, large = offices
        for name in small.pages():
            compare(
                f"{name} at 100,000, to 10,000",
                lambda name=name: large.page_p50(name),
                lambda name=name: small.page_p50(name),
                at_most=1.3,
                brief=True,
            )
