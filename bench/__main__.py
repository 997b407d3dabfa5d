"""Every speed and memory figure, or those of the parts named."""

import argparse
import tempfile
from pathlib import Path

from bench import (
    acks,
    attachments,
    commands,
    console,
    export,
    index,
    old_mail,
    report,
    scale,
    stack,
    stalls,
    teams,
    topics,
    wake,
    work,
)

USUAL = {
    "acks": acks,
    "commands": commands,
    "stack": stack,
    "index": index,
    "scale": scale,
    "console": console,
    "work": work,
    "stalls": stalls,
    "export": export,
    "teams": teams,
    "attachments": attachments,
    "topics": topics,
}
PARTS = USUAL | {"wake": wake, "old-mail": old_mail}

parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
parser.add_argument("--rounds", type=int, default=report.ROUNDS, help="for each ratio")
asked = parser.parse_args()
if unknown := set(asked.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")
report.ROUNDS = asked.rounds
report.heading()
for name in asked.parts or USUAL:
    # Beside the checkout, because a temporary folder may be in memory, where an fsync costs nothing.
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=".") as folder:
        PARTS[name].run(Path(folder).absolute())
