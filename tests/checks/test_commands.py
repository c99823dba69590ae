import json
import subprocess
from dataclasses import replace

import pytest

from loopgate.checks.commands.results_file import command_results
from loopgate.checks.registry import run_checks
from loopgate.domain.task import Task
from tests.support.checking import after, checked, github_token, of_rule, review_of
from tests.support.proving import command


def output(results):
    return of_rule(results, "command-failed")[0].evidence[0].quote


@pytest.fixture
def project(sandbox):
    sandbox.commit({".gitignore": "node_modules/\nbuild/\n.env\n"})
    sandbox.commit({"a.txt": "reviewed\n"})
    return sandbox


def test_a_failure_blocks_with_masked_and_bounded_output(project, monkeypatch):
    monkeypatch.setenv("LEAKED", github_token())
    results = checked(project, config=command("seq 200000; echo $LEAKED >&2; exit 3"))
    assert results.findings[0].blocks
    assert not results.repeatable
    assert output(results).endswith("200000\n[redacted]")
    assert output(results).count("\n") == 39


def test_a_pass_is_a_fact_and_an_optional_failure_is_advice(project):
    config = (
        command("true") + command("false", "lint", required=False) + command("false", "docs", paths=["*.md"])
    )
    results = checked(project, config=config)
    assert [finding.severity for finding in results.findings] == ["important"]
    assert results.facts == ("The command `tests` (`true`) passed.", "The command `lint` (`false`) failed.")


def test_a_dirty_checkout_is_neither_used_nor_altered(project):
    project.write({"a.txt": "dirty\n", "node_modules/dep/x": "dep\n", "build/out": "old\n", ".env": "env\n"})
    project.git("tag", "v1")
    run = "cat a.txt node_modules/dep/x .env; git describe --tags; rm -r a.txt node_modules/*; false"
    assert output(checked(project, config=command(run))).split("\n")[:4] == ["reviewed", "dep", "env", "v1"]
    assert (project.path / "a.txt").read_text() == "dirty\n"
    assert (project.path / "node_modules/dep/x").exists()
    assert project.git("status", "--short") == "M a.txt"


def test_a_clean_checkout_is_not_rewritten_and_later_edits_are_not_tested(project):
    project.write({"build/out": "built\n"})
    run = f"echo edited > {project.path}/b.txt; ls *.txt; echo fixed | tee a.txt > build/out; false"
    assert output(checked(project, config=command(run, borrow=["build/"]))) == "a.txt"
    assert [(project.path / name).read_text() for name in ("a.txt", "build/out")] == ["reviewed\n", "built\n"]


def test_cargo_builds_are_kept_between_runs_and_apart_from_the_users(project):
    project.commit({"Cargo.toml": "", ".gitignore": "target/\n"})
    project.write({"target/debug/log": "user\n"})
    config = command("echo run >> target/debug/log; cat target/debug/log; false", required=False)
    assert [output(checked(project, config=config)) for _ in range(2)] == ["run", "run\nrun"]
    assert (project.path / "target/debug/log").read_text() == "user\n"


def test_a_dependency_beside_the_checkout_is_found(project):
    project.write({"../library/lib.txt": "library\n"})
    assert output(checked(project, config=command("cat ../library/lib.txt; false"))) == "library"


