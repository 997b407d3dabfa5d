"""The graph's labels, edge types and indexes. Only these constants are ever spliced into Cypher."""

LABELS = ("Message", "Agent", "Thread", "Session", "Ticket", "Concept", "Broadcast", "Group")
CHECKPOINT_LABEL = "Postroom"

TOPIC_EDGES = {"Concept": "TAGGED_CONCEPT", "Ticket": "REFERENCES_TICKET"}

STATEMENTS = (
    *(
        f"CREATE CONSTRAINT postroom_{label.lower()} IF NOT EXISTS FOR (n:{label}) REQUIRE n.id IS UNIQUE"
        for label in (*LABELS, CHECKPOINT_LABEL)
    ),
    # The journal names messages by seq.
    "CREATE INDEX postroom_message_seq IF NOT EXISTS FOR (n:Message) ON (n.seq)",
    # A topic's newest messages are read from these. Expanding a common topic's node is far slower.
    *(
        f"CREATE INDEX postroom_{edge.lower()} IF NOT EXISTS FOR ()-[r:{edge}]-() ON (r.topic, r.seq)"
        for edge in TOPIC_EDGES.values()
    ),
    # And its longer spellings from these. An edge has a key only where that differs from its topic.
    *(
        f"CREATE INDEX postroom_{edge.lower()}_key IF NOT EXISTS FOR ()-[r:{edge}]-() ON (r.key, r.seq)"
        for edge in TOPIC_EDGES.values()
    ),
)
