"""A process stays itself when the clock is set. A test cannot set it, so the boot's date moves, as it then does."""

import itertools
import os
import signal
import subprocess

import psutil
import pytest

from postroom.integrations.host import Host
from postroom.integrations.seat import Seat
from postroom.stack import processes
from postroom.stack.processes import Identity


@pytest.fixture(params=["Linux", "macOS"], autouse=True)
def stepping_clock(request, monkeypatch, tmp_path):
    """The clock gains an hour between any two looks at it."""
    dates = itertools.count(psutil.boot_time(), 3600)
    monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: next(dates))
    if request.param == "macOS":
        monkeypatch.setattr(processes, "_LINUX_BOOT_ID", tmp_path / "none")


@pytest.fixture
def child():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, process_group=0) as running:
        yield running


def test_children_are_ended_after_a_clock_step(child):
    processes.end_in_order({"producer": Identity.of(child.pid)})
    assert child.poll() == -signal.SIGTERM


def test_a_client_keeps_its_seat_through_a_clock_step_and_no_longer_than_it_lives(child):
    seat = Seat(lasts_while=[Identity.of(child.pid)])
    assert seat.is_held()
    child.communicate()
    assert not seat.is_held()


def test_a_process_knows_its_ancestors_after_a_clock_step(child):
    me, below = Identity.of(os.getpid()), Identity.of(child.pid)
    assert Host(below, ()).is_under(me)
    assert not Host(me, ()).is_under(below)
