import sys

import pytest

from loopgate.checks.proof import prover
from tests.support.checking import after, checked, github_token, of_rule
from tests.support.proving import (
    FIX,
    FIXED_PRICE,
    GAP,
    HOLLOW_TEST,
    OLD_TESTS,
    PRICE,
    PROJECT,
    REAL_TEST,
    RUNNER,
    TAX,
    command,
    proving,
    results_of,
    with_tests,
)

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
TWO_HUNKS = {"shop.py": FIXED_PRICE + GAP + TAX.replace("10", "20")}


@pytest.fixture
def runs(tmp_path, monkeypatch):
    log = tmp_path / "runs"
    log.touch()
    monkeypatch.setenv("RUNS", str(log))
    return lambda: log.read_text().splitlines()


def proved(sandbox, files, before=PROJECT, **settings):
    return after(sandbox, before, files, config=proving(**settings))


def rules(results):
    return [finding.rule for finding in results.findings]


def hunks(results):
    return [(hunk.path, hunk.start_line, hunk.end_line, hunk.result) for hunk in results.proof.hunks]


def test_a_test_that_needs_the_change_costs_two_runs_and_gives_no_finding(sandbox, runs):
    results = proved(sandbox, FIX | with_tests(REAL_TEST, HOLLOW_TEST))
    assert results_of(results.proof) == {"test_negative": "needs_change", "test_zero": "passes_without"}
    assert {(test.path, test.weak) for test in results.proof.tests} == {("tests/test_shop.py", False)}
    assert hunks(results) == [("shop.py", 2, 2, "noticed")]
    assert (rules(results), runs()) == ([], ["run", *["prove tests/test_shop.py"] * 2])


def test_a_hollow_test_is_advice(sandbox):
    results = proved(sandbox, FIX | with_tests(HOLLOW_TEST))
    assert rules(results) == ["tests-prove-nothing", "untested-hunk"]
    assert not any(finding.blocks for finding in results.findings)
    assert results.findings[0].evidence[0].quote == "def test_zero():"


def test_each_hunk_is_undone_by_itself(sandbox):
    results = proved(sandbox, TWO_HUNKS | with_tests(REAL_TEST))
    assert hunks(results) == [("shop.py", 2, 2, "noticed"), ("shop.py", 12, 12, "unnoticed")]
    assert [finding.evidence[0].quote for finding in results.findings] == ["    return total // 20"]


@pytest.mark.parametrize(
    ("settings", "result", "advice"),
    [
        ({}, "noticed", []),
        ({"run": "true"}, "not_run", []),
        ({"run": f"{RUNNER} r.xml tests/test_shop.py"}, "unnoticed", ["untested-hunk"]),
    ],
)
def test_a_hunk_is_untested_only_after_the_unchanged_tests_have_run(sandbox, settings, result, advice):
    uses_it = "from fees import rate as fee\n\n\ndef test_fee():\n    assert fee(10) == 1\n"
    before = PROJECT | {"tests/test_fee.py": uses_it, "fees.py": "from shop import tax as rate\n"}
    renamed = {
        "shop.py": FIXED_PRICE + GAP + TAX.replace("tax", "levy"),
        "fees.py": "from shop import levy as rate\n",
    }
    results = proved(sandbox, renamed | with_tests(REAL_TEST), before, **settings)
    assert ("shop.py", 11, 11, result) in hunks(results)
    assert sorted(set(rules(results))) == advice


def test_hunks_past_the_budget_are_not_run(sandbox):
    results = proved(sandbox, TWO_HUNKS | with_tests(REAL_TEST), prove_budget=0)
    assert {hunk.result for hunk in results.proof.hunks} == {"not_run"}
    assert (results_of(results.proof), rules(results)) == ({"test_negative": "needs_change"}, [])


@pytest.mark.parametrize(
    "tests",
    [
        OLD_TESTS.replace("6", "9"),
        OLD_TESTS.replace("    assert", '    return "skip"\n    assert') + REAL_TEST.replace("0", "-3"),
        "import shop\n" + REAL_TEST.replace("0", "-3"),
    ],
    ids=["edited", "skipped", "deleted"],
)
def test_an_old_test_that_the_change_breaks_is_shown_with_its_failure(sandbox, tests):
    results = proved(sandbox, {"shop.py": PRICE.replace("2", "3") + GAP + TAX, "tests/test_shop.py": tests})
    (broken,) = results.proof.broken
    assert (broken.id, broken.path) == ("tests.test_shop.test_price", "tests/test_shop.py")
    assert "AssertionError" in broken.failure
    place = of_rule(results, "old-test-broken")[0].evidence[0]
    assert (place.side, place.quote) == ("base", "def test_price():")


