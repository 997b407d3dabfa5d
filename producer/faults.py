"""Which part is at fault. A part that merely waits for another is not named."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from postroom.core.config.settings import Settings
from postroom.core.pipeline import parts
from postroom.core.pipeline.health import Pulse
from postroom.core.pipeline.parts import Part, Parts
from postroom.core.pipeline.queues import LANES, QUEUES
from postroom.core.pipeline.responses import Fault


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
