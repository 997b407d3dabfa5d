"""Reading the graph."""

import click

from postroom.cli import terminal
from postroom.cli.dashes import TextCommand
from postroom.cli.options import as_agent, printed_json
from postroom.clients import answers
from postroom.clients.blocking import Client


def _end(*, empty: bool, complete: bool, cursor: str | None = None) -> None:
    if empty:
        click.echo("Nothing found.")
    if cursor:
        click.echo(f"For more: --cursor {cursor}")
    if not complete:
        click.echo("Some of your mail is not in the graph yet.")


@click.command()
@click.argument("message_id", metavar="ID")
@as_agent
def context(client: Client, message_id: str) -> None:
    """Show what led to a message, its dependencies, its replies, and related mail."""
    if printed_json(found := client.context(message_id)):
        return
    rows = [
        *(
            ("current", *terminal.headline(message), f"replaces {', '.join(message['replaces'])}")
            for message in found.get("current", ())
        ),
        *(("before", *terminal.headline(message), "") for message in found["ancestors"]),
        # An older server gives no dependencies.
        *(("prerequisite", *terminal.headline(message), "") for message in found.get("prerequisites", ())),
        *(("dependent", *terminal.headline(message), "") for message in found.get("dependents", ())),
        *(("reply", *terminal.headline(message), "") for message in found["replies"]),
        *(
            ("related", *terminal.headline(m), ", ".join(why["name"] for why in m["why"]))
            for m in found["related"]
        ),
    ]
    terminal.print_table(rows)
    _name_topics("Topics", [topic["name"] for topic in found.get("topics", ())])
    _end(empty=not rows, complete=found["complete"])


@click.command(cls=TextCommand)
@click.argument("name", required=False)
@click.option("--limit", type=int)
@click.option("--cursor")
@as_agent
def topics(client: Client, name: str | None, limit: int | None, cursor: str | None) -> None:
    """List tickets and concepts, or show the mail on one and who wrote it."""
    if name is None:
        if not printed_json(listed := client.topics(limit=limit, cursor=cursor)):
            terminal.print_table((topic["count"], topic["kind"], topic["name"]) for topic in listed["topics"])
            _end(empty=not listed["topics"], complete=listed["complete"], cursor=listed["next_cursor"])
    elif not printed_json(found := client.topic(name, limit=limit, cursor=cursor)):
        _print_topic(found)


def _print_topic(found: "answers.TopicMail") -> None:
    searched = found.get("found_by") == "search"
    if searched and found["messages"]:
        click.echo("No mail has this topic. Search found its words in these messages.")
    elif found.get("found_by") == "both":
        click.echo("Some of these messages have this topic. Search found its words in the rest.")
    terminal.print_table(map(terminal.headline, found["messages"]))
    if found["agents"]:
        click.echo(f"Discussed by {', '.join(found['agents'])}.")
    if len(found.get("topics", ())) > 1:
        _name_topics("This shows several topics", found["topics"])
    _name_topics("Not included", found.get("others", []))
    _end(empty=not found["messages"], complete=found["complete"] or searched, cursor=found["next_cursor"])
    if searched and not found["complete"]:
        click.echo("Some of your mail could not be searched yet.")


def _name_topics(heading: str, names: list[str]) -> None:
    if names:
        click.echo(f"{heading}: {', '.join(terminal.one_line(name, 400) for name in names)}")
