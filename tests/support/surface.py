"""The public surface as data, and what a later surface breaks of an earlier one.

A surface maps the path of each public thing to its facts, and is stored a line for each:

    http POST /v1/messages body body -> {"default": "", "type": ["string"]}

A path without its last word is the path of the thing's owner. Facts have JSON Schema's names where it has one.
"""

import inspect
import json
import re
from pathlib import Path
from typing import get_args, get_type_hints
from unittest import mock

import click
from click.testing import CliRunner
from pydantic import TypeAdapter

import postroom

# These imports and the next three functions are all that this file knows of the internals.
from postroom.cli import cli
from postroom.core.config.settings import Settings, variable
from producer import app
from producer.services import Services
from producer.tools.tool import TOOLS


def openapi_document():
    settings = Settings(
        journal_url="redis://unused", broker_url="redis://unused", operator_token="unused" * 3
    )
    return app.create(Services.build(settings, "")).app.openapi()


def tool_definitions():
    return [(name, tool.schema, tool.read_only) for name, tool in TOOLS.items()]


def setting_schemas():
    schema = Settings.model_json_schema()
    return schema | {"properties": {variable(name): field for name, field in schema["properties"].items()}}


RELEASES = Path(__file__).parent.parent / "fixtures/surface"


def describe():
    """The present surface."""
    return collect(
        *routes(openapi_document()),
        *tools(),
        *commands("command postroom", cli),
        *exit_codes(),
        *fields("settings", setting_schemas()),
        *exports(),
    )


def collect(*entries):
    """A surface, from (path, facts) pairs. Facts that say nothing are left out."""

    def says_something(name, value):
        return value not in (None, [], {}) and (value is not False or name in ("default", "sets"))

    return {
        path: {name: value for name, value in facts.items() if says_something(name, value)}
        for path, facts in entries
    }


def dumps(surface):
    return "".join(f"{path} -> {json.dumps(surface[path], sort_keys=True)}\n" for path in sorted(surface))


def loads(text):
    lines = (line.partition(" -> ") for line in text.splitlines())
    return {path: json.loads(facts) for path, _, facts in lines}


# Schemas

# Pydantic leaves a bound under its own name when the field's type is a union.
_SYNONYMS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_CONSTRAINTS = ("pattern", "format", "multipleOf", "uniqueItems")
_SCHEMA_FACTS = ("type", "enum", "default", *_LOWER_BOUNDS, *_UPPER_BOUNDS, *_CONSTRAINTS)


def _merged(schema, document):
    """One plain schema, with its `$ref` followed and the branches of its union laid over each other."""
    schema = {_SYNONYMS.get(key, key): value for key, value in schema.items()}
    if "$ref" in schema:
        target = document
        for key in schema.pop("$ref").split("/")[1:]:
            target = target[key]
        return _merged(target | schema, document)
    if "const" in schema:
        schema["enum"] = [schema["const"]]
    if isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"]]
    branches = [_merged(branch, document) for branch in schema.pop("anyOf", schema.pop("oneOf", ()))]
    merged = {key: value for branch in branches for key, value in branch.items()}
    for key in ("type", "enum"):
        merged[key] = [value for branch in branches for value in branch.get(key, ())]
    merged |= schema
    return merged | {key: sorted(set(merged[key]), key=str) for key in ("type", "enum")}


def fields(path, schema, document=None, **facts):
    """A value and all that is in it. `[]` stands for an array's items, and `*` for a map's values."""
    document = document or schema
    schema = _merged(schema, document)
    yield path, {name: schema.get(name) for name in _SCHEMA_FACTS} | facts
    for name, field in schema.get("properties", {}).items():
        yield from fields(f"{path} {name}", field, document, required=name in schema.get("required", ()))
    for word, key in (("[]", "items"), ("*", "additionalProperties")):
        if isinstance(schema.get(key), dict):
            yield from fields(f"{path} {word}", schema[key], document)


# HTTP and MCP


