"""What blocks under a policy, and what an author may silence alone."""

import json

import pytest

from loopgate.checks.registry import CHECKS
from loopgate.domain.proof import PROOF_RULES
from loopgate.plans.checks import PLAN_CHECKS
from loopgate.policy.catalogue import SCRIPTED_RULES
from tests.support.reviewer import cite, requirement

CONFIG = ".loopgate/config.toml"
FAILING = '[[commands]]\nname = "tests"\nrun = "exit 1"\n'


def test_advice_that_never_blocks_does_not_stop_the_commands(sandbox, review):
    sandbox.commit({CONFIG: f'block_on = "minor"\n{FAILING}', "a.py": "# old\nx = 1\n"})
    sandbox.commit({"a.py": "# new\nx = 1\n"})
    report = review("HEAD~1", "--checks-only")
    assert (report.verdict, [gap.kind for gap in report.gaps]) == ("escalate", ["fails_at_base"])


@pytest.mark.parametrize("block_on", ["important", "minor"])
def test_a_command_that_is_not_required_only_advises(sandbox, review, block_on):
    sandbox.commit({CONFIG: f'block_on = "{block_on}"\n{FAILING}required = false\n'})
    sandbox.commit({"a.py": "x = 1\n"})
    report = review("HEAD~1", "--checks-only")
    assert (report.verdict, [one.rule for one in report.findings]) == ("pass", ["command-failed"])


def test_the_catalogue_has_the_rules_of_every_check():
    reported = {rule for check in (*CHECKS, *PLAN_CHECKS) for rule in check.rules}
    assert reported | set(PROOF_RULES) == SCRIPTED_RULES.keys()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('disable = ["Secrets"]', "names the unknown rule `Secrets`. Did you mean `secret`?"),
        ('allow = [{rule = "quality/correctness", paths = ["a"], reason = "b"}]', "only for scripted rules"),
        ('allow = [{rule = "compliance/missing", paths = ["a"], reason = "b"}]', "only for scripted rules"),
    ],
)
def test_a_rule_that_cannot_be_acted_on_is_refused_in_its_own_file(sandbox, loopgate, setting, message):
    sandbox.commit()
    sandbox.commit({"other.toml": f"[checks]\n{setting}\n"})
    result = loopgate("review", "HEAD~1", "--config", "other.toml")
    assert result.exit_code == 2
    assert "other.toml: `checks." in result.output
    assert message in result.output


def test_every_rule_that_a_reviewer_reports_can_be_disabled(sandbox, review, reviewer):
    sandbox.commit({CONFIG: 'checks.disable = ["compliance/missing"]'})
    sandbox.commit({"a.py": "x = 1\n"})
    entry = requirement("R1", "Add y", [cite("", "y = ", "search")], "missing")
    reviewer.on("compliance", {"requirements": [entry]})
    report = review("HEAD~1", "--task", "Add y")
    assert (report.verdict, [one.severity for one in report.findings]) == ("pass", ["minor"])


def test_only_a_person_silences_a_required_command(sandbox, review):
    sandbox.commit({CONFIG: FAILING})
    sandbox.commit({"a.py": "x = 1\n"}, "Add x\n\nLoopgate-Allow: command-failed * flaky")
    report = review("HEAD~1", "--checks-only")
    assert (report.verdict, [gap.kind for gap in report.gaps]) == ("escalate", ["marker"])


def test_only_a_person_silences_a_failing_test(sandbox, review):
    sandbox.commit()
    sandbox.commit({"a.py": "x = 1\n"}, "Add x\n\nLoopgate-Allow: test-failed * flaky")
    sandbox.write({"r.xml": '<testsuite><testcase name="a"><failure/></testcase></testsuite>'})
    assert review("HEAD~1", "--checks-only", "--evidence", "r.xml").verdict == "escalate"


def test_an_author_may_explain_what_a_check_only_guesses(sandbox, review):
    sandbox.commit()
    sandbox.commit({"a.py": "def f(:\n"}, "Add a sample\n\nLoopgate-Allow: syntax-error a.py on purpose")
    assert review("HEAD~1", "--checks-only").verdict == "pass"


@pytest.mark.parametrize(("link", "target"), [(CONFIG, "../gate/config.toml"), (".loopgate", "gate")])
def test_settings_behind_a_link_are_never_ignored(sandbox, review, link, target):
    sandbox.commit({"gate/config.toml": FAILING})
    (sandbox.path / link).parent.mkdir(exist_ok=True)
    (sandbox.path / link).symlink_to(target)
    sandbox.commit()
    assert [one.rule for one in review("HEAD~1", "--checks-only").blockers] == ["broken-policy"]
    sandbox.commit({"a.py": "x = 1\n"})
    report = review("HEAD~1", "--checks-only")
    assert (report.verdict, "is a symbolic link" in report.gaps[0].description) == ("escalate", True)


def test_advice_reaches_a_review_in_another_job(sandbox, loopgate, review):
    place = {"physicalLocation": {"artifactLocation": {"uri": "a b.py"}, "region": {"startLine": 1}}}
    result = {"level": "warning", "message": {"text": "Unused."}, "locations": [place]}
    log = json.dumps({"version": "2.1.0", "runs": [{"results": [result]}]})
    command = '[[commands]]\nname = "lint"\nrun = "cp log out.sarif"\nevidence = ["out.sarif"]\n'
    sandbox.commit({CONFIG: command, "log": log})
    sandbox.commit({"a b.py": "x = 1\n"})
    assert loopgate("commands", "HEAD~1", "--results", "results").exit_code == 0
    report = review("HEAD~1", "--checks-only", "--results", "results")
    assert (report.verdict, [(one.path, one.severity) for one in report.findings]) == (
        "pass",
        [("a b.py", "minor")],
    )


def test_a_gap_in_a_grammar_blocks_under_no_setting(sandbox, review):
    sandbox.commit({CONFIG: 'block_on = "minor"'})
    sandbox.commit({"a.tsx": 'const a = <a href="/s?a=1&b=2">Read<br />more</a>;\n'})
    assert review("HEAD~1", "--checks-only").verdict == "pass"


def test_a_team_can_make_an_advisory_check_block(sandbox, review):
    sandbox.commit({".loopgate/config.toml": '[checks]\nblock = ["comment-only"]\n', "a.py": "a = 1\n"})
    sandbox.commit({"a.py": "a = 1  # one\n"})
    (finding,) = review("HEAD~1", "--checks-only").blockers
    assert (finding.rule, finding.note) == ("comment-only", "It blocks because checks.block lists it.")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[checks]\nblock = ["untested-hunks"]', "Did you mean `untested-hunk`?"),
        ('[checks]\nblock = ["quality/tests"]', "is a reviewer's"),
        ('[[commands]]\nname = "t"\nrun = "true"\ncwd = "../other"', "not a folder inside the repository"),
        ('[[commands]]\nname = "t"\nrun = "true"\nprove = "pytest {files}"', "it needs {junit}"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(sandbox, loopgate, config, message):
    sandbox.commit({"a.txt": "a\n"})
    sandbox.write({"try.toml": config})
    result = loopgate("review", "HEAD~1", "--checks-only", "--config", "try.toml")
    assert (result.exit_code, message in " ".join(result.stderr.split())) == (2, True)
