"""Records to import, and the command that imports them."""

import json

from tests.support.paths import FIXTURES

SAMPLE = FIXTURES / "import/history.jsonl"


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
