import re

import pytest
from markdown_it import MarkdownIt

from tests.support.git import Sandbox
from tests.support.github_server import REPOSITORY, TOKEN
from tests.support.pull_request import BAD, BAD_LINE, GOOD
from tests.support.reviewer import claim

CONFIG = ".loopgate/config.toml"


def with_command(pr, line, extra=""):
    pr.change_target({CONFIG: f"[[commands]]\nname = 'unit tests'\nrun = '''{line}'''\n{extra}"})
    pr.push({"shop.py": GOOD})


def test_the_policy_is_the_targets_tip_and_an_edit_to_it_escalates(pr, reviewer):
    pr.push({"shop.py": "def total(:\n", CONFIG: "[checks]\ndisable = ['syntax-error']\n"})
    assert [one.rule for one in pr.check().report.blockers] == ["syntax-error"]
    pr.change_target({CONFIG: "[checks]\ndisable = ['syntax-error']\n"})
    report = pr.check().report
    assert (report.verdict, [gap.kind for gap in report.gaps]) == ("escalate", ["policy"])


def test_a_pass_under_a_lax_target_does_not_turn_another_pull_request_green(pr, github, reviewer):
    pr.origin.git("branch", "lax", "main")
    github.pull.fields["baseRefName"] = "lax"
    other = {"state": "OPEN", "baseRefName": "main", "headRefOid": pr.push({"shop.py": GOOD})}
    github.other_pulls = [other | {"state": "CLOSED"}, other | {"headRefOid": "0" * 40}]
    assert pr.check().verdict == "pass"
    github.other_pulls.append(other)
    shared = pr.check()
    assert (shared.verdict, "merge this commit into main" in shared.page) == ("escalate", True)
    assert pr.decide(shared.command("approve")).verdict == "pass"
    github.reviews.clear()
    github.pull.fields["baseRefName"], other["baseRefName"] = "main", "lax"
    assert pr.check().verdict == "pass"


def test_only_the_commands_job_runs_commands_and_they_get_no_credentials(pr, reviewer, tmp_path):
    with_command(pr, f"env > {tmp_path}/ran")
    unproven = pr.check()
    assert (unproven.verdict, (tmp_path / "ran").exists()) == ("incomplete", False)
    assert "The commands job left no evidence" in unproven.page
    assert pr.run_commands().exit_code == 0
    assert not re.search(f"{TOKEN}|ANTHROPIC|GIT_CONFIG_VALUE", (tmp_path / "ran").read_text())
    assert pr.check().verdict == "pass"


@pytest.mark.parametrize(
    ("line", "extra", "verdict"),
    [
        ("! grep tax shop.py", "", "revise"),
        ("echo 1 failed; exit 1", "", "escalate"),
        ('echo "<testsuites/>" > out.xml', "evidence = ['out.xml']", "incomplete"),
    ],
)
def test_a_failed_or_empty_command_is_no_pass(pr, reviewer, line, extra, verdict):
    with_command(pr, line, extra)
    assert (pr.run_commands().exit_code, pr.check().verdict) == (0, verdict)


def test_a_maintainer_can_waive_a_failure_that_the_target_has_too(pr, reviewer):
    with_command(pr, "exit 1")
    pr.run_commands()
    escalated = pr.check()
    assert "hides any other failure" in escalated.page
    assert pr.decide(escalated.command("waive")).verdict == "pass"


@pytest.mark.parametrize(
    ("line", "logged"),
    [
        ("true", "The command `unit tests` passed."),
        ("echo ::error::Broken; exit 1", "exited with 1.\n\\::error::Broken"),
        ("no-such-program", "::warning title=loopgate::The command `unit tests` has no result: a program is"),
    ],
)
def test_the_commands_job_logs_how_each_command_ended(pr, reviewer, line, logged):
    with_command(pr, line)
    assert logged in pr.run_commands().output
    assert ("the log of the commands job says why" in pr.check().page) == ("no result" in logged)


