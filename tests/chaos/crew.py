"""Real runners, and a lead who keeps giving them tasks that depend on each other. All of them are clerks."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.chaos.caller import soon
from tests.chaos.ledger import OPEN, Ledger
from tests.support.rig import Process
from tests.support.stack import POSTROOM, clean_env, eventually

_RUNNERS = 2
_LEASE_SECONDS = 3
_PATIENCE_SECONDS = 180
# Each task of a round, with the places of its prerequisites. `job.sh` fails the one that says so.
_ROUND = (
    ("first", ()),
    ("left", (0,)),
    ("later", (0,)),
    ("last", (1, 2)),
    ("must-fail", ()),
    ("orphan", (4,)),
)


class Crew:
    def __init__(self, clerks, url, folder):
        self.folder, self.lead = folder, clerks.new()
        self.tasks, self.runners, self.exits = [], {}, []
        self._members = [clerks.new() for _ in range(_RUNNERS)]
        self._url, self._after = url, 0
        self._turn, self._stopping = threading.RLock(), threading.Event()
        folder.mkdir()

    @contextmanager
    def running(self):
        """On leaving, the runners get time to end every task."""
        try:
            self.runners = {member.name: self._start(member) for member in self._members}
            with ThreadPoolExecutor(1) as pool:
                leading = pool.submit(self._lead)
                try:
                    yield self
                finally:
                    self.give_no_more()
            leading.result()
            with suppress(AssertionError):
                eventually(self._is_idle, _PATIENCE_SECONDS, every_seconds=0.2)
            self.exits = [runner.log for runner in self.runners.values() if runner.popen.poll() is not None]
        finally:
            for runner in self.runners.values():
                runner.kill()

    @contextmanager
    def held(self):
        """Nobody here makes a request meanwhile."""
        with self._turn, self.paused(*self.runners.values()):
            yield

    @contextmanager
    def paused(self, *runners):
        try:
            for runner in runners:
                runner.popen.send_signal(signal.SIGSTOP)
            yield
        finally:
            for runner in runners:
                runner.popen.send_signal(signal.SIGCONT)

    @contextmanager
    def at_work(self):
        """Gives a task, and the runner whose command is at work on it. The command goes on once this is left."""
        (gate := self.folder / "gate").touch()
        try:
            task = eventually(lambda: self.assign("wait-at-the-gate", priority="high"), _PATIENCE_SECONDS)
            run, *_ = eventually(lambda: self.runs(task), _PATIENCE_SECONDS)
            yield task, self.runners[run.name.split(".")[1]]
        finally:
            gate.unlink()

    def give_no_more(self):
        self._stopping.set()

    def assign(self, body, **fields):
        """The task's id, unless the journal is full or the task's time has passed."""
        with self._turn:
            call = self.lead.send(body, to=list(self.runners), kind="task", **fields)
            if call.accepted:
                self.tasks.append(call.answer["id"])
                return call.answer["id"]
        assert call.status in (422, 507), call
        return None

    def task(self, id_):
        with self._turn:
            return self.lead.change("get", "GET", f"/messages/{id_}").answer["task"]

    def runs(self, task):
        """One file for each time that the command ran, with what it read."""
        return list(self.folder.glob(f"{task}.*"))

    def _start(self, member):
        options = ["--tasks", "--lease", f"{_LEASE_SECONDS}s", "--resume-stale"]
        command = [*POSTROOM, "run", *options, "--", "sh", Path(__file__).with_name("job.sh"), member.name]
        return Process(command, self.folder, clean_env(url=self._url, token=member.token))

    def _lead(self):
        while not self._stopping.wait(0.5):
            if self._is_idle():
                self._assign_round()

    def _assign_round(self):
        ids = []
        for body, places in _ROUND:
            later = {"deliver_at": soon(1)} if body == "later" else {}
            if not (id_ := self.assign(body, depends_on=[ids[place] for place in places], **later)):
                return
            ids.append(id_)

    def _is_idle(self):
        """Only a notice tells the lead that a task is stuck. It starts one such task, and cancels the next."""
        with self._turn:
            waited = self.lead.change("wait", "GET", f"/wait?timeout=0&limit=200&after={self._after}").answer
            for message in waited["messages"]:
                if message.get("notice") == "blocked":
                    state = "submitted" if message["seq"] % 2 else "canceled"
                    if self.lead.move(message["in_reply_to"], "submitted", state).status == 507:
                        return False
            self._after = waited["next_after"]
            # Counting the tasks that have ended would take longer with each.
            counts = self.lead.change("board", "GET", "/tasks?limit=1&since=2999-01-01T00:00:00Z").answer[
                "counts"
            ]
        return sum(counts.values()) == counts["completed"] + counts["failed"]


def kill_runner(run):
    """Its command is left behind, as after any `kill -9`."""
    with run.crew.at_work() as (task, runner):
        os.kill(runner.popen.pid, signal.SIGKILL)
        runner.popen.wait()
        fired = run.crew.task(task)["state"] == "working"
    starts = runner.log.count("Running as")
    runner.start()
    # Until then it exits if Postroom is down, as after the next fault.
    eventually(lambda: runner.log.count("Running as") > starts, _PATIENCE_SECONDS)
    return fired


def pause_runner(run):
    """It wakes to find its command finished, and its claim lapsed."""
    with ExitStack() as pause:
        with run.crew.at_work() as (task, runner):
            pause.enter_context(run.crew.paused(runner))
        return eventually(
            lambda: any(move["move"] == "lapsed" for move in run.crew.task(task)["history"]),
            _PATIENCE_SECONDS,
            every_seconds=0.2,
        )


def results(crew, outcome):
    """Every task has ended, each run had a claim of its own, and the results went from run to run."""
    yield from (("unfinished", f"a runner exited by itself: {log}") for log in crew.exits)
    tasks = Ledger.of(outcome.aside)
    for task in map(tasks.get, crew.tasks):
        runs = {run.name: run.read_text() for run in crew.runs(task.id)}
        if task.state in OPEN:
            yield "unfinished", f"{task} has not ended"
        if len(runs) > len(task.claims):
            yield "two assignees", f"{task} had {len(task.claims)} claims, and the runs {sorted(runs)}"
        if task.state == "completed":
            result, last = (
                crew.task(task.id)["result"].strip(),
                f"{task.id}.{task.assignee}.{len(task.claims)}.",
            )
            if result not in runs or not result.startswith(last):
                yield "altered", f"{task} has the result {result!r}, after the runs {sorted(runs)}"
        elif (
            task.state == "failed"
            and not task.claims[-1].lapsed
            and "must-fail" not in "".join(runs.values())
        ):
            yield "altered", f"{task} failed, and its command did not"
        for prerequisite in () if task.started_anyway else task.prerequisites:
            result = (crew.task(prerequisite.id).get("result") or "no result").strip()
            for name in (name for name, read in runs.items() if result not in read):
                yield "too early", f"the run {name} was not given {result!r} of {prerequisite}"
