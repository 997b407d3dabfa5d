"""The names of stages, queues and Celery tasks."""

VIEWS = ("graph", "index")
STAGES = (*VIEWS, "concepts", "wake")
QUEUES = (*STAGES, "search", "upkeep")
# The role under which an `upkeep` worker reports what keeps old mail from moving.
MOVING = "upkeep:moving"
SEARCH_SECONDS = 15
# Each kind of lane, and the lines that it serves, in that order. See lib/lines.lua.
LANES = {"words": ("words",), "vectors": ("vectors", "backfill")}

# The local stack's workers, and the queues that each serves.
LOCAL_WORKERS = {
    "worker-shared": ("graph", "concepts", "wake", "upkeep"),
    "worker-index": ("index", "search"),
}


def task_name(name: str) -> str:
    return f"postroom.{name}"


def search_keys(prefix: str, ticket: str) -> tuple[str, str]:
    """The broker's keys for one search: its query, and its answer."""
    return f"{prefix}search:{ticket}:query", f"{prefix}search:{ticket}:answer"
