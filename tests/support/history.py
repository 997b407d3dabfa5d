"""A small history with every kind of event, and all that its agents can see of it."""

import shutil

from tests.support.api import Caller


def play(api, webhook_url):
    """Gives the agents' tokens by name."""
    lead, coder, tester, gone = (api.register(name) for name in ("lead", "coder", "tester", "gone"))
    boss = api.register("boss", kind="human", overseer=True)
    coder.attach(session_key="first")
    coder.grant("read_inbox", tester)
    tester.grant("block", gone)
    coder.ok("POST", "/webhooks", {"url": webhook_url, "window_seconds": 3600})
    note = lead.send(
        coder, "Plan ✓", "Line one\r\nsrc/a.py \u2028 #7", concepts=["plan"], tickets=["ABC-1"], thread="t"
    )
    coder.mark(coder.get(lead.reply(coder.reply(note, "Agreed"), "Good")), "archived")
    task = lead.send("*", "Port it", kind="task", expires_at="2999-01-01T00:00:00Z", priority="high")
    gone.move(task, "working")
    api.operator.ok("POST", "/agents/gone/disable")
    tester.move(task, "working")
    tester.move(task, "input_required", note="Which version?")
    lead.retract(lead.send(coder, "Wrong"))
    api.operator.retract(lead.send(coder, "Secret", "sk-1"), purge=True)
    coder.mark(lead.send(coder, "Ready?", kind="question"))
    coder.attach(session_key="second")
    lead.send([coder, boss], "Fresh", priority="urgent")
    lead.token = api.operator.ok("POST", "/agents/lead/token")["token"]
    return {agent.name: agent.token for agent in (lead, coder, tester, boss)}


def play_teams(api, tokens):
    """Adds what format 2 brought. Part of the mail moves to the database, and some of that comes back."""
    lead, coder, tester = (Caller(api, tokens[name], name) for name in ("lead", "coder", "tester"))
    remote = api.register("remote@shop")
    for member in (coder, remote):
        lead.add("group:team", member)
    report = lead.send(
        "group:team", "Report", "See the file.", cc=["tester"], attachments=[lead.upload(b"\0bytes")["id"]]
    )
    build = lead.send("group:team", "Build", kind="task", idempotency_key="build")
    lead.send(tester, "Ship", kind="task", depends_on=[build["id"]])
    coder.move(coder.claim(lease_seconds=600, **{"from": ["lead"]}), "completed", note="Built.")
    failed = lead.send(remote, "Deploy", kind="task")
    remote.move(failed, "rejected")
    coder.send(tester, None, forward=report["id"])
    lead.send("group:team", "Report, corrected", supersedes=report["id"])
    lead.send(coder, "Later", deliver_at="2999-01-01T00:00:00Z")
    coder.ok("POST", "/reservations", {"paths": ["src/**"]})
    api.redis.xgroup_create("postroom:journal", "wake", api.seq())
    api.move()
    coder.mark(report)
    remote.reply(report, "Thanks", reply_all=True)
    return tokens | {remote.name: remote.token}


def seen(api, tokens):
    """Everything but what depends on the clock or on the views."""
    passing = ("age_seconds", "stages", "presence", "connected", "last_seen")
    found = {}
    for name, token in tokens.items():
        agent = Caller(api, token)
        listed = agent.page(box="all")["messages"] + agent.page(archived=True)["messages"]
        found[name] = {
            "mail": [_without(agent.get(message), passing) for message in listed],
            "agents": [_without(one, passing) for one in agent.ok("GET", "/agents")["agents"]],
            "files": [
                agent.request("GET", f"/messages/{message['id']}/attachments/{file['id']}").content.hex()
                for message in listed
                for file in message.get("attachments", ())
            ],
            "groups": [[one["name"], *one["members"]] for one in agent.ok("GET", "/groups")["groups"]],
            "permissions": agent.ok("GET", "/permissions"),
            "webhooks": [hook["url"] for hook in agent.ok("GET", "/webhooks")["webhooks"]],
        }
    return found


def copy_database(release, to):
    """Format 1 had none."""
    if (release / "database").exists():
        shutil.copytree(release / "database", to / "database")


def assert_holds(found, expected):
    """Later versions may add fields."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value)
    elif isinstance(expected, list):
        for one, value in zip(found, expected, strict=True):
            assert_holds(one, value)
    else:
        assert found == expected


def _without(fields, names):
    return {name: value for name, value in fields.items() if name not in names}
