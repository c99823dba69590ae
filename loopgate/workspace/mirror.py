"""Keeping a folder of packages equal to its source, by copying only what differs.

Every file is a real copy, so nothing that is written to it reaches the source. Paths are strings here,
since a folder can hold 100,000 files.
"""

# ruff: noqa: PTH102, PTH115, PTH116, PTH118, PTH119, PTH120, PTH211
import os
import shutil
from array import array
from collections.abc import Mapping
from pathlib import Path

from loopgate.domain.digest import digest
from loopgate.workspace.files import allow_changes, remove
from loopgate.workspace.ignored import PACKAGE_CACHES
from loopgate.workspace.relocation import Relocation

# Their files hold absolute paths: #! lines, wrapper scripts, and the records of package managers.
_FOLDERS_NAMING_PATHS = ("bin", ".bin", "site-packages", "node_modules")
# In node_modules, these hold what was built from the checkout's code.
_BUILD_CACHES = (".cache", ".tmp")
WRITTEN_BY_A_RUN = (
    *PACKAGE_CACHES,
    "__pycache__",
    ".pnpm-workspace-state.json",
    ".pnpm-workspace-state-v1.json",
)


def mirror(sources: Mapping[Path, tuple[Path, Relocation | None]], record: Path) -> None:
    """Make each target equal to its source. With no relocation, links and paths stay as they are written.

    `record` holds a stamp for each file that is known to be equal, so that only the others are copied.
    """
    stamps = array("q")
    saved = record.read_bytes() if record.exists() else b""
    stamps.frombytes(saved[: len(saved) - len(saved) % stamps.itemsize])
    known, equal = set(stamps), set[int]()
    try:
        for target, (source, relocation) in sources.items():
            _Mirror(str(source), relocation, known, equal).update(str(target))
    except BaseException:
        equal |= known
        raise
    finally:
        record.write_bytes(array("q", equal).tobytes())


def fingerprint(path: Path) -> str:
    """A hash that changes when a package is installed or removed, and not when one is only used."""
    if not path.is_dir():
        return digest(_size_and_time(path.stat()) if path.exists() else None)
    files: list[object] = []
    waiting = [str(path)]
    while waiting:
        for entry in _entries(waiting.pop()):
            name = entry.path.removeprefix(str(path))
            if entry.name in WRITTEN_BY_A_RUN:
                continue
            if entry.is_symlink():
                files.append(f"{name} {os.readlink(entry)}")
            elif entry.is_dir():
                waiting.append(entry.path)
            else:
                files.append(f"{name} {_size_and_time(entry.stat())}")
    return digest(sorted(map(str, files)))


class _Mirror:
    def __init__(self, source: str, relocation: Relocation | None, known: set[int], equal: set[int]) -> None:
        self._source, self._relocation = source, relocation
        self._known, self._equal = known, equal

    def update(self, target: str) -> None:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        if not Path(self._source).is_dir():
            self._update_file(self._source, target)
            return
        waiting = [(self._source, target)]
        while waiting:
            waiting += self._update_folder(*waiting.pop())

    def _update_folder(self, source: str, target: str) -> list[tuple[str, str]]:
        """Returns the folders inside, each with its target."""
        if os.path.islink(target) or not os.path.isdir(target):  # noqa: PTH112, PTH114
            remove(Path(target))
            os.mkdir(target)
        allow_changes(target)
        entries, folders = _entries(source), []
        for name in set(os.listdir(target)).difference(entry.name for entry in entries):  # noqa: PTH208
            remove(Path(target, name))
        for entry in entries:
            copy = f"{target}/{entry.name}"
            if entry.is_symlink():
                self._update_link(entry.path, copy)
            elif entry.is_dir():
                folders.append((entry.path, copy))
            elif entry.is_file():
                self._update_file(entry.path, copy)
        return folders

    def _update_file(self, source: str, target: str) -> None:
        original = os.stat(source)
        try:
            stamp = _stamp(original, os.lstat(target))
        except FileNotFoundError:
            stamp = 0
        if stamp not in self._known:
            remove(Path(target))
            if not os.access(source, os.R_OK):
                return
            shutil.copy2(source, target)
            if self._relocation and _may_name_paths(source):
                self._relocation.in_file(Path(target))
            stamp = _stamp(original, os.lstat(target))
        self._equal.add(stamp)

    def _update_link(self, link: str, target: str) -> None:
        text = self._text_of(link, target)
        if not (os.path.islink(target) and os.readlink(target) == text):  # noqa: PTH114
            remove(Path(target))
            os.symlink(text, target)

    def _text_of(self, link: str, target: str) -> str:
        """A link keeps its text where that still leads to the right place, as package managers compare it."""
        written = os.readlink(link)
        destination = os.path.normpath(os.path.join(os.path.dirname(link), written))
        stays_inside = not written.startswith("/") and destination.startswith(f"{self._source}/")
        if self._relocation is None or stays_inside:
            return written
        relocated = self._relocation.of_path(destination)
        is_still_right = os.path.normpath(os.path.join(os.path.dirname(target), written)) == relocated
        return written if is_still_right else relocated


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """What a folder holds, without the caches of builds. What a container wrote may be unreadable."""
    if not os.access(folder, os.R_OK | os.X_OK):
        return []
    left_out = _BUILD_CACHES if os.path.basename(folder) == "node_modules" else ()
    return [entry for entry in os.scandir(folder) if entry.name not in left_out]


def _may_name_paths(file: str) -> bool:
    # An uninstall deletes the paths in RECORD, and Poetry writes absolute ones.
    return os.path.basename(os.path.dirname(file)) in _FOLDERS_NAMING_PATHS or file.endswith("/RECORD")


def _stamp(source: os.stat_result, copy: os.stat_result) -> int:
    """A number that changes when either file does. No program can set a file's ctime back."""
    return hash(
        (
            *(source.st_ino, source.st_size, source.st_mtime_ns, source.st_ctime_ns),
            *(copy.st_ino, copy.st_size, copy.st_mtime_ns, copy.st_ctime_ns),
        )
    )


def _size_and_time(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"
