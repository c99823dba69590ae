"""What a review takes from the machine: the environment, a cache folder and the user's files."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from loopgate.domain.errors import UsageError

if TYPE_CHECKING:
    from loopgate.secrets.redactor import Redactor

MAX_INPUT_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Host:
    """What the machine lends to the checks.

    `environment` is the caller's, credentials included. With `run_commands` off, the project's
    code must not run here, and the results of its commands have to arrive as evidence.
    """

    cache_dir: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    run_commands: bool = True

    @property
    def model_keys(self) -> tuple[str, ...]:
        from loopgate.llm.providers import known_keys

        return known_keys(self.environment)

    def new_redactor(self) -> "Redactor":
        from loopgate.secrets.redactor import Redactor

        return Redactor(self.cache_dir, self.model_keys)


def this_host(*, run_commands: bool = True) -> Host:
    return Host(user_cache_path("loopgate"), dict(os.environ), run_commands)


def masked(text: str) -> str:
    """The text without its secrets, for keeping on disk."""
    return this_host().new_redactor().clean(text)


def read_input(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_INPUT_BYTES:
        raise UsageError(f"{path} is larger than {MAX_INPUT_BYTES // 2**20} MiB.")
    return data
