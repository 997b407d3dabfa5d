"""Which POSTROOM_* variables are no settings. Light to import, for the commands that load no settings."""

import re

from postroom.core.config import environment
from postroom.core.config.setting_names import NAMES

# Kubernetes gives every pod such variables for a service whose name starts with "postroom".
_SERVICE_LINK = r".*_(SERVICE_HOST|SERVICE_PORT.*|PORT_\d+_TCP.*)"


def misspellings() -> list[str]:
    """A sentence or two for each variable that is no setting. An unreadable `.env` raises SetupError."""
    return [
        explain(name)
        for name, value in environment.variables().items()
        if name.removeprefix(environment.PREFIX) not in NAMES and not is_service_link(name, value)
    ]


def is_service_link(name: str, value: str) -> bool:
    return bool(re.fullmatch(_SERVICE_LINK, name)) or (name.endswith("_PORT") and value.startswith("tcp://"))


def explain(name: str) -> str:
    import difflib

    prefix = environment.PREFIX
    nearest = difflib.get_close_matches(name.removeprefix(prefix), NAMES, n=1)
    mend = f"Did you mean {prefix}{nearest[0]}?" if nearest else "Remove it; docs/settings.md lists them."
    return f"{name} is not a setting. {mend}"
