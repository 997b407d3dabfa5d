"""Chunks and snippets."""

import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from search import chunks
from search.snippets import MAX_CHARS, snippet
from tests.support.paths import ROOT

runs = st.tuples(st.text(max_size=4) | st.sampled_from(["\n", " ", ". ", "🎉"]), st.integers(1, 700))
bodies = st.lists(runs, max_size=8).map(lambda parts: "".join(text * times for text, times in parts))


@settings(deadline=None, database=None)
@given(bodies)
def test_chunks_cover_the_body_and_its_size_bounds_their_number(body):
    pieces = [body[start:end] for start, end in chunks.spans(body)]
    assert "".join(pieces) == body
    assert max(len(piece.encode()) for piece in pieces) <= chunks.MAX_BYTES
    assert len(pieces) <= chunks.most_chunks(len(body.encode()))


@settings(deadline=None, database=None)
@given(st.text(max_size=20), bodies)
def test_snippet_of_any_text_is_short(query, body):
    assert len(snippet(query + body[:5], body, *chunks.spans(body)[0])) <= MAX_CHARS


def test_snippet_is_the_fact_and_not_the_filler():
    fact = "The staging password rotates on Thursdays."
    for gap in ("\n", " "):
        body = f"The staging build went as usual.{gap}" * 3000 + fact
        last = chunks.spans(body)[-1]
        assert snippet("when does the staging password rotate", body, *last) == fact
        assert snippet("credential renewal day", body, *last) == fact


def test_snippet_joins_lines_that_each_add_a_word():
    body = "Hello\nsrc/auth/logout.py is fine\nsrc/auth/login.py is broken\nThanks\nSee #4711"
    assert snippet("src/auth/login.py #4711", body, 0, len(body)) == "src/auth/login.py is broken\nSee #4711"


def test_modules_for_the_producer_load_no_store_or_model():
    code = (
        "import sys, search.documents, search.snippets, search.fetch\n"
        "print({'numpy', 'qdrant_edge', 'qdrant_client', 'onnxruntime', 'huggingface_hub'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "set()"
