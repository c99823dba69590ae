"""Turning paths that lead into the checkout into paths that lead into the copy."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

_MAX_TEXT_BYTES = 1024 * 1024


@dataclass
class Relocation:
    """A map from real paths to their new places. The longest path that fits counts."""

    places: dict[str, str] = field(default_factory=dict)

    def move(self, source: Path, target: Path) -> None:
        self.places[os.path.realpath(source)] = str(target)

    def keep(self, source: Path) -> None:
        """Exempt something inside a moved folder, which is then used where it is."""
        self.places.setdefault(str(source), str(source))

    def of_path(self, path: str) -> str:
        """The new place of an absolute path, which may reach a moved folder by way of a link."""
        for spelling in (os.path.normpath, os.path.realpath):
            spelled = Path(spelling(path))
            for folder in (spelled, *spelled.parents):
                if place := self.places.get(str(folder)):
                    return str(place / spelled.relative_to(folder))
        return path

    def in_text(self, text: str) -> str:
        present = sorted((source for source in self.places if source in text), key=len, reverse=True)
        if not present:
            return text
        whole_path = rf"(?<![\w.-])({'|'.join(map(re.escape, present))})(?![\w.+@~-])"
        return re.sub(whole_path, lambda match: self.places[match[0]], text)

    def in_file(self, file: Path) -> None:
        """Rewrite the paths in a file, if it is a small text."""
        before = file.stat()
        if before.st_size > _MAX_TEXT_BYTES:
            return
        text = os.fsdecode(file.read_bytes())
        if "\0" not in text and (relocated := self.in_text(text)) != text:
            file.chmod(before.st_mode | 0o200)
            file.write_bytes(os.fsencode(relocated))
