"""The steps of docs/teams.md and docs/attachments.md, among all the others."""

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from tests.support.api import ids
from tests.support.machines.mail import has_mail, kinds, picks, priorities, written
from tests.support.machines.reservations import ReservationMachine
from tests.support.machines.work import leases, seldom
from tests.support.model.records import OPEN, OPERATOR, Upload, shown
from tests.support.model.teams import Teams

several = st.lists(picks, min_size=1, max_size=2)
has_groups = precondition(lambda self: self.model.groups)


class TeamMachine(ReservationMachine):
    def __init__(self, api, overseer, deadlines, **options):
        super().__init__(api, overseer, deadlines, model=Teams, **options)
        self.groups, self.uploads = [f"group:team@{self.project}", f"group:{self.project}"], []

    def addresses(self, chosen):
        """Groups as often as agents, and now and then the project's broadcast."""
        known = [*self.callers, *(list(self.model.groups) * 3), f"*@{self.project}"]
        return list(dict.fromkeys(known[-1 - pick % len(known)] for pick in chosen))

    def more_fields(self, name, options):
        return {
            "cc": written(name, options.get("cc", [])) or None,
            "reply_all": options.get("reply_all"),
            "attachments": [upload.id for upload in options.get("uploads", ())] or None,
            "body": options.get("text", ""),
            **{link: options[link].id for link in ("forward", "supersedes") if options.get(link)},
        }

    def write(self, name, to, kind="note", **options):
        return self.queue(name, to, kind, text=f"Text {len(self.model.mail)}.", **options)

    @rule(which=picks, who=picks, whom=several, leaves=seldom)
    def change_group(self, which, who, whom, leaves):
        group = self.groups[which % 2]
        names = [
            *sorted(self.model.groups.get(group, set()) & set(self.callers)),
            OPERATOR,
            self.name(who // 7),
        ]
        for pick in whom:
            self.set_member(names[who % len(names)], group, self.name(pick), member=not leaves)

    def set_member(self, name, group, agent, *, member=True):
        path = f"/groups/{written(name, group)}/members/{written(name, agent)}"
        self.step(
            name,
            lambda: self.model.set_member(name, group, agent, member=member),
            lambda caller: caller.request("PUT" if member else "DELETE", path),
        )

    @rule(
        who=picks,
        to=several,
        cc=st.lists(picks, max_size=2),
        kind=kinds,
        priority=priorities,
        later=seldom,
        lease=leases,
    )
    def send_to_many(self, who, to, cc, kind, priority, later, lease):
        options = {"priority": priority, "later": later, "lease": lease if kind == "task" else None}
        self.write(self.name(who), self.addresses(to), kind, cc=self.addresses(cc), **options)

    @has_mail
    @rule(who=picks, which=picks)
    def reply_to_all(self, who, which):
        parent = self.among(lambda mail: mail.text, which)
        self.write(self.party(parent, who), None, parent=parent, reply_all=True)

    @has_mail
    @rule(who=picks, which=picks, to=several, link=st.sampled_from(["forward", "supersedes"]), later=seldom)
    def link(self, who, which, to, link, later):
        earlier = self.among(lambda mail: mail.text or which % 4 == 3, which)
        if len(self.model.shown_by(earlier)) < 8:
            self.write(self.party(earlier, who), self.addresses(to), later=later, **{link: earlier})

    @has_groups
    @rule(which=picks, to=several)
    def hand_to_group(self, which, to):
        mail = self.among(lambda mail: mail.task in OPEN, which)
        self.try_move(self.sender(mail), mail, "submitted", to=self.addresses(to))

    @precondition(lambda self: len(self.uploads) < 3)
    @rule(who=picks, to=several, fate=st.sampled_from(["sent", "sent", "stolen", "dropped"]))
    def attach_file(self, who, to, fate):
        upload = self.upload(self.name(who))
        if fate == "dropped":
            self.drop(upload)
        self.write(self.name(who + (fate == "stolen")), self.addresses(to), uploads=[upload])

    def upload(self, name):
        content = b"Bytes %d" % len(self.uploads)
        stored = self.callers[name].upload(content, "file.bin")
        self.model.agents[name].seen = self.model.now
        self.uploads.append(Upload(name, content, stored["id"], self.api.seq()))
        return self.uploads[-1]

    def drop(self, upload):
        assert self.deadlines.fall_due("upload", {"seq": upload.seq})
        self.model.drop(upload)

    def compare_message(self, name, mail, got):
        super().compare_message(name, mail, got)
        model, live, delivery = self.model, not mail.retracted, mail.deliveries.get(name)
        assert [got["to"], got.get("cc", [])] == [
            [shown(name, one) for one in them] for them in (mail.to, mail.cc)
        ], got
        assert got.get("copy", False) == bool(delivery and delivery.copy), got
        replaced = live and mail.supersedes and model.may_read(name, mail.supersedes) and mail.supersedes.id
        assert got.get("supersedes") == (replaced or None), got
        assert got.get("superseded_by") == next(
            (one.id for one in reversed(model.successors(name, mail))), None
        ), got
        assert got.get("forward") == (mail.forward.id if live and mail.forward else None), got
        texts = {one.text for one in model.mail if one.text and one.text in got["body"]}
        assert texts == {one.text for one in model.shown_by(mail) if one.text}, got
        assert ids(got.get("attachments", ())) == [
            each.id for one in model.shown_by(mail) for each in one.uploads
        ], got

    def compare_views(self, name):
        super().compare_views(name)
        model, caller = self.model, self.callers[name]
        listed = {
            one["address"]: set(one["members"]) for group in model.groups for one in self._listed(name, group)
        }
        for group, members in model.groups.items():
            assert listed[shown(name, group)] == {shown(name, member) for member in members}
            page = caller.request("GET", "/messages", mailbox=written(name, group), limit=200)
            assert page.status_code == (200 if name in members else 403)
            if name in members:
                assert ids(page.json()["messages"]) == [
                    m.id for m in reversed(model.mail) if group in m.groups
                ]
        for mail in (mail for mail in model.mail if mail.uploads or mail.forward):
            allowed = [
                each for one in model.shown_by(mail) for each in one.uploads if model.may_read(name, mail)
            ]
            for upload in self.uploads:
                response = caller.request("GET", f"/messages/{mail.id}/attachments/{upload.id}")
                assert response.status_code == (200 if upload in allowed else 404), (mail, upload)
                assert (response.content == upload.content) == (upload in allowed)

    def _listed(self, name, group):
        return self.callers[name].ok("GET", "/groups", project=group.partition("@")[2] or "default")["groups"]

    def compare_projections(self, name):
        super().compare_projections(name)
        model, caller = self.model, self.callers[name]
        found = caller.found("mail", limit=200)
        for mail in model.mail:
            if mail.id in found and (successor := model.newest_successor(name, mail)):
                assert found.index(successor.id) < found.index(mail.id)
            if mail.text and (mail.parent or mail.forward) and model.may_read(name, mail):
                chain, context = [], caller.context({"id": mail.id})
                while (parent := (chain[0] if chain else mail).parent) and model.may_read(name, parent):
                    chain.insert(0, parent)
                assert ids(context["ancestors"]) == [one.id for one in chain]
                readable = {one.id for one in model.mail if model.may_read(name, one)}
                assert set(ids(context["replies"] + context["related"])) <= readable
