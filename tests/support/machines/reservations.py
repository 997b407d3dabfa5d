"""The steps of docs/reservations.md, among all the others."""

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from tests.support.machines.mail import picks
from tests.support.machines.work import WorkMachine, seldom
from tests.support.model.records import OPERATOR, OVERSEER, Refused, project_of
from tests.support.model.reservations import COVERS, Reservation, files

patterns = st.frozensets(st.sampled_from(list(COVERS)), min_size=1, max_size=2)


class ReservationMachine(WorkMachine):
    def __init__(self, api, overseer, deadlines, **options):
        super().__init__(api, overseer, deadlines, **options)
        # All that have been made, whether or not they have ended.
        self.made = []

    @rule(who=picks, paths=patterns, shared=seldom, which=st.none() | picks, again=seldom)
    def reserve(self, who, paths, shared, which, again):
        task = None if which is None else self.among(lambda mail: mail.assignee, which)
        asked = Reservation(self.party(task, who) if task else self.name(who), paths, shared, task)
        if again and self.made:
            asked = Reservation(self.made[-1].holder, self.made[-1].paths, self.made[-1].shared, task)
        self.ask_for(asked)

    def ask_for(self, asked):
        """This is no `step`, since a refusal for a conflict is written down."""
        body = {"paths": sorted(asked.paths), "shared": asked.shared, "task": asked.task and asked.task.id}
        response = self.callers[asked.holder].request("POST", "/reservations", body)
        answer = response.json()
        try:
            held, in_the_way = self.model.reserve(asked)
        except Refused as refused:
            assert (response.status_code, answer.get("code"))[: len(refused.args)] == refused.args, answer
            return
        self.model.agents[asked.holder].seen = self.model.now
        if in_the_way:
            assert (response.status_code, answer.get("code")) == (409, "reserved"), answer
            assert {conflict["id"] for conflict in answer["conflicts"]} == {one.id for one in in_the_way}
            return
        assert response.status_code == 201, answer
        assert (answer["id"], answer["renewed"]) == (held.id or answer["id"], held is not asked)
        held.id = answer["id"]
        self.made.append(held)

    @precondition(lambda self: self.made)
    @rule(who=picks, which=picks)
    def release(self, who, which):
        held = self.made[-1 - which % min(len(self.made), 3)]
        self.free((held.holder, held.holder, OVERSEER, OPERATOR, self.name(who // 5))[who % 5], held)

    def free(self, name, held):
        self.step(
            name,
            lambda: self.model.release(name, held),
            lambda caller: caller.request("DELETE", f"/reservations/{held.id}"),
        )

    @precondition(lambda self: self.model.reservations)
    @rule(which=picks)
    def expire(self, which):
        self.come_due("expire", self.model.reservations[which % len(self.model.reservations)])

    def compare_views(self, name):
        super().compare_views(name)
        for path in (None, "src/b.py"):
            listed = self.callers[name].ok("GET", "/reservations", path=path)["reservations"]
            assert [(one["id"], one["holder"], one["mine"], one["task"]) for one in listed] == [
                (one.id, one.holder, one.holder == name, self._task_id(name, one))
                for one in self.model.reservations
                if project_of(one.holder) == project_of(name)
                if not path or path in files(one.paths)
            ]

    def _task_id(self, name, held):
        return held.task.id if held.task and self.model.may_read(name, held.task) else None
