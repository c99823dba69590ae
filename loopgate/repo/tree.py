"""The files of one commit. Nothing here touches the checkout."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from loopgate.domain.text import split_lines
from loopgate.repo.file_kinds import MAX_TEXT_BYTES, text_of

if TYPE_CHECKING:
    from loopgate.repo.repository import Repository

Limit = Callable[[str], int]
SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"


class Entry(NamedTuple):
    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        return self.mode not in (SYMLINK_MODE, SUBMODULE_MODE)


def decode_path(raw: bytes) -> str:
    """Bytes that are not UTF-8 become escapes, so that every path is distinct and printable."""
    return raw.decode("utf-8", errors="backslashreplace")


def path_on_disk(path: str) -> str:
    """Turns the escapes of `decode_path` back into the form in which Python opens such a path."""
    return re.sub(r"\\x([89a-f][0-9a-f])", lambda escape: chr(0xDC00 + int(escape[1], 16)), path)


class Tree:
    def __init__(self, repo: "Repository", commit: str | None) -> None:
        self.repo = repo
        self.commit = commit

    @cached_property
    def entries(self) -> dict[str, Entry]:
        if self.commit is None:
            return {}
        entries = {}
        for record in self.repo.run("ls-tree", "-r", "-z", "--full-tree", self.commit).split(b"\0")[:-1]:
            details, _, path = record.partition(b"\t")
            mode, _, blob = details.decode().split()
            entries[decode_path(path)] = Entry(mode, blob)
        return entries

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Of each regular file, apart from those that this clone lacks."""
        blobs = {path: entry.blob for path, entry in self.entries.items() if entry.is_file}
        sizes = self.repo.sizes_here(blobs.values())
        return {path: sizes[blob] for path, blob in blobs.items() if blob in sizes}

    def read_many(self, paths: Iterable[str], limit: Limit = lambda _: MAX_TEXT_BYTES) -> dict[str, bytes]:
        """The content of each path that is a regular file within its `limit` of bytes, in one process."""
        found = ((path, self.entries.get(path)) for path in paths)
        ids = {path: entry.blob for path, entry in found if entry and entry.is_file}
        fetched = self.repo.sizes(blob for path, blob in ids.items() if path not in self.sizes)
        sizes = {path: fetched[blob] if blob in fetched else self.sizes[path] for path, blob in ids.items()}
        contents = self.repo.blobs(blob for path, blob in ids.items() if sizes[path] <= limit(path))
        return {path: contents[blob] for path, blob in ids.items() if blob in contents}

    def texts(self, paths: Iterable[str], limit: Limit = lambda _: MAX_TEXT_BYTES) -> dict[str, str]:
        """As `read_many`, without the binary files."""
        decoded = ((path, text_of(path, data)) for path, data in self.read_many(paths, limit).items())
        return {path: one.text for path, one in decoded if one}

    def text(self, path: str) -> str | None:
        return self.texts([path]).get(path)

    def lines(self, path: str) -> list[str]:
        return split_lines(self.text(path) or "")
