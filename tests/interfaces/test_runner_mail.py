"""`postroom run` on questions and notes, and how it handles any command."""

import asyncio
import signal
import sys
from contextlib import AsyncExitStack

import psutil

from tests.support.project import Project
from tests.support.runners import answer, dies, gate
from tests.support.stack import alive, eventually


def ask(sender, agent, script):
    return sender.send(agent, body=script, kind="question")


def test_mail_is_the_commands_input_and_only_a_question_gets_a_reply(api, run, tmp_path):
    lead, coder, stranger = api.agents("lead", "coder", "stranger")
    script = 'tee -a seen; echo "$POSTROOM_MESSAGE_ID $# $POSTROOM_AGENT"; env | grep -c Zo.. || true'
    unwanted = stranger.send(coder, "From a stranger", kind="question")
    note = lead.send(coder, "A note")
    question = lead.send(coder, "Zoë\nKind: note", "$(touch hit); `touch hit` Zoë", kind="question")
    task = lead.send(coder, "A task", kind="task")
    run(coder, "--from", f" @{lead.name.upper()}, me", command=("sh", "-c", script))

    assert answer(lead, question) == (
        f"Id: {question['id']}\nFrom: {lead.name}\nKind: question\nSubject: Zoë Kind: note\n\n"
        f"$(touch hit); `touch hit` Zoë\n{question['id']} 0 {coder.name}\n0\n"
    )
    assert "Subject: A task" in answer(lead, task)
    seen = (tmp_path / "seen").read_text()
    assert "A note" in seen and "stranger" not in seen and not (tmp_path / "hit").exists()
    assert coder.standing(note)[0] == "read" and lead.wait(in_reply_to=note["id"]) == []
    assert coder.standing(unwanted) == ("unread", "new")


def test_any_output_becomes_an_answer_within_the_servers_limit(rig, run):
    api = rig.serve(max_body_bytes=1000, max_request_bytes=3000)
    lead, coder = api.agents("lead", "coder")
    runner = run(coder, "--jobs", "3").says("Running as")
    memory = psutil.Process(runner.popen.pid).memory_info

    def output(script):
        return answer(lead, ask(lead, coder, script))

    assert output("true") == ""
    assert output(r"printf 'a\377b\0c'") == "a\ufffdb\ufffdc"
    assert output("head -c 1000 /dev/zero | tr '\\0' x") == "x" * 1000
    before = memory().rss
    cut = output("yes é | head -c 200000000")
    assert cut.startswith("é\né\n") and cut.endswith("\n[Cut: the command wrote 200000000 bytes.]")
    assert 995 < len(cut.encode()) <= 1000 and memory().rss - before < 100_000_000
    # Each of these is six bytes of JSON.
    assert output(r"head -c 900 /dev/zero | tr '\0' '\1'").endswith("[Cut: the command wrote 900 bytes.]")

    assert output("echo out; echo why >&2; exit 3") == (
        "The command failed with exit code 3. Its standard error:\n\nwhy\n"
    )
    failure = output(r"seq 100000 >&2; printf '\033[2Jlast' >&2; exit 1")
    assert "[Cut: the command wrote" in failure and failure.endswith("100000\n\x1b[2Jlast")
    assert output("kill -9 $$").startswith("The command was ended by signal 9")
    assert "\x1b" not in runner.says("[2Jlast").log


def test_command_that_reads_nothing_and_leaves_its_pipes_held_does_not_hang_the_runner(api, run):
    lead, coder = api.agents("lead", "coder")
    question = ask(lead, coder, "x" * 250_000)
    script = "exec 3<&0; sleep 600 <&3 & echo $! > left; echo done"
    runner = run(coder, "--once", command=("sh", "-c", script))
    assert runner.exit_code() == 0 and answer(lead, question) == "done\n"
    dies(runner.pid_in("left"))


def test_timeout_kills_a_command_that_ignores_sigterm_and_its_other_process_groups(api, run):
    lead, coder = api.agents("lead", "coder")
    detach = f"{sys.executable} -S -c \"import os; os.setsid(); os.execlp(*2 * ['sleep'], '600')\""
    question = ask(lead, coder, f"trap '' TERM; {detach} & echo $! > apart; echo busy >&2; {gate('never')}")
    runner = run(coder, "--timeout", "1s", run_grace_seconds=0.2)
    assert (
        answer(lead, question) == "The command was ended at its timeout of 1 s. Its standard error:\n\nbusy\n"
    )
    dies(runner.pid_in("never.pid"))
    dies(runner.pid_in("apart"))


