"""What each release made public still works. `python -m tools.surface` pins a new release.

If the first test fails, mend the code: a release's file is never edited.
"""

import json
from typing import TypedDict, Unpack

import click
import pytest

from tests.support import surface

SEND = "http POST /v1/messages"
SENT = f"{SEND} answer:201"
WEBHOOK = "http POST /v1/webhooks body"
COMMAND = "command postroom"


@pytest.fixture(scope="module")
def present():
    return surface.describe()


@pytest.fixture(scope="module")
def released():
    return surface.loads((surface.RELEASES / "0.1.0.txt").read_text())


@pytest.mark.parametrize("file", sorted(surface.RELEASES.glob("*.txt")), ids=lambda file: file.stem)
def test_nothing_released_has_gone_or_changed_its_meaning(file, present):
    if found := surface.breaks(surface.loads(file.read_text()), present):
        pytest.fail("\n".join([f"These break programs written for {file.stem}:", *found]), pytrace=False)


def test_the_present_surface_can_be_pinned(present):
    assert surface.loads(surface.dumps(present)) == present


@pytest.mark.parametrize(
    "path",
    [
        SEND,
        SENT,
        f"{SEND} body thread",
        f"{SEND} answer:4XX code",
        "http GET /v1/messages query:from",
        "http GET /v1/messages answer:200 messages [] task assignee",
        "tool add_message",
        "tool get_context topic",
        f"{COMMAND} hook",
        f"{COMMAND} agent add",
        f"{COMMAND} send --no-wake",
        f"{COMMAND} send #3",
        "exit Unconfirmed",
        "settings POSTROOM_LOOP_LIMIT",
        "python AsyncOperator",
        "python TryLater",
        "python Client ask",
        "python Client messages sender",
        "python Message from",
    ],
)
def test_a_removal_is_named_once(released, path):
    left = {other: facts for other, facts in released.items() if not f"{other} ".startswith(f"{path} ")}
    assert surface.breaks(released, left) == [f"{path}: is gone"]


def changed(released, path, **facts):
    assert any(released[path].get(name) is not value for name, value in facts.items())
    return released | surface.collect((path, released[path] | facts))


@pytest.mark.parametrize(
    ("path", "fact", "value"),
    [
        (SEND, "operationId", "post_message"),
        ("http GET /healthz", "needs_token", True),
        (f"{SEND} body thread", "type", ["string"]),
        (f"{SEND} body thread", "required", True),
        (f"{SEND} body thread", "enum", ["main"]),
        (f"{SEND} body thread", "pattern", "^[a-z]+$"),
        (f"{SEND} body thread", "maxLength", 10),
        (f"{SEND} body kind", "default", "task"),
        (f"{SEND} body kind", "enum", ["note"]),
        (f"{WEBHOOK} window_seconds", "type", ["integer"]),
        (f"{WEBHOOK} window_seconds", "maximum", 60),
        (f"{SENT} id", "type", ["null", "string"]),
        (f"{SENT} id", "type", None),
        (f"{SENT} id", "required", False),
        (f"{SENT} stages *", "enum", ["done"]),
        ("http GET /v1/events answer:200", "media", ["application/json"]),
        ("tool get_message", "read_only", False),
        ("tool add_message", "read_only", True),
        ("tool add_message to", "type", ["string"]),
        (f"{COMMAND} wait --timeout", "default", 60),
        (f"{COMMAND} wait --timeout", "minimum", 1),
        (f"{COMMAND} hook --client", "enum", ["claude"]),
        (f"{COMMAND} hook --client", "case_sensitive", True),
        (f"{COMMAND} send --ticket", "multiple", False),
        (f"{COMMAND} send --wake", "default", False),
        (f"{COMMAND} send #1", "name", "SUBJECT"),
        (f"{COMMAND} send #3", "required", True),
        (f"{COMMAND} search #1", "nargs", None),
        (f"{COMMAND} search #1", "followers", 1),
        ("exit Conflict", "code", 1),
        ("exit wrong-option:hook", "code", 2),
        ("settings POSTROOM_MAX_PAGE", "default", 100),
        ("settings POSTROOM_MIN_REPLICAS", "default", False),
        ("settings POSTROOM_MAX_BODY_BYTES", "minimum", 1024),
        ("python Client send subject", "position", 3),
        ("python Client send subject", "position", None),
        ("python Client send subject", "keyword", False),
        ("python Client ask timeout", "default", 30),
        ("python AsyncClient send", "awaited", False),
        ("python Unconfirmed", "bases", ["Exception", "PostroomError"]),
        ("python NotAllowed", "status", 401),
        ("python NotFound", "code", "missing"),
        ("python Message subject", "required", False),
    ],
)
def test_a_change_of_meaning_is_named(released, path, fact, value):
    [found] = surface.breaks(released, changed(released, path, **{fact: value}))
    assert found.startswith(f"{path}: {fact} was ")


