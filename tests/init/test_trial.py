"""`init` tries its suggestions in the copy, and switches on those that pass."""

import json
import os

import pytest

from loopgate.policy.settings import parse_settings
from tests.support.proving import PRICE, PROJECT, RUNNER
from tests.support.pushing import write_script
from tests.support.recording import at_terminal
from tests.support.red_main import CONFIG

PYTEST = f'#!/bin/sh\nreport=${{2#*=}}; shift 2; exec {RUNNER} "$report" "$@"\n'
NPM = '#!/bin/sh\ncase $1 in run) exec sh "$2.sh";; *) sh install.sh;; esac\n'
SCRIPTS = json.dumps({"scripts": {"test": "sh test.sh", "build": "sh build.sh"}})


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch, cleared_environment):
    for name, text in (("pytest", PYTEST), ("npm", NPM), ("python3", "#!/bin/sh\nexit 1\n")):
        write_script(tmp_path / "programs" / name, text)
    monkeypatch.setenv("PATH", str(tmp_path / "programs"), prepend=os.pathsep)


def switched_on(sandbox):
    return parse_settings((sandbox.path / CONFIG).read_bytes(), CONFIG).commands


def test_a_person_is_asked_once_and_the_gate_then_blocks_a_broken_commit(sandbox, loopgate, review):
    sandbox.commit(PROJECT)
    said = at_terminal(loopgate, "init", "--no-agents-md", answer="\n").stderr
    assert (said.count("[Y/n]"), "Switched on `test`." in said) == (1, True)
    (command,) = switched_on(sandbox)
    assert (command.evidence, command.prove) == (("junit-test.xml",), "pytest -q --junitxml={junit} {files}")
    assert sandbox.git("status", "--short", "--ignored") == "?? .loopgate/"
    sandbox.commit()
    sandbox.commit({"shop.py": PRICE.replace("2", "3")})
    assert review("HEAD~1", "--checks-only").verdict == "revise"


def test_nothing_runs_after_a_no(sandbox, loopgate, tmp_path, monkeypatch):
    monkeypatch.setenv("RUNS", str(tmp_path / "runs"))
    sandbox.commit(PROJECT)
    assert "--try-commands" in at_terminal(loopgate, "init", "--no-agents-md", answer="n\n").stderr
    assert (switched_on(sandbox), (tmp_path / "runs").exists()) == ((), False)


def test_a_failing_suite_stays_a_comment_that_says_why(sandbox, loopgate):
    sandbox.commit(PROJECT | {"tests/test_red.py": "def test_red():\n    assert False\n"})
    assert (
        "Left `test` off, because 1 test failed: tests.test_red.test_red (AssertionError"
        in loopgate("init", "--try-commands").stderr
    )
    assert switched_on(sandbox) == () and "test_red" in (sandbox.path / CONFIG).read_text()


def test_only_the_ignored_files_that_it_needs_are_borrowed(sandbox, loopgate):
    ignored = dict.fromkeys(["_version.py", "notes.txt", "data/a.csv", "conftest.py"], "")
    files = {".gitignore": "\n".join(ignored), "shop.py": f"import _version\n{PRICE}"}
    sandbox.commit(PROJECT | files | ignored)
    loopgate("init", "--try-commands")
    assert switched_on(sandbox)[0].borrow == ("_version.py",)


@pytest.mark.parametrize(
    ("build", "runs"), [("mkdir dist; touch dist/a.js", ["npm run build && npm run test"]), ("false", [])]
)
def test_build_output_is_built_and_never_borrowed(sandbox, loopgate, build, runs):
    files = {"test.sh": "test -e dist/a.js", "build.sh": build, "install.sh": "", "package.json": SCRIPTS}
    sandbox.commit(files | {".gitignore": "dist/\n", "dist/a.js": ""})
    said = loopgate("init", "--try-commands").stderr
    assert [command.run for command in switched_on(sandbox)] == runs
    assert "borrow" not in (sandbox.path / CONFIG).read_text()
    assert ("If it needs dist/, build that in `run`" in said) == (not runs)


@pytest.mark.parametrize(("install", "setup"), [("mkdir -p node_modules/dep", "npm ci"), ("false", None)])
def test_setup_is_kept_if_it_works(sandbox, loopgate, install, setup):
    files = {"test.sh": "test -d node_modules/dep", "install.sh": install, "package.json": SCRIPTS}
    sandbox.commit(files | {".gitignore": "node_modules/\n", "package-lock.json": "{}"})
    sandbox.write({} if setup else {"node_modules/dep/a.js": ""})
    loopgate("init", "--try-commands")
    assert [command.setup for command in switched_on(sandbox)] == [setup]


def test_generated_code_is_built_where_the_build_makes_it(sandbox, loopgate):
    files = {"test.sh": "test -e gen/a.js", "build.sh": "mkdir gen; touch gen/a.js", "install.sh": ""}
    sandbox.commit(files | {"package.json": SCRIPTS, ".gitignore": "gen/\n", "gen/a.js": ""})
    loopgate("init", "--try-commands")
    (command,) = switched_on(sandbox)
    assert (command.run, command.borrow) == ("npm run build && npm run test", ())


def test_make_is_tried_when_the_runner_alone_fails(sandbox, loopgate):
    sandbox.commit({"pytest.ini": "", "Makefile": "test:\n\ttrue\n"})
    loopgate("init", "--try-commands")
    assert [command.run for command in switched_on(sandbox)] == ["make test"]
