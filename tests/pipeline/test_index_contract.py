"""What the index promises on each store. Set TEST_QDRANT_URL to run it on a Qdrant server as well."""

import os
import socket
import subprocess
import sys
import uuid
from dataclasses import replace
from functools import partial

import pytest
from qdrant_client import QdrantClient

from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError, TryLater
from postroom.core.model.access import Scope
from postroom.core.pipeline.checkpoints import Checkpoint
from search import matching, points
from search.documents import Document, Point, Query
from search.edge import EdgeStore
from search.fetch import fetch
from search.filters import Where
from search.index import Index
from search.local_embedder import LocalEmbedder
from search.points import point_id
from search.server import ServerStore, connect
from search.snippets import snippet
from search.store import Record
from tests.support.paths import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect", "ignore:Local mode performs")

SERVER_URL = os.environ.get("TEST_QDRANT_URL")
BOB = Scope("bob", ("bob",))
OVERSEER = Scope("boss", ("boss",), everything=True)
# Mostly blank, so that it makes many chunks and few tokens.
SPARSE_FILLER = "The nightly build went as usual." + " " * 1100 + "\n"


@pytest.fixture(scope="module")
def embedder():
    embedder = LocalEmbedder(Settings())
    embedder.warm()
    yield embedder
    embedder.close()


@pytest.fixture(params=["edge", "local-mode", *(["server"] if SERVER_URL else [])])
def store(request, tmp_path):
    name = f"test-{uuid.uuid4().hex}"
    if request.param == "edge":
        store = EdgeStore(tmp_path, name)
    else:
        client = connect(SERVER_URL, None) if request.param == "server" else QdrantClient(":memory:")
        store = ServerStore(client, name)
    yield store
    store.drop()
    store.close()


@pytest.fixture
def index(store, embedder):
    return Index(store, embedder)


def mail(seq, body, *, subject="", sender="alice", to=("bob",), thread="t", broadcast=False, kind="note"):
    return Document(
        id=f"MESSAGE:{uuid.UUID(int=seq)}",
        seq=seq,
        version=seq,
        sender=sender,
        recipients=to,
        broadcast=broadcast,
        thread=thread,
        sent_at_ms=1_800_000_000_000 + seq,
        subject=subject,
        body=body,
        retracted=False,
        size=len((subject + body).encode()),
        kind=kind,
    )


def retraction(document):
    return replace(document, version=document.seq + 1000, subject="", body="", retracted=True)


def write(index, documents):
    """With their vectors. Gives how many of them needed the model."""
    count = len(index.write(documents))
    while index.embed(documents, 100):
        pass
    return count


def hits(index, text, scope=BOB, limit=10, **filters):
    return index.search(Query(text, scope, limit, **filters)).hits


def found(index, *arguments, **filters):
    return [hit.seq for hit in hits(index, *arguments, **filters)]


def every_point(index, limit=50):
    points, cursor = index.scan(None, limit)
    while cursor:
        more, cursor = index.scan(cursor, limit)
        points += more
    return points


def with_vectors(index, store):
    records = store.retrieve([point.id for point in every_point(index)])
    return [record for record in records if record.dense or record.terms]


def test_scope_and_filters_decide_what_is_found(index):
    first = mail(1, "deploy plan")
    write(
        index,
        [
            first,
            mail(2, "deploy plan", sender="bob", to=("carol",), thread="u"),
            mail(3, "deploy plan", sender="carol", to=("dave",)),
            mail(4, "deploy plan", sender="dave", to=("bob", "carol"), broadcast=True),
        ],
    )
    assert found(index, "deploy") == [4, 2, 1]
    assert found(index, "deploy", Scope("erin", ("erin",))) == []
    assert found(index, "deploy", Scope("erin", ())) == []
    assert found(index, "deploy", Scope("erin", ("erin", "dave"))) == [3]
    assert found(index, "deploy", OVERSEER) == [4, 3, 2, 1]
    assert found(index, "deploy", sender="alice") == [1]
    assert found(index, "deploy", sender="carol") == []
    assert found(index, "deploy", thread="u") == [2]
    assert found(index, "deploy", since_ms=first.sent_at_ms + 1) == [4, 2]
    assert found(index, "deploy", until_ms=first.sent_at_ms) == [1]