def test_a_change_is_shown_with_both_values(released):
    assert surface.breaks(released, changed(released, "exit Conflict", code=1)) == [
        "exit Conflict: code was 5, and is now 1"
    ]


@pytest.mark.parametrize(
    ("path", "facts"),
    [
        (f"{SEND} body kind", {"enum": ["answer", "note", "poll", "question", "task"]}),
        (f"{SEND} body body", {"type": ["null", "string"]}),
        (f"{WEBHOOK} window_seconds", {"minimum": None, "maximum": 7200}),
        (f"{SENT} status", {"enum": ["queued", "sent"]}),
        ("tool get_message id", {"required": False}),
        (f"{COMMAND} send #2", {"required": False, "default": ""}),
        (f"{COMMAND} send --thread", {"envvar": ["POSTROOM_THREAD"]}),
        ("settings POSTROOM_MAX_PAGE", {"minimum": 0}),
        ("python Client send kind", {"position": 4}),
        ("python Unanswered", {"bases": ["Exception", "PostroomError", "TryLater"]}),
        ("python Message body", {"required": True}),
        ("python Message state", {"type": ["string"]}),
    ],
)
def test_accepting_or_promising_more_passes(released, path, facts):
    assert surface.breaks(released, changed(released, path, **facts)) == []


@pytest.mark.parametrize(
    "owner",
    [SEND, f"{SEND} body", "tool list_agents", f"{COMMAND} send", "settings", "python Client send"],
)
def test_a_new_input_passes_unless_it_is_required(released, owner):
    path = f"{owner} colour"
    assert surface.breaks(released, released | {path: {}}) == []
    assert surface.breaks(released, released | {path: {"required": True}}) == [f"{path}: is new and required"]


@pytest.mark.parametrize(
    "path",
    ["http PUT /v1/drafts", f"{SEND} body poll", "tool pin", f"{COMMAND} pin", "python Client pin"],
)
def test_a_new_thing_may_have_required_inputs(released, path):
    assert surface.breaks(released, released | {path: {}, f"{path} id": {"required": True}}) == []


@pytest.mark.parametrize("path", [f"{SENT} colour", "python Message colour"])
def test_an_answer_may_gain_a_field_that_is_always_there(released, path):
    assert surface.breaks(released, released | {path: {"required": True}}) == []


def test_the_names_of_models_and_the_wording_are_not_pinned():
    def reworded(part):
        wording = {
            key: "Other" for key in ("title", "description", "summary") if isinstance(part.get(key), str)
        }
        return part | wording | ({"tags": ["other"]} if "operationId" in part else {})

    document = surface.openapi_document()
    other = json.loads(json.dumps(document).replace("/schemas/", "/schemas/New"), object_hook=reworded)
    models = other["components"]["schemas"]
    other["components"]["schemas"] = {f"New{name}": model for name, model in models.items()}
    assert surface.collect(*surface.routes(other)) == surface.collect(*surface.routes(document))


def test_a_command_is_described_by_what_its_user_types():
    def described(*parameters):
        group = click.Group(commands=[click.Command("copy", params=list(parameters), hidden=True)])
        return surface.collect(*surface.commands("command", group))

    source, target = click.Argument(["source"]), click.Argument(["target"])
    old = described(source, target, click.Option(["-n", "--limit"], envvar="LIMIT"))
    renamed = click.Option(["-n", "--limit", "--most", "most"], envvar="LIMIT", help="Other words.")
    assert surface.breaks(old, described(source, target, renamed)) == []
    assert surface.breaks(old, described(target, source, click.Option(["--limit"]))) == [
        'command copy #1: name was "SOURCE", and is now "TARGET"',
        'command copy #2: name was "TARGET", and is now "SOURCE"',
        "command copy -n: is gone",
        'command copy --limit: envvar was ["LIMIT"], and is now unset',
    ]


def test_a_method_is_described_by_how_it_can_be_called():
    class Filters(TypedDict, total=False):
        thread: str

    class Old:
        def page(self, box, limit=10, **filters: Unpack[Filters]): ...

        def dump(self):
            """Not public: it may go."""

    class Wider:
        def page(self, box, limit=10, cursor=None, *, thread=None): ...

    class Broken:
        def page(self, box, cursor=None, limit=10): ...

    old, wider, broken = (surface.collect(*surface.methods("python", one)) for one in (Old, Wider, Broken))
    assert surface.breaks(old, wider) == []
    assert surface.breaks(old, broken) == [
        "python page limit: position was 2, and is now 3",
        "python page thread: is gone",
    ]
