from contextlib import closing

import pytest
from neo4j.exceptions import CypherSyntaxError

from graph import edges, projection, schema
from graph.store import Graph
from postroom.core.config.settings import Settings
from postroom.core.errors import Rejected, TryLater
from postroom.core.journal.blocking import Journal
from postroom.core.mailbox import stored
from tests.support.stack import eventually
from workers.graph_view import GraphView


@pytest.fixture
def view(stack, neo):
    """A graph worker's part, to be done by hand."""
    made = GraphView(
        Journal.open(Settings(journal_url=stack.info["journal_url"])), Graph(Settings(**neo.settings))
    )
    yield made
    made.graph.close()
    made.journal.close()


def test_every_edge_is_in_the_graph_exactly_once(api, neo):
    alice, bob, carol = api.agents("alice", "bob", "carol")
    parent = bob.send(alice, thread="t-edges")
    sent = alice.send(
        [bob, carol], in_reply_to=parent["id"], concepts=["Auth", "auth "], tickets=["abc-1"], sessions=["s1"]
    )
    bob.mark(sent)
    everyone = alice.send("*")
    api.settle()
    assert neo.edges(sent) == [
        ("DELIVERED_TO", bob.name),
        ("DELIVERED_TO", carol.name),
        ("IN_REPLY_TO", parent["id"]),
        ("PART_OF_THREAD", "t-edges"),
        ("REFERENCES_TICKET", "ABC-1"),
        ("RELATED_SESSION", "s1"),
        ("SENT_BY", alice.name),
        ("SENT_TO", bob.name),
        ("SENT_TO", carol.name),
        ("TAGGED_CONCEPT", "auth"),
    ]
    assert neo.states(sent) == {bob.name: "read", carol.name: "unread"}
    assert [edge for edge in neo.edges(everyone) if edge[0] == "SENT_TO"] == [("SENT_TO", "*")]
    assert set(neo.states(everyone)) == set(everyone["recipients"])
    assert alice.get(sent)["stages"] == {"graph": "done", "index": "done"}


def test_transactions_that_write_or_check_are_bounded_in_edges(api, view, monkeypatch):
    def compare(tx, wanted, **how):
        counts.append(sum(map(len, wanted.values())))
        return real(tx, wanted, **how)

    alice, real, counts = api.agent(), edges.compare, []
    seqs = [alice.send("@me", concepts=[f"c{n}" for n in range(30)])["seq"] for _ in range(6)]
    api.settle()
    monkeypatch.setattr(edges, "TRANSACTION_EDGES", 100)
    monkeypatch.setattr(edges, "compare", compare)
    view.repair(seqs)
    assert view.faults(stored.load(view.journal, seqs, full=True)) == []
    assert [count for count in counts if count > 30] == [2 * 34] * 6


def test_message_retracted_during_its_write_stays_owed_to_the_graph(api, neo, stack, view, monkeypatch):
    def write_messages(graph, messages):
        real(graph, messages)
        alice.retract(sent)

    def subjects():
        return neo.run("MATCH (m:Message {id: $id}) RETURN m.subject", id=sent["id"])

    def known():
        return subjects(), alice.get(sent)["stages"]["graph"], alice.ok("GET", "/topics")["complete"]

    alice, real = api.agent(), projection.write_messages
    api.settle()
    monkeypatch.setattr(projection, "write_messages", write_messages)
    with stack.paused("relay"):
        sent = alice.send("@me", "Secret")
        view.claim(sent["seq"])
        view.repair([sent["seq"]])
        assert known() == ([["Secret"]], "pending", False)
    api.settle()
    assert known() == ([[None]], "done", True)


def test_first_releases_graph_serves_while_it_is_extracted_again(api, neo, stack, view):
    alice = api.agent()
    diff, tagged = (
        alice.send("@me", "Build passed", "a/src/old.py"),
        alice.send("@me", "Ok", concepts=["old.py"]),
    )
    api.settle()
    with stack.paused("worker-*"):
        neo.run("MATCH (t:Concept {id: 'src/old.py'}) DETACH DELETE t")
        as_released = """
        MATCH (m:Message {id: $id}) UNWIND $names AS name MERGE (t:Concept {id: name})
        MERGE (m)-[r:TAGGED_CONCEPT]->(t) SET r = {topic: name, seq: m.seq, extracted: $extracted}
        """
        neo.run(as_released, id=diff["id"], names=["a/src/old.py", "build passed"], extracted=True)
        neo.run(as_released, id=tagged["id"], names=["old.py"], extracted=False)
        for edge in schema.TOPIC_EDGES.values():
            neo.run(f"DROP INDEX postroom_{edge.lower()}_key")
        neo.run("MATCH (s:Postroom) SET s.format = 1")
        assert [alice.topic(name)["total"] for name in ("a/src/old.py", "old.py")] == [1, 1]
        assert not alice.topic("old.py")["complete"]
        # As a worker of this release does at its start.
        view.claim()
        assert not alice.topic("old.py")["complete"]
    listed = eventually(lambda: (found := alice.ok("GET", "/topics"))["complete"] and found, 120)
    api.settle()
    assert listed["topics"] == [{"name": "src/old.py", "kind": "concept", "count": 2}]
    assert len(neo.run("SHOW INDEXES YIELD name WHERE name ENDS WITH '_key'")) == 2
    assert api.faults("graph") == []


