"""What the tests need of the system: `python -m tests.support.prerequisites chromium ptrace`.

It uses the standard library alone, so that `make` can run it before the long install.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PTRACE_SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")
BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


class Missing(Exception):
    """Its message says what to install or change."""


def chromium():
    """The path of a Chromium or Chrome that runs."""
    for program in filter(None, map(shutil.which, BROWSERS)):
        # Without snap, Ubuntu's `chromium-browser` is a stub that only fails.
        if _succeeds([program, "--version"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            return program
    raise Missing(
        "The browser tests need Chromium or Google Chrome on PATH. "
        "Install one (on Debian, `sudo apt-get install chromium`), and run this again."
    )


def provide_chromium():
    """conda-forge has no Chromium, so a missing one comes from the system's packages."""
    try:
        chromium()
    except Missing:
        _apt_install("chromium")
        chromium()


def check_ptrace():
    """The disk faults attach strace to a running Redis, which the kernel may forbid."""
    if os.geteuid() != 0 and PTRACE_SCOPE.exists() and PTRACE_SCOPE.read_text().strip() != "0":
        raise Missing(
            "The disk faults attach strace to a running Redis, which this kernel forbids. Allow it until the "
            "next boot with `sudo sysctl kernel.yama.ptrace_scope=0`, and run this again."
        )


def _apt_install(package):
    """Does nothing where there is no apt-get, or where it would take a password."""
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if shutil.which("apt-get") and _succeeds([*as_root, "apt-get", "--version"], stdout=subprocess.DEVNULL):
        print(f"Installing {package} with apt-get...", flush=True)
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        # One unreachable source fails the update, while the others may still have the package.
        _succeeds([*apt, "update"])
        install = ["install", "-y", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=60", package]
        _succeeds([*apt, *install], stdout=subprocess.DEVNULL)


def _succeeds(command, **streams):
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, **streams).returncode == 0
    except OSError:
        return False


def main(names):
    """Exits with all that is still missing."""
    steps, missing = {"chromium": provide_chromium, "ptrace": check_ptrace}, []
    for name in names:
        try:
            steps[name]()
        except Missing as error:
            missing.append(str(error))
    if missing:
        sys.exit("\n".join([*missing, "`make test-fast` needs none of this."]))


if __name__ == "__main__":
    main(sys.argv[1:])