def routes(document):
    def content(path, part):
        media = part.get("content", {})
        schema = media.get("application/json", {}).get("schema", {})
        return fields(path, schema, document, media=sorted(media), required=part.get("required"))

    for url, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"http {method.upper()} {url}"
            needs_token = bool(operation.get("security", document.get("security")))
            yield route, {"operationId": operation["operationId"], "needs_token": needs_token}
            for one in operation.get("parameters", ()):
                path = f"{route} {one['in']}:{one['name']}"
                yield from fields(path, one["schema"], document, required=one.get("required"))
            if "requestBody" in operation:
                yield from content(f"{route} body", operation["requestBody"])
            for status, answer in operation["responses"].items():
                # Every route has the same error answers, so those of one stand for all.
                if status.startswith("2") or route == "http POST /v1/messages":
                    yield from content(f"{route} answer:{status}", answer)


def tools():
    for name, schema, read_only in tool_definitions():
        yield from fields(f"tool {name}", schema, read_only=read_only)


# Commands

_CLICK_TYPES = {"text": "string", "choice": "string", "float": "number"}
_CLICK_TYPE_FACTS = ("case_sensitive", "exists", "file_okay", "dir_okay", "allow_dash", "mode", "clamp")


def commands(path, command, parent=None):
    """A command and all below it. An option is known by each of its flags, and an argument by its position."""
    context = click.Context(command, parent, **command.context_settings)
    yield path, {}
    # The help option is inherited, so it is listed for the top command alone.
    parameters = command.params if parent else command.get_params(context)
    arguments = [one for one in parameters if isinstance(one, click.Argument)]
    for position, argument in enumerate(arguments, 1):
        # An argument after one that takes any number of values would take the last of them.
        followers = len(arguments) - position if argument.nargs == -1 else None
        name = argument.human_readable_name.strip("[].")
        yield f"{path} #{position}", _parameter(argument) | {"name": name, "followers": followers}
    for option in (one for one in parameters if isinstance(one, click.Option)):
        sets = option.to_info_dict()["flag_value"] if option.is_flag else None
        for flag in option.opts:
            yield f"{path} {flag}", _parameter(option) | {"sets": sets}
        for flag in option.secondary_opts:
            yield f"{path} {flag}", _parameter(option) | {"sets": not sets}
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from commands(f"{path} {name}", command.get_command(context, name), context)


def _parameter(parameter):
    info = parameter.to_info_dict()
    kind, variables = info["type"], info["envvar"] or []
    type_name = kind["name"].removesuffix(" range")
    return {
        "type": [_CLICK_TYPES.get(type_name, type_name)],
        "enum": sorted(kind.get("choices", ())),
        "exclusiveMinimum" if kind.get("min_open") else "minimum": kind.get("min"),
        "exclusiveMaximum" if kind.get("max_open") else "maximum": kind.get("max"),
        "nargs": None if info["nargs"] == 1 else info["nargs"],
        "envvar": [variables] if isinstance(variables, str) else list(variables),
        **{name: info.get(name) for name in ("default", "required", "multiple", "count")},
        **{name: kind.get(name) for name in _CLICK_TYPE_FACTS},
    }


def exit_codes():
    """Found by running the command line: with a wrong option, and with a command that raises each error."""
    runner = CliRunner()
    for name in ("send", "hook"):
        yield f"exit wrong-option:{name}", {"code": runner.invoke(cli, [name, "--no-such-option"]).exit_code}
    for name, error in _errors().items():
        failing = click.Command("fail", callback=mock.Mock(side_effect=error("It failed.")))
        with mock.patch.object(cli, "get_command", return_value=failing):
            code = runner.invoke(cli, ["fail"], catch_exceptions=False).exit_code
        yield f"exit {name}", {"code": code}


# Python

_CLIENTS = ("Client", "AsyncClient", "Operator", "AsyncOperator")
_SPECIAL_METHODS = ("__init__", "__enter__", "__exit__", "__aenter__", "__aexit__")


def _errors():
    exported = {name: getattr(postroom, name) for name in postroom.__all__}
    return {
        name: one for name, one in exported.items() if inspect.isclass(one) and issubclass(one, Exception)
    }


