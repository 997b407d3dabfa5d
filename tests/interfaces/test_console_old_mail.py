"""The console shows and does the same wherever mail lies, and says so when the database is away."""

import html
import re

import pytest

from postroom.core.config import database_urls
from tests.support.busy_fleet import spend_night
from tests.support.console import form_session
from tests.support.moving import Moving

_FLEETING = re.compile(r'name="idempotency_key" value="[^"]*"')


class Night:
    """A busy night's mail, some work that has ended, and the operator and an agent at the console."""

    def __init__(self, rig):
        self.api = api = Moving(rig)
        self.boss, _ = form_session(api.register("guest"))
        self.boss.get(api.operator.ok("POST", "/console/links", {"name": "boss"})["path"])
        self.mail = mail = spend_night(api, api, "boss")
        lead, coder = mail.lead, mail.coder
        self.done = lead.send(coder, "Pick a queue", kind="task", thread="queues")
        self.failed = lead.send(coder, "Try the queue", kind="task", depends_on=[self.done["id"]])
        for task, state in (self.done, "completed"), (self.failed, "failed"):
            coder.move(task, "working")
            coder.move(task, state, note=f"It has {state}.")
        self.note = lead.send("boss", "For your eyes", "The password is swordfish.", thread="queues")
        coder.reply(lead.send(coder, "Which queue?", kind="question"), "That one.", kind="answer")
        coder.mark(lead.send(coder, forward=mail.talk[0]["id"]), "archived")
        lead.retract(lead.send(coder, "Never mind", supersedes=self.note["id"]))
        self.agent, _ = form_session(coder)

    def post(self, path, **fields):
        csrf = re.search(r'name="csrf" value="(\w+)"', self.boss.get("/agents").text)[1]
        answer = self.boss.post(path, data={"csrf": csrf, **fields}, follow_redirects=True)
        assert answer.status_code == 200 and 'id="done"' in answer.text, error_on(answer)
        return answer.text


def error_on(page):
    return (found := re.search(r'id="error"[^>]*>(.*?)</p>', page.text, re.DOTALL)) and html.unescape(
        found[1]
    )


@pytest.fixture
def night(rig):
    return Night(rig)


def test_every_page_is_the_same_after_the_move(night):
    api, talk, coder = night.api, night.mail.talk, night.mail.coder.name
    filters = ["", "box=all", "box=outbox", "archived=true", "box=all&kind=task", "box=all&priority=urgent"]
    filters += [f"mailbox={coder}", f"box=all&from={coder}", "state=unread", "box=all&since=2001-01-01"]
    filters += ["box=all&until=2001-01-01", "box=all&thread=queues", "mailbox=group:reviewers@shop"]
    paths = ["/", "/?show=failed", "/work", "/work?show=finished", "/work/reservations"]
    paths += [f"/mail?{one}" for one in filters]
    paths += [f"/compose?forward={talk[0]['seq']}", f"/compose?supersedes={night.failed['seq']}"]
    paths += [f"/mail/{talk[0]['id']}/text", f"/mail/{talk[0]['id']}"]
    within_talk = {one["seq"] for one in talk[1:-1]} - {talk[20]["seq"]}
    for seq in (seq for seq in api.in_redis() if seq not in within_talk):
        paths.append(f"/mail/{seq}")
        paths += [f"/work/{seq}"] if api.redis.hexists(f"postroom:message:{seq}", "task") else []

    def pages():
        found = {}
        for who, http in ("boss", night.boss), ("agent", night.agent):
            for path in paths:
                page = http.get(path)
                # The stages' health is not the same, since no view has seen the mail.
                text = re.sub(r'(?s)<section id="health".*?</section>', "", page.text)
                found[who, path] = page.status_code, _FLEETING.sub("", text)
        return found

    before, count = pages(), len(api.in_redis())
    assert {status for (who, _), (status, _) in before.items() if who == "boss"} == {200}
    stayed = api.move()
    assert len(stayed) < count / 2 and not {night.failed["seq"], talk[0]["seq"]} & set(stayed)
    for where, page in pages().items():
        assert page == before[where], where


def test_buttons_work_on_old_mail(night):
    api, note, failed = night.api, night.note["seq"], night.failed["seq"]

    def post(path, **fields):
        """Each finds its message in the database, even if the last brought it back."""
        assert not {note, failed} & set(api.move())
        return night.post(path, **fields)

    post(f"/mail/{note}", do="send reply", in_reply_to=note, body="Change it.")
    assert night.mail.lead.page(**{"from": "boss"})["messages"][0]["in_reply_to"] == night.note["id"]
    assert "swordfish" in post("/compose", do="send new", forward=note, to=night.mail.coder.name)
    assert "For your eyes" not in night.boss.get("/mail?archived=true").text
    post(f"/mail/{note}", do=f"archive {note}")
    assert "For your eyes" in night.boss.get("/mail?archived=true").text
    assert f'id="w{failed}"' in night.boss.get("/").text
    assert f'id="w{failed}"' not in post("/", do=f"dismiss {failed}")
    assert "swordfish" not in post(f"/mail/{note}", do=f"purge {note}", confirmed="yes")
    api.move()
    assert "swordfish" not in night.boss.get(f"/mail/{note}").text + night.agent.get("/mail").text


def test_pages_name_a_database_that_is_away_and_pipeline_still_works(night, tmp_path):
    api, note = night.api, night.note
    stayed, seq = api.move(), api.seq()
    api.redis.hset("postroom:dead:graph", note["seq"], '{"error": "A bad value", "at": 1}')
    shown = " ".join(night.boss.get("/pipeline").text.split())
    assert (
        f"Messages in Redis: {len(stayed)} · In the database: {api.status()['database']['messages']}" in shown
    )
    assert f"Moved through event {seq} · The database takes" in shown and "A bad value" in shown

    folder = database_urls.file_of(api.database_url).parent
    folder.rename(tmp_path / "away")
    paths = ["/", "/mail", "/mail?box=all", "/work", f"/work/{night.failed['seq']}"]
    paths += [f"/mail/{note['id']}", f"/mail/{note['seq']}/text", f"/compose?forward={note['seq']}"]
    # First it cannot be opened, and then it is missing.
    file = database_urls.file_of(api.database_url)
    for change, problem in (lambda: file.mkdir(parents=True), "is not available"), (file.rmdir, "is missing"):
        change()
        for page in map(night.boss.get, paths):
            assert page.status_code == 503, page.url
            assert "POSTROOM_DATABASE_URL" in error_on(page) and problem in error_on(page)
        pipeline = night.boss.get("/pipeline")
        assert pipeline.status_code == 200 and "database: at fault" in pipeline.text
        assert re.search(
            rf'(?s)Dead letters <span class="count">1<.*cannot be listed.*{problem}', pipeline.text
        )
        assert night.boss.get("/agents").status_code == 200
