"""`python -m tests.chaos`. Its defaults are the long run."""

import argparse
import secrets
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.chaos.run import Run

_SHOWN = 10


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description="Send mail through faults.")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default, any")
    parser.add_argument("--sends", type=int, default=250_000, help="acknowledged sends, at least")
    parser.add_argument("--faults", type=int, default=400, help="never fewer than one of each kind")
    options = parser.parse_args()
    # An exit, unlike the default action, stops the stack and saves the history.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    folder = Path(tempfile.mkdtemp(prefix="postroom-chaos-"))
    run, findings = Run(folder, **vars(options)), None
    try:
        findings = run.findings()
        print(run.summary())
        _report(findings)
    finally:
        if findings == []:
            shutil.rmtree(folder)
        else:
            print(f"FAILED with seed {options.seed}. The history and the stack's home are in {folder}")
    return 1 if findings else 0


def _report(findings):
    for kind, count in Counter(kind for kind, _ in findings).items():
        print(f"\n{kind}: {count}")
        for text in [text for each, text in findings if each == kind][:_SHOWN]:
            print(f"  {text}")
    if not findings:
        print("Nothing was lost, doubled, invented or leaked, and both views match the journal.")


sys.exit(main())
