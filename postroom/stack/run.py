"""The order in which a stack starts: the journal, the producer, and only then what mail can do without."""

import contextlib
import dataclasses
import http.client
import json
import os
import signal
import time
from collections.abc import Iterator

from postroom.core.config import settings
from postroom.core.config.home import Home, write_private
from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError, TryLater
from postroom.stack import home_lock, ownership
from postroom.stack.children import Child, Service
from postroom.stack.logs import Log
from postroom.stack.output import command, say
from postroom.stack.plan import Plan
from postroom.stack.ports import HOST, Ports
from postroom.stack.processes import Identity
from postroom.stack.stage_failures import StageFailures
from postroom.stack.supervisor import Stopped, Supervisor

_PATIENCE_SECONDS = 10


def up(home: Home, port: int | None = None) -> None:
    """Run the home's stack until a signal stops it. Raises SetupError if mail cannot work."""
    try:
        _run(home, port)
    except Stopped:
        say("Postroom has stopped.", routine=True)
    except OSError as error:
        raise SetupError(
            f"Cannot run in {home.path}: {error}. Check its permissions and its disk's free space."
        ) from error


def _run(home: Home, port: int | None) -> None:
    with _occupy(home, up=Identity.of(os.getpid())) as (plan, supervisor):
        plan.choose_port(port)
        # This may fetch Redis. No child runs yet, so a signal may still simply end this process.
        journal = plan.journal()
        _stop_on_signals(supervisor)
        _start_journal(plan, supervisor, journal)
        later = plan.servers() + plan.workers()
        _publish(plan, supervisor, later)
        ownership.raise_format(home)
        _start_producer(plan, supervisor)
        supervisor.on_failure = StageFailures(plan.settings).note
        supervisor.add(*later)
        _announce(plan)
        supervisor.run_until(lambda: False, every_seconds=0.25)


@contextlib.contextmanager
def journal_only(home: Home) -> Iterator[Settings]:
    with _occupy(home) as (plan, supervisor):
        _start_journal(plan, supervisor, plan.journal())
        yield plan.settings


@contextlib.contextmanager
def _occupy(home: Home, *, up: Identity | None = None) -> Iterator[tuple[Plan, Supervisor]]:
    user = settings.load()
    ownership.read_stamp(home)
    with home_lock.hold(home), Ports() as ports, Supervisor(home, up=up) as supervisor:
        if user.journal_url is None:
            ownership.check_journal_is_there(home)
        supervisor.on_failure = _give_up
        yield Plan(home, user, ports), supervisor


def _give_up(child: Child) -> None:
    """Until mail has worked once, a failure is more likely a mistake than an outage."""
    raise SetupError(f"Postroom cannot start: {child.last_exit} (see {child.log.path})")


def _stop_on_signals(supervisor: Supervisor) -> None:
    def ask(*_: object) -> None:
        supervisor.stop_asked = True

    signal.signal(signal.SIGINT, ask)
    signal.signal(signal.SIGTERM, ask)
    # Under nohup, a hang-up is meant to be ignored.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, ask)


def _start_journal(plan: Plan, supervisor: Supervisor, journal: Service | None) -> None:
    if journal is not None:
        supervisor.add(journal)
    patient_until = time.monotonic() + _PATIENCE_SECONDS

    def confirmed() -> bool:
        nonlocal patient_until
        try:
            plan.set(journal_id=ownership.confirm(plan.home, plan.settings))
        except TryLater as error:
            if time.monotonic() < patient_until:
                return False
            if journal is None:
                raise SetupError(
                    "The Redis in POSTROOM_JOURNAL_URL does not answer. Start it, or unset that setting "
                    f"to have a journal in the home. ({error.__cause__ or error})"
                ) from error
            say("The journal is still loading...")
            patient_until += _PATIENCE_SECONDS
            return False
        return True

    supervisor.run_until(confirmed)


def _publish(plan: Plan, supervisor: Supervisor, later: list[Service]) -> None:
    """Keep stack.json current from now on."""
    names = [*supervisor.children, "producer", *(service.name for service in later if not service.once)]

    def write() -> None:
        write_private(plan.home.stack_file, json.dumps(plan.describe(names, supervisor.pids()), indent=2))

    write()
    supervisor.on_change = write


def _start_producer(plan: Plan, supervisor: Supervisor) -> None:
    def stop_if_journal_is_another(_: Log) -> None:
        with contextlib.suppress(TryLater):
            ownership.confirm(plan.home, plan.settings)

    producer = plan.module("producer", "producer")
    supervisor.add(dataclasses.replace(producer, after_failure=stop_if_journal_is_another))
    patient_until = time.monotonic() + _PATIENCE_SECONDS

    def ready() -> bool:
        nonlocal patient_until
        if (obstacle := _obstacle(plan.settings.port)) and time.monotonic() > patient_until:
            say(f"The producer is not ready yet: {obstacle}")
            patient_until += 3 * _PATIENCE_SECONDS
        return obstacle is None

    supervisor.run_until(ready)


def _obstacle(port: int | None) -> str | None:
    """Why mail cannot be accepted, or None once it can."""
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=1)) as api:
        try:
            api.request("GET", "/readyz")
            answer = api.getresponse()
            return None if answer.status == 200 else f"{answer.status} {answer.read(500).decode()}"
        except (OSError, ValueError, http.client.HTTPException) as error:
            return str(error) or type(error).__name__


def _announce(plan: Plan) -> None:
    home = plan.home
    elsewhere = [] if home == Home.find() else ["--home", home.path]
    say(
        f"Postroom is ready at {plan.url}. The graph and search join as they start.\n"
        f"  Home: {home.path}\n"
        f"  Next, in another terminal: {command('postroom', 'agent', 'add', 'NAME', *elsewhere)}\n"
        "  Ctrl-C stops it.",
        routine=True,
    )