def test_an_old_test_that_never_passed_promised_nothing(sandbox):
    results = proved(
        sandbox, FIX | with_tests(REAL_TEST), PROJECT | {"tests/test_shop.py": OLD_TESTS.replace("6", "7")}
    )
    assert results.proof.broken == ()
    assert results_of(results.proof) == {"test_price": "passes_without", "test_negative": "needs_change"}


def test_with_pytest_a_file_that_does_not_import_is_weak_evidence_and_hides_no_other(sandbox):
    table = "import pytest\n\n\nclass TestTotal:\n    @pytest.mark.parametrize('n', [1])\n"
    table += "    def test_total(self, n):\n        assert total(n) == 2\n"
    files = {
        "shop.py": FIXED_PRICE + GAP + TAX + "\n\ntotal = price\n",
        "tests/it's $(here)/test_new.py": "from shop import total\n" + table,
        **with_tests(HOLLOW_TEST),
    }
    prove = f'{PYTEST} --junitxml={{junit}} "{{files}}"'
    results = proved(sandbox, files, run="true", prove=prove, prove_budget=0)
    assert [(test.path, test.result, test.weak, test.start_line) for test in results.proof.tests] == [
        ("tests/it's $(here)/test_new.py", "needs_change", True, 7),
        ("tests/test_shop.py", "passes_without", False, 8),
    ]


@pytest.mark.parametrize(
    ("prove", "note"),
    [
        ("exit 3 # {junit}", "`prove` exited with 3 and reported no test"),
        ("no-such-runner {junit}", "not found"),
        ("echo '<testsuite><testc' > {junit}", "`prove` reported no test"),
        (f"grep -q max shop.py && {RUNNER} {{junit}} {{files}}", "without the change, `prove` exited with 1"),
        (f"grep -q max shop.py || sleep 9; {RUNNER} {{junit}} {{files}}", "the time ran out"),
        (f"touch shop.py.x; echo 1/0 >> shop.py; {RUNNER} {{junit}} {{files}}", "with the change too"),
    ],
)
def test_what_was_not_seen_is_unknown_and_is_tried_again(sandbox, monkeypatch, prove, note):
    if "sleep" in prove:
        monkeypatch.setattr(prover, "LEAST_SECONDS", 0.1)
        monkeypatch.setattr(prover, "SLOWDOWN", 1)
    results = proved(sandbox, FIX | with_tests(HOLLOW_TEST), prove=prove)
    (test,) = results.proof.tests
    assert (test.result, test.path, rules(results), results.unfinished) == (
        "unknown",
        "tests/test_shop.py",
        [],
        (),
    )
    assert note in test.note
    assert hunks(results) == [("shop.py", 2, 2, "not_run")]
    assert results.repeatable == ("with the change too" in note)


def test_a_test_that_fails_or_is_skipped_with_the_change_is_unknown(sandbox):
    failing, skipped = REAL_TEST.replace("== 0", "== 1"), '\n\ndef test_later():\n    return "skip"\n'
    results = proved(sandbox, FIX | with_tests(failing, skipped, HOLLOW_TEST), run="true")
    assert list(results_of(results.proof).values()) == ["unknown", "unknown", "passes_without"]
    assert "tests-prove-nothing" not in rules(results)


def test_bytecode_of_an_edit_of_the_same_size_does_not_answer(sandbox):
    files = {"shop.py": PRICE + GAP + TAX.replace("10", "20"), "other.py": "size = 2\n"}
    test = "\n\ndef test_tax():\n    import other\n    assert shop.tax(40) == 2\n"
    results = proved(sandbox, files | with_tests(test), PROJECT | {"other.py": "size = 1\n"})
    assert hunks(results) == [("other.py", 1, 1, "unnoticed"), ("shop.py", 12, 12, "noticed")]


@pytest.mark.parametrize(
    ("build", "result"), [("", "unknown"), ("test -e shop.py || cp source.py shop.py; ", "needs_change")]
)
@pytest.mark.parametrize("is_in_the_checkout", [False, True])
def test_what_a_command_built_does_not_answer(sandbox, build, result, is_in_the_checkout):
    sandbox.commit({".gitignore": "shop.py\n", "source.py": PRICE, "tests/test_shop.py": OLD_TESTS})
    sandbox.commit({"source.py": FIXED_PRICE} | with_tests(REAL_TEST))
    if is_in_the_checkout:
        sandbox.write({"shop.py": FIXED_PRICE})
    config = proving(run="cp source.py shop.py", prove=f"{build}{RUNNER} {{junit}} {{files}}")
    assert results_of(checked(sandbox, config=config).proof) == {"test_negative": result}


