"""The processes of the cloud topology. Each replaces this one, so that signals reach it directly."""

import os
import sys

import click

from postroom.core.pipeline.queues import QUEUES


def _become(module: str, *arguments: str) -> None:
    # -P keeps the working folder off the path, where a user's own graph.py would shadow ours.
    os.execv(sys.executable, [sys.executable, "-P", "-m", module, *arguments])


@click.command()
def serve() -> None:
    """Run one producer: the API."""
    _become("producer")


@click.command()
def relay() -> None:
    """Run one relay, which feeds the workers."""
    _become("workers.relay")


@click.command()
@click.argument("queues", nargs=-1, required=True, type=click.Choice(QUEUES, case_sensitive=False))
def worker(queues: tuple[str, ...]) -> None:
    """Run one worker for these queues."""
    _become("workers", *queues)


@click.command()
def flower() -> None:
    """Run Flower, Celery's dashboard."""
    _become("workers.flower")
