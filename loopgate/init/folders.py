"""The folders of a checkout that may hold a project."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from loopgate.policy.paths import is_outside_the_product, is_test
from loopgate.workspace.dependencies.manifests import Manifest


@dataclass(frozen=True)
class Folder:
    """`path` is empty for the root. `all_paths` are those of all the checkout's files."""

    root: Path
    path: str
    all_paths: Collection[str]

    def has(self, *names: str) -> bool:
        """Whether it has one of these files. Git still lists one that was deleted and not yet staged."""
        paths = (posixpath.join(self.path, name) for name in names)
        return any(path in self.all_paths and (self.root / path).is_file() for path in paths)

    def read(self, name: str) -> Manifest:
        return Manifest.on_disk(self.root / self.path / name) if self.has(name) else Manifest(name, "")

    def files(self) -> Iterator[str]:
        """The paths of the files in it and below it, from here."""
        start = f"{self.path}/" if self.path else ""
        return (path.removeprefix(start) for path in self.all_paths if path.startswith(start))

    def nearest_with(self, *names: str) -> "Folder | None":
        """This folder or the nearest above it that has one of these files."""
        paths = (
            "/".join(path.parts) for path in (PurePosixPath(self.path), *PurePosixPath(self.path).parents)
        )
        folders = (Folder(self.root, path, self.all_paths) for path in paths)
        return next((folder for folder in folders if folder.has(*names)), None)


def project_folders(root: Path, paths: Collection[str], manifests: Collection[str]) -> list[Folder]:
    """The root and each folder of the team's own that has one of `manifests`, the shallowest first."""
    names: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        names[posixpath.dirname(path)].add(posixpath.basename(path))
    with_manifest = (folder for folder in names if not names[folder].isdisjoint(manifests))
    # A manifest among the tests is nearly always something that they install or build.
    own = [
        folder for folder in with_manifest if not is_outside_the_product(folder) and not is_test(f"{folder}/")
    ]
    # `cwd` takes a backslash for a slash, and TOML cannot hold a name that is not UTF-8.
    nameable = {folder for folder in own if "\\" not in folder and "\ufffd" not in folder}
    return [
        Folder(root, folder, paths)
        for folder in sorted(nameable | {""}, key=lambda folder: (folder.count("/"), folder))
    ]