def test_the_checkouts_build_does_not_answer_and_its_packages_stay(sandbox):
    tests = OLD_TESTS.replace("import shop", "from dist import shop\nfrom node_modules import dep")
    sandbox.commit({".gitignore": "dist/\nnode_modules/\n", "source.py": PRICE, "tests/test_shop.py": tests})
    sandbox.commit({"source.py": FIXED_PRICE, "tests/test_shop.py": tests + REAL_TEST})
    sandbox.write({"dist/shop.py": FIXED_PRICE, "node_modules/dep.py": ""})
    prove = f"mkdir dist && cp source.py dist/shop.py; {RUNNER} {{junit}} {{files}}"
    config = proving(prove=prove, run=f"mkdir dist && cp source.py dist/shop.py; {RUNNER} r.xml")
    assert results_of(checked(sandbox, config=config).proof) == {"test_negative": "needs_change"}
    assert sandbox.git("status", "--short") == ""


def test_added_renamed_and_deleted_code_is_all_taken_back(sandbox):
    test = (
        "\n\ndef test_files():\n    import os\n    assert sorted(os.listdir('lib')) == ['b.py', 'new.py']\n"
    )
    old = "\n\ndef test_old():\n    import os\n    assert sorted(os.listdir('lib')) == ['a.py', 'gone.py']\n"
    before = PROJECT | {"lib/a.py": TAX, "lib/gone.py": "x = 1\n"} | with_tests(old)
    files = {"lib/a.py": None, "lib/b.py": TAX, "lib/gone.py": None, "lib/new.py": "name = 'new'\n"}
    results = proved(sandbox, files | with_tests(test), before)
    assert results_of(results.proof) == {"test_files": "needs_change"}
    assert [test.id for test in results.proof.broken] == ["tests.test_shop.test_old"]
    assert hunks(results) == [("lib/new.py", 1, 1, "noticed")]


def test_a_new_package_is_gone_without_the_change(sandbox):
    results = proved(
        sandbox, {"app/csv/__init__.py": "a = 1\n"} | with_tests("\n\ndef test_it():\n    import app.csv\n")
    )
    assert [(test.result, test.weak) for test in results.proof.tests] == [("needs_change", True)]


@pytest.mark.parametrize(
    ("support", "text", "wanted"),
    [
        ("tests/wanted.py", "TOTAL = %s\n", "wanted.TOTAL"),
        ("tests/data/total.txt", "%s", "int(open('tests/data/total.txt').read())"),
    ],
)
def test_a_test_that_is_bent_through_its_helper_or_data_is_broken(sandbox, support, text, wanted):
    tests = {
        "tests/test_shop.py": "from tests import wanted\n" + OLD_TESTS.replace("6", wanted),
        "tests/wanted.py": "",
    }
    results = proved(
        sandbox,
        {"shop.py": PRICE.replace("2", "3"), support: text % 9},
        PROJECT | tests | {support: text % 6},
    )
    assert [test.id for test in results.proof.broken] == ["tests.test_shop.test_price"]
    assert results_of(results.proof) == {"test_price": "needs_change"}


def test_nothing_is_claimed_where_no_behaviour_changed(sandbox):
    typed = 'def price(count: int) -> int:\n    """Twice."""\n    # As before.\n    return (count * 2)\n'
    results = proved(sandbox, {"shop.py": typed + GAP + TAX} | with_tests(HOLLOW_TEST))
    assert (results_of(results.proof), hunks(results), rules(results)) == (
        {"test_zero": "passes_without"},
        [],
        [],
    )


@pytest.mark.parametrize("files", [with_tests(HOLLOW_TEST) | {"README.md": "More.\n"}, FIX])
def test_nothing_runs_unless_both_code_and_tests_changed(sandbox, runs, files):
    results = proved(sandbox, files)
    assert (runs(), results.proof.tests, rules(results)) == (["run"], (), [])


def test_a_failed_command_gets_no_proof(sandbox):
    assert proved(sandbox, FIX | with_tests(REAL_TEST), run="false").proof.is_empty


def test_tests_inside_source_are_said_to_be_left_out(sandbox):
    source = "fn two() -> u8 { 1 }\n" + GAP + "#[cfg(test)]\nmod tests {\n}\n"
    tested = source.replace("1", "2").replace("{\n}", "{\n    #[test]\n    fn is_two() { two(); }\n}")
    results = proved(sandbox, {"lib.rs": tested} | with_tests(HOLLOW_TEST), PROJECT | {"lib.rs": source})
    assert (results.proof.tests[-1].id, results.proof.tests[-1].note) == (
        "lib.rs::is_two",
        "tests inside source files are left out",
    )
    assert (hunks(results), rules(results)) == ([("lib.rs", 1, 1, "not_run")], [])


