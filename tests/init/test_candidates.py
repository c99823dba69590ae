"""The commands that `init` suggests without trying them, as they are once switched on."""

import json
import re

import pytest

from loopgate.init.choosing import MOST_COMMANDS
from loopgate.policy.globs import matches
from loopgate.policy.settings import parse_settings
from tests.support.red_main import CONFIG


@pytest.fixture
def commands(sandbox, loopgate):
    def commands(files):
        sandbox.write(files)
        assert loopgate("init").exit_code == 0
        text = (sandbox.path / CONFIG).read_text()
        assert parse_settings(text.encode(), CONFIG).commands == ()
        return parse_settings(re.sub(r"(?m)^# (\w+ = |\[\[)", r"\1", text).encode(), CONFIG).commands

    return commands


def package(test, **more):
    return json.dumps({"scripts": {"test": test}} | more)


def test_a_project_in_a_subfolder_gets_its_folder_and_a_report(commands):
    (command,) = commands({"services/api/pytest.ini": "", "services/api/uv.lock": ""})
    assert (command.name, command.cwd, command.paths) == (
        "services-api-test",
        "services/api",
        ("/services/api/",),
    )
    assert (command.setup, command.run) == (
        "uv sync",
        "uv run pytest -q --junitxml=junit-services-api-test.xml",
    )
    assert command.evidence == ("junit-services-api-test.xml",)
    assert command.prove == "uv run pytest -q --junitxml={junit} {files}"


@pytest.mark.parametrize(
    "folders",
    [
        ["a b", "a-b", "A/B", 'a"b', "a'b", "a\nb", "a\rb", "a\x7fb", "a\u2028b", " a ", "a\t"],
        ["前端", "🙂", "!", "#a", "[id]", "a*", "a?", "{junit}", "$(a)", "x" * 250],
    ],
)
def test_any_folder_name_gives_valid_settings_and_a_name_of_its_own(commands, folders):
    found = commands({f"{folder}/pytest.ini": "" for folder in folders})
    assert sorted(command.cwd for command in found) == sorted(folders)
    assert len({command.name for command in found}) == len(folders)
    for command in found:
        assert re.fullmatch(r"[\w-]{1,60}", command.name)
        others = [*folders, "ab", "i", f"lib/{command.cwd}"]
        assert [folder for folder in others if matches(command.paths, f"{folder}/x.py")] == [command.cwd]


def test_the_list_is_capped_and_says_so(commands, sandbox):
    assert (
        len(commands({f"apps/{number:02}/pytest.ini": "" for number in range(MOST_COMMANDS + 2)}))
        == MOST_COMMANDS
    )
    assert "Left out 2 more commands" in (sandbox.path / CONFIG).read_text()


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": '{"directories": {"test": "test"}, "config": {"lint": "x"}}'},
        {"package.json": package('echo "Error: no test specified" && exit 1')},
        {"package.json": '{"scripts": {"test": 1}, "workspaces": 2}'},
        {"package.json": "[" * 2000, "pyproject.toml": "[" * 2000},
        {"pyproject.toml": '# pytest\n[project]\ndependencies = ["pytestish"]'},
        {"pyproject.toml": "project = 1\ntool = [2]\ndependency-groups = 3", "uv.lock": ""},
        {"requirements.txt": "# pytest\nnot-pytest\n", "docs/requirements.txt": "pytest"},
        {"Makefile": "test := 1\ntest ::= 2\n.PHONY: test\n# test:\nunit-test:\n\techo test: 1\n"},
        {"a\\b/go.mod": "", "examples/conftest.py": ""},
        {
            f"{folder}/go.mod": ""
            for folder in ("vendor/a", "dist", "docs", "pkg/testdata", "test/esm", ".cache")
        },
    ],
)
def test_what_is_no_project_of_the_teams_gets_no_command(commands, sandbox, files):
    assert commands(files) == () and "Found no test command" in (sandbox.path / CONFIG).read_text()


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", "\ufeff[tool.pytest.ini_options]\r\n"),
        ("pyproject.toml", '[dependency-groups]\ntest = [{include-group = "a"}, "pytest>=8"]'),
        ("pyproject.toml", '[tool.poetry.group.dev.dependencies]\npytest = "*"'),
        ("setup.cfg", "[tool:pytest]\naddopts = %x"),
        ("setup.cfg", "[options.extras_require]\ntest =\n  mock\n  pytest"),
        ("tox.ini", "[testenv]\r\ndeps =\r\n  py312: pytest\r\n"),
        ("requirements-dev.txt", "\ufeffpytest-cov==5\r\n"),
        ("requirements/test.txt", "pytest"),
        ("tests/requirements.txt", "pytest"),
        ("tests/unit/conftest.py", ""),
    ],
)
def test_pytest_is_found_in_the_usual_places(commands, path, text):
    assert [(command.cwd, command.run[:6]) for command in commands({path: text})] == [("", "pytest")]


