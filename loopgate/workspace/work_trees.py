"""The other work trees of the clone, which may have what this one lacks."""

import os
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
