"""The lines that may test and lint a project of each kind. None is known to work until it is tried."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, NamedTuple

from loopgate.init.folders import Folder
from loopgate.policy.paths import is_outside_the_product
from loopgate.workspace.dependencies.manifests import strings, table

Purpose = Literal["test", "lint"]


class Line(NamedTuple):
    """A `run` line. If it has a `report`, `{report}` stands for a file with that suffix."""

    run: str
    report: str = ""


@dataclass(frozen=True)
class Candidate:
    """One command of one project. Of its `lines`, `proves` and `builds`, the first that works is taken.

    `install_folder` has the project's lock file, and `setup` runs there. With `runs_subfolders`, it takes in
    the projects below it that share that folder. One that `stands_for_others` is needed only if they fail.
    """

    folder: str
    toolchain: str
    purpose: Purpose
    lines: tuple[Line, ...]
    install_folder: str
    proves: tuple[str, ...] = ()
    setup: str = ""
    builds: tuple[str, ...] = ()
    runs_subfolders: bool = False
    stands_for_others: bool = False


class _Manager(NamedTuple):
    """`launch` runs an installed program, and fails where it would have to download one."""

    lock_files: tuple[str, ...]
    setup: str
    launch: str
    build_all: str = ""


class _Runner(NamedTuple):
    """A JavaScript runner's call, and the options with which it writes reports."""

    call: str
    reports: tuple[Line, ...]
    proves: tuple[str, ...]


_NODE_MANAGERS = {
    "pnpm": _Manager(
        ("pnpm-lock.yaml",),
        # With no terminal, pnpm would refuse to replace a node_modules that another version made.
        "CI=true pnpm install --frozen-lockfile",
        "pnpm exec",
        "pnpm --recursive run build",
    ),
    "yarn": _Manager(("yarn.lock",), "yarn install --frozen-lockfile", "yarn run"),
    "bun": _Manager(("bun.lock", "bun.lockb"), "bun install --frozen-lockfile", "bunx --no-install"),
    "npm": _Manager(
        ("package-lock.json", "npm-shrinkwrap.json"),
        "npm ci",
        "npx --no-install",
        "npm run build --workspaces --if-present",
    ),
}
# The default reporter stays where it can, since a failure's output is shown to the author.
# Coverage of a few files is slow, and misses any threshold.
_NODE_RUNNERS = {
    "vitest": _Runner(
        "vitest run",
        (
            Line("--reporter=default --reporter=junit --outputFile={report}", "xml"),
            # A file that Vitest's settings give to the JUnit reporter outranks the command line's.
            Line("--reporter=default --reporter=json --outputFile={report}", "json"),
        ),
        (
            "--coverage.enabled=false --reporter=junit --outputFile={junit} {files}",
            "--coverage.enabled=false --reporter=json --outputFile={junit} {files}",
        ),
    ),
    "jest": _Runner(
        "jest",
        (Line("--json --outputFile={report}", "json"),),
        ("--coverage=false --json --outputFile={junit} --runTestsByPath {files}",),
    ),
    "mocha": _Runner(
        "mocha",
        (Line("--reporter xunit --reporter-option output={report}", "xml"),),
        ("--reporter xunit --reporter-option output={junit} {files}",),
    ),
}
_DOES_NOTHING = re.compile(
    r"""\s*(?:(?:echo\b(?:"[^"]*"|'[^']*'|[^"'&|;])*+|exit\s+\d+|true|:)[\s&|;]*+)*+"""
)
_RUNS_MEMBERS = re.compile(r"\b(?:turbo|lerna|nx|workspaces)\b|\bpnpm\b.* (?:-r|--recursive|--filter|-F)\b")
_BUILD_SCRIPTS = ("generate", "codegen", "build")
_INSTALLS_GIT_HOOKS = re.compile(r"husky|lefthook|simple-git-hooks")
_PYTHON_MANAGERS = {
    "uv": _Manager(("uv.lock",), "uv sync", "uv run"),
    "poetry": _Manager(("poetry.lock",), "poetry install", "poetry run"),
    "pdm": _Manager(("pdm.lock",), "pdm sync", "pdm run"),
    "pipenv": _Manager(("Pipfile.lock",), "pipenv sync --dev", "pipenv run"),
}
# It writes compiled modules and files such as _version.py. The option keeps it from the system's Python.
_PYTHON_BUILD = "python3 -m pip install -q --require-virtualenv --no-deps -e ."
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "requirements.txt")
_PYTEST_SETTINGS = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_NAMES_PYTEST = re.compile(r"""(?m)(?:^\s*|["'\[.:]\s*)pytest(?:$|[\]"'\s<>=~.\[-])""")
_PYTEST_FILE = re.compile(r"(?:^|/)(?:conftest|test_\w*|\w*_test)\.py$")
_REQUIREMENTS = re.compile(
    r"requirements\.txt|(?:requirements[-_./](?:dev|test)\w*|(?:dev|test)s?[-_/]requirements)\.txt"
)
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
MANIFESTS = {
    *("package.json", "go.mod", "Cargo.toml", "pom.xml", "gradlew", "Package.swift", ".rspec"),
    *_PYTHON_MANIFESTS,
    *_PYTEST_SETTINGS,
    *_MAKEFILES,
}


