"""Programs that the tests and benchmarks fetch from conda-forge, without root. Run as a module, it fetches strace."""

import shutil
import sys

from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError
from postroom.stack import fetch


def docker_compose():
    return _fetched("docker-compose", "docker-compose>=5,<6", "docker-compose-5", "try again later")


def strace():
    otherwise = "install it (on Debian, `sudo apt-get install strace`)"
    return shutil.which("strace") or _fetched("strace", "strace", "strace", otherwise)


def wrk():
    otherwise = "install it (on Debian, `sudo apt-get install wrk`)"
    return shutil.which("wrk") or _fetched("wrk", "wrk=4", "wrk-4", otherwise)


def libfaketime():
    folder, library = Settings().cache_dir / "libfaketime", "lib/faketime/libfaketimeMT.so.1"
    return fetch.conda_program(folder, library, spec="libfaketime", what="libfaketime", otherwise="try later")


def _fetched(program, spec, folder_name, otherwise):
    folder = Settings().cache_dir / folder_name
    return fetch.conda_program(folder, f"bin/{program}", spec=spec, what=program, otherwise=otherwise)


if __name__ == "__main__" and sys.platform == "linux":
    try:
        strace()
    except SetupError as error:
        sys.exit(error.detail)
