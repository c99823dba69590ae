"""When `api_key_command` runs, what it sees, and what is said when it fails."""

import json
import os

import pytest

from loopgate.policy.bundled import bundled
from tests.support.checking import made_up
from tests.support.model_server import Answer, ToolCalls
from tests.support.pushing import BROKEN, Clone
from tests.support.reviewer import claim
from tests.support.user_file import write_user_file

KEY = "hunter2-from-the-vault"


@pytest.fixture
def clone(sandbox):
    clone = Clone(sandbox.path)
    clone.commit({"shop.py": "tax = 0\n"})
    clone.publish()
    clone.branch("tax", {"shop.py": "tax = 1\n"})
    return clone


@pytest.fixture
def key_command(reviewer, monkeypatch, tmp_path):
    """Leaves the user's file as the only way to the reviewer. Gives a function that counts the runs."""
    for name in reviewer.server.environment:
        monkeypatch.delenv(name)
    log = tmp_path / "runs"
    log.touch()

    def set_up(line=f"echo {KEY}"):
        write_user_file(base_url=reviewer.server.url, api_key_command=f"echo >> {log}; {line}")
        return lambda: len(log.read_text())

    return set_up


def keys_sent(reviewer):
    return {request.headers["authorization"].removeprefix("Bearer ") for request in reviewer.server.requests}


def is_stored(clone):
    return any(KEY.encode() in file.read_bytes() for file in clone.path.rglob("*") if file.is_file())


def sent_and_stored(clone, reviewer):
    files = (file for file in (clone.path / ".git/loopgate").rglob("*") if file.is_file())
    stored = (file.read_bytes().decode("latin-1") for file in files)
    return "\n".join([*(request.text for request in reviewer.server.requests), *stored])


def test_it_runs_only_for_a_request_and_once_in_a_process(clone, key_command, reviewer, review):
    runs = key_command()
    assert review("--checks-only").verdict == "pass"
    clone.write({"broken.py": BROKEN})
    assert (review("--worktree").verdict, runs()) == ("revise", 0)
    clone.write({"broken.py": None})
    assert [review().verdict, review("--no-cache").verdict] == ["pass", "pass"]
    assert (runs(), keys_sent(reviewer), is_stored(clone)) == (1, {KEY}, False)


def test_a_replay_needs_no_key(clone, key_command, review, monkeypatch):
    runs = key_command("exit 1")
    with monkeypatch.context() as patch:
        patch.setenv("LOOPGATE_API_KEY", KEY)
        assert review().verdict == "pass"
    assert (review().verdict, runs()) == ("pass", 0)


def test_kept_answers_need_no_key(clone, key_command, review, monkeypatch):
    runs = key_command("exit 1")
    with monkeypatch.context() as patch:
        patch.setenv("LOOPGATE_API_KEY", KEY)
        assert review().verdict == "pass"
    report = review("--keep-going")
    assert (report.verdict, report.replayed, runs()) == ("pass", False, 0)


@pytest.mark.parametrize("in_environment", [False, True])
def test_a_key_in_the_change_is_masked(clone, key_command, reviewer, loopgate, monkeypatch, in_environment):
    key = made_up(40)
    runs = key_command(f"echo {key}")
    if in_environment:
        monkeypatch.setenv("LOOPGATE_API_KEY", key)
    # The checks quote the second line, and shorten it in the middle of the key.
    code = f'connect("{key}")\nbreakpoint(); x = "{"a " * 180}{key}"\n'
    clone.commit({"shop.py": code, f"{key}.txt": "a\n"}, f"Connect with {key}")
    reviewer.on("quality", {"findings": [claim("shop.py", 'connect("[redacted]")')]})
    result = loopgate("review", "--format", "json")
    report = json.loads(result.stdout)
    quotes = [finding["evidence"][0]["quote"] for finding in report["findings"]]
    assert (report["verdict"], report["gaps"], quotes[0]) == ("revise", [], 'connect("[redacted]")')
    assert any(quote.startswith("breakpoint()") for quote in quotes)
    assert key[:10] not in result.output + sent_and_stored(clone, reviewer)
    assert (runs(), reviewer.jobs()) == (int(not in_environment), ["compliance", "quality", "challenge"])


def test_a_key_that_only_a_tool_finds_is_masked(clone, key_command, reviewer, review):
    key = made_up(40, 2)
    key_command(f"echo {key}")
    clone.commit({"notes.txt": f"ask for {key}\n"})
    clone.commit({"shop.py": "tax = 2\n"})
    read = ("read_file", {"path": "notes.txt", "version": "head", "start_line": 1, "end_line": 0})
    reviewer.on("quality", lambda prompt: None if prompt.is_follow_up else ToolCalls([read]))
    assert review("HEAD~1").verdict == "pass"
    assert "ask for [redacted]" in sent_and_stored(clone, reviewer)
    assert key not in sent_and_stored(clone, reviewer)


