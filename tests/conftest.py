"""What holds for every test. Fixtures come from each folder's conftest.py, and `unit/` has none."""

import os
import resource

import pytest

from tests.support.rig import Rig

# No test may reach the developer's own mail, through their settings or their .env.
for name in [name for name in os.environ if name.upper().startswith("POSTROOM_")]:
    del os.environ[name]
os.environ["POSTROOM_ENV_FILE"] = ""

# The tests start Neo4j many times and use it briefly, so Java's optimising compiler would cost more than it saves.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"

# A stack runs Neo4j and most workers at niceness 10. Beside tests at 0 they would get a tenth of a core, and at 5 they
# get a quarter. The journal and the producer inherit this 5, so they still come first.
os.setpriority(os.PRIO_PROCESS, 0, max(os.getpriority(os.PRIO_PROCESS, 0), 5))

# One test holds a thousand sockets.
_soft, _hard = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (max(_soft, 4096), _hard))

# A rig's services skip their imports. test_compose.py starts each with its real command.
Rig.forks = True

# These start first, so that the processes that share the tests end together.
SLOWEST = (
    "shared stack",
    "system/test_chaos",
    "console",
    "system/test_jobs",
    "system/test_readme",
    "system/test_compose",
    "system/test_recovery",
    "system/test_up",
    "system/test_model",
    "interfaces/test_hooks",
    "mailbox/test_import",
    "journal/test_guards",
)


def group(item):
    folder = item.path.parent.name
    shares = folder == "pipeline" and "stack" in item.fixturenames
    if folder == "console":
        return folder
    return "shared stack" if shares else f"{folder}/{item.path.stem}"


def pytest_collection_modifyitems(items):
    """Tests that share a stack, or the console's browser, go to one process, which starts it once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
    items.sort(key=lambda item: SLOWEST.index(group(item)) if group(item) in SLOWEST else len(SLOWEST))
