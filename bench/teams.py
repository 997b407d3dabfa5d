"""What a send to a group costs, beside one that names the same agents."""

from functools import partial

from bench import load
from bench.report import compare
from tests.support.rig import Rig

_MEMBERS, _ROUND_SENDS = 20, 100


def run(folder):
    with Rig(folder) as rig:
        api = rig.serve(sends_per_minute=10**9)
        lead, *members = api.agents("lead", *["member"] * _MEMBERS)
        group, names = api.group(*members), [member.name for member in members]
        assert lead.send(group)["recipients"] == sorted(names)

        def send_p50(to, kind):
            return load.p50(api.url, [load.send(lead, to, kind=kind) for _ in range(_ROUND_SENDS)])

        for kind in ("note", "task"):
            compare(
                f"A {kind} to a group of {_MEMBERS}, to one to those {_MEMBERS} by name",
                partial(send_p50, group, kind),
                partial(send_p50, names, kind),
                at_most=1.2,
                brief=True,
            )