@pytest.mark.parametrize(("key", "shown"), [(made_up(20, 3), "[redacted]"), ("not-needed", "not-needed")])
def test_the_checks_alone_mask_a_key_in_the_environment(clone, review, monkeypatch, key, shown):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    clone.commit({"shop.py": f'connect("{key}"\n'})
    assert review("--checks-only").blockers[0].evidence[0].quote == f'connect("{shown}"'


def test_a_push_finds_the_key_away_from_the_repository(clone, key_command, reviewer, loopgate, tmp_path):
    runs = key_command(f"{{ pwd -P; cat; echo $GIT_DIR; }} > {tmp_path}/seen; echo {KEY}")
    loopgate("install")
    clone.branch("other")
    # In a linked work tree, Git gives its hooks GIT_DIR.
    clone.git("worktree", "add", "--quiet", tmp_path / "linked", "tax")
    pushed = clone.run("-C", tmp_path / "linked", "push", "origin", "tax", "other")
    assert pushed.returncode == 0, pushed.stdout + pushed.stderr
    assert (runs(), keys_sent(reviewer)) == (1, {KEY})
    assert (tmp_path / "seen").read_text() == f"{write_user_file().parent.resolve()}\n\n"
    assert KEY not in pushed.stdout + pushed.stderr


def test_the_stop_hook_and_the_loop_find_the_key(clone, key_command, reviewer, loopgate):
    key_command()
    event = {"hook_event_name": "Stop", "cwd": str(clone.path), "stop_hook_active": False}
    loopgate("agent-stop", input=json.dumps(event))
    assert keys_sent(reviewer) == {KEY} and reviewer.jobs()
    clone.commit({"shop.py": "tax = 2\n"})
    assert loopgate("loop", "--", "true").exit_code == 0
    assert keys_sent(reviewer) == {KEY}


def test_the_interview_finds_the_key(clone, key_command, reviewer, loopgate):
    key_command()
    reviewer.server.respond = lambda _: Answer(
        {"found": [], "problem": "", "part": "goal", "question": "Why?"}
    )
    assert "Why?" in loopgate("task", "new", "Add tax", input=f"Log in with {KEY}\n").stderr
    assert "Log in with [redacted]" in reviewer.server.requests[-1].text
    assert keys_sent(reviewer) == {KEY}


@pytest.mark.parametrize("in_environment", [False, True])
def test_the_teams_commands_get_no_key(clone, key_command, review, monkeypatch, tmp_path, in_environment):
    key_command()
    if in_environment:
        monkeypatch.setenv("LOOPGATE_API_KEY", KEY)
    config = tmp_path / "policy.toml"
    config.write_text(f'[[commands]]\nname = "env"\nrun = "env > {tmp_path}/seen"\n')
    # The second review starts with the key already fetched.
    assert [review().verdict, review("--config", config).verdict] == ["pass", "pass"]
    seen = (tmp_path / "seen").read_text()
    assert f"HOME={os.environ['HOME']}" in seen and KEY not in seen


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"echo {KEY}; echo {KEY} >&2; exit 3", "exited with status 3"),
        (f"echo {KEY} >&2", "printed nothing"),
        (f"no-such-vault {KEY}", "was not found"),
        (f"echo {KEY}; echo user: me", "more than one line"),
        (f"printf '{KEY}\\377'", "a character that no key has"),
        (f"yes {KEY}", "far more than a key"),
        (f"echo {KEY}; sleep 60", "did not finish within 1 s"),
        ("kill -9 $$", "ended by signal 9"),
    ],
)
def test_a_failure_is_incomplete_and_shows_no_key(
    clone, key_command, reviewer, loopgate, monkeypatch, line, words
):
    monkeypatch.setattr("loopgate.llm.key_command.TIMEOUT_SECONDS", 1)
    runs = key_command(line)
    for _ in range(2):
        result = loopgate("review", "--keep-going", "--format", "json")
        assert result.exit_code == 4 and words in result.stdout and "api_key_command" in result.stdout
        assert KEY not in result.output
    assert (runs(), reviewer.jobs(), is_stored(clone)) == (1, [], False)


def test_an_agent_that_it_leaves_running_holds_nothing_up(clone, key_command, review):
    key_command(f"sleep 600 & echo {KEY}")
    assert review("--timeout", "30").verdict == "pass"


def test_all_the_reviews_of_an_evaluation_share_one_run(clone, key_command, reviewer, loopgate):
    runs = key_command()
    result = loopgate("eval", bundled("rules") / "golden/go-capped-delay", "--repeat", "2")
    assert result.exit_code == 0, result.output
    assert (runs(), keys_sent(reviewer), reviewer.jobs().count("compliance")) == (1, {KEY}, 2)
