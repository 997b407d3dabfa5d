"""Pin the public surface of the version in pyproject.toml: `python -m tools.surface`. Run it once per release."""

import sys
import tomllib
from pathlib import Path

from tests.support import surface

version = tomllib.loads(Path("pyproject.toml").read_text())["project"]["version"]
path = surface.RELEASES / f"{version}.txt"
if path.exists():
    sys.exit(f"{version} is pinned already, and a release's file never changes. Raise the version first.")
path.write_text(surface.dumps(surface.describe()))