def test_each_project_of_a_monorepo_proves_its_own_part(sandbox, runs):
    def under(folder, files):
        return {f"{folder}/{path}": text for path, text in files.items()}

    results = after(
        sandbox,
        under("api", PROJECT) | under("web app", PROJECT),
        under("api", FIX | with_tests(REAL_TEST)) | under("web app", FIX | with_tests(HOLLOW_TEST)),
        config=proving(name="api", cwd="api") + proving(name="web", cwd="./web app/"),
    )
    assert hunks(results) == [("api/shop.py", 2, 2, "noticed"), ("web app/shop.py", 2, 2, "unnoticed")]
    assert set(runs()) == {"run", "prove tests/test_shop.py"}


def test_a_reworded_commit_runs_nothing_again(sandbox, review, runs):
    sandbox.commit(PROJECT | {".loopgate/config.toml": command("echo lint >> $RUNS", "lint") + proving()})
    sandbox.commit(FIX | with_tests(HOLLOW_TEST))
    first, count = review("HEAD~1", "--checks-only"), len(runs())
    sandbox.git("commit", "--amend", "--message", "Other words")
    second = review("HEAD~1", "--checks-only")
    assert (second.proof, second.findings, second.facts) == (first.proof, first.findings, first.facts)
    assert runs()[count:] == ["lint"]  # It has no `prove`, and may read the message.
    review("HEAD~1", "--checks-only", "--no-cache")
    assert len(runs()) == 2 * count + 1


def test_a_secret_in_a_failure_is_neither_shown_nor_kept(sandbox, review, monkeypatch):
    monkeypatch.setenv("LEAKED", github_token())
    old = OLD_TESTS.replace("== 6", "== 6, __import__('os').environ['LEAKED']")
    sandbox.commit(PROJECT | {".loopgate/config.toml": proving(), "tests/test_shop.py": old})
    sandbox.commit({"shop.py": PRICE.replace("2", "3"), "tests/test_shop.py": OLD_TESTS.replace("6", "9")})
    assert review("HEAD~1", "--checks-only").proof.broken[0].failure == "AssertionError: [redacted]"
    stored = b"".join(
        file.read_bytes() for file in (sandbox.path / ".git/loopgate").glob("*") if file.is_file()
    )
    assert github_token().encode() not in stored


def test_reviewers_get_the_proof_and_people_see_it_beside_the_requirement(sandbox, loopgate, reviewer):
    sandbox.commit(PROJECT | {".loopgate/config.toml": proving()})
    sandbox.commit(FIX | with_tests(REAL_TEST, HOLLOW_TEST))
    text = loopgate("review", "HEAD~1", "--task", "Never charge less than zero").stdout
    for prompt in reviewer.prompts():
        facts = prompt.data("results of the team's commands")
        assert "passing without the change too: tests.test_shop.test_zero" in facts
        assert "regression test" in prompt.request.turns[0]
    assert "  1 test fails without the change: tests.test_shop.test_negative\n" in text
    assert "Tested by tests.test_shop.test_negative\n" in text
    markdown = loopgate("show", "--format", "markdown").stdout
    assert "- 1 test passes without the change: `tests.test_shop.test_zero`" in markdown
    assert "(tested by `tests.test_shop.test_negative`)" in markdown


def test_the_proof_reaches_another_job_where_a_team_can_make_it_block(
    sandbox, loopgate, review, runs, tmp_path
):
    sandbox.commit(
        PROJECT | {".loopgate/config.toml": '[checks]\nblock = ["tests-prove-nothing"]\n' + proving()}
    )
    sandbox.commit(FIX | with_tests(HOLLOW_TEST))
    loopgate("commands", "HEAD~1", "--results", tmp_path / "results")
    count = len(runs())
    report = review("HEAD~1", "--checks-only", "--results", tmp_path / "results")
    assert [finding.rule for finding in report.blockers] == ["tests-prove-nothing"]
    assert (results_of(report.proof), len(runs())) == ({"test_zero": "passes_without"}, count)

    saved = tmp_path / "results/loopgate-results.json"
    saved.rename(tmp_path / "results/tests.xml").write_text('<testsuite><testcase name="a"/></testsuite>')
    assert review("HEAD~1", "--checks-only", "--results", tmp_path / "results").verdict == "incomplete"
    saved.write_text("[1")
    assert "is damaged" in loopgate("review", "HEAD~1", "--results", tmp_path / "results").stderr