def candidates_in(folder: Folder) -> list[Candidate]:
    return [*_node(folder), *_python(folder), *_from_one_file(folder), *_make(folder)]


def _node(folder: Folder) -> Iterator[Candidate]:
    listed = table(folder.read("package.json").json(), "scripts").items()
    scripts = {
        name: line for name, line in listed if isinstance(line, str) and not _DOES_NOTHING.fullmatch(line)
    }
    name, install_folder = _manager_of(folder, _NODE_MANAGERS, "npm")
    manager, script = _NODE_MANAGERS[name], scripts.get("test", "")
    builds = [f"{name} run {step}" for step in _BUILD_SCRIPTS if step in scripts]
    if manager.build_all and _is_a_workspace(install_folder):
        builds.append(in_folder(folder.path, install_folder.path, manager.build_all))
    setup = manager.setup if install_folder.has(*manager.lock_files) else f"{name} install"
    if "yarn lockfile v1" in install_folder.read("yarn.lock").text:
        # Without this, Yarn 1 keeps its old copy of a local package.
        setup += " --force"
    test = Candidate(folder.path, "node", "test", (), install_folder.path, setup=setup, builds=tuple(builds))

    named = [runner for runner in _NODE_RUNNERS if re.search(rf"\b{runner}\b", script)]
    runs_members = bool(_RUNS_MEMBERS.search(script)) and not named
    own_script = "" if runs_members else script
    tests = []
    if runner := next(iter(named or _runners_in(folder, has_script=bool(own_script))), None):
        tests.append(_with_runner(test, runner, name, own_script))
    if script and (runs_members or not runner):
        tests.append(replace(test, lines=(Line(f"{name} run test"),), stands_for_others=runs_members))
    # What it generates from the sources would be as old as the last install.
    generates = "postinstall" in scripts and not _INSTALLS_GIT_HOOKS.search(scripts["postinstall"])
    yield from (_after(f"{name} run postinstall", found) if generates else found for found in tests)
    if "lint" in scripts:
        yield replace(test, purpose="lint", lines=(Line(f"{name} run lint"),), runs_subfolders=True)


def _with_runner(test: Candidate, runner_name: str, manager_name: str, script: str) -> Candidate:
    """The script comes before the runner's own call, since it may set up or choose the tests."""
    runner = _NODE_RUNNERS[runner_name]
    direct = f"{_NODE_MANAGERS[manager_name].launch} {runner.call}"
    whole_script = f"{manager_name} run test" if script and "watch" not in script else ""
    if whole_script and runner_name == "vitest" and not re.search(r"vitest (?:--)?run\b", script):
        # Outside CI, Vitest would wait for files to change.
        whole_script = f"CI=true {whole_script}"
    calls = [direct]
    if whole_script and runner_name in script.split("&&")[-1]:
        # Only npm needs `--` to pass options on.
        calls.insert(0, f"{whole_script} --" if manager_name == "npm" else whole_script)
    *by_script, by_runner = (
        [Line(f"{call} {line.run}", line.report) for line in runner.reports] for call in calls
    )
    lines = [*chain(*by_script), *([Line(whole_script)] if whole_script else []), *by_runner]
    proves = [f"{call} {options}" for options in runner.proves for call in reversed(calls)]
    return replace(test, lines=tuple(lines), proves=tuple(proves))


