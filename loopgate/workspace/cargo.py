"""Build folders that spare Cargo compiling every dependency again. They are not the user's own."""

import fcntl
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from loopgate.repo.repository import Repository
from loopgate.workspace.files import is_inside
from loopgate.workspace.ignored import Ignored


def is_build_folder(path: Path) -> bool:
    return path.name == "target" and path.with_name("Cargo.toml").exists()


def lock_builds(repo: Repository, ignored: Ignored, held: ExitStack) -> dict[str, Path]:
    """A folder for each ignored `target`. Cargo trusts file times, so none that another run is using."""
    locked = {}
    for path in (path for path in ignored.others if is_build_folder(repo.root / path)):
        kept = repo.common_dir / "loopgate-builds" / path
        kept.mkdir(parents=True, exist_ok=True)
        lock = held.enter_context(kept.with_suffix(".lock").open("w"))
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            locked[path] = kept
    return locked


def link_builds(copy: Path, locked: Mapping[str, Path]) -> None:
    for path, kept in locked.items():
        target = copy / path
        if is_build_folder(target) and is_inside(target, copy) and not target.exists():
            target.mkdir()
            for profile in ("debug", "release"):
                (kept / profile).mkdir(exist_ok=True)
                (target / profile).symlink_to(kept / profile)
