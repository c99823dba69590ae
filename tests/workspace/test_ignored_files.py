"""Of what the checkout ignores, commands get the packages, the `.env` files and what they borrow."""

import os
import sys
import venv

import pytest

from tests.support.checking import checked, made_up
from tests.support.git import Sandbox
from tests.support.proving import PRICE, PROJECT, command, proving
from tests.support.pushing import write_script
from tests.support.red_main import CONFIG

LIST = "find . -name .git -prune -o -type f -print | sort"
TRACKED = ["./.gitignore", "./a.txt", "./pkg/a.py"]
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q -p no:cacheprovider"


def add_submodule(outer, inner, path):
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", inner.path, path)
    outer.commit()


def test_only_packages_and_env_files_arrive(project, printed):
    arriving = [".env", ".env.test", "conf/.env", "node_modules/dep/x.js", "pkg/node_modules/dep/x.js"]
    others = ["gen/a", "dist/a", "pkg/_version.py", ".envrc", "conf/untracked", "node_modules/.cache/a"]
    project.write(dict.fromkeys([*arriving, *others], ""))
    assert sorted(printed(LIST)) == sorted([*TRACKED, *(f"./{path}" for path in arriving)])


def test_ignored_settings_cannot_drop_tests(sandbox, review):
    tests = {"tests/test_other.py": "def test_other():\n    pass\n", "tests/__init__.py": ""}
    sandbox.commit(PROJECT | tests | {CONFIG: command(PYTEST), ".gitignore": "setup.cfg\n"})
    sandbox.commit({"shop.py": PRICE.replace("2", "3")})
    sandbox.write({"setup.cfg": "[tool:pytest]\naddopts = -k other\n", ".git/info/exclude": "conftest.py\n"})
    sandbox.write({"conftest.py": "collect_ignore = ['tests/test_shop.py']\n"})
    assert review("HEAD~1", "--checks-only").verdict == "revise"


@pytest.mark.parametrize(
    ("borrow", "arriving"),
    [
        (["gen/"], ["gen/a", "gen/deep/b"]),
        (["./gen"], ["gen/a", "gen/deep/b"]),
        (["gen/deep/b"], ["gen/deep/b"]),
        (["gen/**/b"], ["gen/deep/b"]),
        (["gen/*", "!gen/deep/"], ["gen/a"]),
        (["_version.py"], ["pkg/_version.py"]),
        (["a.txt", "untracked", "absent/"], []),
    ],
)
def test_borrow_names_ignored_files_as_gitignore_does(project, printed, borrow, arriving):
    project.write(
        dict.fromkeys(["gen/a", "gen/deep/b", "pkg/_version.py", "dist/_version.py", "untracked"], "")
    )
    assert sorted(printed(LIST, borrow=borrow)) == sorted([*TRACKED, *(f"./{path}" for path in arriving)])


def test_a_borrowed_file_is_named_and_is_for_that_command_alone(project):
    project.write({"gen/a": ""})
    results = checked(
        project, config=command("test -e gen/a", borrow=["gen/"]) + command("test ! -e gen", "lint")
    )
    assert results.findings == ()
    assert results.facts[0].endswith("passed. It borrowed from the checkout: gen/.")


def test_the_commits_own_file_outranks_a_borrowed_one(project, printed):
    project.write({"gen/a": "committed"})
    project.git("add", "--force", "gen/a")
    head = project.commit()
    project.git("rm", "--cached", "gen/a")
    project.write({"gen/a": "local"})
    assert (printed("cat gen/a", borrow=["gen/"]), project.git("rev-parse", "HEAD")) == (["committed"], head)


@pytest.mark.parametrize("path", [".env", "gen/rates.json", "node_modules/rates.json"])
@pytest.mark.parametrize("settings", [command, lambda run, **more: proving(run=run, **more)])
def test_a_kept_result_depends_on_what_was_borrowed(sandbox, review, path, settings):
    sandbox.commit(
        {
            CONFIG: settings(f"grep -q good {path}", borrow=["gen/"]),
            ".gitignore": ".env\ngen/\nnode_modules/\n",
        }
    )
    sandbox.commit({"a.py": "a = 1\n", path: "good"})
    assert [review("HEAD~1", "--checks-only").replayed for _ in range(2)] == [False, True]
    sandbox.write({path: "evil"})
    assert review("HEAD~1", "--checks-only").verdict != "pass"