def test_private_mail_moves_no_score_of_an_outsider(index, request):
    write(index, [mail(1, "rotate the key"), mail(2, "vault is sealed")])
    index.write([mail(3, "the vault key is lost")])
    query = Query("rotate the vault key", BOB, 10)
    before = {hit.seq: hit.score for hit in index.search(query).hits}
    # Local mode multiplies one matrix of all the points, whose shape changes the rounding.
    unchanged = pytest.approx(before, rel=0, abs=1e-6 if "local-mode" in request.node.name else 0)
    private = [mail(seq, "rotate " * seq, to=("carol",)) for seq in range(4, 12)]
    for write_private in index.write, partial(write, index):
        write_private(private)
        assert {hit.seq: hit.score for hit in index.search(query).hits} == unchanged

    write(index, [replace(document, recipients=("bob",)) for document in private])
    assert {hit.seq: hit.score for hit in index.search(query).hits if hit.seq <= 3} != unchanged


def test_kind_and_group_are_filtered_before_ranking(index):
    near = [mail(seq, "deploy plan") for seq in range(1, 61)]
    task = mail(61, "lunch", kind="task")
    ours, theirs = (mail(seq, "coffee", to=(name, "group:ops")) for seq, name in ((62, "bob"), (63, "carol")))
    write(index, [*near, task, ours, theirs])
    assert found(index, "deploy plan", kind="task") == [61]
    assert found(index, "deploy plan", group="group:ops") == [62]
    assert found(index, "deploy plan", Scope("bob", ("bob", "group:ops")), group="group:ops") == [63, 62]
    assert found(index, "deploy plan", kind="task", group="group:ops") == []


def test_message_with_only_keywords_ranks_by_them_among_the_embedded(index):
    bodies = [
        "The cache eviction policy is wrong: eviction runs while the cache is cold.",
        "Cache eviction policy, as agreed on Monday.",
        "The cache is warm again after the deploy, and the dashboards look fine.",
        "Our policy on holidays and travel has not changed since the start of the year.",
        "Memory entries are dropped least recently used first.",
    ]
    documents = [mail(seq, body) for seq, body in enumerate(bodies, 1)]

    def scores(unembedded):
        index.drop()
        index.write(documents)
        write(index, [each for each in documents if each.seq not in unembedded])
        return {hit.seq: hit.score for hit in hits(index, "cache eviction policy")}

    whole = scores(())
    for seq in 1, 2, 4:
        assert scores({seq})[seq] == pytest.approx(whole[seq], abs=0.15)
    assert set(scores({1, 2, 3, 4, 5})) == {1, 2, 3, 4}


@pytest.mark.parametrize("embedded", [True, False])
def test_each_hit_says_which_of_the_querys_words_it_has(index, embedded, monkeypatch):
    def words(text):
        answer = index.search(Query(text, BOB, 10))
        return list(answer.words), {hit.seq: list(hit.words) for hit in answer.hits if hit.words}

    monkeypatch.setattr(matching, "_PAGE", 4)
    documents = [
        mail(1, "Fixed /srv/app/src/shop/cart.py:42 for SHOP-411, see acme/shop#412"),
        mail(2, "Rotating the keys. " + SPARSE_FILLER * 12 + "The vault is sealed."),
        mail(3, "ファイルsrc/shop/tax.pyを修正しました"),
        mail(4, "Le café est prêt, नमस्ते दुनिया"),
        mail(5, "SHOP-999 and src/shop/nope.py", to=("carol",)),
        mail(6, "src/shop/tax.js and lib/shop/nope.py hit the rate limits on 2024-01-03 and 2023-01-15"),
        mail(9, f"Deployed 77ab12c{'d9' * 16}e from https://git.example/nord/site/pull/61"),
        mail(7, SPARSE_FILLER * 6),
        mail(8, "We said much about many things at that meeting, of which the nightly one was the least."),
    ]
    write(index, documents) if embedded else index.write(documents)
    for absent in (
        "src/shop/nope.py",
        "SHOP-999",
        "#41",
        "tests/cart.py",
        "cart_total",
        "2024-01-15",
        "77ab12d",
    ):
        assert words(absent) == ([absent], {})
    for present in "src/shop/cart.py", "cart.py", "shop-411", "#412", "src\\shop\\cart.py":
        assert words(f"({present})?") == ([present], {1: [present]})
    assert words("rotate the nightly vault, please")[1] == {
        2: ["rotate", "nightly", "vault"],
        7: ["nightly"],
        8: ["nightly"],
    }
    for present in "77ab12c", "77AB12CD9", "#61", "nord/site#61":
        assert words(present)[1] == {9: [present]}
    assert words("rate-limit")[1] == {6: ["rate-limit"]}
    assert words("src/shop/tax.pyの修正")[1] == {3: ["src/shop/tax.py", "修正"]}
    assert words("CAFE नमस्ते") == (["CAFE", "नमस्ते"], {4: ["CAFE", "नमस्ते"]})
    assert words("what is it") == ([], {})


