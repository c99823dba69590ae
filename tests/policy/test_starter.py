"""The commands that a starting configuration suggests, as they are once switched on."""

import json
import re

import pytest
from loopgate.policy.projects.commands import MOST_PROJECTS, suggest_commands
from loopgate.policy.projects.folders import Checkout

from loopgate.init.starter import starter_config
from loopgate.policy.globs import matches
from loopgate.policy.settings import parse_settings

JEST = "--coverage=false --json --outputFile={junit} --runTestsByPath {files}"
VITEST = "--coverage.enabled=false --reporter=junit --outputFile={junit} {files}"
VITEST_REPORT = "--reporter=default --reporter=junit --outputFile=junit-test.xml"


def config(files):
    return starter_config(files, *suggest_commands(Checkout(files, files.get)))


def commands(files):
    text = config(files)
    assert parse_settings(text.encode(), "config").commands == ()
    switched_on = re.sub(r"(?m)^# (\w+ = |\[\[)", r"\1", text)
    return parse_settings(switched_on.encode(), "config").commands


def names(files):
    return [command.name for command in commands(files)]


def package(test, **more):
    return json.dumps({"scripts": {"test": test}} | more)


def test_a_project_in_a_subfolder_gets_its_folder_and_a_report():
    (command,) = commands({"services/api/pytest.ini": "", "services/api/uv.lock": ""})
    assert (command.name, command.cwd, command.paths) == (
        "services-api-test",
        "services/api",
        ("/services/api/",),
    )
    assert command.run == "uv run pytest -q --junitxml=junit-services-api-test.xml"
    assert command.evidence == ("junit-services-api-test.xml",)
    assert command.prove == "uv run pytest -q --junitxml={junit} {files}"


def test_any_folder_name_gives_valid_settings_and_a_name_of_its_own():
    for folders in (
        ["a b", "a-b", "A/B", 'a"b', "a'b", "a\nb", "a\rb", "a\x7fb", "a\u2028b", " a ", "a\t"],
        ["前端", "🙂", "!", "#a", "[id]", "a*", "a?", "{junit}", "$(a)", "x" * 250],
    ):
        found = commands({f"{folder}/pytest.ini": "" for folder in folders})
        assert sorted(command.cwd for command in found) == sorted(folders)
        assert len({command.name for command in found}) == len(folders)
        for command in found:
            assert re.fullmatch(r"[\w-]{1,60}", command.name)
            others = [*folders, "ab", "i", f"lib/{command.cwd}"]
            assert [each for each in others if matches(command.paths, f"{each}/x.py")] == [command.cwd]


def test_a_folder_that_cwd_cannot_name_is_reported():
    files = {"a\\b/go.mod": ""}
    assert names(files) == [] and "`cwd` cannot hold" in config(files)


def test_other_peoples_code_and_samples_are_skipped():
    folders = (
        "vendor/a web/node_modules/a dist examples/a docs pkg/testdata src/__fixtures__/a test/esm .cache"
    )
    files = {f"{folder}/{name}": "" for folder in folders.split() for name in ("go.mod", "pytest.ini")}
    assert names(files | {"examples/conftest.py": ""}) == []


def test_the_list_is_capped_and_says_so():
    files = {f"apps/{number:02}/pytest.ini": "" for number in range(MOST_PROJECTS + 2)} | {"z/pytest.ini": ""}
    assert len(names(files)) == MOST_PROJECTS and names(files)[0] == "z-test"
    assert "left out 3 more projects" in config(files)


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": ""},
        {"package.json": '{"directories": {"test": "test"}, "config": {"lint": "x"}}'},
        {"package.json": package('echo "Error: no test specified" && exit 1')},
        {"package.json": '{"scripts": {"test": 1}, "workspaces": 2}'},
        {"package.json": "[]"},
        {"pyproject.toml": '# pytest\n[project]\ndescription = "pytest"\ndependencies = ["pytestish"]'},
        {"pyproject.toml": "project = 1\ntool = [2]\ndependency-groups = 3", "uv.lock": ""},
        {"requirements.txt": "# pytest\nnot-pytest\n", "docs/requirements.txt": "pytest"},
        {"Makefile": "test := 1\ntest ::= 2\n.PHONY: test\n# test:\nunit-test:\n\techo test: 1\n"},
    ],
)
def test_a_command_that_does_not_exist_is_not_suggested(files):
    assert names(files) == [] and "Found no test command" in config(files)


@pytest.mark.parametrize("name", ["package.json", "pyproject.toml", "Cargo.toml", "tox.ini", "setup.cfg"])
def test_a_broken_file_is_named(name):
    assert f"Took nothing from '{name}'" in config({name: "[" * 2000})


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
def test_pytest_is_found_in_the_usual_places(path, text):
    assert [(command.cwd, command.run[:6]) for command in commands({path: text})] == [("", "pytest")]


def test_uv_is_told_where_pytest_comes_from():
    files = {"pyproject.toml": '[project.optional-dependencies]\ntests = ["pytest"]', "uv.lock": ""}
    assert commands(files)[0].prove.startswith("uv run --extra tests pytest ")