def test_deleted_recipient_node_is_named_and_the_edge_comes_in_the_end(api, neo, stack):
    alice, bob = api.agents("alice", "bob")
    api.settle()
    assert neo.run("MATCH (a:Agent {id: $id}) DETACH DELETE a RETURN count(*)", id=bob.name) == [[1]]
    sent = alice.send(bob)
    api.settle()
    assert f"({sent['id']})-[:SENT_TO]->(Agent '{bob.name}')" in stack.log("worker-shared")
    assert ("SENT_TO", bob.name) in neo.edges(sent)


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n\t",
        "!?" * 100,
        "🦉" * 200,
        "ΐ" * 200,
        "\x01\x7f\ufffe\U0010ffff",
        "'}) DETACH DELETE m //`$x\\",
    ],
    ids=lambda text: ascii(text[:6]),
)
def test_no_accepted_text_fails_a_stage(api, text):
    alice = api.agent()
    labels = {"thread": text, "concepts": [text], "tickets": [text], "sessions": [text]}
    sent = alice.send("@me", text, text * 20, idempotency_key=text, **labels)
    api.settle()
    assert alice.get(sent)["stages"] == {"graph": "done", "index": "done"}
    assert alice.page()["messages"][0]["subject"] == text
    assert alice.found(f"{text} x") == [sent["id"]]


def test_batch_of_a_killed_worker_is_reclaimed(api, neo, stack):
    alice, bob = api.agents("alice", "bob")
    api.settle()
    with stack.paused("neo4j"):
        sent = alice.send(bob)
        journal = stack.journal()
        eventually(lambda: journal.hlen("postroom:attempts:graph"))
        stack.kill("worker-shared")
    api.settle()
    assert ("SENT_TO", bob.name) in neo.edges(sent)


def test_views_of_another_journal_are_refused_untouched(api, neo, rig, tmp_path):
    api.agent().send("@me")
    api.settle()
    before, owner = neo.dump(), api.status()["journal"]["id"]
    other = rig.serve()
    other.agent().send("@me")
    rig.postroom("relay", journal=other.journal)
    worker = rig.postroom("worker", "graph", journal=other.journal, **neo.settings)
    assert worker.exit_code() == 1
    for said in (worker.log, other.status()["stages"]["graph"]["detail"]):
        assert owner in said
        assert other.status()["journal"]["id"] in said
    assert neo.dump() == before

    first = rig.postroom("worker", "index", journal=other.journal, index_dir=tmp_path / "index")
    eventually(lambda: other.status()["stages"]["index"]["lag"] == 0, 60)
    first.kill()
    third = rig.serve()
    second = rig.postroom("worker", "index", journal=third.journal, index_dir=tmp_path / "index")
    assert second.exit_code() == 1
    assert f"the index belongs to journal {other.status()['journal']['id']}" in second.log


def test_neo4j_errors_are_sorted_into_outage_bad_data_and_bug(neo):
    # A user of its own, since Neo4j locks one out for seconds after three wrong passwords.
    neo.run("CREATE OR REPLACE USER forgetful SET PASSWORD 'the-right-one'")
    codes = set()
    with closing(Graph(Settings(**neo.settings | {"neo4j_user": "forgetful"}))) as graph:
        for _ in range(5):
            with pytest.raises(TryLater, match="POSTROOM_NEO4J_PASSWORD") as refused:
                graph.checkpoint()
            codes.add(refused.value.__cause__.code.rpartition(".")[2])
    assert codes == {"Unauthorized", "AuthenticationRateLimit"}

    with closing(Graph(Settings(**neo.settings))) as graph:
        for value in None, "too long for its index" * 1000:
            with pytest.raises(Rejected):
                graph.change("MERGE (:Thread {id: $id})", id=value)
        with pytest.raises(CypherSyntaxError):
            graph.change("NO CYPHER")