def test_path_ticket_and_paraphrase_each_find_their_message(index):
    bodies = [
        "After a long afternoon of reading logs I traced the crash to /app/src/auth/login.py:42, at last.",
        "Fixed src/auth/logout.py",
        "Fixed src/login/auth.py",
        "Fixed tests/auth/login.py",
        "We talked about caching and the roadmap, and agreed that #4711 can be closed on Monday.",
        "Closed #4712",
        "Closed #471",
        "Imported 4711 rows",
        "The database ran out of disk space overnight.",
        "The login page has a new colour.",
        "数据库迁移已经完成",
        "前端页面需要修改",
    ]
    write(index, [mail(seq, body) for seq, body in enumerate(bodies, 1)])
    assert found(index, "src/auth/login.py")[0] == 1
    assert found(index, "#4711")[0] == 5
    assert found(index, "postgres storage full")[0] == 9
    assert found(index, "迁移")[0] == 11


def test_long_message_hides_no_other_and_its_last_line_is_found(index):
    fact = "The staging password rotates on Thursdays."
    body = SPARSE_FILLER * 210 + fact
    others = [mail(seq, f"Lunch order {seq}") for seq in range(2, 7)]
    assert write(index, [mail(1, body), *others]) == 6

    seqs = found(index, "nightly build", limit=6)
    assert seqs[0] == 1
    assert sorted(seqs) == [1, 2, 3, 4, 5, 6]
    question = "when does the staging password rotate"
    [hit] = hits(index, question, limit=1)
    assert snippet(question, body, hit.start, hit.end) == fact


def test_long_broadcast_is_written_and_checked_in_requests_of_few_recipients(index, store, monkeypatch):
    def counted(call, names_in):
        def spy(*arguments):
            answer = call(*arguments)
            names.append(
                sum(len(record.payload.get("recipients", ())) for record in names_in(arguments, answer))
            )
            return answer

        monkeypatch.setattr(store, call.__name__, spy)

    names, crowd = [], tuple(f"agent-{number}" for number in range(300))
    monkeypatch.setattr(points, "PAGE_RECIPIENTS", 1000)
    counted(store.upsert, lambda arguments, _: arguments[0])
    counted(store.retrieve, lambda _, answer: answer)
    counted(store.scroll, lambda _, answer: answer[0])
    broadcast = mail(1, SPARSE_FILLER * 8, to=crowd, broadcast=True)
    assert (write(index, [broadcast]), index.faults([broadcast]), len(index.scan(None, 100)[0])) == (1, {}, 8)
    assert max(names) == 900


def test_no_accepted_text_fails_a_write_or_a_search(index):
    texts = ["", " \n\t", "?!.,", "🎉" * 400, "\x01\x1b\x7f\u200b\ufeff", "[SEP][CLS]", "İßﷺ", "x" * 262144]
    documents = [mail(seq, text, subject=text[:300]) for seq, text in enumerate(texts, 1)]
    assert write(index, documents) == len(texts)
    assert index.faults(documents) == {}
    for text in texts:
        assert len(found(index, text[:2000])) == (len(texts) if text.strip() else 0)


@pytest.mark.parametrize("retraction_first", [True, False])
def test_retraction_wins_in_either_order(index, store, retraction_first):
    sent = mail(1, SPARSE_FILLER * 5)
    for document in [retraction(sent), sent] if retraction_first else [sent, retraction(sent)]:
        write(index, [document])
    assert with_vectors(index, store) == []
    assert index.faults([sent]) == index.faults([retraction(sent)]) == {}
    write(index, [mail(2, "nightly build")])
    assert found(index, "nightly build", OVERSEER) == [2]


def test_retraction_wins_over_an_embedding_in_flight(index, store, embedder, monkeypatch):
    def overtaken(texts):
        index.write([retraction(sent)])
        return embed_mail(texts)

    embed_mail, sent = embedder.embed_mail, mail(1, SPARSE_FILLER * 5)
    monkeypatch.setattr(embedder, "embed_mail", overtaken)
    assert write(index, [sent]) == 1
    assert with_vectors(index, store) == []


