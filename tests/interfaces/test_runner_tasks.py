"""`postroom run` on tasks: each has one worker, and each ends."""

import signal
import sys
from urllib.parse import urlsplit

from tests.support.lossy import LossyLink
from tests.support.runners import answer, dies, ended, gate
from tests.support.stack import alive, eventually


def give(sender, agent, script, **fields):
    return sender.send(agent, body=script, kind="task", **fields)


def moves(task):
    return [move["move"] for move in task["history"]]


def test_task_gets_its_prerequisites_results_and_no_notice_is_a_job(api, run, tmp_path):
    lead, coder = api.agents("lead", "coder")
    first = lead.send(coder, "Build", kind="task")
    second = lead.send(coder, "Test", kind="task", depends_on=[first["id"]])
    runner = run(coder, command=("sh", "-c", 'echo run >> runs; cat; echo "made $POSTROOM_MESSAGE_ID"'))
    result = ended(lead, second)["result"]
    assert "Subject: Test" in result and f"made {first['id']}" in result
    runner.says(f"Task {second['seq']}: completed")
    answer(lead, lead.send(coder, kind="question"))
    assert (tmp_path / "runs").read_text() == "run\n" * 3 and coder.ids(state="unread") == []


def test_runners_and_their_jobs_do_each_task_once_and_leave_other_mail(api, run, tmp_path):
    lead, coder, stranger = api.agents("lead", "coder", "stranger")
    left = [lead.send(coder, kind="question"), give(stranger, coder, "true")]
    held = [give(lead, coder, f"echo $$ >> held; {gate('go')}") for _ in range(4)]
    rest = [give(lead, coder, f"echo {n} | tee -a runs; echo odd >&2; exit {n % 2}") for n in range(12)]
    for _ in range(2):
        run(coder, "--tasks", "--jobs", "2", "--from", lead.name)
    eventually(lambda: (path := tmp_path / "held").exists() and len(path.read_text().split()) == 4)
    assert not (tmp_path / "runs").exists()
    (tmp_path / "go").touch()

    done = [ended(lead, task) for task in held + rest]
    assert {task["attempts"] for task in done} == {1}
    assert sorted(map(int, (tmp_path / "runs").read_text().split())) == list(range(12))
    assert [task["state"] for task in done[4:]] == ["completed", "failed"] * 6
    assert done[4]["result"] == "0\n" and done[5]["result"].endswith("code 1. Its standard error:\n\nodd\n")
    assert [coder.standing(message) for message in left] == [("unread", "new")] * 2


def test_killed_runner_takes_its_command_along_and_another_of_its_name_finishes_the_task(
    timed, run, tmp_path
):
    lead, coder = timed.agents("lead", "coder")
    task = give(
        lead,
        coder,
        f"[ $POSTROOM_ATTEMPT = 2 ] && exit 0; trap '' TERM; sleep 600 & echo $! > left; {gate('go')}",
    )
    doomed = run(coder, "--tasks", "--lease", "2")
    pids = [doomed.pid_in("go.pid"), doomed.pid_in("left")]
    run(coder, "--tasks").says("Running as")
    doomed.kill()
    for pid in pids:
        dies(pid)
    eventually(lambda: timed.run_deadlines() or "lapsed" in moves(lead.get(task)["task"]))
    assert moves(ended(lead, task)) == ["claimed", "lapsed", "claimed", "completed"]


def test_cancel_or_taking_back_ends_the_command_and_ctrl_c_releases_the_task(api, run):
    lead, coder, other = api.agents("lead", "coder", "other")
    runner = run(coder)
    for name, move in (("canceled", {}), ("submitted", {"to": [other.name]})):
        task = give(lead, coder, gate(name))
        pid = runner.pid_in(f"{name}.pid")
        lead.move(task, name, **move)
        dies(pid)
        runner.says(f"Task {task['seq']}: ended")
        assert lead.get(task)["task"]["state"] == name

    # Its exit with 0 is no result.
    task = give(lead, coder, f"trap 'exit 0' TERM; {gate('last')}")
    pid = runner.pid_in("last.pid")
    runner.signal(signal.SIGINT)
    assert runner.exit_code() == 0 and not alive(pid) and runner.log.count(": started") == 3
    assert moves(lead.get(task)["task"]) == ["claimed", "released"]
    (runner.folder / "last").touch()
    run(coder, "--once")
    assert ended(lead, task)["state"] == "completed"


