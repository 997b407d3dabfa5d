"""Which live client holds an agent's name on this machine. Callers hold the desk's lock to change it.

A client takes the seat through its hooks or its proxy, whichever runs first, and keeps it for as long as it lives.
"""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from postroom.integrations import desk, host
from postroom.integrations.desk import Desk
from postroom.integrations.host import Process
from postroom.integrations.identity import numbered


@dataclass(frozen=True)
class Seat:
    repository: str | None = None
    # None while only the client's proxy has run.
    session_key: str | None = None
    client: Process | None = None
    proxy: Process | None = None
    # The seat is vacant once any of these has ended, or if there are none.
    lasts_while: Sequence[Process] = ()
    # Another live client has resumed the same session, so a hook's session key no longer says whose hook it is.
    contested: bool = False

    def is_held(self) -> bool:
        return bool(self.lasts_while) and all(process.runs() for process in self.lasts_while)

    def is_this_proxys(self) -> bool:
        return self.proxy == Process.of(os.getpid())


def load(at: Desk) -> Seat:
    stored = desk.read(at.seat_file)
    try:
        client, proxy = (stored[name] and Process(**stored[name]) for name in ("client", "proxy"))
        lasts_while = [Process(**one) for one in stored["lasts_while"]]
        return Seat(stored["project"], stored["session_key"], client, proxy, lasts_while, stored["contested"])
    except (KeyError, TypeError):
        return Seat()


def take_for_session(
    at: Desk, session_key: str, repository: Path | None, *, replaces: bool, hold: bool
) -> Seat | None:
    """Take the seat for a hook's session, or else give the seat of the other client that holds it.

    A session that `replaces` another comes from /clear or the like. One that does not `hold` leaves the seat free.
    """
    seat, me, here = load(at), host.find(), str(repository) if repository else None
    # The daemon's proxies cannot tell whose they are, but a watcher ends with its own terminal.
    held = seat.is_held() and not (
        me.is_codex_daemon and seat.session_key and at.is_watched(seat.session_key) is False
    )
    if held and _is_anothers(seat, session_key, here, replaces=replaces):
        if seat.session_key == session_key and not seat.contested:
            _save(at, replace(seat, contested=True))
        return seat
    # The daemon outlives its terminals, so there only a proxy can show that the client lives.
    lives = [me.process] if hold and not me.is_codex_daemon else []
    has_proxy = held and seat.proxy and (seat.client == me.process or (hold and me.is_under(seat.client)))
    with_proxy = seat if has_proxy else Seat(lasts_while=lives)
    contested = held and seat.contested and seat.session_key == session_key
    taken = replace(
        with_proxy, repository=here, session_key=session_key, client=me.process, contested=contested
    )
    if taken != seat:
        _save(at, taken)
    return None


def _is_anothers(seat: Seat, session_key: str, repository: str | None, *, replaces: bool) -> bool:
    me = host.find()
    if seat.session_key is None:
        # In one repository all clients have the same hooks, so the first whose hook runs may as well have the name.
        return seat.client != me.process and seat.repository != repository
    if seat.session_key == session_key:
        return seat.client is not None and seat.client != me.process and seat.client.runs()
    if seat.client != me.process:
        return True
    # One process has two live clients if the first one's proxy still runs. But outside the daemon, a client keeps
    # its proxy through /clear, and Codex does so through /new as well.
    return seat.proxy is not None and (me.is_codex_daemon or not (replaces or me.is_codex))


def take_for_proxy(at: Desk, repository: Path) -> Seat:
    """Take a vacant seat, or join this client's hooks in theirs. Gives the seat as it then is."""
    seat, client, me = load(at), host.find().process, Process.of(os.getpid())
    if seat.proxy is None and seat.client == client:
        taken = seat
    elif not seat.is_held():
        taken = Seat(repository=str(repository), client=client)
    else:
        return seat
    _save(at, seat := replace(taken, proxy=me, lasts_while=[me, client]))
    return seat


def refusal(seat: Seat, name: str | None, client: str, *, holder: str = "another client") -> str:
    """What the second client, and its user, are told."""
    start = f"POSTROOM_AGENT={numbered(name or 'NAME', 2)} {client}" + " --no-daemon" * (client == "codex")
    where = f" in {seat.repository!a}" if seat.repository else ""
    return (
        f"Postroom: {holder} that is still running{where} has the name {name or 'of this token'}, so this "
        f"one gets no mail, and must not use Postroom's tools. For a name of its own, start it as `{start}`."
    )


def _save(at: Desk, seat: Seat) -> None:
    fields = asdict(seat)
    # The key of earlier releases, whose hooks and proxies may still be running.
    fields["project"] = fields.pop("repository")
    desk.write(at.seat_file, fields)
