"""Checks of leases: a claim lapses only after a whole lease of silence, and a lapsed one stays lost."""

from tests.chaos.changes import grouped
from tests.chaos.history import SLACK_SECONDS
from tests.chaos.ledger import Ledger

_MOST_LAPSES = 3


def lapses(history, outcome):
    calls = grouped((call for call in history.calls if call.accepted), lambda call: call.agent)
    for task in Ledger.of(outcome.journal()).values():
        lapsed = [(attempt, claim) for attempt, claim in enumerate(task.claims, 1) if claim.lapsed]
        for number, (attempt, claim) in enumerate(lapsed, 1):
            if (claim.ended["task"]["state"] == "failed") != (number == _MOST_LAPSES):
                yield "wrong lapse", f"{claim.ended} is lapse {number} of {task}"
            renewals = [call for call in calls[claim.holder] if _renews(call, task, attempt, claim)]
            if reason := _why_early(history, claim, renewals):
                yield "wrong lapse", f"{claim.ended} came {reason}"


def _renews(call, task, attempt, claim):
    if claim.began["task"].get("heartbeats"):
        return call.action == "heartbeat" and (call.target, call.body["attempt"]) == (task.id, attempt)
    return True


def _why_early(history, claim, renewals):
    if not claim.lease_seconds:
        return "with no lease"
    if not (moment := history.moment(claim.ended)):
        return None
    silent_from = moment - claim.lease_seconds + SLACK_SECONDS
    if (history.moment(claim.began) or 0) > silent_from:
        return f"within a lease of {claim.began}"
    for call in renewals:
        if silent_from < call.started and call.ended < moment:
            return f"within a lease of {call}"
    for down, up in history.outages:
        if down < silent_from < up:
            return f"{moment - up:+.1f} s from the end of an outage"
    return None


def late_heartbeats(history, outcome):
    tasks = Ledger.of(outcome.events)
    for call in history.of("heartbeat"):
        claims = tasks[call.target].claims[call.body["attempt"] - 1 :] if call.target in tasks else []
        if call.accepted and claims:
            ended = claims[0].ended and history.moment(claims[0].ended)
            if claims[0].holder != call.agent or (ended and ended + SLACK_SECONDS < call.started):
                yield "two assignees", f"{call} renewed {claims[0]}"
