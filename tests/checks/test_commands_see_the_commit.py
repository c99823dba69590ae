"""`main` is checked out and installed, and the commands must still run the code of `feature`."""

import json
import os
import sys
import venv

import pytest

from tests.checks.test_commands import command, output
from tests.support.checking import checked
from tests.support.git import Sandbox
from tests.support.pushing import write_script

SOURCE = "services/admin/src"
IMPORT = "-c 'import admin'"
# The form of setuptools' editable installs with a `package_dir`.
FINDER = """
    import importlib.util, os, sys
    MAPPING = {{"admin": "{}/admin.py"}}
    class Finder:
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            if name in MAPPING and os.path.exists(MAPPING[name]):
                return importlib.util.spec_from_file_location(name, MAPPING[name])
    sys.meta_path.append(Finder)
"""


@pytest.fixture
def project(sandbox):
    ignored = ".venv\nnode_modules\nvendor\ndist\n*.so\n.tools\n.env\n"
    files = {f"{SOURCE}/admin.py": "print('main')\n", "web/lib/index.js": "main\n", "web/lib/a.c": "main\n"}
    sandbox.commit({".gitignore": ignored, f"{SOURCE}/space/gone.py": "", **files})
    sandbox.git("switch", "--quiet", "--create", "feature")
    changed = {path: text.replace("main", "feature") for path, text in files.items()}
    sandbox.commit({f"{SOURCE}/space/gone.py": None, **changed})
    sandbox.git("switch", "--quiet", "main")
    return sandbox


def results_of(project, *lines, **settings):
    config = "".join(command(line, f"c{number}", **settings) for number, line in enumerate(lines))
    return checked(project, change=project.change("main", "feature"), config=config)


def printed_by(project, line, **settings):
    return output(results_of(project, f"{line}; false", required=False, **settings))


def environment(folder, files):
    """Returns its site-packages, which holds `files`."""
    venv.create(folder, symlinks=True)
    write_script(folder / "bin/admin", f"#!{folder}/bin/python\nimport admin\n")
    packages = next(folder.glob("lib/*/site-packages"))
    for name, text in files.items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(text)
    return packages


def installed(kind, source):
    record = json.dumps({"url": source.parent.as_uri(), "dir_info": {}})
    return {
        "path": {"admin.pth": f"{source}\n"},
        "finder": {"a.pth": "import finder\n", "finder.py": "if 1:" + FINDER.format(source)},
        "copied": {"admin.py": "print('main')\n", "admin-1.dist-info/direct_url.json": record},
    }[kind]


def link(path, destination):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(destination)


@pytest.mark.parametrize("place", [".venv", "../elsewhere/env"])
@pytest.mark.parametrize("kind", ["path", "finder", "copied"])
def test_a_python_install_leads_to_the_commit(project, kind, place):
    environment((project.path / place).resolve(), installed(kind, project.path / SOURCE))
    assert printed_by(project, f"{place}/bin/python {IMPORT}; {place}/bin/admin") == "feature\nfeature"


@pytest.mark.parametrize(("root", "is_found"), [("web", True), (".", False)])
def test_a_copied_install_with_another_layout_is_never_tested_in_place_of_the_commit(project, root, is_found):
    project.git("switch", "--quiet", "feature")
    project.commit({"web/lib/admin.py": "print('feature')\n"})
    record = json.dumps({"url": (project.path / root).resolve().as_uri(), "dir_info": {}})
    files = {
        "admin.py": "print('main')\n",
        "a.dist-info/direct_url.json": record,
        "a.dist-info/RECORD": "admin.py,,",
    }
    environment(project.path / ".venv", files)
    results = results_of(project, "admin | grep feature")
    assert (results.findings, len(results.unfinished)) == ((), 0 if is_found else 1)


def test_a_module_that_the_commit_deletes_is_gone_from_a_namespace_package(project):
    environment(project.path / ".venv", installed("path", project.path / SOURCE))
    assert "No module named 'space'" in printed_by(project, ".venv/bin/python -c 'import space.gone'")


@pytest.mark.parametrize("place", [".venv", "../env"])
def test_the_active_environment_is_relocated_and_safe_from_a_reinstall(project, monkeypatch, place):
    folder = (project.path / place).resolve()
    packages = environment(folder, installed("path", project.path / SOURCE) | {"dep/a.py": ""})
    (packages / "admin-1.dist-info").mkdir()
    (packages / "admin-1.dist-info/RECORD").write_text(f"{packages}/dep/a.py")
    monkeypatch.setenv("PATH", f"{folder}/bin", prepend=os.pathsep)
    monkeypatch.setenv("VIRTUAL_ENV", str(folder))
    reinstall = "cd $VIRTUAL_ENV/lib/*/site-packages; pwd > admin.pth; rm $(cat */RECORD)"
    assert printed_by(project, f"PYTHONPATH=other admin; {reinstall}") == "feature"
    assert (packages / "admin.pth").read_text() == f"{project.path / SOURCE}\n"
    assert (packages / "dep/a.py").exists()


