"""A waiver of a failing command holds while the same tests fail with the same messages."""

from datetime import timedelta

import pytest

from tests.support.proving import command
from tests.support.red_main import WITH_EVIDENCE, WITHOUT_EVIDENCE, branch, start, waived_id
from tests.support.shop import decide

FAILING = "flaky timed out after 5.1s\nslow no answer\n"


@pytest.fixture
def waived(sandbox, loopgate, review):
    def waived(config=WITH_EVIDENCE, failing=FAILING, **files):
        start(sandbox, config=config)
        sandbox.commit({"a.py": "a = 1\n", "failing": failing, **files})
        decide(loopgate, "waive", waived_id(review("--checks-only")))
        report = review("--checks-only")
        assert report.verdict == "pass"
        return report.decisions[0]

    return waived


def test_it_lasts_two_weeks_on_any_branch_while_the_same_tests_fail_alike(sandbox, review, waived):
    waiver = waived()
    assert timedelta(days=13, hours=23) < waiver.expires - waiver.when <= timedelta(days=14)
    branch(sandbox, "other", {"failing": "flaky timed out after 7s\n"})
    assert review("--checks-only").verdict == "pass"
    for files, why in (
        ({"failing": "flaky timed out after 7s\nbroken no\n"}, "it was for other failing tests."),
        ({"failing": "flaky 3 is not 2\n"}, "a second waiver covers this change."),
        (
            {"failing": "slow no answer\n", "nothing-passes": ""},
            "no test passes this time, or the run was cut short.",
        ),
        ({"failing": "\n", "nothing-passes": None, "lint-error": ""}, "no test is named this time."),
    ):
        sandbox.commit(files)
        report = review("--checks-only")
        assert (report.verdict, report.notes[0].endswith(why)) == ("revise", True)


def test_another_failure_of_the_very_same_change_is_not_covered(
    sandbox, review, waived, tmp_path, monkeypatch
):
    waived()
    (tmp_path / "outage").write_text("price wrong\n")
    monkeypatch.setenv("OUTAGE", str(tmp_path / "outage"))
    sandbox.git("commit", "--amend", "--message", "Reworded")
    assert review("--checks-only").verdict != "pass"


@pytest.mark.parametrize("options", [{"config": WITHOUT_EVIDENCE}, {"nothing-passes": ""}])
def test_with_no_named_test_or_none_that_passes_it_covers_this_change_only(sandbox, review, waived, options):
    assert waived(**options).expires is None
    sandbox.commit({"b.py": "b = 1\n"})
    report = review("--checks-only")
    assert (report.verdict, "only the change for which it was given" in report.notes[0]) == ("revise", True)


@pytest.mark.parametrize("then", ["sleep 60", "rm more.xml", "kill -9 $$"])
def test_it_does_not_cover_a_run_that_is_cut_short(sandbox, review, waived, then):
    line = "sh test.sh; echo '<testsuite/>' > more.xml; . ./then.sh; false"
    waived(command(line, evidence=["junit.xml", "more.xml"], timeout=1), **{"then.sh": ""})
    sandbox.commit({"then.sh": then})
    assert review("--checks-only").verdict == "revise"


def test_a_message_that_always_varies_is_covered_for_one_change_by_a_second_waiver(sandbox, loopgate, review):
    start(
        sandbox,
        config=WITH_EVIDENCE.replace("sh test.sh", "test ! -e a.py || echo dice $$ > failing; sh test.sh"),
    )
    sandbox.commit({"a.py": "a = 1\n"})
    for _ in range(2):
        decide(loopgate, "waive", waived_id(review("--checks-only")))
    assert review("--checks-only").verdict == "pass"
    sandbox.commit({"a.py": "a = 2\n"})
    assert review("--checks-only").verdict == "revise"


def test_one_waiver_covers_a_flood_of_failures(waived):
    assert (
        len(waived(failing="".join(f"test{number} no\n" for number in range(30))).anchors[0].failures) == 30
    )


def test_it_is_for_one_command(sandbox, loopgate, review):
    start(sandbox, config=WITH_EVIDENCE + WITH_EVIDENCE.replace('"tests"', '"nightly"'))
    sandbox.commit({"failing": FAILING})
    decide(loopgate, "waive", waived_id(review("--checks-only")))
    assert review("--checks-only").blockers[0].title == "The command `nightly` fails"


def test_it_holds_for_results_from_another_job(sandbox, loopgate, review, waived, tmp_path):
    def from_results(failing):
        folder = tmp_path / sandbox.commit({"failing": failing})
        loopgate("commands", "--results", folder)
        return review("--checks-only", "--results", folder).verdict

    waived()
    cases = ("slow no answer\n", "slow no answer\nnew no\n", "slow wrong\n")
    assert [from_results(failing) for failing in cases] == ["pass", "revise", "revise"]
