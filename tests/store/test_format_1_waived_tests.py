"""Commit 2e9fff0 waived each branch's failure, until 2999. Its waivers go by names, and keep their terms."""

from pathlib import Path

import pytest

from tests.store.format_1_work import DATES
from tests.store.waived_tests import build

FIXTURE = Path(__file__).with_name("format-1-waived-tests.sqlite")


@pytest.fixture
def verdict(sandbox, loopgate, review, monkeypatch, tmp_path):
    for name, value in DATES.items():
        monkeypatch.setenv(name, value)
    build(sandbox)
    sandbox.write({".git/loopgate/ledger.sqlite": FIXTURE.read_bytes()})

    def verdict(branch, files=None):
        sandbox.git("switch", branch)
        if files:
            sandbox.commit(files)
        if "job" not in branch:
            return review("--checks-only").verdict
        loopgate("commands", "--results", tmp_path / "results")
        return review("--checks-only", "--results", tmp_path / "results").verdict

    return verdict


@pytest.mark.parametrize(("branch", "test"), [("here", "first"), ("in-another-job", "second")])
def test_a_waiver_of_a_test_holds_whatever_its_message(verdict, branch, test):
    assert verdict(branch, {"failing": f"{test} 3 is not 2\n"}) == "pass"
    assert verdict(branch, {"failing": f"{test} timed out\nthird no\n"}) == "revise"


@pytest.mark.parametrize("branch", ["lint-here", "lint-in-another-job"])
def test_a_waiver_with_no_named_test_holds_for_its_change(verdict, branch):
    assert (verdict(branch), verdict(branch, {"b.py": "b = 1\n"})) == ("pass", "revise")
