"""What the README and the manual's pages show, for the tests that run it."""

import re
from dataclasses import dataclass

from tests.support.paths import ROOT

QUOTE = "quote"
_BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<code>(?s:.*?))^```$|^(?P<quote>(?:> .*\n)+)", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    """`kind` is a code block's language, or QUOTE. `lead_in` is the prose since the block before it."""

    kind: str
    text: str
    lead_in: str


def read(page):
    return (ROOT / page).read_text("utf-8")


def parse(markdown):
    found, end = [], 0
    for match in _BLOCK.finditer(markdown):
        lead_in, end = markdown[end : match.start()], match.end()
        if quote := match["quote"]:
            found.append(Block(QUOTE, " ".join(line[2:] for line in quote.splitlines()), lead_in))
        else:
            found.append(Block(match["language"], match["code"], lead_in))
    return found


def prose(markdown):
    return _BLOCK.sub("", markdown)


def blocks(page, kind):
    return [block.text for block in parse(read(page)) if block.kind == kind]


def commands(page):
    """The lines of its shell blocks, without their comments."""
    return [line.partition("  #")[0].strip() for block in blocks(page, "sh") for line in block.splitlines()]
