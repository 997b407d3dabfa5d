import time

import pytest

from workers.extraction import extract

HASH = "9f3c2ab" + "0e" * 16 + "1"


def names(body, subject="", **how):
    return [one.name for one in extract(subject, body, **how)]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Fixes #123, (Acme/Widgets#45) and ABC-123.", ["#123", "acme/widgets#45", "ABC-123"]),
        ("See https://forge.test/acme/widgets/pull/45/files and PR#7", ["acme/widgets#45", "#7"]),
        ("https://forge.test/org/acme/widgets/-/merge_requests/5#note_1", ["acme/widgets#5"]),
        ("PR 8, issue 9, GH-10 and #11/#12, but 13 others", ["#8", "#9", "#10", "#11", "#12"]),
        ("https://tracker.test/browse/HADOOP-17, HADOOP-17.patch", ["HADOOP-17"]),
        ("UTF-8, SHA-256, CVE-2024-1234, #fff, #000, build #12 and 2020-01-02", []),
        ("In ./src/Auth/login.py:42, src\\auth\\login.py and README.md.", ["src/auth/login.py", "readme.md"]),
        ("--- a/src/x.py\n+++ b/src/x.py\n--- /dev/null\nindex 83db48f..bf269f4", ["src/x.py"]),
        ("https://forge.test/acme/shop/blob/fix/total/src/x.py#L3-L9", ["src/x.py"]),
        (
            "C:\\work\\x.py, Makefile, .env and Error:src/y.py",
            ["c:/work/x.py", "makefile", ".env", "src/y.py"],
        ),
        ("tests/test_a.py::test_b fails in /var/log", ["tests/test_a.py", "/var/log", "test_b"]),
        ("`retry` calls cli.parse_args() on a TokenStore", ["retry", "parse_args", "tokenstore"]),
        ("KeyError: in TokenStore.load", ["keyerror", "tokenstore.load", "tokenstore"]),
        (f"4be81d0, commit 5071589, https://forge.test/a/b/commit/{HASH}", ["4be81d0", "5071589", HASH]),
        ("1234567, defaced, 0b0e8c1e-52aa-4c0f-9d55-7a1c2f3e4d5a, 0cc175b9c0f1b6a831c399e269772661", []),
        ("and/or 1/2/2020, passed/failed/skipped, e.g. https://site.test/a/b.html", []),
        ("The clock skew grew. We saw Clock  skew again.", ["clock skew"]),
        ("昨日src/shop/cart.pyのparse_argsを直した。＃412を見て", ["#412", "src/shop/cart.py", "parse_args"]),  # noqa: RUF001
        ("我修改了src/cart.py里的函数和OPS-91的问题", ["OPS-91", "src/cart.py"]),
        ("詳細はdocs/設計.mdです。cart.py를", ["docs/設計.md", "cart.py"]),
    ],
)
def test_body(text, found):
    assert names(text) == found


@pytest.mark.parametrize(
    ("subject", "found"),
    [
        ("Re: Token refresh is broken", ["token refresh"]),
        ("Dropping Celery from the importer", ["celery", "importer"]),
        ("Build passed on `main`", []),
        ("Build cache", ["build cache"]),
        ("Danke für die Rechnung", ["danke", "rechnung"]),
        ("Pod eviction", ["pod eviction"]),
    ],
)
def test_subject(subject, found):
    assert names("", subject) == found


def test_notice_has_only_the_topics_of_its_note():
    assert names("It waited for #41.\n\nDone in #7.", "Task handover", notice=True) == ["#7"]


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a.",
        "a/",
        "A-1",
        "a_b c_",
        "#1 ",
        "ﬃ" * 199 + " ",
        "x/" * 99 + "! ",
        "/設",
        "/" + "設" * 29 + "a" * 29,
    ],
    ids=len,
)
def test_any_long_text_gives_few_and_short_topics(unit):
    found = names((unit * 256 * 1024)[: 256 * 1024])
    assert len(found) <= 56
    assert all(len(name.encode()) < 2000 for name in found)


@pytest.mark.parametrize("unit", ["a.b/", "a.", "a-", "/a", "a::", "1:"])
def test_long_tokens_that_nearly_match_are_read_quickly(unit):
    text = " ".join(f"{unit * (280 // len(unit))}{n}@" for n in range(900))
    start = time.process_time()
    extract("", text)
    assert time.process_time() - start < 2
