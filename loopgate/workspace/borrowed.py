"""The `.env` files and borrowed files in the copy. They are there for one command at a time."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from loopgate.workspace.files import is_inside
from loopgate.workspace.ignored import Ignored
from loopgate.workspace.lasting import Claim
from loopgate.workspace.relocation import Relocation

# Waits until loopgate's end of the pipe closes, which happens on SIGKILL too.
_REMOVE_AT_THE_END = 'read -r _; xargs -0 rm -f -- <"$1"; rm -f -- "$1"'


class BorrowedFiles:
    def __init__(self, ignored: Ignored, copy: Path, relocation: Relocation, listing: Path) -> None:
        """`listing` is the file that names what has to be removed in the end."""
        self._ignored, self._copy, self._relocation, self._listing = ignored, copy, relocation, listing
        self._written_at: dict[Path, int] = {}

    def put_in(self, patterns: Sequence[str]) -> None:
        """Replace the last command's files by this one's. None takes the place of a file that is there."""
        self.take_out()
        paths = self._ignored.files_in([*self._ignored.env_files, *self._ignored.matching(patterns)])
        targets = {self._copy / path: self._ignored.root / path for path in paths}
        free = [target for target in targets if not os.path.lexists(target) and is_inside(target, self._copy)]
        with self._listing.open("ab") as listing:
            listing.write(b"".join(os.fsencode(target) + b"\0" for target in free))
        for target in free:
            # The commit may have a file where the checkout has a folder.
            with suppress(FileExistsError, NotADirectoryError, FileNotFoundError):
                target.parent.mkdir(parents=True, exist_ok=True)
                self._copy_file(targets[target], target)
                self._written_at[target] = target.lstat().st_ctime_ns

    def take_out(self) -> None:
        """Remove them, with the folders that this empties. One that a command has written anew stays."""
        for target, written_at in self._written_at.items():
            with suppress(OSError):
                if target.lstat().st_ctime_ns == written_at:
                    target.unlink()
                    os.removedirs(target.parent)
        self._written_at = {}

    def _copy_file(self, source: Path, target: Path) -> None:
        """A link to a folder, or to a file that the copy has, stays a link."""
        real = os.path.realpath(source)
        relocated = self._relocation.of_path(real)
        leads_to_the_copy = relocated != real and os.path.lexists(relocated)
        if source.is_symlink() and (leads_to_the_copy or source.is_dir()):
            target.symlink_to(relocated)
        elif source.is_file() and os.access(source, os.R_OK):
            shutil.copy2(source, target)
            self._relocation.in_file(target)


@contextmanager
def borrowed_files(
    ignored: Ignored, copy: Path, relocation: Relocation, claim: Claim
) -> Iterator[BorrowedFiles]:
    """Another process removes the files in the end, and holds the folder's lock until it has."""
    listing = claim.folder / "borrowed"
    listing.write_bytes(b"")
    with subprocess.Popen(
        ["/bin/sh", "-c", _REMOVE_AT_THE_END, "sh", listing],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[claim.lock.fileno()],
        start_new_session=True,
    ):
        yield BorrowedFiles(ignored, copy, relocation, listing)
