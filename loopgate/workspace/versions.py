"""Turning the copy into other versions of its commit, with nothing left over from the last."""

import glob
import os
import shutil
import time
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

from loopgate.repo.tree import Entry
from loopgate.workspace.cargo import is_build_folder
from loopgate.workspace.checkout import WHOLE_CHECKOUT
from loopgate.workspace.files import remove_all_but
from loopgate.workspace.ignored import holds_packages
from loopgate.workspace.workspace import Workspace

# The files in which a version differs from the commit. None stands for an absent file.
Version = Mapping[str, Entry | None]
_BYTECODE = "__pycache__"


class CopyVersions:
    """The copy has to be prepared for `commit`. Commands may have run there since."""

    def __init__(self, workspace: Workspace, commit: str) -> None:
        self._repo, self._folder, self._commit = workspace.repo, workspace.folder, commit
        self._packages = workspace.package_folders
        self._index, self._last_time = workspace.scratch / "versions-index", 0
        self._switched: set[str] = set()
        shutil.copy2(workspace.first_index, self._index)

    def store(self, data: bytes) -> str:
        """The id of a new blob, which only the copy holds."""
        return self._git("hash-object", "-w", "--no-filters", "--stdin", stdin=data).decode().strip()

    def switch_to(self, version: Version) -> None:
        self._remove_outputs()
        self._git("read-tree", "-u", "--reset", self._tree_of(version))
        self._switched.update(version)
        for path in self._switched:
            self._remove_bytecode(self._folder / path)
        # Python and build tools take a file for unchanged if its size and its time in seconds are.
        self._last_time = max(int(time.time()), self._last_time) + 1
        for file in (self._folder / path for path in self._switched):
            if file.is_file() and not file.is_symlink():
                os.utime(file, (self._last_time, self._last_time))

    def _remove_bytecode(self, source: Path) -> None:
        """A folder that is left with nothing else would still be a package to Python."""
        for compiled in source.parent.glob(f"{_BYTECODE}/{glob.escape(source.stem)}.*.pyc"):
            compiled.unlink()
        for folder in takewhile(lambda folder: folder != self._folder, source.parents):
            if (
                folder.is_dir()
                and not folder.is_symlink()
                and {entry.name for entry in folder.iterdir()} <= {_BYTECODE}
            ):
                shutil.rmtree(folder)

    def _tree_of(self, version: Version) -> str:
        absent = Entry("0", "0" * len(self._commit))
        entries = sorted((entry or absent, path) for path, entry in version.items())
        records = "".join(f"{entry.mode} {entry.blob}\t{path}\0" for entry, path in entries)
        index = self._index.with_name("next-index")
        self._git("read-tree", self._commit, index=index)
        self._git("update-index", "-z", "--index-info", stdin=records.encode(), index=index)
        return self._git("write-tree", "--missing-ok", index=index).decode().strip()

    def _remove_outputs(self) -> None:
        """Remove what commands wrote, since it may have been made from the last version's code."""
        listing = self._git("-C", str(self._folder), "ls-files", "-z", "--others", "--directory")
        for path in listing.split(b"\0")[:-1]:
            remove_all_but(self._folder / os.fsdecode(path), self._outlasts_a_version)

    def _outlasts_a_version(self, path: Path) -> bool:
        is_installed = path in self._packages or holds_packages(path)
        return is_installed or is_build_folder(path) or path.name == _BYTECODE

    def _git(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        """The user's repository writes the files, since its settings hold the filters."""
        places = {
            "GIT_DIR": self._repo.common_dir,
            "GIT_WORK_TREE": self._folder,
            "GIT_INDEX_FILE": index or self._index,
            "GIT_OBJECT_DIRECTORY": self._folder / ".git/objects",
        }
        there = {name: str(place) for name, place in places.items()}
        return self._repo.run(*WHOLE_CHECKOUT, *arguments, stdin=stdin, env=there)