def test_retraction_wins_over_a_write_in_flight(index, store, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.undo()
        index.write([retraction(sent)])
        store.upsert(*arguments)

    # Each chunk is as short as a chunk can be, so the late write has the most points that its size allows.
    sent = mail(1, ("secret " + "x" * 593 + "\n") * 20)
    monkeypatch.setattr(store, "upsert", overtaken)
    index.write([mail(2000, "A later message of the same batch"), sent])
    assert [record.payload["seq"] for record in with_vectors(index, store)] == [2000]


def test_new_readers_keep_a_vector_and_text_that_is_taken_out_of_a_forward_does_not(index):
    forward = mail(1, "See below.", subject="Fwd: the secret")
    write(index, [forward])
    assert index.write([replace(forward, version=2, recipients=("bob", "carol"))]) == {}
    assert index.write([replace(forward, version=3, subject="Fwd:", shortened=True)]) == {1: 1}


def test_write_mends_each_fault_and_skips_what_is_whole(index, store):
    documents = [mail(seq, SPARSE_FILLER * 3) for seq in range(1, 8)]
    assert write(index, documents) == 7
    assert write(index, documents) == 0
    assert index.faults(documents) == {}

    ids = {document.seq: point_id(document.id, 1) for document in documents}
    stored = {seq: store.retrieve([each])[0] for seq, each in ids.items()}
    copy_id = str(uuid.uuid4())
    index.remove([ids[1]])
    damaged = [
        replace(stored[2], payload=stored[2].payload | {"recipients": ["erin"]}),
        replace(stored[3], dense=[]),
        replace(stored[4], id=copy_id),
    ]
    store.upsert(damaged, Where())
    documents[4] = retraction(documents[4])
    documents.append(mail(8, "never written"))

    faults = index.faults(documents)
    assert sorted(faults) == [1, 2, 3, 4, 5, 8]
    assert faults[1] == f"point {ids[1]} (chunk 2 of 3) is missing"
    assert "wrong recipients" in faults[2]
    assert "lacks a vector" in faults[3]
    assert faults[4] == f"point {copy_id} is extra"
    assert "outdated" in faults[5]
    assert write(index, documents) == 3
    assert index.faults(documents) == {}


def test_scan_shows_foreign_points_and_never_the_stamp(index, store):
    index.set_checkpoint(Checkpoint("j"))
    document = mail(1, "hello")
    write(index, [document])
    own, foreign = Point(point_id(document.id, 0), document.id, 1), Point(str(uuid.uuid4()), None, None)
    store.upsert([Record(foreign.id, {})], Where())
    assert set(every_point(index, limit=1)) == {own, foreign}
    index.remove([foreign.id])
    assert every_point(index) == [own]
    assert index.checkpoint() == Checkpoint("j")


def test_stamp_only_advances_and_goes_with_the_data(index):
    assert (index.checkpoint(), found(index, "hello"), every_point(index)) == (None, [], [])
    index.set_checkpoint(Checkpoint("j", seq=5))
    index.set_checkpoint(Checkpoint("j", seq=9))
    index.set_checkpoint(Checkpoint("j", seq=7))
    assert index.checkpoint() == Checkpoint("j", seq=9)
    index.set_checkpoint(Checkpoint("k", seq=1))
    assert index.checkpoint() == Checkpoint("k", seq=1)
    write(index, [mail(1, "hello")])

    index.drop()
    assert (index.checkpoint(), found(index, "hello")) == (None, [])
    write(index, [mail(2, "hello")])
    assert (index.checkpoint(), found(index, "hello")) == (None, [2])


OWNER = """
import sys
from postroom.core.config.settings import Settings
from postroom.core.pipeline.checkpoints import Checkpoint
from search.documents import Document
from search.index import Index

index = Index.open(Settings(index_dir=sys.argv[1]))
index.set_checkpoint(Checkpoint("j", seq=1))
index.write([Document("MESSAGE:1", 1, 1, "alice", ("bob",), False, "t", 0, "", "hello", False, 5)])
print("written", flush=True)
sys.stdin.read()
"""


def test_edge_has_one_owner_and_outlives_its_kill(tmp_path):
    settings = Settings(index_dir=tmp_path)
    command = [sys.executable, "-c", OWNER, str(tmp_path)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=ROOT) as owner:
        assert owner.stdout.readline() == b"written\n"
        with pytest.raises(SetupError, match="Another process holds the index"):
            Index.open(settings)
        owner.kill()
    index = Index.open(settings)
    assert (index.checkpoint(), found(index, "hello")) == (Checkpoint("j", seq=1), [1])
    index.close()


def test_another_model_gets_another_collection(tmp_path):
    def stamp_under(**model):
        index = Index.open(Settings(index_dir=tmp_path, **model))
        stamp = index.checkpoint()
        index.set_checkpoint(Checkpoint("j"))
        index.close()
        return stamp

    assert stamp_under() is None
    assert stamp_under(embedding_model=str(fetch(Settings()))) is None
    assert stamp_under() == Checkpoint("j")


def test_server_outage_is_try_later_and_quotes_no_text(embedder):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        index = Index(ServerStore(connect(url, None), "absent"), embedder)
        for call in (
            index.checkpoint,
            lambda: index.write([mail(1, "hunter2")]),
            lambda: found(index, "hunter2"),
        ):
            with pytest.raises(TryLater) as caught:
                call()
            assert "hunter2" not in caught.value.detail
