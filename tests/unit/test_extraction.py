import base64
import random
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
        ("https://forge.test/org/acme/widgets/-/merge_requests/5#note_1", ["acme/widgets!5"]),
        ("PR 8, issue 9, GH-10 and #11/#12, but 13 others", ["#8", "#9", "#10", "#11", "#12"]),
        ("https://tracker.test/browse/HADOOP-17, HADOOP-17.patch", ["HADOOP-17"]),
        ("UTF-8, SHA-256, X86-64, BSD-3, GPL-3, Q3-2026, #fff, #000, build #12 and 2020-01-02", []),
        ("In ./src/Auth/login.py:42, src\\auth\\login.py and README.md.", ["src/auth/login.py", "readme.md"]),
        ("--- a/src/x.py\n+++ b/src/x.py\n--- /dev/null\nindex 83db48f..bf269f4", ["src/x.py"]),
        ("https://forge.test/acme/shop/blob/fix/total/src/x.py#L3-L9", ["src/x.py"]),
        (
            "C:\\work\\x.py, Makefile, .env and Error:src/y.py",
            ["c:/work/x.py", "makefile", ".env", "src/y.py"],
        ),
        ("tests/test_a.py::test_b fails in /var/log", ["tests/test_a.py", "/var/log", "test_b"]),
        ("`retry` calls cli.parse_args() on a TokenStore", ["retry", "parse_args", "tokenstore"]),
        ("KeyError: in TokenStore.load", ["tokenstore.load", "tokenstore"]),
        (f"4be81d0, commit 5071589, https://forge.test/a/b/commit/{HASH}", ["4be81d0", "5071589", HASH]),
        ("1234567, defaced, 0b0e8c1e-52aa-4c0f-9d55-7a1c2f3e4d5a, 0cc175b9c0f1b6a831c399e269772661", []),
        ("and/or 1/2/2020, passed/failed/skipped, e.g. https://site.test/a/b.html", []),
        ("The clock skew grew. We saw Clock  skew again.", ["clock skew"]),
        ("昨日src/shop/cart.pyのparse_argsを直した。＃412を見て", ["#412", "src/shop/cart.py", "parse_args"]),  # noqa: RUF001
        ("我修改了src/cart.py里的函数和OPS-91的问题", ["OPS-91", "src/cart.py"]),
        ("詳細はdocs/設計.mdです。cart.py를", ["docs/設計.md", "cart.py"]),
        ("请看src/fx/目录下的rate.py", ["src/fx", "rate.py"]),
        ("在src/fx/修改了rate.py和src/fx/下的__init__.py", ["src/fx", "rate.py", "__init__.py"]),
        ("docs/設計v2.md docs/设计/a.md", ["docs/設計v2.md", "docs/设计/a.md"]),
        ("acme/shop!31, CVE-2024-3094", ["acme/shop!31", "CVE-2024-3094"]),
        ("https://cves.test/detail/CVE-2024-3094", ["CVE-2024-3094"]),
        ("test_round[EUR-2] [PAY-7]", ["PAY-7", "test_round"]),
        (r"C:\Users\Jo Smith\src\x.py:4 and src\y.py", ["c:/users/jo smith/src/x.py", "src/y.py"]),
        (r"C:\Program Files (x86)\Bank\app.ini", ["c:/program files (x86)/bank/app.ini"]),
        ("app/(shop)/[id]/page.tsx [x](r/[...id].ts)", ["app/(shop)/[id]/page.tsx", "r/[...id].ts"]),
        ("src/x.py:10:def x\nsrc/y.py:12:5:error", ["src/x.py", "src/y.py"]),
        ("Die rate.py-Datei, d.h. src/x.py-Änderung", ["rate.py", "src/x.py"]),
        ("at getTotal (webpack:///./src/ui/Total.tsx:12:5)", ["src/ui/total.tsx", "gettotal"]),
        ("\x1b[1;31msrc/fx/fee.py\x1b[0m:3", ["src/fx/fee.py"]),
        ("Node.js, Next.js. But src/node.js", ["src/node.js"]),
        ("java.base/java.util.ArrayList.forEach, web/node_modules/pad/package.json", []),
        (
            "An AssertionError, an AssertionError, a java.lang.NullPointerException, a RateError",
            ["rateerror"],
        ),
        pytest.param(base64.encodebytes(random.Random(1).randbytes(2000)).decode(), [], id="base64"),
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


@pytest.mark.parametrize(
    "frame",
    [
        '  File "/v/site-packages/web/base.py", line 1, in _get_response\n    return wrapped_callback(request)',
        '  File "/usr/lib/python3.12/json/decoder.py", line 3, in raw_decode',
        ".venv/lib/site-packages/web/base.py:12: in get_response\n    wrapped_callback()",
        "    at Layer.handleRequest (/app/node_modules/express/lib/layer.js:95:5)",
        "    at Module._compile (node:internal/modules/cjs/loader:1105:14)",
        "\tat java.base/java.util.ArrayList.forEach(ArrayList.java:1511)",
        "net/http.HandlerFunc.ServeHTTP(0x1)\n\t/usr/local/go/src/net/http/server.go:2136 +0x29",
    ],
)
def test_library_frame_has_no_topics(frame):
    own = '  File "/app/src/x.py", line 4, in convert_amount'
    assert names(f"{frame}\n{own}\n{frame}\nKeyError: 1") == ["/app/src/x.py", "convert_amount"]


@pytest.mark.parametrize(
    "unit", [" ", 'File "', 'File "/usr/lib/', "at x\n", "test[", "C:\\a B", "/[", "aB1\n"]
)
def test_long_text_that_is_nearly_noise_is_read_quickly(unit):
    start = time.process_time()
    extract("", unit * (256 * 1024 // len(unit)))
    assert time.process_time() - start < 2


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
