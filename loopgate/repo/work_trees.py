"""The clone's work trees, and what they hold beside the files that Git tracks."""

import os
from collections.abc import Iterator
from pathlib import Path

from loopgate.repo.repository import Repository


def work_trees(repo: Repository) -> list[Path]:
    """The clone's work trees: this one, then those that it lies inside, then the main one and the rest."""
    if not (repo.common_dir / "worktrees").exists():
        return [repo.root]
    lines = repo.lines("worktree", "list", "--porcelain")
    listed = [
        Path(line.removeprefix("worktree ")).resolve() for line in lines if line.startswith("worktree ")
    ]
    present = [path for path in listed if os.access(path / ".git", os.R_OK)]
    around = sorted(filter(repo.root.is_relative_to, present), reverse=True)
    return list(dict.fromkeys([repo.root, *around, *present]))


def lending_work_tree(repo: Repository) -> Path | None:
    """The work tree from which a linked one takes the packages that it lacks."""
    is_linked = (repo.root / ".git").is_file()
    return next(iter(work_trees(repo)[1:]), None) if is_linked else None


def untracked_paths(repo: Repository, work_tree: Path) -> Iterator[tuple[bool, str]]:
    """Each path that Git does not track, and whether it is ignored. No ignored folder is entered."""
    place = ["--no-optional-locks", "-C", str(work_tree), f"--work-tree={work_tree}"]
    if work_tree != repo.root:
        place.append(f"--git-dir={work_tree / '.git'}")
    options = ("--ignored=matching", "--untracked-files=normal", "--ignore-submodules=all", "--no-renames")
    for entry in repo.run(*place, "status", "--porcelain", "-z", *options).split(b"\0"):
        if entry.startswith((b"!!", b"??")):
            yield entry.startswith(b"!!"), os.fsdecode(entry[3:])
    for submodule in submodule_paths(repo, work_tree):
        if (work_tree / submodule / ".git").exists():
            inside = untracked_paths(repo, work_tree / submodule)
            yield from ((is_ignored, f"{submodule}/{path}") for is_ignored, path in inside)


def submodule_paths(repo: Repository, work_tree: Path) -> list[str]:
    """The paths that a work tree's .gitmodules names."""
    if not (file := work_tree / ".gitmodules").is_file():
        return []
    listing = repo.run("config", "-z", "--file", str(file), "--get-regexp", r"\.path$", ok=(0, 1, 128))
    paths = (os.fsdecode(entry.partition(b"\n")[2]) for entry in listing.split(b"\0")[:-1])
    return [path for path in paths if work_tree.resolve() in (work_tree / path).resolve().parents]
