"""Write the files that are derived from the code. With --check, only fail if one is out of date."""

import functools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import unasync

from postroom.cli import cli
from postroom.core.config.settings import Settings, variable
from producer import app
from producer.services import Services

ROOT = Path(__file__).parent.parent


def blocking_client(name):
    source = (ROOT / "postroom/clients/asynchronous" / name).read_text().partition("\n")[2]
    source = source.replace("from asyncio import sleep", "from time import sleep")
    source = source.replace("postroom.clients.asynchronous", "postroom.clients.blocking")
    renames = {word: word.replace("Async", "") for word in re.findall(r"_Async\w+", source)} | {
        "AsyncClient": "Client",
        "AsyncOperator": "Operator",
        "aclose": "close",
        "aiter_bytes": "iter_bytes",
        "aread": "read",
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").mkdir()
        Path(folder, "in/client.py").write_text(source)
        unasync.unasync_files(
            [f"{folder}/in/client.py"], [unasync.Rule(f"{folder}/in/", f"{folder}/out/", renames)]
        )
        code = Path(folder, "out/client.py").read_text()
    code = f'"""Generated from ../asynchronous/{name} by `make generate`: edit that file."""\n{code}'
    for command in (["check", "--select=I", "--fix", "-q"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, f"--stdin-filename=postroom/clients/blocking/{name}"]
        code = subprocess.run(ruff, input=code, text=True, capture_output=True, check=True, cwd=ROOT).stdout
    return code


def setting_names():
    heading = '"""The settings\' names, without pydantic. Generated from settings.py by `make generate`."""'
    names = "".join(f'    "{name.upper()}",\n' for name in Settings.model_fields)
    return f"{heading}\n\nNAMES = (\n{names})\n"


def settings_page():
    lines = [
        "# Settings",
        "",
        "<!-- Generated from postroom/core/config/settings.py by `make generate`. -->",
        "",
        "`postroom up` needs no settings. To change a default, set an environment variable, or add a line to",
        "a `.env` file in the working folder. If a setting is in both, the environment wins.",
        "",
        "```sh",
        "POSTROOM_JOURNAL_MAX_MEMORY=4GiB postroom up",
        "```",
        "",
        "A misspelt name or a bad value stops a server or `postroom up`, with an error that names it. A",
        "command that only calls the API warns of a misspelt name on stderr, and goes on. In `.env`,",
        "`${NAME}` is replaced by that variable's value, except between single quotes.",
        "",
        "| Variable | Default | Meaning |",
        "|---|---|---|",
    ]
    for name, field in Settings.model_fields.items():
        default = "" if field.default_factory or field.default in (None, "") else f"`{field.default}`"
        lines.append(f"| `{variable(name)}` | {default} | {field.description} |")
    return "\n".join(lines) + "\n"


def commands():
    """Every command, as (its words, the command)."""
    context = click.Context(cli)
    for name in cli.list_commands(context):
        command = cli.get_command(context, name)
        for sub_name, sub_command in getattr(command, "commands", {None: command}).items():
            if not sub_command.hidden:
                yield " ".join(filter(None, (name, sub_name))), sub_command


def command_table():
    lines = ["| Command | What it does | Options |", "|---|---|---|"]
    for words, command in commands():
        context = click.Context(command)
        usage = " ".join([words, *command.collect_usage_pieces(context)[1:]]).replace("|", "\\|")
        names = [
            name
            for p in command.params
            if isinstance(p, click.Option)
            for name in (*p.opts, *p.secondary_opts)
        ]
        options = " ".join(f"`{name}`" for name in names if name not in ("--home", "--json", "--as"))
        lines.append(f"| `{usage}` | {command.get_short_help_str(200)} | {options} |")
    return lines


def route_table():
    settings = Settings(
        journal_url="redis://unused", broker_url="redis://unused", operator_token="unused" * 3
    )
    document = app.create(Services.build(settings, "")).app.openapi()

    def fields(schema):
        if "anyOf" in schema:
            return fields(schema["anyOf"][0])
        return list(document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]["properties"])

    lines = ["| Route | What it does | Takes |", "|---|---|---|"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            taken = [one["name"] for one in operation.get("parameters", ()) if one["in"] == "query"]
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                taken += fields(body["schema"])
            takes = " ".join(f"`{name}`" for name in dict.fromkeys(taken))
            lines.append(
                f"| `{method.upper()} {path}` | {' '.join(operation['description'].split())} | {takes} |"
            )
    return lines


def with_table(name, table):
    """A written page that ends in a generated table."""
    marker = "<!-- The rest is generated from the code by `make generate`. -->\n"
    return lambda: (ROOT / name).read_text().partition(marker)[0] + marker + "\n" + "\n".join(table()) + "\n"


GENERATED = {
    **{
        f"postroom/clients/blocking/{path.name}": functools.partial(blocking_client, path.name)
        for path in sorted(ROOT.glob("postroom/clients/asynchronous/*.py"))
    },
    "postroom/core/config/setting_names.py": setting_names,
    "docs/settings.md": settings_page,
    # These come last, since the commands import the files above.
    "docs/cli.md": with_table("docs/cli.md", command_table),
    "docs/api.md": with_table("docs/api.md", route_table),
}

if __name__ == "__main__":
    for name, make in GENERATED.items():
        path, content = ROOT / name, make()
        if "--check" not in sys.argv:
            path.write_text(content)
        elif path.read_text() != content:
            sys.exit(f"{name} is out of date. Run `make generate`.")