@pytest.mark.parametrize(
    ("script", "start"),
    [
        ("echo start && jest --coverage src", "npx --no-install jest"),
        ("cross-env TZ='a b' jest -c 'a b.js' --ci", "TZ='a b' npx --no-install jest -c 'a b.js'"),
        ("export A=1; jest --projects a b --bail 1", "A=1 npx --no-install jest --projects a b"),
        ("tsc && A=1 npm run unit", "A=1 npx --no-install jest --config=unit.js"),
        (
            "node --experimental-vm-modules node_modules/jest/bin/jest.js",
            "NODE_OPTIONS='--experimental-vm-modules' npx --no-install jest",
        ),
        ("mocha jest", None),
        ("npm run test", None),
        ("cd src && jest", None),
        ("A=$(cat a) jest", None),
        ("dotenv -e .env.test -- jest", None),
    ],
)
def test_prove_keeps_what_the_script_sets_up(script, start):
    scripts = {"test": script, "unit": "jest --config=unit.js"}
    (command,) = commands({"package.json": "\ufeff" + json.dumps({"scripts": scripts})})
    assert (command.run, command.evidence) == ("npm run test", ())
    assert command.prove == (start and f"{start} {JEST}")


@pytest.mark.parametrize(
    ("script", "run"),
    [
        ("vitest", f"npm run test -- --run {VITEST_REPORT}"),
        ("tsc && vitest run", f"npm run test -- {VITEST_REPORT}"),
        ("vitest --watch", f"npx --no-install vitest run {VITEST_REPORT}"),
        ("vitest run && tsc", "npm run test"),
        ("vitest run --reporter=dot", "npm run test"),
    ],
)
def test_vitest_writes_a_report_where_it_can_be_asked_to(script, run):
    (command,) = commands({"package.json": package(script)})
    assert (command.run, command.prove) == (run, f"npx --no-install vitest run {VITEST}")
    assert command.evidence == (("junit-test.xml",) if "junit" in run else ())


def test_vitest_proves_with_json_where_its_settings_fix_the_junit_file():
    settings = "export default {test: {reporters: [['junit', {outputFile: 'own.xml'}]]}}"
    (command,) = commands({"package.json": package("vitest run"), "vitest.config.ts": settings})
    assert (command.run, command.evidence) == ("npm run test", ())
    assert "--reporter=json --outputFile={junit}" in command.prove


def test_a_member_uses_the_nearest_lock_file():
    files = {"pnpm-lock.yaml": "", "b/yarn.lock": ""} | {
        f"{name}/package.json": package("jest") for name in "ab"
    }
    assert [(command.run, command.prove, command.paths) for command in commands(files)] == [
        ("pnpm run test", f"pnpm exec jest {JEST}", ("/a/", "/pnpm-lock.yaml")),
        ("yarn run test", f"yarn run jest {JEST}", ("/b/",)),
    ]


@pytest.mark.parametrize(
    "root",
    [
        {"package.json": package("turbo run test", workspaces=["apps/*", "!apps/old"])},
        {"package.json": package("lerna run test", workspaces={"packages": ["./apps/{web,cli}/"]})},
        {
            "package.json": package("pnpm -r test"),
            "pnpm-workspace.yaml": "packages:\r\n  - apps/** # a\r\n  - '!apps/old'\r\nx:\r\n  - apps/old",
        },
        {
            "Makefile": "test: w\n\tmake -C apps/cli test\n"
            "w:\n\tcd apps/old && make\n\tcd apps/web && npm test"
        },
    ],
)
def test_a_member_whose_tests_the_root_runs_is_listed_only_to_prove(root):
    runners = {"web": "vitest", "cli": "mocha", "old": "mocha"}
    found = commands(root | {f"apps/{name}/package.json": package(line) for name, line in runners.items()})
    assert [command.name for command in found] == ["test", "apps-old-test", "apps-web-prove"]
    assert (found[2].run, found[2].evidence, found[2].cwd) == ("true", (), "apps/web")
    assert found[2].prove.endswith(VITEST)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package.json": package("jest", workspaces=["a"]), "a/package.json": package("jest")}, "test"),
        ({"pytest.ini": "", "a/pytest.ini": "", "b/pytest.ini": "", "b/uv.lock": ""}, "test b-test"),
        (
            {"pytest.ini": "[pytest]\ntestpaths = a/tests", "a/pytest.ini": "", "b/pytest.ini": ""},
            "test b-test",
        ),
        ({"pyproject.toml": "", "a/setup.py": "", "a/tests/conftest.py": ""}, "a-test"),
        ({"go.mod": "", "a/go.mod": ""}, "test lint a-test a-lint"),
        (
            {
                "Cargo.toml": "[workspace]\nexclude = ['b']",
                "a/Cargo.toml": "[package]",
                "b/Cargo.toml": "[package]",
            },
            "test lint b-test b-lint",
        ),
        (
            {
                "pom.xml": "<module>a</module><!-- <module>b</module> -->",
                "a/pom.xml": "<module>c</module>",
                "a/c/pom.xml": "",
                "b/pom.xml": "",
            },
            "test b-test",
        ),
        ({"Makefile": "test:\n", "lib/Makefile": "test:\n"}, "test"),
        ({"package.json": package("jest"), "pytest.ini": ""}, "node-test python-test"),
        (
            {"Makefile": "test:\n\tpytest", "package.json": package("jest"), "pytest.ini": ""},
            "test node-test",
        ),
    ],
)
def test_every_projects_tests_are_suggested_once(files, expected):
    assert names(files) == expected.split()


def test_a_make_target_gets_the_prove_of_what_it_runs():
    (test, _) = commands({"Makefile": "check test: build\n\t$(GO) test ./...\n", "go.mod": ""})
    assert (test.run, test.prove) == ("make test", "go test -json {folders} > {junit}")