@pytest.mark.parametrize(
    ("lock_file", "setup"),
    [
        ("uv.lock", "uv sync --extra tests"),
        ("none", "python3 -m venv --clear .venv && .venv/bin/pip install -q -e '.[tests]' pytest"),
    ],
)
def test_setup_installs_the_extra_that_has_pytest(commands, lock_file, setup):
    files = {"pyproject.toml": '[project.optional-dependencies]\ntests = ["pytest"]', lock_file: ""}
    assert commands(files)[0].setup == setup


@pytest.mark.parametrize(
    ("script", "run"),
    [
        (
            "tsc && vitest",
            "CI=true npm run test -- --reporter=default --reporter=junit --outputFile=junit-test.xml",
        ),
        ("jest --coverage src", "npm run test -- --json --outputFile=report-test.json"),
        ("mocha test/", "npm run test -- --reporter xunit --reporter-option output=junit-test.xml"),
        ("vitest run && tsc", "npm run test"),
        ("jest --watch", "npx --no-install jest --json --outputFile=report-test.json"),
        ("node test.js", "npm run test"),
    ],
)
def test_a_script_is_asked_for_a_report_where_it_ends_with_its_runner(commands, script, run):
    (command,) = commands({"package.json": "\ufeff" + package(script), "package-lock.json": ""})
    assert (command.setup, command.run, len(command.evidence)) == ("npm ci", run, int("-test." in run))


@pytest.mark.parametrize(("script", "start"), [("prisma generate", "npm run postinstall && "), ("husky", "")])
def test_what_an_install_generates_is_generated_for_each_run(commands, script, start):
    scripts = {"test": "node test.js", "postinstall": script}
    assert commands({"package.json": json.dumps({"scripts": scripts})})[0].run == f"{start}npm run test"


def test_members_share_one_install_and_run_for_any_change(commands):
    files = {"package.json": package("pnpm -r test"), "pnpm-lock.yaml": "", "c/yarn.lock": ""}
    found = commands(files | {f"{name}/package.json": package("jest") for name in "abc"})
    assert [(command.name, command.paths, command.setup) for command in found] == [
        ("a-test", (), "(cd .. && CI=true pnpm install --frozen-lockfile)"),
        ("b-test", (), None),
        ("c-test", ("/c/",), "yarn install --frozen-lockfile"),
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"pytest.ini": "", "uv.lock": "", "a/pytest.ini": "", "b/pytest.ini": "", "b/uv.lock": ""},
            "test b-test",
        ),
        ({"go.mod": "", "a/go.mod": ""}, "test a-test lint a-lint"),
        ({"Cargo.toml": "", "Cargo.lock": "", "a/Cargo.toml": ""}, "test lint"),
        ({"pom.xml": "", "a/pom.xml": "<parent>", "b/pom.xml": ""}, "test b-test"),
        ({"Makefile": "test:\n", "lib/Makefile": "test:\n"}, "test"),
        ({"Makefile": "check test: build\n", "tools/go.mod": ""}, "tools-test test tools-lint"),
        ({"Makefile": "test:\n", "package.json": package("jest"), "pytest.ini": ""}, "node-test python-test"),
        ({"package.json": package("turbo run test")}, "test"),
    ],
)
def test_every_projects_tests_are_suggested_once(commands, files, expected):
    assert [command.name for command in commands(files)] == expected.split()