def _after(step: str, test: Candidate) -> Candidate:
    lines = tuple(Line(f"{step} && {line.run}", line.report) for line in test.lines)
    return replace(test, lines=lines, proves=tuple(f"{step} && {line}" for line in test.proves))


def _runners_in(folder: Folder, *, has_script: bool) -> list[str]:
    """The runners that have settings here, or else those that a script which names none may start."""
    package = folder.read("package.json").json()
    configured = [runner for runner in _NODE_RUNNERS if package and _has_settings_for(folder, runner)]
    installed = [runner for runner in _NODE_RUNNERS if runner in table(package, "devDependencies")]
    return configured or (installed if has_script else [])


def _is_a_workspace(folder: Folder) -> bool:
    return folder.has("pnpm-workspace.yaml") or "workspaces" in folder.read("package.json").json()


def _has_settings_for(folder: Folder, runner: str) -> bool:
    suffixes = ("js", "cjs", "mjs", "ts", "mts", "json", "yml", "yaml")
    names = (f"{stem}.{suffix}" for stem in (f"{runner}.config", f".{runner}rc") for suffix in suffixes)
    return folder.has(*names) or runner in folder.read("package.json").json()


def _python(folder: Folder) -> Iterator[Candidate]:
    if folder.path and not folder.has(*_PYTHON_MANIFESTS, *_PYTEST_SETTINGS):
        return
    name, install_folder = _manager_of(folder, _PYTHON_MANAGERS, "")
    requirements = sorted(filter(_REQUIREMENTS.fullmatch, folder.files()))

    def candidate(tool: str, purpose: Purpose) -> tuple[str, Candidate]:
        """How the tool is called, and a candidate that has no lines yet."""
        call, setup = tool, _pip_setup(folder, requirements)
        if manager := _PYTHON_MANAGERS.get(name):
            options = _uv_options(folder, tool) if name == "uv" else ""
            call, setup = f"{manager.launch}{options} {tool}", manager.setup + options
        return call, Candidate(
            folder.path, "python", purpose, (), install_folder.path, setup=setup, runs_subfolders=True
        )

    if _may_use_pytest(folder, requirements):
        call, test = candidate("pytest", "test")
        # `python -m` also finds a project that is not installed.
        calls = (call, call.removesuffix("pytest") + "python3 -m pytest")
        yield replace(
            test,
            lines=tuple(Line(f"{call} -q --junitxml={{report}}", "xml") for call in calls),
            proves=tuple(f"{call} -q --junitxml={{junit}} {{files}}" for call in calls),
            builds=(_PYTHON_BUILD,) if not name and folder.has("setup.py", "pyproject.toml") else (),
        )
    if folder.has("ruff.toml", ".ruff.toml") or "ruff" in table(folder.read("pyproject.toml").toml(), "tool"):
        call, lint = candidate("ruff", "lint")
        yield replace(lint, lines=(Line(f"{call} check"),))


def _may_use_pytest(folder: Folder, requirements: list[str]) -> bool:
    manifests = (folder.read(file).text for file in (*_PYTHON_MANIFESTS, *requirements))
    own_files = (file for file in folder.files() if not is_outside_the_product(posixpath.dirname(file)))
    is_named = folder.has(*_PYTEST_SETTINGS) or any(map(_NAMES_PYTEST.search, manifests))
    return is_named or any(map(_PYTEST_FILE.search, own_files))


def _uv_options(folder: Folder, tool: str) -> str:
    """uv installs no extra and only the default groups, so the tool's own has to be named."""
    group, extra = _list_with(folder, tool)
    if group:
        return "" if group == "dev" else f" --group {shlex.quote(group)}"
    return f" --extra {shlex.quote(extra)}" if extra else ""


def _list_with(folder: Folder, tool: str) -> tuple[str, str]:
    """The dependency group, or else the extra, that brings a tool."""
    pyproject = folder.read("pyproject.toml").toml()

    def first(lists: dict[str, object]) -> str:
        names = [
            name
            for name, lines in lists.items()
            if any(re.match(rf"{tool}\b", line) for line in strings(lines))
        ]
        return "dev" if "dev" in names else next(iter(names), "")

    group = first(table(pyproject, "dependency-groups"))
    return group, "" if group else first(table(pyproject, "project", "optional-dependencies"))


