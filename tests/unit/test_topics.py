from collections import Counter, defaultdict

import pytest

from graph import spellings
from graph.topics import Question, Topics


def counted(written):
    """Each word is a spelling, in the project `shop` unless it starts with another's name and `=`."""
    parts = (word.rpartition("=") for word in written.split())
    return Counter(spellings.read(name).within(project or "shop") for project, _, name in parts)


def grouped(written):
    counts, found = counted(written), defaultdict(set)
    topics = Topics(counts)
    for spelling in counts:
        found[topics.of(spelling)].add(spelling)
    return {frozenset(some) for some in found.values()}


@pytest.mark.parametrize(
    "topics",
    [
        ["src/cart.py cart.py /srv/src/cart.py C:\\w\\src\\cart.py", "tests/cart.py /srv/tests/cart.py"],
        ["cart.py", "tests/cart.py"],
        ["src/shop/cart.py cart.py", "tests/shop/cart.py tests/shop/cart.py"],
        ["test_cart.py tests/test_cart.py"],
        ["/srv/src/shop/cart.py /home/ci/src/shop/cart.py cart.py"],
        ["x/src/index.ts x/src/index.ts src/index.ts", "y/src/index.ts"],
        ["x/util.py", "y/util.py", "util.py"],
        ["README.md /srv/app/README.md", "docs/README.md"],
        ["README.md /home/runner/work/site/site/README.md", "/home/runner/work/site/site/docs/README.md"],
        ["src/pay/tax.py /app/src/pay/tax.py site/src/pay/tax.py tax.py"],
        ["app/users/[id]/page.tsx", "app/orders/[id]/page.tsx"],
        ["utils.py", "/v/site-packages/requests/utils.py"],
        ["acme/shop!31 https://forge.test/acme/shop/-/merge_requests/31", "#31 acme/shop#31"],
        ["#88 facebook/react#88"],
        ["Cart.get_total Order.get_total"],
        ["src/cart.py", "blog=src/cart.py"],
        ["#412 acme/shop#412 blog=acme/shop#412", "other/repo#412 other/repo#412", "blog=#412"],
        ["#7 acme/store#7 https://forge.test/acme/store/pull/7", "other/repo#7"],
        ["#7", "acme/store#7", "other/repo#7"],
        ["9f3c2ab 9f3c2ab41 blog=9f3c2ab41d", "9f3c2ac"],
        ["1234567", "12345678"],
        ["parse_args parse_args() `parse_args` cli.parse_args Parser::parse_args"],
        ["Cart.save shop.Cart.save", "Order.save"],
        ["auth", "shop.auth"],
    ],
    ids=lambda topics: topics[0][:20],
)
def test_spellings_are_sorted_into_topics(topics):
    assert grouped(" ".join(topics)) == {frozenset(counted(topic)) for topic in topics}


@pytest.mark.parametrize(
    ("written", "asked", "topics", "others"),
    [
        ("x/util.py y/util.py", "util.py", ["x/util.py", "y/util.py"], []),
        ("x/util.py y/util.py", "/ci/x/util.py:3", ["x/util.py"], ["y/util.py"]),
        ("#5", "https://forge.test/acme/shop/issues/5", ["acme/shop#5"], []),
        ("#5 acme/store#5", "other/repo#5", [], ["acme/store#5"]),
        ("blog=#5", "other/repo#5", [], ["#5"]),
        ("#5 blog=#5", "5", ["#5"], ["#5@blog"]),
        ("#5 blog=#5", "#5@blog", ["#5@blog"], ["#5"]),
        ("blog=#5 docs=#5", "PR #5", ["#5@blog", "#5@docs"], []),
        ("x/index.ts x/index.ts y/index.ts", "index.ts", ["x/index.ts", "y/index.ts"], []),
        ("x/index.ts x/index.ts y/index.ts index.ts", "index.ts", ["x/index.ts"], ["y/index.ts"]),
        ("src/shop/cart.py tests/cart.py", "cart.py", ["src/shop/cart.py"], ["tests/cart.py"]),
        ("o/r!3 o/r#3", "https://forge.test/o/r/-/merge_requests/3", ["o/r!3"], ["o/r#3"]),
        ("o/r!3 o/r#3", "o/r#3", ["o/r#3"], ["o/r!3"]),
        ("o/r!3", "o/r#3", ["o/r!3"], []),
        ("Cart.total", "total", ["cart.total"], []),
    ],
)
def test_question_names_its_topics_and_those_left_out(written, asked, topics, others):
    assert Question(asked, "shop").answer(counted(written))[1:] == (topics, others)
