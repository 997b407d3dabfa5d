import html
import re

import pytest

from producer.console import markdown


@pytest.mark.parametrize(
    "text",
    [
        "pkg/__init__.py and __main__ and _private_",
        "src/**/*.py and **/*.js and lib/**",
        "*.py, *.js and test_*.py or test_*.rs",
        "notes.* and todo.* or a*b*c and 2**8 + 3**9",
        r"C:\Users\_x\*.txt, \\server\share and ^\d+\.\*$",
        "~/one~~two~~three ~/.config ?a=1&copy;b=2",
    ],
)
def test_names_keep_every_character(text):
    assert html.unescape(re.sub("</?p>", "", markdown.html(text))).strip() == markdown.plain(text) == text


def test_emphasis_still_works_around_a_name():
    rendered = markdown.html("**src/a.py**, *so*. **Done.** ~~No~~ **snake_case** *Yes.*")
    assert re.findall(r"<(\w+)>([^<]+)</", rendered) == [
        ("strong", "src/a.py"),
        ("em", "so"),
        ("strong", "Done."),
        ("s", "No"),
        ("strong", "snake_case"),
        ("em", "Yes."),
    ]


def test_wrapped_list_item_is_no_traceback():
    assert "<pre" not in markdown.html("Steps:\n  - one\n      and more\n  - two")
