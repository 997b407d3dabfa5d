"""The pinned clients, installed in the user's cache. Run as a module, it fetches all that the tests need."""

import hashlib
import os
import subprocess
import sys
import tomllib

from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError
from postroom.stack import fetch
from tests.support.paths import ROOT

# docs/connect.md gives the same versions.
PINS = {
    "@anthropic-ai/claude-code": "2.1.358",
    "@openai/codex": "0.177.3",
    "@google/gemini-cli": "0.72.0",
    "opencode-ai": "1.19.5",
}


def tmux():
    return _conda("tmux", "tmux>=3.3", "tmux-3")


def search_path():
    """A PATH that has these copies of the clients, their Node, and then the system's own programs."""
    node = _conda("node", "nodejs=24", "node-24").parent
    packages = [f"{name}@{version}" for name, version in PINS.items()]
    folder = _folder("clients", packages)
    if not (folder / "installed").exists():
        print("Installing", *packages, flush=True)
        subprocess.run(
            [node / "npm", "install", "--prefix", folder, "--no-audit", "--no-fund", *packages],
            env=os.environ | {"PATH": f"{node}:{os.environ['PATH']}"},
            check=True,
        )
        (folder / "installed").touch()
    return f"{folder}/node_modules/.bin:{node}:/usr/bin:/bin"


def build_wheels():
    """A folder of what pip needs to build Postroom, so that the tutorial's install works with no network."""
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["build-system"]["requires"]
    folder = _folder("build-wheels", [*needs, sys.version_info[:2]])
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--dest", folder, *needs], check=True)
        (folder / "installed").touch()
    return folder


def _folder(name, contents):
    return Settings().cache_dir / f"{name}-{hashlib.sha256(str(contents).encode()).hexdigest()[:12]}"


def _conda(program, spec, folder_name):
    folder = Settings().cache_dir / folder_name
    return fetch.conda_program(folder, f"bin/{program}", spec=spec, what=program, otherwise="try again later")


if __name__ == "__main__":
    try:
        fetch.redis_server(Settings().cache_dir)
        tmux()
        search_path()
        build_wheels()
    except SetupError as error:
        sys.exit(error.detail)
