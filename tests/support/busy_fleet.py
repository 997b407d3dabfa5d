"""A night's mail of a fleet that has gone wrong in each way that the console tells of."""

from types import SimpleNamespace

from tests.support.timed import LATER

TRACEBACK = """The run failed in pkg/__init__.py, and in all of src/**/*.py.

Traceback (most recent call last):
  File "src/checkout/payments/RetryPolicy.py", line 41, in <module>
    charge(order, **options)
    ~~~~~~^^^^^^^^^^^^^^^^^^
TimeoutError: the gateway gave no answer"""


def spend_night(api, deadlines, person):
    """Gives the agents and the messages by name. `person` is the name of the human whom the agents ask."""
    roles = ("lead", "coder", "tester", "migration-specialist")
    lead, coder, tester, mover = (api.register(f"{role}@shop") for role in roles)
    writer, reviewer, sleeper, retired = (
        api.register(f"{role}@docs") for role in ("writer", "reviewer", "sleeper", "retired")
    )
    for member in (coder, tester):
        api.operator.add("group:reviewers@shop", member)
    api.operator.ok("POST", f"/agents/{retired.name}/disable")

    def task(to, subject, body="", **fields):
        return lead.send(to, subject, body, kind="task", **fields)

    def held(holder, subject, **fields):
        holder.move(sent := task(holder, subject, **fields), "working")
        return sent

    task(reviewer, "Review the refund flow", "See #4711.")
    reviewer.wait()
    reviewer.attach(stale_after_seconds=0)

    design = held(coder, "Design the retry policy")
    coder.move(
        design, "completed", note="Three tries, with **jitter**. See src/checkout/payments/RetryPolicy.py."
    )
    port = held(
        coder, "Port the payment client", depends_on=[design["id"]], lease_seconds=3600, priority="high"
    )
    fixtures = task("group:reviewers@shop", "Record the gateway's fixtures")
    tests = task(tester, "Test the payment client", depends_on=[port["id"], fixtures["id"]])
    task(writer, "Write the release notes", depends_on=[tests["id"]])
    failed = held(tester, "Run the nightly suite")
    tester.move(failed, "failed", note=TRACEBACK)
    task(coder, "Tag the release", depends_on=[failed["id"]])
    coder.mark(held(coder, "Upgrade the ORM"), "quarantined")
    deadlines.lapse(tester, held(tester, "Bisect the slow query", lease_seconds=300))
    deadlines.fall_silent(mover, held(mover, "Move the orders table to the new schema"))
    task(sleeper, "Rotate the staging keys")
    task(writer, "Post the weekly summary", deliver_at=LATER)

    coder.ok(
        "POST",
        "/reservations",
        {"paths": ["src/checkout/**", "pyproject.toml"], "reason": "Porting", "task": port["id"]},
    )
    assert tester.request("POST", "/reservations", {"paths": ["src/checkout/cart.py"]}).status_code == 409

    files = [coder.upload(b"FAILED test_refund\n" * 200, "nightly.log")["id"]]
    talk = [
        coder.send(
            lead, "Timeouts at the gateway", TRACEBACK, attachments=files, cc=[tester.name], tickets=["#4711"]
        )
    ]
    for number in range(1, 40):
        talk.append(
            (lead, coder)[number % 2 == 0].reply(
                talk[-1],
                f"Try {number}: src/checkout/payments/RetryPolicy.py",
                priority="urgent" if number % 8 == 0 else "normal",
            )
        )
    writer.send(
        reviewer,
        "Is `RetryPolicy` public?",
        "It is in src/checkout/payments/RetryPolicy.py. See #4711.",
        kind="question",
    )
    question = lead.send(
        person,
        "May we drop Python 3.10?",
        "It blocks the **ORM** upgrade:\n\n- CI takes 4 minutes less\n- two users remain",
        kind="question",
    )
    lead.send("*", "Freeze at six", "## Freeze\nNo merges to `main` after **18:00**.", priority="urgent")
    coder.wait(passive=True)
    return SimpleNamespace(lead=lead, coder=coder, tests=tests, talk=talk, question=question, failed=failed)
