"""What is wrong with the servers, the stages and the views, and which part to mend for it."""

from dataclasses import dataclass

from postroom.core.pipeline import jobs
from postroom.core.pipeline.queues import STAGES
from postroom.core.pipeline.responses import Fault, Job, Status
from producer import faults, status
from producer.console.rendering import template_global
from producer.services import ServiceCall

# What a stage needs, beside the broker, the relay and its worker.
_SERVERS_OF = {"graph": ("neo4j",), "concepts": ("neo4j",), "index": ("qdrant", "embedding"), "wake": ()}
_STARTING_SECONDS = 120


@dataclass(frozen=True, slots=True)
class Health:
    status: Status
    # Each part by name, with its fault, or True if it is well, or None if nothing that could tell is running.
    parts: dict[str, Fault | bool | None]
    # For each stage, the faults that hold it up.
    causes: dict[str, list[Fault]]
    # Those that tell of no part's fault, such as a journal that is nearly full.
    warnings: list[str]
    jobs: list[Job]
    # The latest check of the views, if it left faults unmended.
    damage: Job | None
    # Parts are at fault, but the producer is so young that they may only be starting.
    starting: bool

    @property
    def ok(self) -> bool:
        return self.status["ok"] and not (self.warnings or self.damage or self.status["failing_webhooks"])


async def examine(operator: ServiceCall) -> Health:
    found, recent = await status.get_status(operator), (await jobs.list_jobs(operator))["jobs"]
    at_fault = {fault["part"]: fault for fault in found["faults"]}
    known = faults.parts_of(operator.settings)
    workers = {stage: known.worker(stage).name for stage in STAGES}
    # The workers report through the broker, and only they look at the views' servers.
    heard = None if "broker" in at_fault else True
    parts: dict[str, Fault | bool | None] = {"journal": True, "broker": True}
    if found["database"]:
        parts["database"] = True
    parts["neo4j"] = True if found["stages"]["graph"]["workers"] else None
    if operator.settings.qdrant_url:
        parts["qdrant"] = True if found["stages"]["index"]["workers"] else None
    parts |= dict.fromkeys(["relay", *workers.values()], heard)
    told = set(map(faults.sentence, found["faults"]))
    return Health(
        found,
        parts | at_fault,
        {
            stage: [
                at_fault[part]
                for part in ("broker", "relay", worker, *_SERVERS_OF[stage])
                if part in at_fault
            ]
            for stage, worker in workers.items()
        },
        [warning for warning in found["warnings"] if warning not in told],
        recent,
        _unmended(recent),
        bool(at_fault) and operator.services.lags.span_seconds < _STARTING_SECONDS,
    )


@template_global
def faults_left(job: Job) -> int:
    """What a job found or met, and did not mend. Damage to the record itself is beyond any job."""
    receipt = job["receipt"]
    found = 0 if job["repair"] else receipt["missing_count"] + receipt["extra_count"]
    return found + max(receipt["damaged_count"], receipt["failed"])


def _unmended(recent: list[Job]) -> Job | None:
    """Findings stand until a later job has gone over the same view: a check, a repair or a rebuild."""
    covered: set[str] = set()
    for job in recent:
        if job["state"] != "done" or job["kind"] == "backfill":
            continue
        receipt = job["receipt"]
        left = (
            receipt["damaged"]
            if job["repair"]
            else [*receipt["damaged"], *receipt["missing"], *receipt["extra"]]
        )
        if any(finding["view"] not in covered for finding in left) or (receipt["failed"] and not covered):
            return job
        if not job["limit"]:
            if not job["view"] and job["kind"] == "verify":
                return None
            covered |= {job["view"]} if job["view"] else {"graph", "index"}
    return None
