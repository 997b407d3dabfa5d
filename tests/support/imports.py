"""Records to import, and the command that imports them."""

import json

from tests.support.paths import FIXTURES

SAMPLE = FIXTURES / "import/history.jsonl"
TEAMS = FIXTURES / "import/teams"


def note(subject="A subject", sender="alice", to="bob", **fields):
    return {"from": sender, "to": to, "subject": subject, "body": "", **fields}


def lines(*records):
    return "".join(f"{one if isinstance(one, str) else json.dumps(one)}\n" for one in records).encode()


def imported(cli, *records, code=0, options=()):
    done = cli.run("import", "-", "--json", *options, stdin=lines(*records))
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)


def mail(agent, **filters):
    return {m["subject"]: m for m in agent.page(full=True, limit=200, **filters)["messages"]}


def put_amq(root, name, places, body="Text\n", **header):
    """A copy of one message in each of these folders, under `agents`."""
    header = {"id": name, "thread": "p2p/a__b", "created": "2025-03-04T09:15:00.123456789Z", **header}
    for place in places.split():
        (folder := root / "agents" / place).mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.md").write_text(f"---json\n{json.dumps(header, indent=2)}\n---\n{body}")