def test_a_password_in_an_env_file_is_masked_in_the_output(project):
    project.write({".env": f"DB_PASSWORD={made_up(16)}\n"})
    (failure,) = checked(project, config=command(". ./.env; echo refused $DB_PASSWORD; false")).findings
    assert failure.evidence[0].quote == "refused [redacted]"


def test_a_work_tree_inside_the_checkout_does_not_reach_that_ones_files(project, printed):
    project.write({"node_modules/dep/x.js": ""})
    project.git("worktree", "add", "--quiet", "--detach", "inner")
    assert printed("ls -d ../node_modules ../pkg 2>&-", Sandbox(project.path / "inner")) == []


def test_a_variable_does_not_lead_to_an_ignored_file(project, printed, monkeypatch):
    project.write({"gen/local.cfg": "local"})
    monkeypatch.setenv("SETTINGS", f"{project.path}/gen/local.cfg")
    assert printed("cat $SETTINGS 2>/dev/null") == []
    assert printed("cat $SETTINGS", borrow=["gen/"]) == ["local"]


@pytest.mark.parametrize(("place", "cwd"), [(".venv", ""), (".venv", "pkg"), ("pkg/env", "pkg")])
def test_the_projects_environment_is_used_though_another_is_active(project, printed, monkeypatch, place, cwd):
    for folder, word in ((project.path / place, "own"), (project.path.parent / "other", "other")):
        venv.create(folder, symlinks=True)
        write_script(folder / "bin/tool", f"#!/bin/sh\necho {word}\n")
    (project.path / place / ".gitignore").write_text("*\n")
    assert printed("tool", cwd=cwd) == ["own"]
    monkeypatch.setenv("VIRTUAL_ENV", str(project.path.parent / "other"))
    monkeypatch.setenv("PATH", f"{project.path.parent}/other/bin", prepend=os.pathsep)
    assert printed("tool; $VIRTUAL_ENV/bin/tool", cwd=cwd) == ["own", "own"]


@pytest.mark.parametrize("place", ["../second", "dist/second"])
def test_a_new_work_tree_uses_the_packages_of_the_main_one(project, printed, place):
    project.write({"node_modules/dep/x.js": "dep", "pkg/node_modules/dep/x.js": "inner"})
    project.git("worktree", "add", "--quiet", "--detach", place)
    second = Sandbox((project.path / place).resolve())
    second.write({"node_modules/.vite/results.json": ""})
    assert printed("cat node_modules/dep/x.js pkg/node_modules/dep/x.js", second) == ["depinner"]
    second.write({"node_modules/dep/x.js": "own"})
    assert printed("cat node_modules/dep/x.js; ls pkg", second) == ["owna.py"]


def test_submodules_arrive_at_any_depth_with_their_packages(project, printed, tmp_path):
    inner, library = Sandbox(tmp_path / "far/inner"), Sandbox(tmp_path / "far/library")
    inner.commit({"inner.txt": "inner\n", ".gitignore": "node_modules/\nlocal\n"})
    add_submodule(library, inner, "deep")
    add_submodule(project, library, "lib")
    project.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
    project.write({"lib/deep/node_modules/dep/x.js": "dep\n", "lib/deep/local": "local\n"})
    project.git("worktree", "add", "--quiet", "--detach", tmp_path / "second")
    for checkout in (project, Sandbox(tmp_path / "second")):
        assert printed("cd lib/deep; cat inner.txt node_modules/dep/x.js local 2>&-", checkout) == [
            "inner",
            "dep",
        ]


def test_the_state_of_pnpm_names_the_copy(project, printed):
    project.write({"node_modules/.pnpm-workspace-state-v1.json": f"{project.path}/pkg"})
    state, here = printed("cat node_modules/.pnpm-workspace-state-v1.json; echo; pwd")
    assert state == f"{here}/pkg"
