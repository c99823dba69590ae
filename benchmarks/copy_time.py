"""How long the copy for commands takes to prepare, with many files of packages.

python -m benchmarks.copy_time [--files 50000]
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import click

from loopgate.domain.timing import Deadline, no_progress
from loopgate.policy.settings import Command
from loopgate.repo.repository import Repository
from loopgate.workspace.ignored import list_ignored
from loopgate.workspace.workspace import open_workspace

LATER_RUNS = 5
FILES_IN_A_FOLDER = 10


def make_project(root: Path, files: int) -> Repository:
    for number in range(files):
        folder = number // FILES_IN_A_FOLDER
        file = root / f"node_modules/package-{folder // 5}/lib-{folder}/{number}.js"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"x" * 4096)
    (root / ".gitignore").write_text("node_modules/\n")
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--message", "Start"]):
        subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)
    return Repository(root)


def seconds_to_prepare(repo: Repository, command: Command, copies: Path) -> float:
    started, variables = time.monotonic(), {"PATH": os.defpath, "LOOPGATE_COPIES": str(copies)}
    with open_workspace(repo, list_ignored(repo, repo.root), [command], variables, copies) as workspace:
        failed = workspace.prepare(repo.commit("HEAD") or "", [command], Deadline.after(600), no_progress)
        assert not failed
    return time.monotonic() - started


@click.command()
@click.option("--files", default=50_000)
def main(files: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        repo = make_project(Path(folder, "project/shop"), files)
        for name, setup in (("Without setup", None), ("With setup", "touch node_modules/installed")):
            command, copies = Command(name="tests", run="true", setup=setup), Path(folder, name)
            first, *later = (seconds_to_prepare(repo, command, copies) for _ in range(1 + LATER_RUNS))
            print(f"{name}: first {first:.1f} s, later {statistics.median(later):.1f} s")


if __name__ == "__main__":
    main()
