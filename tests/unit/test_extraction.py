import pytest

from workers.extraction import extract


@pytest.mark.parametrize(
    ("text", "tickets"),
    [
        ("Fixes #123, (Acme/Widgets#45) and ABC-123.", ("#123", "acme/widgets#45", "ABC-123")),
        ("See https://forge.test/acme/widgets/pull/45/files and PR#7", ("acme/widgets#45", "#7")),
        ("https://tracker.test/browse/HADOOP-17, HADOOP-17.patch", ("HADOOP-17",)),
        ("UTF-8, SHA-256, CVE-2024-1234, #fff, #000 and 2020-01-02", ()),
    ],
)
def test_tickets(text, tickets):
    assert extract("", text).tickets == tickets


@pytest.mark.parametrize(
    ("text", "concepts"),
    [
        ("In ./src/Auth/login.py:42, src\\auth\\login.py and README.md.", ("src/auth/login.py", "readme.md")),
        ("tests/test_a.py::test_b fails in /var/log", ("tests/test_a.py", "/var/log")),
        ("`retry` calls parse_args() on a TokenStore", ("retry", "parse_args", "tokenstore")),
        ("and/or 1/2/2020, e.g. https://site.test/a/b.html", ()),
        ("The clock skew grew. We saw Clock  skew again.", ("clock skew",)),
    ],
)
def test_concepts(text, concepts):
    assert extract("", text).concepts == concepts


def test_subject_gives_key_phrases():
    assert extract("Re: Token refresh is broken", "").concepts == ("token refresh", "broken")


@pytest.mark.parametrize(
    "unit", ["a", "a.", "a/", "A-1", "a_b c_", "#1 ", "ﬃ" * 199 + " ", "x/" * 99 + "! "], ids=len
)
def test_any_long_text_gives_few_and_short_topics(unit):
    found = extract("", (unit * 256 * 1024)[: 256 * 1024])
    assert len(found.concepts + found.tickets) <= 50
    assert all(len(name.encode()) < 2000 for name in found.concepts + found.tickets)