def _pip_setup(folder: Folder, requirements: list[str]) -> str:
    """A line that makes an environment, and installs the project with what its tests need."""
    pyproject = folder.read("pyproject.toml").toml()
    group, extra = _list_with(folder, "pytest")
    wanted = [word for file in requirements for word in ("-r", file)]
    if folder.has("setup.py") or "project" in pyproject or "build-system" in pyproject:
        wanted += ["-e", f".[{extra}]" if extra else "."]
    if not wanted:
        return ""
    # pip has known dependency groups only since 25.1.
    upgrade = " && .venv/bin/pip install -q 'pip>=25.1'" if group else ""
    wanted += ["--group", group] if group else []
    install = f".venv/bin/pip install -q {shlex.join([*wanted, 'pytest'])}"
    return f"python3 -m venv --clear .venv{upgrade} && {install}"


def _from_one_file(folder: Folder) -> Iterator[Candidate]:
    """Go, Rust, Maven, Gradle, Swift and Ruby. They fetch or check their own packages."""

    def candidate(toolchain: str, run: str, purpose: Purpose = "test", lock_file: str = "") -> Candidate:
        installed_in = (lock_file and folder.nearest_with(lock_file)) or folder
        return Candidate(
            folder.path, toolchain, purpose, (Line(run),), installed_in.path, runs_subfolders=True
        )

    if folder.has("go.mod"):
        # Without -count=1, Go would repeat an earlier result.
        line = Line("go test -count=1 -json ./... > {report}", "json")
        yield replace(candidate("go", ""), lines=(line,), proves=("go test -json {folders} > {junit}",))
        yield candidate("go", "go vet ./...", "lint")
    if folder.has("Cargo.toml"):
        yield candidate("rust", "cargo test --workspace", lock_file="Cargo.lock")
        yield candidate("rust", "cargo clippy --workspace", "lint", "Cargo.lock")
    if folder.has("pom.xml") and not _is_a_maven_module(folder):
        yield candidate("maven", f"{'./mvnw' if folder.has('mvnw') else 'mvn'} --batch-mode test")
    if folder.has("gradlew"):
        yield candidate("gradle", "./gradlew test")
    if ".testTarget" in folder.read("Package.swift").text:
        yield candidate("swift", "swift test")
    if folder.has(".rspec"):
        yield candidate("ruby", "bundle exec rspec" if folder.nearest_with("Gemfile") else "rspec")


def _is_a_maven_module(folder: Folder) -> bool:
    above = folder.path and replace(folder, path=posixpath.dirname(folder.path)).nearest_with("pom.xml")
    return bool(above) and "<parent>" in folder.read("pom.xml").text


def _make(folder: Folder) -> Iterator[Candidate]:
    text = "\n".join(folder.read(name).text for name in _MAKEFILES)
    purposes: tuple[Purpose, ...] = ("test", "lint")
    for purpose in purposes:
        if re.search(rf"(?m)^(?:[\w-]+ +)*{purpose}(?: +[\w-]+)* *::?(?![:=])", text):
            lines = (Line(f"make {purpose}"),)
            yield Candidate(
                folder.path, "make", purpose, lines, "", runs_subfolders=True, stands_for_others=True
            )


def _manager_of(folder: Folder, managers: dict[str, _Manager], default: str) -> tuple[str, Folder]:
    """The manager whose lock file is nearest, and the folder of that file."""
    lock_files = [name for manager in managers.values() for name in manager.lock_files]
    place = folder.nearest_with(*lock_files) or folder
    locked = [name for name, manager in managers.items() if place.has(*manager.lock_files)]
    declared = str(place.read("package.json").json().get("packageManager")).partition("@")[0]
    return declared if declared in (locked or managers) else next(iter(locked), default), place


def in_folder(cwd: str, folder: str, line: str) -> str:
    """The line, to be run in `folder` by a command whose folder is `cwd`."""
    return (
        line if folder == cwd else f"(cd {shlex.quote(posixpath.relpath(f'/{folder}', f'/{cwd}'))} && {line})"
    )
