"""Start-up refuses a Redis that cannot keep the promises, and says what it needs."""

import pytest
from kombu import pools

from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError, TryLater
from postroom.core.journal.blocking import Journal
from postroom.core.pipeline import broker, processes
from tests.support.rig import free_port


def refusal_of(start, *arguments, **options):
    with pytest.raises(SetupError) as refused:
        start(*arguments, **options)
    return refused.value.detail


def test_redis_without_waitaof_is_refused_untouched(rig):
    journal = rig.journal("--rename-command", "WAITAOF", "")
    producer = rig.postroom("serve", journal=journal, port=free_port())
    assert producer.exit_code() == 1
    assert "them: WAITAOF." in producer.log
    assert journal.client.dbsize() == 0


def test_user_is_told_each_command_that_it_lacks(rig):
    server = rig.journal()

    def user(*rules):
        server.client.execute_command("ACL SETUSER mail reset on >secret ~postroom:* &* +@all", *rules)
        url = server.url.replace("//", "//mail:secret@")
        return Settings(journal_url=url, broker_url=url)

    for rules, lacking in (
        (["-info"], "INFO."),
        (["-xgroup|create", "-zadd"], "XGROUP CREATE, ZADD."),
        (["-@scripting"], "EVAL."),
        (["resetkeys", "~other:*"], "APPEND, DEL, "),
    ):
        assert f"them: {lacking}" in refusal_of(Journal.open, user(*rules), create=True)
    assert "them: HEXPIRE." in refusal_of(processes.check_broker, user("-hexpire"))
    assert "them: HGETALL." in refusal_of(processes.check_broker, user("-hgetall"))
    assert "them: PUBLISH." in refusal_of(processes.check_broker, user("resetchannels"))
    assert server.client.dbsize() == 0
    processes.check_broker(user("-@dangerous", "-@scripting"))
    assert Journal.open(user("-@dangerous", "+info", "+config|get"), create=True).id


def test_cluster_is_refused(rig):
    node = rig.journal("--cluster-enabled", "yes", "--cluster-port", free_port())
    settings = Settings(journal_url=node.url, broker_url=node.url)
    assert "The journal is a node of Redis Cluster" in refusal_of(Journal.open, settings, create=True)
    assert "The broker is a node of Redis Cluster" in refusal_of(processes.check_broker, settings)


def test_certificate_must_verify_unless_the_url_turns_the_check_off(rig):
    server, port, certificate = rig.tls_journal()
    url = f"rediss://127.0.0.1:{port}/0"

    def enqueue(url):
        # kombu would reuse the last pool for this address, whatever its TLS options.
        pools.reset()
        with broker.celery_app(Settings(broker_url=url)) as app:
            broker.enqueue(app, "search", "ticket", queue="search", expires_seconds=1)

    assert "The journal's certificate" in refusal_of(Journal.open, Settings(journal_url=url))
    producer = rig.postroom("serve", journal=server, broker_url=url, port=free_port())
    assert producer.exit_code() == 1
    assert "The broker's certificate does not verify" in producer.log and "ssl_ca_certs" in producer.log
    # A broker that was down at the start is not trusted later either.
    with pytest.raises(TryLater, match="CERTIFICATE_VERIFY_FAILED"):
        enqueue(url)
    assert server.client.dbsize() == 0

    allowed = (f"ssl_ca_certs={certificate}", "ssl_cert_reqs=none", "ssl_cert_reqs=CERT_NONE")
    for option in allowed:
        processes.check_broker(Settings(broker_url=f"{url}?{option}"))
        enqueue(f"{url}?{option}")
    assert server.client.llen("postroom:search") == len(allowed)