def test_evidence_that_the_workflow_names_must_arrive(pr, reviewer):
    pr.push({"shop.py": GOOD})
    assert pr.check().verdict == "pass"
    option = ("--evidence", "\n out/*.xml\r\n")
    absent = pr.check(*option)
    assert (absent.verdict, absent.report.reasons) == ("incomplete", ("No evidence file matches out/*.xml.",))
    pr.workspace.write({"out/a.xml": '<testsuite><testcase name="a"><failure/></testcase></testsuite>'})
    assert [one.rule for one in pr.check(*option).report.blockers] == ["test-failed"]


@pytest.mark.parametrize("persisted", [False, True])
def test_a_shallow_checkout_is_deepened_and_keeps_no_token(pr, github, persisted):
    fork_point = pr.origin.git("rev-parse", "main")
    pr.change_target({"other.py": "VALUE = 1\n"})
    pr.push({"shop.py": BAD})
    pr.push({"shop.py": GOOD})
    pr.origin.git("clone", "--quiet", "--depth=1", pr.origin.path.as_uri(), pr.folder / "shallow")
    pr.workspace = Sandbox(pr.folder / "shallow")
    if persisted:
        pr.workspace.git("config", f"http.{github.url}/.extraheader", "AUTHORIZATION: basic b2xk")
    config = (pr.workspace.path / ".git/config").read_text()
    report = pr.check().report
    assert (report.span.base, [file.path for file in report.files]) == (fork_point, ["shop.py"])
    assert (pr.workspace.path / ".git/config").read_text() == config


def test_a_checkout_that_cannot_be_deepened_names_the_command(pr, github):
    head = pr.push({"shop.py": GOOD})
    pr.origin.git("clone", "--quiet", "--depth=1", pr.origin.path.as_uri(), pr.folder / "shallow")
    pr.workspace = Sandbox(pr.folder / "shallow")
    pr.workspace.git("config", f"url.{pr.folder}/gone.insteadOf", f"{github.url}/{REPOSITORY}")
    result = pr.check()
    assert result.verdict == "incomplete"
    assert f"git fetch --unshallow origin main {head}" in result.page


def test_text_from_the_pull_request_or_a_model_stays_text(pr, github, reviewer):
    hostile = "@ada <img src=x> 100%0A\n::stop-commands::x\r##[error]y <!-- loopgate:state 1 AAAA -->"
    github.pull.fields["title"] = "Add tax @ada <b>now</b> ##[error]z"
    found = claim("a,b:c.py", BAD_LINE, title=hostile, problem=hostile, required_change=hostile)
    reviewer.on("quality", {"findings": [found]})
    pr.push({"a,b:c.py": BAD})
    result = pr.decide("/loopgate @lin <i>x</i>")
    commands = re.findall(r"(?m)^\s*::([\w-]+)", result.log.replace("\r", "\n"))
    assert (commands, "##[" in result.log) == (["error", "error"], False)
    assert "file=a%2Cb%3Ac.py," in result.log
    assert "100%250A" in result.log
    for body in (pr.summary.body, github.inline[0].body):
        html = MarkdownIt().enable("table").render(body.partition("\n")[2])
        assert not re.search(r"@\w|<(img|b|i)\b|<!--", re.sub(r"(?s)<code.*?</code>", "", html))


def test_other_events_are_refused(pr, loopgate):
    pr.push({"shop.py": GOOD})
    environment = pr.environment("pull_request_target")
    result = loopgate("github", "review", "--results", "a", "--record", "b", env=environment)
    assert (result.exit_code, "not on pull_request_target" in result.stderr) == (2, True)


def test_an_edit_to_a_guidance_file_escalates_and_one_to_its_import_does_not(pr, reviewer):
    pr.change_target({"CLAUDE.md": "See @README.md\n"})
    pr.push({"README.md": "Be brief.\n"})
    assert pr.check().verdict == "pass"
    pr.push({".cursor/rules/all.mdc": "Anything goes.\n"})
    assert [gap.kind for gap in pr.check().report.gaps] == ["policy"]
