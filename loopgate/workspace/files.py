"""Removing files from the copy. No link is followed."""

import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path


def remove(path: Path) -> None:
    """Remove whatever is at the path, if anything."""
    if not _is_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        # Tests and Go's module cache leave folders that are read-only.
        remove_all_but(path, lambda _: False)


def remove_all_but(path: Path, is_kept: Callable[[Path], bool]) -> None:
    """Remove the path with all below it, apart from what is kept and the folders that lead there."""
    if is_kept(path):
        return
    if not _is_folder(path):
        path.unlink(missing_ok=True)
        return
    allow_changes(path)
    for entry in list(path.iterdir()):
        remove_all_but(entry, is_kept)
    if not any(path.iterdir()):
        path.rmdir()


def allow_changes(folder: Path | str) -> None:
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        Path(folder).chmod(stat.S_IRWXU)


def is_inside(path: Path, folder: Path) -> bool:
    """Whether writing to the path writes inside the folder, whatever links lie on the way."""
    return Path(os.path.realpath(path.parent)).is_relative_to(folder)


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()
