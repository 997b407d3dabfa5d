"""Answering the `search` queue."""

from typing import Any

import orjson
import redis

from postroom.core.errors import PostroomError
from postroom.core.journal import connections
from postroom.core.journal.formats import FORMAT
from postroom.core.model.access import Scope
from postroom.core.pipeline.queues import SEARCH_SECONDS, search_keys
from search.documents import Query
from workers import ownership
from workers.index_view import IndexView


def answer(view: IndexView, broker: redis.Redis, ticket: str) -> None:
    """Leave seqs, offsets and scores, or a problem, where the producer waits."""
    question_key, answer_key = search_keys(view.journal.prefix, ticket)
    with connections.translated("broker"):
        asked: Any = broker.getdel(question_key)
    if asked is None:
        return
    reply: dict[str, Any] = {
        "problem": {"status": 503, "code": "search_down", "detail": "The search failed."}
    }
    try:
        if checkpoint := view.index.checkpoint():
            checkpoint.check(view.journal.id, what="the index", hint=ownership.rebuild_hint("index"))
        reply = {
            "answer": view.index.search(_query(orjson.loads(asked))),
            # An index of an earlier format lacks something of every message, also before a worker has noticed.
            "reached": checkpoint.seq if checkpoint and checkpoint.format == FORMAT else 0,
        }
    except PostroomError as error:
        reply["problem"]["detail"] = error.detail
    finally:
        with connections.translated("broker"), broker.pipeline() as pipe:
            pipe.rpush(answer_key, orjson.dumps(reply))
            pipe.expire(answer_key, SEARCH_SECONDS)
            pipe.execute()


def _query(asked: dict[str, Any]) -> Query:
    scope = asked.pop("scope")
    return Query(scope=Scope(scope["agent"], tuple(scope["inboxes"]), scope["everything"]), **asked)
