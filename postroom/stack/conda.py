"""Programs from conda-forge, installed without conda and without root."""

import asyncio
import shutil
import sys
import threading
import time
from pathlib import Path

import rattler


def install(spec: str, staging: Path, final: Path) -> None:
    """Fill `staging` with the package and what it needs, to run once the folder is renamed to `final`."""
    shutil.rmtree(staging, ignore_errors=True)
    downloads = staging / ".downloads"
    downloads.mkdir(parents=True)
    try:
        asyncio.run(_install(spec, staging, final, downloads))
    finally:
        _await_native_threads()
    shutil.rmtree(downloads)


def _await_native_threads() -> None:
    """rattler hands over its result from a thread of its own. If Python exits while that is still in Python code,
    the process crashes, and its exit code is lost."""
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline:
        if not sys._current_frames().keys() - {thread.ident for thread in threading.enumerate()}:
            return
        time.sleep(0.01)


async def _install(spec: str, staging: Path, final: Path, downloads: Path) -> None:
    on_terminal = sys.stderr.isatty()
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=on_terminal),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        staging,
        alternative_target_prefix=final,
        cache_dir=downloads / "packages",
        execute_link_scripts=False,
        show_progress=on_terminal,
    )