def test_command_that_completes_its_own_task_runs_to_its_end(api, run, tmp_path):
    lead, coder = api.agents("lead", "coder")
    complete = f'{sys.executable} -m postroom task "$POSTROOM_MESSAGE_ID" completed --note Mine'
    task = give(lead, coder, f"{complete}; sleep 1.5; touch tidied; exit 1")
    assert run(coder, "--tasks", "--once").exit_code() == 0
    assert ended(lead, task)["result"] == "Mine" and (tmp_path / "tidied").exists()


def test_command_that_cannot_start_fails_no_task(api, run, tmp_path):
    lead, coder = api.agents("lead", "coder")
    task, script = give(lead, coder, ""), tmp_path / "script"
    script.write_text("#!/no/such/shell\n")
    script.chmod(0o700)
    runner = run(coder, "--tasks", command=[script])
    assert runner.exit_code() == 1 and f"Cannot start {script}" in runner.log
    assert moves(lead.get(task)["task"]) == ["claimed", "released"]


def test_results_outlive_a_restart_of_postroom_and_a_lost_reply(quick, run, tmp_path):
    lead, coder = quick.agents("lead", "coder")
    task = give(lead, coder, f"{gate('go')} echo built")
    question = lead.send(coder, body=f"{gate('on')} echo yes", kind="question")
    losing = []
    with LossyLink(urlsplit(quick.url).port, lambda: bool(losing)) as link:
        runner = run(coder, "--jobs", "2", "--lease", "3", url=f"http://127.0.0.1:{link.port}")
        pids = [runner.pid_in("go.pid"), runner.pid_in("on.pid")]
        quick.process.kill()
        quick.journal.kill()
        runner.says("Waiting for Postroom")
        assert all(map(alive, pids))
        (tmp_path / "go").touch()
        dies(pids[0])
        # From here the server acts on each request, and the runner hears of none.
        losing.append(True)
        quick.journal.start()
        quick.process.start()
        eventually(quick.ready)
        assert ended(lead, task)["result"] == "built\n"
        eventually(lambda: link.lost)
        (tmp_path / "on").touch()
        losing.clear()
        runner.says(f"Task {task['seq']}: completed").says(f"Question {question['seq']}: answered")
    assert moves(lead.get(task)["task"]) == ["claimed", "completed"]
    assert [reply["body"] for reply in lead.wait(in_reply_to=question["id"])] == ["yes\n"]


def test_stale_work_is_counted_and_left_until_the_runner_is_told_to_resume_it(api, run):
    lead, coder = api.agents("lead", "coder")
    coder.attach(session_key="earlier")
    waiting, held = give(lead, coder, "true"), give(lead, coder, "true")
    question = lead.send(coder, body="echo yes", kind="question")
    coder.move(held, "working")
    fresh = give(lead, coder, "true")
    runner = run(coder, "--once")
    assert runner.exit_code() == 0 and "Stale work left alone: 3." in runner.log
    assert ended(lead, fresh) and {coder.standing(one)[1] for one in (waiting, held, question)} == {"stale"}

    run(coder, "--resume-stale").says("Resumed stale work: 3.")
    assert answer(lead, question) == "yes\n"
    assert ended(lead, waiting)["state"] == ended(lead, held)["state"] == "completed"


def test_results_are_delivered_though_another_session_has_made_their_work_stale(api, run, tmp_path):
    lead, coder = api.agents("lead", "coder")
    task = give(lead, coder, f"{gate('go')} echo built")
    question = lead.send(coder, body=f"{gate('on')} echo yes", kind="question")
    runner = run(coder, "--jobs", "2")
    assert runner.pid_in("go.pid") and runner.pid_in("on.pid")
    coder.attach(session_key="another")
    assert coder.standing(task)[1] == coder.standing(question)[1] == "stale"
    for name in ("go", "on"):
        (tmp_path / name).touch()
    assert ended(lead, task)["result"] == "built\n" and answer(lead, question) == "yes\n"


def test_command_that_cannot_do_its_task_neither_completes_it_nor_runs_for_ever(api, run):
    lead, coder = api.agents("lead", "coder")
    move = f'{sys.executable} -P -m postroom task "$POSTROOM_MESSAGE_ID"'
    released = give(lead, coder, f"{move} submitted")
    asking = give(lead, coder, f"{move} input_required --note 'Which one?'")
    silent = give(lead, coder, "echo No credit; exit 1")
    run(coder, "--tasks")
    assert moves(ended(lead, released)) == ["claimed", "released"] * 3 + ["claimed", "abandoned"]
    asked = ended(lead, asking)
    assert asked["state"] == "failed" and "Which one?" in asked["result"]
    assert ended(lead, silent)["result"].endswith("Its standard output:\n\nNo credit\n")