def test_retraction_ends_the_command_and_its_own_reply_stands(api, run):
    lead, coder = api.agents("lead", "coder")
    runner, first = run(coder), ask(lead, coder, gate("never"))
    pid = runner.pid_in("never.pid")
    lead.retract(first)
    dies(pid)
    second = ask(lead, coder, f'{sys.executable} -m postroom reply "$POSTROOM_MESSAGE_ID" Mine; echo Output')
    runner.says("the output is dropped")
    assert [reply["body"] for reply in lead.wait()] == ["Mine"] == [answer(lead, second)]


def test_runners_of_one_name_share_the_mail_and_a_stopped_ones_is_not_lost(api, run, tmp_path):
    lead, coder = api.agents("lead", "coder")
    first, slow = run(coder), ask(lead, coder, f"echo slow >> runs; {gate('go')} echo late")
    pid = first.pid_in("go.pid")
    second = run(coder, "--jobs", "2")
    assert answer(lead, ask(lead, coder, "echo quick | tee -a runs")) == "quick\n"
    assert (tmp_path / "runs").read_text() == "slow\nquick\n"

    for runner in (second, first):
        runner.signal(signal.SIGTERM)
        assert runner.exit_code() == 0
    assert not alive(pid) and coder.standing(slow) == ("unread", "new")
    (tmp_path / "go").touch()
    run(coder)
    assert answer(lead, slow) == "late\n"


def test_two_runners_do_not_answer_each_others_answers(api, run):
    ann, bob = api.agents("ann", "bob")
    runners = [run(agent, "--once", command=("echo", "Thanks")) for agent in (ann, bob)]
    ann.send(bob, kind="question")
    assert [runner.exit_code() for runner in runners] == [0, 0]
    assert len(ann.ids(box="all")) == 2 and ann.ids(state="unread") == []


def test_bad_orders_are_refused_before_any_work_is_touched(api, cli):
    lead, coder = api.agents("lead", "coder")
    coder.attach(session_key="earlier")
    coder.mark(task := lead.send(coder, kind="task"))
    for arguments, words in (
        (["--", "no-such-program"], "'no-such-program' is not on the PATH"),
        (["--from", lead.name[:-1], "--", "true"], lead.name),
        (["--from", "", "--", "true"], "It is empty"),
        (["--lease", "0.5", "--", "true"], "--lease"),
        (["--timeout", "0", "--", "true"], "--timeout"),
    ):
        done = cli.run("run", *arguments, POSTROOM_TOKEN=coder.token)
        assert done.returncode == 2 and words in done.stderr
    assert coder.standing(task) == ("read", "pending")


def test_commands_hooks_and_tools_are_the_runners_agent_and_leave_its_session_alone(quick, run, tmp_path):
    project, lead = Project(tmp_path, quick), quick.register("lead")
    project.connected("claude", "ada")
    project.cli.ok("agent", "add", "night")
    night = project.agent("night")
    options = {"home": project.home, "token": lead.token}
    runner = run(night, "--as", "night", "--home", project.home, **options)
    job = ask(lead, night, f"{sys.executable} -m postroom attach; env > env; {gate('go')}")
    runner.pid_in("go.pid")
    waiting = ask(lead, night, "echo next")
    night.page()
    lines = (tmp_path / "env").read_text().splitlines()
    env = dict(line.split("=", 1) for line in lines if line.startswith("POSTROOM_"))

    told = project.hook("session-start", **env)["hookSpecificOutput"]["additionalContext"]
    assert f"as night, for {job['id']}" in told and project.hook("stop", **env) is None

    async def attach(env, count=1):
        async with AsyncExitStack() as stack:
            clients = [await stack.enter_async_context(project.proxy(**env)) for _ in range(count)]
            return [await client.call_tool("attach", {"new_session": True}) for client in clients]

    for result in asyncio.run(attach(env, 2)):
        assert (result.structured_content["agent"], result.structured_content["started"]) == ("night", False)
    assert "a `postroom run` that is still running" in str(
        project.hook("session-start", POSTROOM_AGENT="night")
    )
    assert asyncio.run(attach({"POSTROOM_AGENT": "night"}))[0].is_error
    assert night.standing(job) == night.standing(waiting) == ("unread", "new")

    (tmp_path / "go").touch()
    assert "you are night, in the same session" in answer(lead, job) and answer(lead, waiting) == "next\n"
    runner.kill()

    async def start_beside_a_client():
        async with project.proxy(POSTROOM_AGENT="night") as client:
            assert not (await client.call_tool("attach", {})).is_error
            late = run(night, "--as", "night", "--home", project.home, **options)
            assert eventually(late.popen.poll) == 5 and "has this name" in late.log

    asyncio.run(start_beside_a_client())
