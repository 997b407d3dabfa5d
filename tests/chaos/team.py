"""A project whose agents keep using a group, copies, links and attachments. All of them are clerks."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.chaos.caller import insist

_PROJECT = "shop"
_MEMBERS = "/groups/reviewers/members"
_PAUSE_SECONDS = 2
# Several of the database's chunks.
_FILE_BYTES = 600_000


@dataclass
class Round:
    content: bytes = field(repr=False)
    upload: str
    # The id of each of its messages, by its part in the round.
    mail: dict


class Team:
    def __init__(self, clerks, random):
        self.lead, self.member, self.joiner = (clerks.new(_PROJECT) for _ in range(3))
        self.guest, self.rounds, self._random = clerks.new(), [], random
        self._turn, self._stopping = threading.Lock(), threading.Event()
        insist(lambda: self.lead.change("join", "PUT", f"{_MEMBERS}/{self.member.name}"))

    @contextmanager
    def running(self):
        with ThreadPoolExecutor(1) as pool:
            working = pool.submit(self._work)
            try:
                yield self
            finally:
                self._stopping.set()
        working.result()

    def held(self):
        """Nobody here makes a request meanwhile."""
        return self._turn

    def _work(self):
        while not self._stopping.wait(_PAUSE_SECONDS):
            with self._turn:
                self.rounds.append(self._round())

    def _round(self):
        lead, joiner, content = self.lead, self.joiner, self._random.randbytes(_FILE_BYTES)
        upload, task = self._send_task(content)
        mail = {"task": task, "before": lead.send_surely(to=["group:reviewers"])}
        insist(lambda: self.member.change("join", "PUT", f"{_MEMBERS}/{joiner.name}"))
        claimed = insist(joiner.claim).answer["task"]
        assert claimed and claimed["id"] == task, f"Joining offered {claimed}, and not {task}"
        joiner.move(task, "working", "completed")
        mail["forward"] = joiner.send_surely(to=[self.guest.name], forward=task)
        mail["reply"] = joiner.send_surely(in_reply_to=mail["before"], reply_all=True)
        mail["successor"] = self.member.send_surely(to=["group:reviewers"], supersedes=mail["before"])
        insist(lambda: joiner.change("leave", "DELETE", f"{_MEMBERS}/@me"))
        return Round(content, upload, mail)

    def _send_task(self, content):
        """An outage or a wrong clock may outlast an unsent upload."""
        while True:
            upload = insist(
                lambda: self.lead.change("upload", "POST", "/attachments?name=a.bin", content)
            ).answer
            fields = {"to": ["group:reviewers"], "cc": [self.guest.name], "attachments": [upload["id"]]}
            if (call := self.lead.send(kind="task", **fields)).accepted:
                return upload["id"], call.answer["id"]
            assert call.status in (404, 507), call


def results(team, outcome):
    """Each change is stored once, and each agent is shown what it should be, and no more."""
    if not team.rounds:
        yield "untested", "the team finished no round"
    names = {one.name for one in (team.lead, team.member, team.joiner)}
    stored = Counter(
        event["message"]["id"] for event in outcome.aside if event["type"] == "sent" and event["by"] in names
    )
    if stored != Counter(id_ for round_ in team.rounds for id_ in round_.mail.values()):
        yield (
            "duplicate",
            f"the team sent {5 * len(team.rounds)} messages, and the journal has {stored.total()} or others",
        )
    changes = [
        event["grant"]["held"]
        for event in outcome.aside
        if event.get("grant", {}).get("agent") == team.joiner.name
    ]
    if changes != [True, False] * len(team.rounds):
        yield "lost", f"in {len(team.rounds)} rounds, the joiner's membership changed to {changes}"
    for round_ in team.rounds:
        yield from _as_shown(team, round_)


def _as_shown(team, round_):
    def get(reader, part, rest=""):
        return reader.change("get", "GET", f"/messages/{round_.mail[part]}{rest}")

    for reader, part in ((team.guest, "forward"), (team.guest, "task"), (team.joiner, "task")):
        if get(reader, part, f"/attachments/{round_.upload}").content != round_.content:
            yield "lost", f"{reader.name} does not get the attachment of the {part} of {round_}"
    for reader, part in ((team.joiner, "before"), (team.guest, "reply"), (team.lead, "forward")):
        if get(reader, part).status != 404:
            yield "leak", f"{reader.name} may read the {part} of {round_}"
    task, before = get(team.guest, "task").answer, get(team.lead, "before").answer
    found = (
        task.get("copy"),
        task["task"]["state"],
        before.get("superseded_by"),
        get(team.lead, "reply").answer["to"],
    )
    if found != (
        True,
        "completed",
        round_.mail["successor"],
        [team.lead.name, f"group:reviewers@{_PROJECT}"],
    ):
        yield "altered", f"{round_} shows as {found}"
