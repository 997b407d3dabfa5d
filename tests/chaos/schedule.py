"""Which faults a run has, and in what order. A fault is a function that says whether it fired."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from postroom.core.pipeline.queues import LOCAL_WORKERS
from tests.chaos import clerks, crew, disk, moves, processes, stores

_NAMES = ("journal", "broker", "neo4j", "producer", "relay", "flower", *LOCAL_WORKERS)
_KILLS = {"journal": 4, "broker": 4, "neo4j": 2, "producer": 8, "relay": 5, "flower": 1, "worker-index": 3}


class Fault(NamedTuple):
    inject: Callable
    # Its share of the faults that follow the first of each kind. The costly ones have little or none.
    weight: int


FAULTS = {
    **{f"kill {name}": Fault(partial(processes.kill, name), _KILLS.get(name, 3)) for name in _NAMES},
    **{f"pause {name}": Fault(partial(processes.pause, name), 6) for name in _NAMES},
    "kill everything": Fault(processes.kill_everything, 1),
    "rapid journal restarts": Fault(processes.restart_journal_rapidly, 1),
    "stalled journal": Fault(processes.stall_journal, 2),
    "power cut": Fault(disk.power_cut, 5),
    "failed sync": Fault(disk.failed_sync, 2),
    "full disk": Fault(disk.full_disk, 2),
    "maxmemory": Fault(stores.fill_memory, 10),
    "emptied broker": Fault(stores.empty_broker, 10),
    "lost producer replies": Fault(stores.lose_producer_replies, 22),
    "lost journal replies": Fault(stores.lose_journal_replies, 10),
    "kill producer between steps": Fault(clerks.kill_producer_between_steps, 4),
    "stepped clock": Fault(clerks.step_clock, 4),
    "outage longer than a lease": Fault(clerks.outlast_lease, 3),
    "kill runner": Fault(crew.kill_runner, 6),
    "pause runner": Fault(crew.pause_runner, 3),
    **{f"kill {step}": Fault(partial(moves.kill, step), 6) for step in moves.STEPS},
    **{f"power cut {step}": Fault(partial(moves.power_cut, step), 4) for step in moves.STEPS},
    "mail changed in mid-move": Fault(moves.change_mail_in_mid_move, 8),
    "absent database": Fault(moves.remove_database, 10),
    "emptied graph": Fault(partial(stores.empty_view, "graph"), 0),
    "emptied index": Fault(partial(stores.empty_view, "index"), 0),
}


def schedule(random, count):
    """Every kind once, then more by weight, up to `count`."""
    # A view is emptied while it is cheap to refill, and one start of Neo4j serves the last three of these.
    middle = ["emptied index", "emptied graph", "kill neo4j", "kill everything"]
    # Emptying a view would wipe out what these had done to it.
    late = ["kill worker-shared", "kill worker-index"]
    rest = [kind for kind in FAULTS if kind not in (*middle, *late)]
    random.shuffle(rest)
    once = [*rest[:16], *middle, *rest[16:], *late]
    more = max(0, count - len(FAULTS))
    # Drawn without replacement, so that no seed makes a run much longer than another.
    deck = [kind for kind, fault in FAULTS.items() for _ in range(fault.weight)]
    return once + random.sample(deck * (more // len(deck) + 1), more)
