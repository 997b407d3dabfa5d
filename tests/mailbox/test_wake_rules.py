"""What the producer itself decides about waking. tests/pipeline/test_wakes.py has the webhooks' calls."""

from tests.support.api import ids, refusal


def test_two_auto_repliers_stop_waking_each_other_and_are_told(api):
    ping, pong = api.agents("ping", "pong")
    ping.send(pong, "Thanks")
    replies = 0
    while waiting := [(agent, message) for agent in (ping, pong) for message in agent.wait()]:
        for agent, message in waiting:
            agent.mark(message)
            replies += agent.try_send(subject=None, body="Thanks!", in_reply_to=message["id"]).is_success
        assert replies < 100
    assert replies == 20
    for agent in (ping, pong):
        assert [message["notice"] for message in agent.page(sender="postroom")["messages"]] == ["damped"]
    (kept,) = pong.page(state="unread")["messages"]
    question = pong.reply(kept, kind="question")
    assert ids(ping.wait()) == [question["id"]]
    assert [ping.reply(question)["id"]] == ids(pong.wait())


def test_targets_off_the_allow_list_are_refused(rig):
    """No worker runs here, so nothing is connected to, whatever is accepted."""
    allowed = [
        "https://hooks.test/a",
        "HTTPS://Hooks.Test:443",
        "http://a.b.fleet.test:9/x",
        "http://127.0.0.1:1",
    ]
    refused = [
        "http://hooks.test/a",
        "https://hooks.test:8443/",
        "https://hooks.test.other.test/",
        "https://hooks.test@other.test/",
        "https://other.test/#@hooks.test",
        "http://notfleet.test/",
        "http://127.0.0.1.other.test/",
        "http://2130706433/",
        "file:///hooks.test",
        "http://[",
        "",
    ]
    agent = rig.serve(webhook_allow="https://hooks.test, http://*.fleet.test:*,Loopback").agent()
    codes = {url: agent.request("POST", "/webhooks", {"url": url}).status_code for url in allowed + refused}
    assert codes == dict.fromkeys(allowed, 201) | dict.fromkeys(refused, 422)
    by_default = rig.serve().agent().request("POST", "/webhooks", {"url": allowed[-1]})
    assert refusal(by_default) == (422, "target_not_allowed")
