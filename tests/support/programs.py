"""Programs that the tests fetch from conda-forge, with no need for root. Run as a module, it fetches strace."""

import shutil
import sys
from pathlib import Path

from filelock import FileLock

from postroom.core.settings import Settings
from postroom.stack import conda
from tests.support.prerequisites import Missing


def docker_compose():
    return _fetched("docker-compose", "docker-compose>=5,<6", "docker-compose-5")


def strace():
    return shutil.which("strace") or _fetched("strace", "strace", "strace")


def _fetched(program, spec, folder_name):
    folder = Settings().cache_dir / folder_name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            staging = Path(f"{folder}.partial")
            try:
                conda.install(spec, staging, folder)
            # rattler's errors share no root but this one.
            except Exception as error:
                raise Missing(
                    f"The tests need {program}, and conda-forge did not give it: {error}"
                ) from error
            staging.rename(folder)
    return folder / "bin" / program


if __name__ == "__main__" and sys.platform == "linux":
    try:
        strace()
    except Missing as error:
        sys.exit(f"{error}\nInstall it (on Debian, `sudo apt-get install strace`), and run this again.")
