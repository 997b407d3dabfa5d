"""The rules of docs/reservations.md."""

from dataclasses import dataclass

from tests.support.model.records import (
    OPEN,
    OPERATOR,
    OVERSEER,
    POSTROOM,
    Audience,
    Mail,
    Refused,
    project_of,
)
from tests.support.model.tasks import Tasks

# The files that each pattern covers. Two of these patterns conflict only if one of these files is under both.
COVERS = {
    "/a.py": {"a.py"},
    "src/b.py": {"src/b.py"},
    "src/c.md": {"src/c.md"},
    "src/**": {"src/b.py", "src/c.md"},
    "*.py": {"a.py", "src/b.py"},
    "docs/d.md": {"docs/d.md"},
}


def files(paths):
    return {file for pattern in paths for file in COVERS[pattern]}


@dataclass(eq=False)
class Reservation:
    holder: str
    paths: frozenset
    shared: bool
    task: Mail | None = None
    id: str | None = None

    def repeats(self, other):
        return (self.holder, self.paths, self.shared) == (other.holder, other.paths, other.shared)

    def conflicts(self, other):
        rivals = self.holder != other.holder and not (self.shared and other.shared)
        together = project_of(self.holder) == project_of(other.holder)
        return rivals and together and bool(files(self.paths) & files(other.paths))


class Reservations(Tasks):
    def __init__(self):
        super().__init__()
        # What is held, the oldest first, and the refused requests that are owed a notice.
        self.reservations, self._waiting = [], []

    def reserve(self, asked):
        """The reservation that its holder now has, or None, and those that are in the way."""
        if asked.task and not self.may_read(asked.holder, asked.task):
            raise Refused(404)
        if asked.task and asked.task.task not in OPEN:
            raise Refused(409, "task_closed" if asked.task.task else "not_a_task")
        if in_the_way := list(filter(asked.conflicts, self.reservations)):
            self._waiting = [*(one for one in self._waiting if not asked.repeats(one)), asked]
            return None, in_the_way
        if held := next(filter(asked.repeats, self.reservations), None):
            self.applied["renewed"] += 1
            held.task = asked.task or held.task
        else:
            self.reservations.append(asked)
        return held or asked, []

    def release(self, name, reservation):
        if reservation not in self.reservations:
            raise Refused(404)
        if name not in (reservation.holder, OVERSEER, OPERATOR):
            raise Refused(403, "not_holder")
        if name != reservation.holder:
            self._note(reservation.holder, "released")
        self._free([reservation])

    def expire(self, reservation):
        self.applied["reservation expired"] += 1
        self._free([reservation])

    def _moved(self, by, mail, state):
        over = state not in OPEN or (mail.assignee and state == "submitted")
        super()._moved(by, mail, state)
        if over:
            tied = [one for one in self.reservations if one.task is mail]
            self.applied["freed with its task"] += len(tied)
            self._waiting = [one for one in self._waiting if one.task is not mail]
            self._free(tied)

    def _free(self, ended):
        self.reservations = [one for one in self.reservations if one not in ended]
        for asked in [one for one in self._waiting if not any(map(one.conflicts, self.reservations))]:
            self._waiting.remove(asked)
            self._note(asked.holder, "clear")

    def _note(self, name, notice):
        self.applied[f"told {notice}"] += 1
        self.mail.append(Mail(POSTROOM, "note", None, notice=notice, to=[name]))
        self._arrive(self.mail[-1], Audience([name]))