def test_poetry_is_told_the_checkouts_environment(project, tmp_path, monkeypatch):
    environment(tmp_path / "env", installed("path", project.path / SOURCE))
    poetry = f'#!/bin/sh\n[ "$1" = run ] && exec "$VIRTUAL_ENV/bin/$2"\necho {tmp_path}/env\n'
    write_script(tmp_path / "tools/poetry", poetry)
    monkeypatch.setenv("PATH", str(tmp_path / "tools"), prepend=os.pathsep)
    assert printed_by(project, "poetry run admin") == "feature"


def test_an_environment_that_is_shared_with_another_work_tree(project, tmp_path):
    environment(project.path / ".venv", installed("path", project.path / SOURCE))
    project.git("worktree", "add", "--quiet", tmp_path / "second", "feature")
    link(tmp_path / "second/.venv", project.path / ".venv")
    assert printed_by(Sandbox(tmp_path / "second"), ".venv/bin/admin") == "feature"


def test_variables_lead_to_the_commit_even_through_a_link(project, tmp_path, monkeypatch):
    link(tmp_path / "alias", project.path)
    write_script(project.path / ".tools/bin/tool", "#!/bin/sh\necho tool\n")
    monkeypatch.setenv("PATH", f"{project.path}/.tools/bin", prepend=os.pathsep)
    monkeypatch.setenv("NODE_PATH", f"{tmp_path}/alias/web/lib")
    monkeypatch.setenv("OPTIONS", f"-- {project.path}/web/lib/index.js")
    line = "cat $NODE_PATH/index.js; cat $OPTIONS; tool"
    assert printed_by(project, line, borrow=[".tools/"]).split() == ["feature", "feature", "tool"]


def test_the_projects_own_sitecustomize_still_runs(project, tmp_path, monkeypatch):
    project.write({"../own/sitecustomize.py": "print('own')\n"})
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}/own:{project.path / SOURCE}")
    assert printed_by(project, f"{sys.executable} {IMPORT}") == "own\nfeature"


def test_an_import_that_still_reaches_the_checkout_gives_no_result(project, tmp_path):
    link(environment(tmp_path / "env", {}) / "admin.py", project.path / SOURCE / "admin.py")
    results = results_of(project, "../env/bin/admin", "true")
    assert len(results.unfinished) == 1
    assert f"imported {project.path / SOURCE}/admin.py from the checkout" in results.unfinished[0]


def test_workspace_links_lead_to_the_commit(project):
    links = {
        "node_modules/absolute": project.path / "web/lib",
        "node_modules/@scope/lib": "../../web/lib",
        "node_modules/dep/node_modules/lib": "../../../web/lib",
        "node_modules/.pnpm/dep@1/node_modules/lib": "../../../../web/lib",
        "vendor/team/lib": "../../web/lib/",
    }
    for path, destination in links.items():
        link(project.path / path, destination)
    link(project.path / "node_modules/.bin/cli", "../@scope/lib/index.js")
    write_script(project.path / "node_modules/.bin/wrapper", f"cat {project.path}/web/lib/index.js\n")
    files = " ".join(f"{path}/index.js" for path in links)
    # Node and PHP look for the project from a file's real path.
    upwards = "(cd -P node_modules/dep; cat ../../web/lib/index.js)"
    line = f"cat {files} node_modules/.bin/cli; node_modules/.bin/wrapper; {upwards}"
    assert printed_by(project, line).split() == ["feature"] * 8


def test_local_settings_lead_to_the_commit(project):
    project.write({".env": f"LIB={project.path}/web/lib\nOTHER={project.path}-other\n"})
    assert printed_by(project, ". ./.env; cat $LIB/index.js; echo $OTHER") == f"feature\n{project.path}-other"


def test_an_ignored_link_to_sources_leads_to_the_commit(project):
    link(project.path / "vendor", "web/lib")
    assert printed_by(project, "cat vendor/index.js") == "feature"


def test_a_package_manager_cannot_change_what_is_installed(project):
    rewritten = ["node_modules/.package-lock.json", "node_modules/.vite/deps/a", "vendor/composer/map.php"]
    project.write(dict.fromkeys([*rewritten, "node_modules/dep/lib/a.js"], "mine\n"))
    results = results_of(project, f"echo new | tee {' '.join(rewritten)} && rm -r node_modules/dep/*")
    assert not results.findings
    for path in (*rewritten, "node_modules/dep/lib/a.js"):
        assert (project.path / path).read_text() == "mine\n"


@pytest.mark.parametrize("built", ["web/lib/dist/index.js", "web/fast.so"])
def test_the_checkouts_build_is_never_used(project, built):
    project.write({built: "main\n"})
    build = f"mkdir -p $(dirname {built}); cp web/lib/index.js {built}"
    results = results_of(project, f"cat {built}", f"{build}; grep feature {built}")
    assert [finding.path for finding in results.findings] == ["c0"]
    assert f"no build output ({built.removesuffix('index.js')})" in results.questions[0].description