def test_a_submodule_is_checked_out_too(project, tmp_path):
    library = type(project)(tmp_path / "library")
    library.commit({"lib.txt": "library\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "lib")
    project.commit()
    assert output(checked(project, config=command("cat lib/lib.txt; false"))) == "library"


def test_commands_see_no_credentials_and_no_git_dir(project, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GITHUB_TOKEN", "GH_TOKEN", "KEPT"):
        monkeypatch.setenv(name, "lent")
    monkeypatch.setenv("GIT_DIR", str(project.path / ".git"))
    results = checked(project, config=command("env | grep -e =lent -e ^GIT_DIR; git tag stray; false"))
    assert output(results) == "KEPT=lent"
    assert project.git("tag") == ""


def test_the_time_limit_blocks_and_kills_the_whole_group(project):
    results = checked(project, config=command("sleep 60 & echo $!; wait", timeout=0.5))
    assert "was stopped after 0.5 s" in results.findings[0].problem
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", output(results)], capture_output=True, text=True
    ).stdout
    assert state.strip()[:1] in ("", "Z")


@pytest.mark.parametrize(
    ("config", "seconds", "cause"),
    [
        (command("sleep 60"), 0.3, "deadline"),
        (command("no-such-program"), 60, "not installed"),
        (command("true", evidence=["build/old.xml"]), 60, "did not write build/old.xml"),
        (command("echo '<testsuites/>' > r.xml", evidence=["*.xml"]), 60, "0 tests ran"),
    ],
)
def test_no_result_is_unfinished(project, config, seconds, cause):
    project.write({"build/old.xml": "<testsuite><testcase name='a'/></testsuite>"})
    results = checked(project, config=config, seconds=seconds)
    assert not results.findings
    assert cause in results.unfinished[0]


def test_commands_wait_for_cheaper_checks_unless_their_blocks_are_waived(sandbox):
    results = after(sandbox, {}, {"a.py": "def f(:\n"}, config=command("false"))
    assert not of_rule(results, "command-failed")
    assert "did not run" in results.unfinished[0]
    assert of_rule(
        run_checks(review_of(sandbox, config=command("false")), stops=lambda _: False), "command-failed"
    )


def test_a_tasks_commands_run_only_once_it_is_approved(project):
    task = Task("task.md", "Do it", (), commands=("false",))
    assert not checked(project, task=task).findings
    assert of_rule(checked(project, task=replace(task, approved_text="Do it")), "command-failed")


def test_another_job_can_run_the_commands_and_hand_over_evidence(project):
    report = 'echo \'<testsuite><testcase name="a"/><testcase name="b"/></testsuite>\' > r.xml'
    config = command(report, "Unit tests", evidence=["r.xml"]) + command("true", "lint")
    config += command("printf 'no\\1'; false", "build") + command("no-such-program", "types")
    assert len(checked(project, config=config, run_commands=False).unfinished) == 4
    request = review_of(project, config=config).request
    saved = command_results(request.repo, request.span, request.policy, request.host).as_file()
    handed_over = {"config": config, "evidence": {f"in/{saved.name}": saved.data}, "run_commands": False}
    results = checked(project, **handed_over)
    assert [finding.path for finding in results.findings if finding.blocks] == ["build"]
    assert results.facts[0].endswith("passed. r.xml: 2 tests ran, 0 failed, 0 skipped.")
    assert [reason.split("`")[1] for reason in results.unfinished] == ["types"]
    edited = handed_over | {"config": command("make lint", "lint")}
    assert "another `run` line" in checked(project, **edited).unfinished[0]
    project.commit({"b.txt": ""})
    assert "the saved one is of the commit" in checked(project, **handed_over).unfinished[0]


def test_saved_results_hold_no_secret(project, monkeypatch):
    monkeypatch.setenv("LEAKED", github_token())
    case = "<testcase name='$LEAKED'><failure>$LEAKED</failure></testcase>"
    config = command(f'echo "<testsuite>{case}</testsuite>" | tee r.xml; false', evidence=["r.xml"])
    request = review_of(project, config=config).request
    saved = command_results(request.repo, request.span, request.policy, request.host).as_file()
    assert b"[redacted]" in saved.data and github_token().encode() not in saved.data


def test_a_pattern_does_not_claim_another_commands_evidence(project):
    config = command("true") + command("true", "docs", required=False, evidence=["*.xml"])
    config += command("true", "e2e", evidence=["out/*.xml"])
    evidence = {"tests.xml": b"<testsuite><testcase name='a'><failure/></testcase></testsuite>"}
    results = checked(project, config=config, evidence=evidence, run_commands=False)
    assert results.findings[0].blocks
    assert results.unfinished == ("The command `e2e` has no result: give e2e.xml with --evidence.",)


@pytest.mark.parametrize(("status", "failing"), [(0, 0), (1, 1)])
def test_a_test_that_passed_on_a_retry_fails_only_if_its_command_does(project, status, failing):
    attempts = '<testsuite><testcase name="a"><failure/></testcase><testcase name="a"/></testsuite>'
    config = command(f"echo '{attempts}' > r.xml; exit {status}", evidence=["r.xml"])
    assert len(of_rule(checked(project, config=config), "test-failed")) == failing


def test_a_command_runs_in_its_folder_and_knows_the_change(sandbox):
    base = sandbox.commit({"web/old name.txt": "text\n" * 9, "gone.txt": "x\n"})
    sandbox.git("update-ref", "refs/remotes/origin/main", "HEAD")
    head = sandbox.commit({"web/old name.txt": None, "web/new.txt": "text\n" * 9, "gone.txt": None})
    run = 'ls; echo $LOOPGATE_BASE $LOOPGATE_HEAD; cat "$LOOPGATE_CHANGED_FILES"'
    run += "; git rev-list --count origin/main...HEAD; git rev-parse main; false"
    said = output(checked(sandbox, config=command(run, cwd="web")))
    assert said.split("\n") == [
        "new.txt",
        f"{base} {head}",
        "gone.txt",
        "web/new.txt",
        "web/old name.txt",
        "1",
        head,
    ]


def test_a_folder_that_the_commit_lacks_is_named(project):
    (reason,) = checked(project, config=command("true", cwd="web")).unfinished
    assert "the commit has no folder web" in reason


def test_evidence_and_its_paths_start_at_the_commands_folder(sandbox):
    place = {"physicalLocation": {"artifactLocation": {"uri": "a.txt"}, "region": {"startLine": 1}}}
    log = {"runs": [{"results": [{"level": "error", "message": {"text": "Bad"}, "locations": [place]}]}]}
    config = command(f"echo '{json.dumps(log)}' > r.sarif", cwd="web", evidence=["r.sarif"])
    results = after(sandbox, {"b.txt": ""}, {"web/a.txt": "x\n", "a.txt": "x\n"}, config=config)
    assert [finding.path for finding in results.findings if finding.blocks] == ["web/a.txt"]
