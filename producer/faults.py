"""Which part is at fault. A part that merely waits for another is not named."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from postroom.core.config import database_urls
from postroom.core.config.settings import Settings
from postroom.core.errors import PostroomError, SetupError
from postroom.core.pipeline import parts
from postroom.core.pipeline.health import Pulse
from postroom.core.pipeline.parts import Part, Parts
from postroom.core.pipeline.queues import LANES, MOVING, QUEUES
from postroom.core.pipeline.responses import Fault

# SQLite applies whichever log lies beside a file, even one that was written for another.
_BEFORE_REPLACING_A_FILE = (
    "Replace a file only while Postroom is stopped, and together with its -wal and -shm files. "
)


def parts_of(settings: Settings) -> Parts:
    if settings.supervisor == "up" and settings.home:
        return parts.LocalStack(settings.home)
    return parts.Compose() if settings.supervisor == "compose" else parts.ByHand()


def fault(part: Part, problem: str, *, remedy: str | None = None) -> Fault:
    # An error's own advice is for the caller of a request.
    problem = problem.removesuffix(" Try again.").removesuffix(" Try again later.")
    return {"part": part.name, "problem": problem, "remedy": remedy or part.remedy, "log": part.log}


def sentence(found: Fault) -> str:
    return f"{found['problem']} {found['remedy']} Log of {found['part']}: {found['log']}"


def among(pulses: Mapping[str, Pulse], settings: Settings) -> list[Fault]:
    """One for each part that the heartbeats show to be at fault."""
    known = parts_of(settings)
    by_part: dict[str, Fault] = {}
    for found in (*_troubles(pulses, known), *_silences(pulses, known, flower=settings.supervisor == "up")):
        by_part.setdefault(found["part"], found)
    return list(by_part.values())


def of_database(error: PostroomError, settings: Settings, *, has_old_mail: bool) -> Fault:
    """For what the producer itself has found wrong with the database."""
    known = parts_of(settings)
    part = known.part("database")
    if not settings.database_url:
        remedy = "Set POSTROOM_DATABASE_URL for every process, and restart them."
        part = Part(part.name, known.part("producer").log, remedy)
    elif database_urls.file_of(settings.database_url):
        part = Part(part.name, known.part("producer").log, "Check its file, and its disk's free space.")
    # Such an error says itself what to do.
    advice = "" if settings.database_url and isinstance(error, SetupError) else f"{part.remedy} "
    if error.code == "database_older" and database_urls.file_of(settings.database_url or ""):
        advice = _BEFORE_REPLACING_A_FILE
    lost = "old mail cannot be read, attachments do not work" if has_old_mail else "attachments do not work"
    return fault(
        part,
        error.detail,
        remedy=f"{advice}Meanwhile {lost}, and new mail goes on while the journal has room.",
    )


def of_move(pulses: Mapping[str, Pulse], settings: Settings) -> Fault | None:
    """For what keeps an `upkeep` worker from moving old mail. A report outlasts its worker, and then does not count."""
    if not (problem := pulses[MOVING].problem) or not pulses["upkeep"].processes:
        return None
    remedy = (
        "Mend that, or make room if the database's disk is full. The move then goes on by itself. "
        "Meanwhile mail stays in Redis, and new mail goes on while the journal has room."
    )
    return fault(Part("database", parts_of(settings).worker("upkeep").log, remedy), problem)


def _troubles(pulses: Mapping[str, Pulse], known: Parts) -> Iterator[Fault]:
    yield from (fault(known.part(one.server or "relay"), one.text) for one in pulses["relay"].troubles)
    for queue in (queue for queue in QUEUES if pulses[queue].processes):
        pulse = pulses[queue]
        yield from (fault(known.part(one.server), one.text) for one in pulse.troubles if one.server)
        # A batch's report counts only where no probe has found the cause.
        reports = [pulse.problem, *(pulses[f"index:{kind}"].problem for kind in LANES if queue == "index")]
        own = [one.text for one in pulse.troubles if not one.server] if pulse.troubles else reports
        for problem in filter(None, own):
            remedy = "Its worker runs, and goes on by itself once the cause is gone."
            yield fault(known.worker(queue), f"The {queue} queue cannot work: {problem}", remedy=remedy)


def _silences(pulses: Mapping[str, Pulse], known: Parts, *, flower: bool) -> Iterator[Fault]:
    unserved: dict[Part, list[str]] = defaultdict(list)
    for queue in (queue for queue in QUEUES if not pulses[queue].processes):
        unserved[known.worker(queue)].append(queue)
    for worker, queues in unserved.items():
        *others, last = queues
        last_words = next((f" {problem}" for queue in queues if (problem := pulses[queue].problem)), "")
        named = f"{', '.join(others)} and {last} queues" if others else f"{last} queue"
        yield fault(worker, f"No worker serves the {named}.{last_words}")
    if not pulses["relay"].processes:
        yield fault(known.part("relay"), "No relay is running.")
    if flower and not pulses["flower"].processes:
        yield fault(known.part("flower"), "Flower does not answer. Mail does not need it.")
