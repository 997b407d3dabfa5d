"""Precision and recall of extracted topics on a model-labelled set, beside the first release's."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

from bench.commands import first_release
from bench.report import compare_once
from graph import spellings
from workers.extraction import extract

MAIL = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["mail"]
_RELEASED = """
import json, sys
from workers.extraction import extract
found = (extract(mail["subject"], mail["body"]) for mail in json.load(sys.stdin))
print(json.dumps([[*one.tickets, *one.concepts] for one in found]))
"""


def run(folder):
    source = first_release(folder)
    printed = subprocess.check_output(
        [sys.executable, "-c", _RELEASED], input=json.dumps(MAIL).encode(), cwd=source
    )
    ours = [[one.name for one in extract(m["subject"], m["body"], notice="notice" in m)] for m in MAIL]
    for measure, now, then in zip(
        ("precision", "recall"), score(ours), score(json.loads(printed)), strict=True
    ):
        compare_once(
            f"Topics' {measure} (model-labelled), to the first release's", now, then, "", at_most=None
        )


def score(found):
    """Over all messages. A label is credited once, so a second spelling of it counts against precision."""
    right = sum(
        any(_is_label(name, label) for name in names)
        for mail, names in zip(MAIL, found, strict=True)
        for label in mail["topics"]
    )
    return right / sum(map(len, found)), right / sum(len(mail["topics"]) for mail in MAIL)


def _is_label(name, label):
    """A longer spelling counts, for both releases: `/srv/app/src/cart.py` for `src/cart.py`."""
    name, label = name.lower(), label.lower()
    if spellings.is_file_name(name):
        return name == label or name.endswith(f"/{label}")
    return name == label or name.endswith((f".{label}", f"::{label}")) or label.endswith(f"::{name}")
