"""Filling a journal with thousands of agents and messages: by the product's own scripts, but without HTTP."""

import itertools
import uuid

from postroom.core.agents import scripts as agent_scripts
from postroom.core.journal import linker
from postroom.core.mailbox import scripts
from postroom.core.model import tokens
from postroom.core.work.scripts import move_task
from tests.support.api import Caller

_PIPELINE = 200


class Fleet:
    def __init__(self, api):
        self.api, self._client = api, api.journal.client
        self._journal_id = self._client.hget("postroom:meta", "id").decode()
        self._shas = {}

    def agents(self, role, count, kind="agent"):
        made = [Caller(self.api, tokens.mint(), f"{role}-{number:04}") for number in range(count)]
        fields = ({"name": one.name, "kind": kind, "token": tokens.digest(one.token)} for one in made)
        self._run((None, agent_scripts.register_agent(agent=one)) for one in fields)
        return made

    def send(self, letters, *, body="", **fields):
        """Each letter is a sender, and an address or a list of names. Gives their ids and seqs, in order."""
        sent = self._run((sender, _send(getattr(to, "name", to), body, fields)) for sender, to in letters)
        return [{"id": one["id"], "seq": one["seq"]} for one in sent]

    def move(self, agent, tasks, state, note=""):
        moves = (
            move_task(note.encode(), id=task["id"], state=state, expected=None, sends_per_minute=0)
            for task in tasks
        )
        self._run((agent, move) for move in moves)

    def grant(self, owners, reader):
        grant = agent_scripts.set_permission(scope="read_inbox", agent=reader.name, held=True)
        self._run((owner, grant) for owner in owners)

    def _run(self, calls):
        results = []
        while some := list(itertools.islice(calls, _PIPELINE)):
            pipe = self._client.pipeline(transaction=False)
            for caller, call in some:
                token = caller and tokens.digest(caller.token)
                pipe.evalsha(self._sha(call), 0, *call.arguments("postroom:", self._journal_id, token=token))
            results += [call.decode(raw).result for (_, call), raw in zip(some, pipe.execute(), strict=True)]
        return results

    def _sha(self, call):
        """Linked here, so that a meter does not slow the filling."""
        if (path := call.script.path) not in self._shas:
            self._shas[path] = self._client.script_load(linker.link(path).source)
        return self._shas[path]


def _send(to, body, fields):
    return scripts.send_in_thread(
        f"A subject\0{body}".encode(),
        message={"id": f"MESSAGE:{uuid.uuid4()}", "kind": "note", **fields},
        to=to if isinstance(to, list) else [to],
        wake=None,
        has_subject=True,
        retry_key=None,
        fingerprint=None,
        invite_only=False,
        loop_limit=0,
        sends_per_minute=0,
    )
