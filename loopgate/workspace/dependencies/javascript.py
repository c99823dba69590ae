"""The dependencies that a change moves in the files of npm, pnpm and Yarn, compared with those installed."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from semantic_version import NpmSpec, Version

from loopgate.workspace.dependencies.manifests import Manifest, table
from loopgate.workspace.dependencies.node_modules import DEPENDENCY_FIELDS, NodeModules

LOCK_FILES = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock")
FILES = ("package.json", "pnpm-workspace.yaml", *LOCK_FILES)
_IN_YARN_LOCK = re.compile(r'(?m)^"?(@?[^@\s"]+)@.*:\n\s+version:? "?([^"\s]+)')
_IN_PNPM_LOCK = re.compile(r"/?(@?[^@/]+(?:/[^@/\d][^@/]*)?)[@/](\d[^(_]*)")
# A Git commit, or the hash of a patch.
_REVISION = re.compile(r"(?:git[+:@]\S*#|tar\.gz/|commit[=:] ?|hash=)([0-9a-z]{6,64})\b")
_LOCAL = ("workspace:", "file:", "link:", "portal:", "catalog:", ".", "/", "~/")


class Wanted(NamedTuple):
    """A package that a file asks for. With no `folder`, any part of the project may be the one to use it."""

    name: str
    versions: str
    folder: str | None = None
    may_be_absent: bool = True


def mismatches(
    copy: Path, old: Manifest, new: Manifest, *, is_own: bool, has_new_lock: bool
) -> Iterator[str]:
    """Say how the installed packages differ from what `new` asks for and `old` did not.

    A manifest counts if its project is installed, or `is_own`, the command's.
    """
    wanted, before = set(_wanted(new)), set(_wanted(old))
    members = {copy / package.folder for package in wanted if package.folder and new.name == "pnpm-lock.yaml"}
    installed = NodeModules(copy, copy / new.folder, members)
    if wanted == before and new.name not in LOCK_FILES:
        return
    if not is_own and not installed.is_in_use(copy / new.folder):
        return
    for package in sorted(wanted - before, key=str):
        if package.folder is None:
            found = installed.versions.get(package.name, set())
        else:
            found = installed.versions_for(copy / package.folder, package.name)
        asks = f"{new.path} asks for `{package.name}` {package.versions}"
        allowed = _range(package.versions)
        if not found and not package.may_be_absent:
            yield f"{asks}, which is not installed"
        elif found and allowed and not any(_is_in(allowed, version) for version in found):
            yield f"{asks}, and {', '.join(sorted(found))} is installed"
        elif found and not allowed and "/" in package.versions and not has_new_lock:
            yield f"{asks}, and no lock file shows that it is the one installed"
    if new.name in LOCK_FILES:
        yield from _left_behind(installed, new, before, wanted)
        commits = set(_REVISION.findall(new.text)) - set(_REVISION.findall(old.text))
        absent = sorted(commit for commit in commits if installed.records and commit not in installed.records)
        yield from (
            f"{new.path} asks for the revision or patch {commit[:8]}, which is not installed"
            for commit in absent
        )


def _left_behind(
    installed: NodeModules, lock: Manifest, before: set[Wanted], now: set[Wanted]
) -> Iterator[str]:
    """The versions that a lock file has dropped, and that code could still import."""
    still_locked = {package[:2] for package in now}
    for name, version in sorted({package[:2] for package in before} - still_locked) if now else ():
        if version in installed.versions.get(name, ()):
            yield f"{lock.path} drops `{name}` {version}, which is still installed"


def _wanted(manifest: Manifest) -> Iterator[Wanted]:
    if manifest.name == "package.json":
        found = _in_package_json(manifest.json(), manifest.folder)
    elif manifest.name == "pnpm-workspace.yaml":
        fields = manifest.yaml()
        found = _anywhere(fields.get("catalog"), fields.get("overrides"), *table(fields, "catalogs").values())
    elif manifest.name == "pnpm-lock.yaml":
        found = _in_pnpm_lock(manifest.yaml(), manifest.folder)
    elif manifest.name == "yarn.lock":
        found = (
            Wanted(*entry) for entry in _IN_YARN_LOCK.findall(manifest.text) if "use.local" not in entry[1]
        )
    else:
        found = _in_npm_lock(manifest.json(), manifest.folder)
    return (package for package in found if not package.versions.startswith(_LOCAL))


def _in_package_json(fields: dict[str, Any], folder: str) -> Iterator[Wanted]:
    for field in DEPENDENCY_FIELDS:
        for name, versions in table(fields, field).items():
            yield Wanted(name, str(versions), folder, may_be_absent=field == "optionalDependencies")
    yield from _anywhere(
        fields.get("overrides"), fields.get("resolutions"), table(fields, "pnpm", "overrides")
    )


def _anywhere(*tables: object) -> Iterator[Wanted]:
    entries = (entry for fields in tables for entry in table(fields).items())
    return (
        Wanted(name.removeprefix("**/"), versions) for name, versions in entries if isinstance(versions, str)
    )


def _in_npm_lock(fields: dict[str, Any], folder: str) -> Iterator[Wanted]:
    for path, entry in table(fields, "packages").items():
        user, separator, name = path.rpartition("node_modules/")
        if separator and "version" in table(entry):
            # What a package needs for itself is absent if that package is, so it is not looked for by place.
            place = None if "node_modules/" in user else posixpath.join(folder, user)
            yield Wanted(name, str(entry["version"]), place)
    # The first form of the file has a tree of `dependencies`, and no `packages`.
    waiting = [] if "packages" in fields else list(table(fields, "dependencies").items())
    for name, entry in waiting:
        yield Wanted(name, str(table(entry).get("version")))
        waiting += table(entry, "dependencies").items()


def _in_pnpm_lock(fields: dict[str, Any], folder: str) -> Iterator[Wanted]:
    for member, importer in (table(fields, "importers") or {".": fields}).items():
        for field in DEPENDENCY_FIELDS:
            for name, entry in table(importer, field).items():
                version = re.split(r"[(_]", str(table(entry).get("version", entry)))[0]
                if version[:1].isdigit():
                    yield Wanted(name, version, posixpath.join(folder, member))
    for key in table(fields, "packages"):
        if match := _IN_PNPM_LOCK.match(key):
            yield Wanted(match[1], match[2])


def _range(versions: str) -> NpmSpec | None:
    """None for what is no range, such as a tag or an address."""
    text = versions.removeprefix("npm:").rpartition("@")[2] if versions.startswith("npm:") else versions
    try:
        return NpmSpec(re.sub(r"(?<=[<>=~^])\s+", "", " ".join(text.split())) or "*")
    except (ValueError, AttributeError):
        return None


def _is_in(allowed: NpmSpec, version: str) -> bool:
    try:
        return Version(version) in allowed
    except ValueError:
        return False
