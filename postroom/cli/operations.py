"""The operator's view of the pipeline."""

from contextlib import suppress

import click

from postroom.cli import terminal
from postroom.cli.options import as_operator, given, printed_json
from postroom.clients import policy, reachability
from postroom.clients.blocking import Operator
from postroom.core.config.home import Home
from postroom.core.errors import SetupError, TryLater
from postroom.core.pipeline import parts
from postroom.core.pipeline.responses import DatabaseStatus


@click.command()
@as_operator
def status(operator: Operator) -> None:
    """Show the journal, every stage and each fault. Exits with 1 if something is wrong."""
    try:
        found = operator.status()
    except TryLater as error:
        raise _naming_the_producer(error, operator.url) from None
    if not printed_json(found):
        journal = found["journal"]
        memory = f"{journal['used_bytes'] / 2**20:.0f} MiB"
        memory += f" of {journal['max_bytes'] / 2**20:.0f} MiB" if journal["max_bytes"] else ""
        memory += f", {_messages(journal['messages'])}" if "messages" in journal else ""
        click.echo(f"Postroom at {operator.url} is {'ok' if found['ok'] else 'NOT ok'}.")
        click.echo(f"Journal {journal['id']}: seq {journal['seq']}, {memory}")
        if database := found.get("database"):
            click.echo(
                f"Database ({database['kind']}): {'ok' if database['ok'] else 'NOT ok'}{_holdings(database)}"
            )
        terminal.print_table(
            (name, "ok" if stage["ok"] else "NOT ok", f"lag {stage['lag']}", stage["detail"])
            for name, stage in found["stages"].items()
        )
        for warning in found["warnings"]:
            click.echo(f"Warning: {terminal.plain(warning)}")
    if not found["ok"]:
        raise SystemExit(1)


def _messages(count: int) -> str:
    return f"{count} message{'' if count == 1 else 's'}"


def _holdings(database: DatabaseStatus) -> str:
    """A producer of an earlier release gives no figures."""
    if "messages" not in database:
        return ""
    size = "" if database["used_bytes"] is None else f", {database['used_bytes'] / 2**20:.0f} MiB"
    return f", moved through seq {database['moved_through']}{size}, {_messages(database['messages'])}"


def _naming_the_producer(error: TryLater, url: str) -> TryLater:
    """A producer that hangs is the one part that cannot be named by a producer."""
    if error.detail != policy.failure(url, "GET", connected=True).detail:
        return error
    found = (
        "Restart it. Its log is the standard error of `postroom serve`, or `docker compose logs producer`."
    )
    with suppress(SetupError):
        home = Home.find(given("home"))
        if home.stack()["url"] == url and reachability.stack_runs(home):
            producer = parts.LocalStack(home.path).part("producer")
            found = f"{producer.remedy} Log of producer: {producer.log}"
    return TryLater(f"The producer at {url} took the request and did not answer. {found}", code=error.code)
