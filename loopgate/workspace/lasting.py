"""The folders that hold the copies between runs. One run uses a folder at a time."""

import fcntl
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

from loopgate.domain.digest import digest
from loopgate.workspace.files import remove

VARIABLE = "LOOPGATE_COPIES"
UNUSED_DAYS = 14
# Not the user's cache: Express, Jest and others pass over files that have a hidden folder in their path.
_DEFAULT_PARENT = Path("/var/tmp")
_NO_PROGRAMS = getattr(os, "ST_NOEXEC", 0)


class Claim(NamedTuple):
    """A folder that is this run's for as long as some process holds `lock` open."""

    folder: Path
    lock: IO[bytes]


def folder_of_copies(environment: Mapping[str, str], cache_dir: Path) -> Path:
    if chosen := environment.get(VARIABLE):
        parent = Path(chosen).expanduser()
    elif os.access(_DEFAULT_PARENT, os.W_OK) and not os.statvfs(_DEFAULT_PARENT).f_flag & _NO_PROGRAMS:
        parent = _DEFAULT_PARENT
    else:
        parent = cache_dir
    return parent.resolve() / f"loopgate-{os.getuid()}"


@contextmanager
def claim(copies: Path, checkout: Path) -> Iterator[Claim]:
    """Take the first of a checkout's folders that no other run is using. Raises OSError."""
    copies.mkdir(mode=0o700, parents=True, exist_ok=True)
    if copies.is_symlink() or copies.stat().st_uid != os.getuid():
        raise PermissionError(f"{copies} is not a folder of your own")
    folders = (copies / f"{digest(str(checkout))[:10]}-{number}" for number in count(1))
    folder, lock = next((folder, lock) for folder in folders if (lock := _locked(folder)))
    with lock:
        lock.truncate(0)
        lock.write(os.fsencode(checkout))
        _remove_unused(copies)
        folder.mkdir(exist_ok=True)
        yield Claim(folder, lock)


def is_unused(path: Path) -> bool:
    """Whether the path was last written so long ago that it may go."""
    return time.time() - path.stat().st_mtime > UNUSED_DAYS * 86_400


def _locked(folder: Path) -> IO[bytes] | None:
    """The folder's lock file, open and locked, unless another run has it. It holds the checkout's path."""
    file = folder.with_suffix(".lock")
    lock = file.open("ab", buffering=0)
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Another run may have removed the file between our opening and locking it.
        if os.path.samestat(os.fstat(lock.fileno()), file.stat()):
            return lock
    lock.close()
    return None


def _remove_unused(copies: Path) -> None:
    """Remove the copies whose checkout is gone, and those that have long had no run."""
    for file in copies.glob("*.lock"):
        with suppress(OSError):
            is_needless = is_unused(file) or not Path(os.fsdecode(file.read_bytes())).exists()
            if is_needless and (lock := _locked(file)):
                with lock:
                    remove(file.with_suffix(""))
                    file.unlink()