def exports():
    for name in postroom.__all__:
        yield f"python {name}", {}
    yield from fields("python Message", TypeAdapter(postroom.Message).json_schema())
    errors = _errors()
    for name, error in errors.items():
        bases = [
            base for base, one in (errors | {"Exception": Exception}).items() if one in error.__mro__[1:]
        ]
        raised = error("It failed.")
        attributes = [one for one in ("detail", "extra") if hasattr(raised, one)]
        facts = {"bases": sorted(bases), "status": raised.status, "code": raised.code}
        yield f"python {name}", facts | {"attributes": attributes}
    for name in _CLIENTS:
        yield from methods(f"python {name}", getattr(postroom, name))


def methods(path, owner):
    """A class's methods, except those whose docstring starts with "Not public"."""
    for name, method in inspect.getmembers(owner, inspect.isfunction):
        private = name.startswith("_") and name not in _SPECIAL_METHODS
        if not private and not (method.__doc__ or "").startswith("Not public"):
            yield f"{path} {name}", {"awaited": inspect.iscoroutinefunction(method)}
            if name == "__init__" or name not in _SPECIAL_METHODS:
                yield from _signature(f"{path} {name}", method)


def _signature(path, method):
    _self, *parameters = inspect.signature(method, eval_str=True).parameters.values()
    for position, one in enumerate(parameters, 1):
        if one.kind is one.VAR_KEYWORD:
            for keys in get_args(one.annotation):
                for key in get_type_hints(keys):
                    yield f"{path} {key}", {"keyword": True, "required": key in keys.__required_keys__}
        elif one.kind is one.VAR_POSITIONAL:
            yield f"{path} *", {"position": position}
        else:
            facts = {"required": True} if one.default is one.empty else {"default": one.default}
            facts["position"] = None if one.kind is one.KEYWORD_ONLY else position
            yield f"{path} {one.name}", facts | {"keyword": one.kind is not one.POSITIONAL_ONLY}


# Comparison

# The paths of what a program receives. All other paths are of what it gives.
_ANSWER = re.compile(r" answer:|^python Message\b")


def breaks(released, present):
    """A sentence for each thing that could break a program written for `released`."""
    found = []
    for path, old in released.items():
        if path in present:
            new = present[path]
            found += [
                f"{path}: {fact} was {_shown(old, fact)}, and is now {_shown(new, fact)}"
                for fact in sorted(old | new)
                if not _compatible(fact, old, new, answer=bool(_ANSWER.search(path)))
            ]
        # When a thing goes, its parts are not listed too.
        elif _owner(path) in present or _owner(path) not in released:
            found.append(f"{path}: is gone")
    for path, new in present.items():
        if path not in released and _owner(path) in released and new.get("required"):
            found += [] if _ANSWER.search(path) else [f"{path}: is new and required"]
    return found


def _owner(path):
    return path.rpartition(" ")[0]


def _shown(facts, name):
    return json.dumps(facts[name]) if name in facts else "unset"


def _compatible(fact, old_facts, new_facts, *, answer):
    """An input may come to accept more, and an answer to promise more. A fact with no rule must not change."""
    old, new = old_facts.get(fact), new_facts.get(fact)
    if fact == "enum":
        # Values may be added, to answers too. No enum means any value.
        return new is None or (answer if old is None else set(old) <= set(new))
    if fact == "default":
        # Python holds that 0 == False.
        same = old == new and isinstance(old, bool) == isinstance(new, bool)
        return same or answer or old_facts.get("required", False)
    if fact in ("media", "envvar", "bases", "attributes"):
        return set(old or ()) <= set(new or ())
    if fact in ("keyword", "position", "multiple", "file_okay", "dir_okay", "allow_dash"):
        return old in (None, new)
    narrow, wide = (new, old) if answer else (old, new)
    if fact in ("required", "needs_token", "case_sensitive", "exists", *_CONSTRAINTS):
        return wide in (None, narrow)
    if fact in ("type", *_LOWER_BOUNDS, *_UPPER_BOUNDS) and None in (narrow, wide):
        return wide is None
    if fact == "type":
        return all(one in wide or (one == "integer" and "number" in wide) for one in narrow)
    if fact in _LOWER_BOUNDS:
        return wide <= narrow
    if fact in _UPPER_BOUNDS:
        return wide >= narrow
    return old == new
