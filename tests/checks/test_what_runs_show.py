"""Advice from comparing runs: tests that give two results, and tests that no longer run."""

import pytest

from tests.support.checking import after, of_rule
from tests.support.proving import PROJECT, RUNNER, command
from tests.support.red_main import WITH_EVIDENCE, WITHOUT_EVIDENCE, start

TWO_FILES = PROJECT | {"tests/test_tax.py": "def test_tax():\n    pass\n", "pytest.ini": "\n"}
FILTERED = command(f"{RUNNER} r.xml $(cat pytest.ini tests/chosen.py)", evidence=["r.xml"])


@pytest.fixture
def outage(tmp_path, monkeypatch):
    """Makes a test fail on the branch, and not at the base."""
    (file := tmp_path / "outage").write_text("")
    monkeypatch.setenv("FLAKE", str(file))
    return file


def flaky(config):
    return config.replace("sh test.sh", "test ! -e a.py || export OUTAGE=$FLAKE; sh test.sh")


@pytest.mark.parametrize(
    ("config", "named"), [(WITH_EVIDENCE, "passed now: adds."), (WITHOUT_EVIDENCE, "`tests`")]
)
def test_a_pass_after_a_failure_on_the_same_files_is_advice(sandbox, review, outage, config, named):
    start(sandbox, config=flaky(config))
    sandbox.commit({"a.py": "a = 1\n"})
    outage.write_text("adds timed out\n")
    assert review("--checks-only").verdict == "revise"
    outage.write_text("")
    sandbox.git("commit", "--amend", "--message", "Reworded")
    report = review("--checks-only")
    (advice,) = of_rule(report, "flaky-test")
    assert (report.verdict, named in advice.problem, advice.problem in report.facts) == ("pass", True, True)
    sandbox.commit({"a.py": "a = 2\n"})
    assert review("--checks-only").findings == ()


def test_a_clean_pass_is_not_replayed_after_a_failure(sandbox, review, outage):
    start(sandbox, config=flaky(WITH_EVIDENCE))
    sandbox.commit({"a.py": "a = 1\n"})
    assert review("--checks-only").verdict == "pass"
    outage.write_text("adds timed out\n")
    assert [review("--checks-only", *options).verdict for options in (["--no-cache"], [])] == ["revise"] * 2


@pytest.mark.parametrize("settings", ["pytest.ini", "tests/chosen.py"])
def test_tests_that_a_committed_filter_drops_are_named(sandbox, settings):
    results = after(sandbox, TWO_FILES, {settings: "tests/test_shop.py\n"}, config=FILTERED)
    (advice,) = of_rule(results, "tests-no-longer-run")
    assert advice.problem == "1 test ran at the merge base and did not run now: tests.test_tax.test_tax."
    assert (advice.blocks, advice.problem in results.facts) == (False, True)


def test_the_base_does_not_run_for_an_ordinary_change(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("RUNS", str(tmp_path / "runs"))
    after(
        sandbox, TWO_FILES, {"tests/test_tax.py": "def test_vat():\n    pass\n", "a.py": ""}, config=FILTERED
    )
    assert (tmp_path / "runs").read_text() == "run\n"


@pytest.mark.parametrize(
    ("config", "says_so"), [("", True), (command("true", paths=["web/"]), True), (command("true"), False)]
)
def test_a_pass_says_when_no_tests_ran(sandbox, loopgate, config, says_so):
    start(sandbox, config=config)
    sandbox.commit({"a.py": "a = 1\n"})
    assert ("No tests ran" in loopgate("review", "--checks-only").stdout) == says_so
